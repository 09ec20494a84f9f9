"""One host's diagnosis as a screenful of text, for the audit and for the command-line tool."""

from typing import Any, Dict, List, Mapping, NamedTuple, Optional, Sequence

from .._diagnosis.correctness import TIME_PARTS
from .layout import Lines, table, wrap
from .text import nanoseconds, printable, some_names

Record = Dict[str, Any]

CALLS = ("CLOCK_MONOTONIC", "CLOCK_REALTIME", "CLOCK_MONOTONIC_RAW", "CLOCK_MONOTONIC_COARSE", "gettimeofday")
BYPASSING_CALLS_PER_SECOND = 100  # fewer cost next to nothing
BYPASS_STEP = "Have them call libc's clock_gettime, with a clock that this kernel's vDSO serves."
_TIME_HEADLINES = {
    "ok": "The time is right.",
    "wrong": "The time is wrong.",
    "unknown": "Whether the time is right is unknown.",
}


class HostRow(NamedTuple):
    name: str
    state: str
    current: Optional[str]
    read_ns: Optional[float]
    hypervisor: Optional[str]
    cause: Optional[str]
    muted: bool


def state_of(facts: Record) -> str:
    """Returns "wrong" for a host whose time is wrong, and otherwise the verdict on its reads."""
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
    """Returns the paragraphs about one host. The cause and the next step come first, and `commands` follow them.

    `errors` says why the benchmark or the callers are missing.
    """
    state = state_of(facts)
    advice = facts.get("advice") or {}
    correctness = facts.get("correctness")
    cause = advice.get("code")
    hypervisor = facts["platform"].get("hypervisor")
    leading: Lines = []
    others: Lines = []
    for finding in facts.get("findings") or []:
        severity = "muted" if finding["code"] in muted else finding["severity"]
        heading = printable(f"{severity}: {finding['code']}")
        if finding["code"] == cause and cause not in muted:  # "What to do" gives the end of its message
            leading = [heading, *wrap(_without_ending(finding["message"], advice.get("summary")), "  ")]
        else:
            others += [heading, *wrap(finding["message"], "  ")]
    for module, reason in errors.items():
        others += wrap(f"No {module}: {reason}", most=3)
    return [
        [f"{verdict_line(name, state)}.", *(leading or wrap(facts.get("evidence")))],
        _what_to_do(facts, callers, muted) + commands,
        _time_lines(correctness, is_saved=facts.get("gathered_at") is None) if correctness else [],
        host_table([HostRow(name, state, facts["current"], facts["read_ns"], hypervisor, cause, cause in muted)]),
        calls_table(benchmark, CALLS),
        callers_table(callers, most=5),
        others,
    ]


def _what_to_do(facts: Record, callers: Optional[Record], muted: Sequence[str]) -> Lines:
    advice = facts.get("advice") or {}
    cause = advice.get("code")
    summary = advice.get("summary")
    if cause in muted:
        return [f"What to do: nothing, since {printable(cause)} is muted."]
    bypassers = _bypassers(callers) if facts.get("verdict") == "fast" else []
    if not bypassers:
        return wrap(f"What to do: {summary or 'Nothing.'}")
    lead = f"{summary} Also," if cause else "The clocksource needs no change, but"
    return wrap(f"What to do: {lead} these programs bypass the vDSO: {some_names(bypassers)}. {BYPASS_STEP}")


def bypasses_vdso(calls_per_second: float, cpu_time_calls_per_second: Optional[float]) -> bool:
    """Whether a program on a fast host makes many clock system calls that the vDSO could have served.

    Reads of a CPU-time clock do not count, since they enter the kernel on any host.
    """
    return calls_per_second - (cpu_time_calls_per_second or 0) >= BYPASSING_CALLS_PER_SECOND


def _bypassers(callers: Optional[Record]) -> List[str]:
    """Returns the names of the programs that bypass the vDSO, each once."""
    processes = (callers or {}).get("processes", [])
    found = (
        each for each in processes if bypasses_vdso(each["calls_per_second"], each.get("cpu_time_calls_per_second"))
    )
    return list(dict.fromkeys(str(each.get("name")) for each in found))


def _time_lines(correctness: Record, is_saved: bool) -> Lines:
    """Returns the verdict on the time, a line for each part that is known, and one for those that are not."""
    verdict = correctness["verdict"]
    headline = _TIME_HEADLINES.get(verdict, _TIME_HEADLINES["unknown"])
    if not correctness.get("order_evidence"):  # a report of an earlier release has no parts
        if verdict == "wrong":  # the card's first lines have said so, and why
            return []
        return wrap(f"{headline} {correctness.get('evidence') or ''}")
    lines = wrap(headline)
    unknown = [part for part in TIME_PARTS if correctness[part] == "unknown"]
    if is_saved and len(unknown) == len(TIME_PARTS):
        return lines
    for part in (part for part in TIME_PARTS if part not in unknown):
        evidence = "Its finding says why." if correctness[part] == "wrong" else correctness[f"{part}_evidence"]
        lines += wrap(f"{part}: {correctness[part]}. {evidence}", "  ")
    if unknown:
        # Only a running host can still be measured. One part's reason is enough to keep the card short.
        why = "" if is_saved else correctness[f"{unknown[0]}_evidence"]
        lines += wrap(f"{', '.join(unknown)}: unknown. {why}", "  ")
    return lines


def _without_ending(message: Any, ending: Any) -> Any:
    """Returns `message` without `ending`. Both may come from a merged report, and so be of any type."""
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
