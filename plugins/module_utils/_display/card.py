"""One host's diagnosis as a screenful of text, for the audit and for the command-line tool."""

from typing import Any, Dict, List, Mapping, NamedTuple, Optional, Sequence

from .._diagnosis.correctness import TIME_PARTS
from .layout import Lines, table, wrap
from .text import nanoseconds, printable, some_names

Record = Dict[str, Any]

CALLS = ("CLOCK_MONOTONIC", "CLOCK_REALTIME", "CLOCK_MONOTONIC_RAW", "CLOCK_MONOTONIC_COARSE", "gettimeofday")
BYPASSING_CALLS_PER_SECOND = 100  # fewer cost next to nothing
BYPASS_STEP = "Have them call libc's clock_gettime, with a clock that this kernel's vDSO serves."


class HostRow(NamedTuple):
    name: str
    state: str
    current: Optional[str]
    read_ns: Optional[float]
    hypervisor: Optional[str]
    cause: Optional[str]
    muted: bool


def state_of(facts: Record) -> str:
    """Wrong time outranks any speed."""
    return "wrong" if (facts.get("correctness") or {}).get("verdict") == "wrong" else str(facts.get("verdict"))


def verdict_line(name: str, state: str) -> str:
    if state == "wrong":
        return f"Time is wrong on {printable(name)}"
    if state in ("slow", "fast"):
        return f"Clock reads are {state} on {printable(name)}"
    return f"No verdict on {printable(name)}"


def card(
    name: str,
    facts: Record,
    benchmark: Optional[Record],
    callers: Optional[Record],
    errors: Mapping[str, str],
    muted: Sequence[str],
    commands: Lines,
) -> List[Lines]:
    """`errors` says why the benchmark or the callers are missing. `commands` follow the advice."""
    state, advice, correctness = state_of(facts), facts.get("advice") or {}, facts.get("correctness")
    cause, hypervisor = advice.get("code"), facts["platform"].get("hypervisor")

    findings: Lines = []
    for finding in facts.get("findings") or []:
        severity = "muted" if finding["code"] in muted else finding["severity"]
        message = finding["message"]
        if finding["code"] == cause and cause not in muted:
            message = _without_ending(message, advice.get("summary"))  # "What to do" says it below
        findings += [printable(f"{severity}: {finding['code']}"), *wrap(message, "  ")]
    for module, reason in errors.items():
        findings += wrap(f"No {module}: {reason}", most=3)
    what_to_do = wrap(f"What to do: {advice.get('summary') or 'Nothing.'}")
    bypassers = _bypassers(callers) if facts.get("verdict") == "fast" else []
    if bypassers:
        lead = f"{advice.get('summary')} Also," if cause else "The clocksource needs no change, but"
        what_to_do = wrap(f"What to do: {lead} these programs bypass the vDSO: {some_names(bypassers)}. {BYPASS_STEP}")
    if cause in muted:
        what_to_do = [f"What to do: nothing, since {printable(cause)} is muted."]
    # The leading finding begins with the evidence.
    why = [] if cause else wrap(facts.get("evidence"))
    why += _time_lines(correctness) if correctness else []
    return [
        [f"{verdict_line(name, state)}.", *why],
        host_table([HostRow(name, state, facts["current"], facts["read_ns"], hypervisor, cause, cause in muted)]),
        calls_table(benchmark, CALLS),
        callers_table(callers, 5),
        findings,
        what_to_do + commands,
    ]


def bypasses_vdso(calls_per_second: float, cpu_time_calls_per_second: Optional[float]) -> bool:
    """Of a program on a fast host. Reads of a CPU-time clock enter the kernel on any host."""
    return calls_per_second - (cpu_time_calls_per_second or 0) >= BYPASSING_CALLS_PER_SECOND


def _bypassers(callers: Optional[Record]) -> List[str]:
    processes = (callers or {}).get("processes", [])
    found = (
        each for each in processes if bypasses_vdso(each["calls_per_second"], each.get("cpu_time_calls_per_second"))
    )
    return list(dict.fromkeys(str(each.get("name")) for each in found))


def _time_lines(found: Record) -> Lines:
    """Each part with its evidence. A finding gives that of a part that is wrong, and older reports have no parts."""
    verdict = {"ok": "The time is right.", "wrong": ""}.get(found["verdict"], "Whether the time is right is unknown.")
    if not found.get("order_evidence"):
        return wrap(f"{verdict} {found.get('evidence') or ''}") if verdict else []
    lines = wrap(verdict) if verdict else []
    for part in TIME_PARTS:
        evidence = "See below." if found[part] == "wrong" else found[f"{part}_evidence"] or "Nothing here shows it."
        lines += wrap(f"{part}: {found[part]}. {evidence}", "  ")
    return lines


def _without_ending(message: Any, ending: Any) -> Any:
    """The values may come from a merged report, and so be of any type."""
    if isinstance(message, str) and ending and message.endswith(f" {ending}"):
        return message[: -len(f" {ending}")]
    return message


def host_table(hosts: Sequence[HostRow]) -> Lines:
    rows = [
        (
            host.name,
            host.state,
            host.current,
            nanoseconds(host.read_ns),
            host.hypervisor,
            f"{host.cause} (muted)" if host.muted else host.cause,
        )
        for host in hosts
    ]
    return table(("HOST", "VERDICT", "SOURCE", "READ", "HYPERVISOR", "CAUSE"), rows, right=(3,))


def calls_table(benchmark: Optional[Record], names: Sequence[str]) -> Lines:
    timed = (benchmark or {}).get("benchmarks") or {}
    calls = [(name, timed[name]) for name in names if timed.get(name)]
    rows = [
        (name, call.get("path"), nanoseconds(call.get("median_ns")), nanoseconds(call.get("syscall_ns")))
        for name, call in calls
    ]
    return table(("CALL", "PATH", "COST", "AS A SYSCALL"), rows, right=(2, 3))


def callers_table(callers: Optional[Record], most: int) -> Lines:
    rows = []
    for process in (callers or {}).get("processes", [])[:most]:
        taken = None if process.get("cpu_cores") is None else f"{process['cpu_cores']:.3f}"
        rate = f"{process['calls_per_second']:,.0f}"
        rows.append((process.get("name"), process.get("pid"), process.get("pod") or process.get("unit"), rate, taken))
    return table(("WHO PAYS", "PID", "UNIT OR POD", "SYSCALLS/S", "CORES"), rows, right=(1, 3, 4))
