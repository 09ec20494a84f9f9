"""Reads a saved kernel log in any usual form, and says what keeps it from being complete."""

from typing import Iterable, Mapping

from .._host.records import KernelLog
from .._logs.log_entries import BOOTS_AT_EACH_END, MAX_LINES, Excerpt
from .._logs.log_summary import summarize_boot
from .log_order import Boots, assign_boots

_SAVE_AGAIN = "save it again with dmesg or journalctl -k"


def scan_log(chunks: Iterable[str], source: str, one_host: bool = False) -> KernelLog:
    """Returns the summary of the log's last boot, with the boots before it.

    `chunks` may be cut anywhere. With `one_host`, the host names in the lines are not compared.
    """
    return summarize_log(Excerpt(chunks), source, one_host)


def summarize_log(excerpt: Excerpt, source: str, one_host: bool = False) -> KernelLog:
    """Returns the summary of the excerpt's last boot, with the reason if that summary is incomplete."""
    if excerpt.is_empty:
        return KernelLog(source, readable=False, complete=False, events=[], problem=f"{source} is empty")
    if not (excerpt.has_kernel_line or any(entry.kind != "edge" or entry.has_time for entry in excerpt.entries)):
        return KernelLog(
            source, readable=False, complete=False, events=[], problem=f"{source} holds no line of a kernel log"
        )
    if len(excerpt.hosts) > 1 and not one_host:
        return of_several_hosts(source, excerpt.hosts)
    split = _boots_of(excerpt)
    *earlier, last = split.boots[-BOOTS_AT_EACH_END:]
    log = summarize_boot(last, source, excerpt.ends)._replace(
        earlier=[summarize_boot(boot, source) for boot in earlier],
        first_date=excerpt.ends[0].date,
        # An arm64 kernel names itself on the line before its version.
        architecture="aarch64" if any(entry.kind == "arm64" for entry in excerpt.entries) else None,
    )
    if excerpt.is_flooded:
        problem = f"{source} was read only up to the limit of {MAX_LINES:,} lines about clocks"
        return log._replace(complete=False, damaged=True, current=None, problem=problem)
    if split.doubt:
        problem = f"the form of {source} is not understood, since {split.doubt}: {_SAVE_AGAIN}"
        last_clocksource = log.current if split.shows_current else None
        return log._replace(complete=False, damaged=True, current=last_clocksource, problem=problem)
    if log.release is None:
        return log._replace(problem=f"{source} does not reach back to a 'Linux version' line")
    return log


def of_several_hosts(source: str, hosts: Mapping[str, bool]) -> KernelLog:
    """Returns a log with no events, whose problem says that it mixes several hosts: nothing says which is meant.

    `hosts` says of each host whether it marked the TSC unstable.
    """
    demoted = [name for name in sorted(hosts) if hosts[name]]
    remark = f", and {', '.join(demoted)} marked the TSC unstable" if demoted else ""
    problem = f"{source} holds the lines of several hosts ({', '.join(sorted(hosts))}){remark}: give one host's lines"
    return KernelLog(source, readable=True, complete=False, events=[], problem=problem, damaged=True)


def _boots_of(excerpt: Excerpt) -> Boots:
    """Splits the excerpt into boots, and marks the split as in doubt if the log's form is not understood."""
    entries = [entry for entry in excerpt.entries if entry.kind != "arm64"]
    kinds = {entry.kind for entry in entries}
    if "release" not in kinds and "odd_release" in kinds:
        starts = [entry._replace(kind="release") if entry.kind == "odd_release" else entry for entry in entries]
        return Boots(
            assign_boots(starts).boots,
            "something unknown stands before 'Linux version' on its line",
            shows_current=False,
        )
    split = assign_boots(entries)
    if excerpt.has_joined_lines:
        return Boots(split.boots, "several of its lines are joined into one", shows_current=False)
    return split
