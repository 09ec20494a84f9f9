"""What changed since an earlier report."""

from collections.abc import Iterable, Mapping

from ...module_utils._display.text import cores, nanoseconds, printable
from .host import Host
from .records import Record
from .savings import UNKNOWN, CoresChange

KINDS = {
    "became_wrong": "now with wrong time",
    "regressed": "became slow",
    "became_unknown": "no longer known to have the right time",
    "became_right": "now with the right time",
    "fixed": "became fast",
    "changed": "changed otherwise",
    "new": "new",
    "missing": "not in this report",
}


def compare(baseline: Iterable[Host], hosts: Iterable[Host], spent: Mapping[str, CoresChange]) -> list[Record]:
    """One entry for each host that differs, worst first. The cost of a read alone is no change: it is noisy."""
    earlier, later = ({host.name: host for host in side} for side in (baseline, hosts))
    changes: list[Record] = []
    for name in sorted(earlier.keys() | later.keys()):
        change = spent.get(name, UNKNOWN)
        before, after = _snapshot(earlier.get(name), change.before), _snapshot(later.get(name), change.after)
        if kind := _kind(before, after):
            changes.append({"host": name, "kind": kind, "before": before, "after": after})
    return sorted(changes, key=lambda change: (list(KINDS).index(change["kind"]), -_most_cores(change)))


def describe(snapshot: Record | None) -> str:
    """A host at one moment, from a comparison or a rollout's result: `slow on xen, 596 ns`."""
    if not snapshot:
        return "-"
    text = snapshot.get("state") or snapshot.get("verdict") or "unknown"
    if snapshot.get("current"):
        text += f" on {snapshot['current']}"
    if snapshot.get("read_ns") is not None:
        text += f", {nanoseconds(snapshot['read_ns'])}"
    if snapshot.get("cpu_cores") is not None:
        text += f", {cores(snapshot['cpu_cores'])}"
        if snapshot.get("state") == "fast":
            text += " by estimate"
    if snapshot.get("correctness") == "unknown":
        text += ", time unknown"
    if snapshot.get("cause") not in (None, snapshot.get("state")):
        text += f" ({snapshot['cause']})"
    return printable(text)


def _snapshot(host: Host | None, cpu_cores: float | None) -> Record | None:
    if host is None:
        return None
    return {
        "state": host.state,
        "current": host.current,
        "cause": host.cause,
        "read_ns": host.read_ns,
        "correctness": host.time,
        "cpu_cores": host.slow_cores if cpu_cores is None else cpu_cores,
    }


def _most_cores(change: Record) -> float:
    return max((change[moment] or {}).get("cpu_cores") or 0.0 for moment in ("before", "after"))


def _kind(before: Record | None, after: Record | None) -> str | None:
    if before is None:
        return "new"
    if after is None:
        return "missing"
    if after["state"] == "wrong" != before["state"]:
        return "became_wrong"
    if before["state"] == "wrong" and after["correctness"] == "ok":
        return "became_right"
    if (before["state"], after["state"]) == ("fast", "slow"):
        return "regressed"
    if (before["state"], after["state"]) == ("slow", "fast"):
        return "fixed"
    if before["correctness"] == "ok" and after["correctness"] == "unknown":
        return "became_unknown"
    return "changed" if any(before[key] != after[key] for key in ("state", "current", "cause")) else None
