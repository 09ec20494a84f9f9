"""The parts of a record that the report relies on, so that a foreign or damaged one is refused by name."""

from typing import Any, NamedTuple


class Nullable(NamedTuple):
    """May be null or absent."""

    shape: Any


class Each(NamedTuple):
    """A dict with any keys."""

    shape: Any


NUMBER = (int, float)
LARGEST = 1e18  # no figure of a host comes near it, and no sum of such figures overflows
FACTS = {
    "gathered_at": Nullable(str),
    "current": Nullable(str),
    "read_ns": Nullable(NUMBER),
    "platform": Nullable({"hypervisor": Nullable(str), "kernel": Nullable(str)}),
    "tsc": Nullable(dict),
    "boot_args": Nullable([str]),
    "persisted": Nullable({"add": [str], "remove": [str]}),
    "correctness": Nullable({"verdict": str, "evidence": Nullable(str), "rate_ppm": Nullable(NUMBER)}),
    "verdict": {"fast", "slow", "unknown"},
    "findings": [{"code": str, "severity": str, "message": str}],
    "advice": {"action": str, "code": Nullable(str), "target": Nullable(str), "summary": Nullable(str)},
}
STATE = {"current": Nullable(str), "verdict": Nullable(str), "read_ns": Nullable(NUMBER)}
RESULT = {
    "outcome": str,
    "code": Nullable(str),
    "reason": Nullable(str),
    "before": Nullable(STATE),
    "after": Nullable(STATE),
    "actions": Nullable([str]),
    "undo": Nullable(str),
    "target": Nullable(str),
    "hooks": Nullable(Each(str)),
    "diff": Nullable([{"path": str, "before": Nullable(str), "after": Nullable(str)}]),
}
CALLER = {
    "calls_per_second": NUMBER,
    **dict.fromkeys(("cpu_time_calls_per_second", "cpu_cores", "avoidable_cpu_cores"), Nullable(NUMBER)),
    **dict.fromkeys(("unit", "pod"), Nullable(str)),
}
CALLERS = {**CALLER, "processes": [CALLER], "units": Nullable([CALLER]), "services": Nullable([CALLER])}
CALL = {"median_ns": Nullable(NUMBER), "syscall_ns": Nullable(NUMBER)}
HOST = {
    "status": {"ok", "unreachable", "failed", "skipped"},
    "code": Nullable(str),
    "reason": Nullable(str),
    "audited_at": Nullable(str),
    "facts": Nullable(FACTS),
    "benchmark": Nullable({"benchmarks": Each(CALL)}),
    "callers": Nullable(CALLERS),
    "errors": Nullable(Each(str)),
    "muted": Nullable([str]),
    "batch": Nullable(int),
    "result": Nullable(RESULT),
    "groups": Nullable([str]),
    "variables": Nullable(Each(Nullable(str))),
}


def find_mismatch(value: Any, shape: Any, path: str) -> str | None:
    """The path of the first part of `value` that does not fit: a dict has keys, a list items, a set choices."""
    if isinstance(shape, Nullable):
        return None if value is None else find_mismatch(value, shape.shape, path)
    if shape is NUMBER:
        return None if isinstance(value, NUMBER) and abs(value) < LARGEST else path  # false for NaN too
    if isinstance(shape, set):
        return None if isinstance(value, str) and value in shape else path
    if isinstance(shape, Each):
        return find_mismatch(value, dict.fromkeys(value, shape.shape), path) if isinstance(value, dict) else path
    if isinstance(shape, dict) and isinstance(value, dict):
        parts = (find_mismatch(value.get(key), part, f"{path}.{key}") for key, part in shape.items())
    elif isinstance(shape, list) and isinstance(value, list):
        parts = (find_mismatch(item, shape[0], f"{path}[{index}]") for index, item in enumerate(value))
    else:
        return None if isinstance(shape, type) and isinstance(value, shape) else path
    return next(filter(None, parts), None)
