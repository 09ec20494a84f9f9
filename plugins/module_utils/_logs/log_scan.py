"""Reads a kernel log in any usual form, in either order, and splits it into boots."""

from typing import Iterable, List, Optional, Tuple

from .._host.records import KernelLog
from .log_entries import BOOTS_AT_EACH_END, MAX_LINES, Entry, Excerpt
from .log_lines import summarize_boot
from .log_prefix import seconds_between

_SAVE_AGAIN = "save it again with dmesg or journalctl -k"


def scan_log(chunks: Iterable[bytes], source: str) -> KernelLog:
    """The last boot, with those before it. `chunks` may be cut anywhere. A log without a byte is unreadable."""
    excerpt = Excerpt(chunks)
    entries = _without_pasted_versions(excerpt.entries)
    entries = entries[::-1] if _is_newest_first(entries) else entries
    entries, doubt = _with_sure_starts(entries)
    boots = _split(entries)
    newest = max(boots, key=lambda boot: _started_after(boots[-1], boot))
    if _started_after(boots[-1], newest) > 0:
        doubt = "its boots are not in the order of their dates"
        boots = [*(boot for boot in boots if boot is not newest), newest]
    if excerpt.has_joined_lines:
        doubt = "several of its lines are joined into one"
    *earlier, log = (summarize_boot(_meanings(boot), source) for boot in boots[-BOOTS_AT_EACH_END:])
    log = log._replace(readable=not excerpt.is_empty, earlier=earlier)
    if excerpt.is_flooded:
        problem = f"{source} was read only up to the limit of {MAX_LINES:,} lines about clocks"
        return log._replace(complete=False, current=None, problem=problem)
    if doubt:
        problem = f"the form of {source} is not understood, since {doubt}: {_SAVE_AGAIN}"
        return log._replace(complete=False, current=None, problem=problem)
    if log.release is None:
        return log._replace(problem=f"{source} does not reach back to a 'Linux version' line")
    return log


def _without_pasted_versions(entries: List[Entry]) -> List[Entry]:
    """/proc/version reads like a boot's first line, but lacks the time that the log's own lines have."""
    if not any(entry.has_time for entry in entries):
        return entries
    followers: List[Optional[Entry]] = [*entries[1:], None]
    return [
        entry
        for entry, following in zip(entries, followers)
        if entry.kind != "release"
        or entry.has_time
        or (following and following.kind == "cmdline" and not following.has_time)
    ]


def _is_newest_first(entries: List[Entry]) -> bool:
    if len(entries) < 2 or entries[0].kind == "release":
        return False
    pairs = list(zip(entries, entries[1:]))
    # The surest sign, since it needs no clock: the kernel logs its command line right after its version.
    kinds = [(first.kind, second.kind) for first, second in pairs]
    votes = kinds.count(("cmdline", "release")) - kinds.count(("release", "cmdline"))
    votes = votes or sum(_goes_back(first, second) for first, second in pairs)
    return votes > 0 if votes else entries[-1].kind == "release" and entries[-1].has_time


def _goes_back(first: Entry, second: Entry) -> int:
    """1 if `second` was logged before `first`, -1 if after it, and 0 if that cannot be told."""
    seconds = seconds_between(first.date, second.date)
    same_boot = "release" not in (first.kind, second.kind)
    if not seconds and same_boot and first.uptime is not None and second.uptime is not None:
        seconds = second.uptime - first.uptime
    return 0 if not seconds else 1 if seconds < 0 else -1


def _with_sure_starts(entries: List[Entry]) -> Tuple[List[Entry], Optional[str]]:
    """Leaves only the 'Linux version' lines that start a boot, and says why if that is in doubt."""
    kinds = {entry.kind for entry in entries}
    if "release" not in kinds and "odd_release" in kinds:
        starts = [entry._replace(kind="release") if entry.kind == "odd_release" else entry for entry in entries]
        return _with_sure_starts(starts)[0], "something unknown stands before 'Linux version' on its line"
    events = [entry for entry in entries if entry.kind not in ("edge", "odd_release")]
    last = events[-1] if len(events) > 1 and events[-2].kind != "marker" else None
    if last and last.kind == "release" and (last is entries[-1] or not last.has_time):
        return [entry for entry in entries if entry is not last], "nothing of a boot follows its last 'Linux version'"
    return entries, None


def _split(entries: List[Entry]) -> List[List[Entry]]:
    boots: List[List[Entry]] = [[]]
    for entry in entries:
        if entry.kind in ("release", "marker") and boots[-1]:
            boots.append([])
        if entry.kind not in ("edge", "odd_release", "marker"):
            boots[-1].append(entry)
    return boots


def _started_after(reference: List[Entry], boot: List[Entry]) -> float:
    """By how many seconds; 0 if that is not known."""
    if not (reference and boot and reference[0].kind == boot[0].kind == "release"):
        return 0.0
    return seconds_between(reference[0].date, boot[0].date) or 0.0


def _meanings(boot: List[Entry]) -> List[Tuple[str, str]]:
    return [(entry.kind, entry.value) for entry in boot]
