"""Assigns the lines of a saved log to boots. Their times decide, and their position only where no time speaks."""

from typing import List, NamedTuple, Optional

from .._host.records import DEMOTIONS
from .._logs.log_entries import Entry
from .._logs.log_prefix import seconds_between
from .._logs.log_summary import current_of

Boot = List[Entry]

UPTIME_SLACK_S = 1.0  # CPUs stamp their lines with clocks that differ a little
_EARLY_KINDS = ("cmdline", "hypervisor", "cpu_mhz", "tsc_mhz", "dmi")  # logged before any switch of clocksource
_ONCE_IN_A_BOOT = ("release", "cpu_mhz", "refined_mhz")
_OUT_OF_ORDER = "its lines are not in the order of their times"


class Boots(NamedTuple):
    boots: List[Boot]  # oldest first, and never none
    doubt: Optional[str] = None  # why a line may belong to another boot
    shows_current: bool = True  # the last switch of the last boot holds, whatever the doubt


def assign_boots(entries: List[Entry]) -> Boots:
    entries = _without_pasted_versions(entries)
    entries = entries[::-1] if _is_newest_first(entries) else entries
    events = [entry for entry in entries if entry.kind not in ("edge", "odd_release")]
    last = events[-1] if len(events) > 1 and events[-2].kind != "marker" else None
    if last and last.kind == "release" and (last is entries[-1] or not last.has_time):
        return Boots(_split(events[:-1]), "nothing of a boot follows its last 'Linux version'", False)
    found = _by_position_and_time(events)
    if len(found.boots) > 1 and not found.doubt and _may_be_one_boot(*found.boots[-2:]):
        *earlier, above, below = found.boots
        return Boots([*earlier, below + above], "nothing shows whether its lines are from one boot or from two", False)
    return found


def _by_position_and_time(entries: List[Entry]) -> Boots:
    """Where the two orders give different answers, a demotion is kept: a wrong clock also misdates its own log."""
    placed = _split(entries)
    if len(placed) == 1 and all(entry.uptime is not None for entry in entries):
        return Boots([sorted(placed[0], key=lambda entry: entry.uptime or 0.0)])
    by_date = _by_date(entries)
    timed = _split(by_date) if by_date else _as_one_boot(entries)
    if timed is None:
        return Boots(placed)
    shown = placed[-1]
    rival = timed[-1]
    has_start = any(entry.kind == "release" for entry in shown)
    same_fate = _is_demoted(shown) == _is_demoted(rival)
    if current_of(shown) == current_of(rival) and same_fate:
        return Boots(timed if len(timed) == 1 else placed)
    # Uptimes cannot tell an event above its own boot from the end of one boot above the start of the next.
    if len(timed) == 1 and (by_date or not has_start):
        return Boots(timed, _OUT_OF_ORDER if has_start or current_of(shown) else None)
    return Boots(timed if _is_demoted(rival) else placed, _OUT_OF_ORDER, False)


def _split(entries: List[Entry]) -> List[Boot]:
    boots: List[Boot] = [[]]
    for entry in entries:
        if _starts_a_boot(entry, boots[-1]):
            boots.append([])
        boots[-1].append(entry)
    return boots


def _starts_a_boot(entry: Entry, boot: Boot) -> bool:
    """By what the lines say, since a filter may have dropped each 'Linux version'."""
    kinds = {earlier.kind for earlier in boot} - {"marker"}
    if not kinds or entry.kind in ("release", "marker"):
        return bool(kinds)
    uptime = next((earlier.uptime for earlier in reversed(boot) if earlier.uptime is not None), None)
    if uptime is not None and entry.uptime is not None and entry.uptime < uptime - UPTIME_SLACK_S:
        return True
    is_early = entry.kind in _EARLY_KINDS or (entry.kind, entry.value) == ("current", "tsc-early")
    if is_early and ("current" in kinds or ("watchdog" in kinds and "release" not in kinds)):
        return True
    switches = [earlier.value for earlier in boot if earlier.kind == "current"]
    is_repeated = entry.kind == "current" and switches[-1:] == [entry.value]
    return is_repeated or (entry.kind in _ONCE_IN_A_BOOT and entry.kind in kinds)


def _by_date(entries: List[Entry]) -> Optional[List[Entry]]:
    """None unless all have dates, and some differ. The journal's marker of a boot takes that of the next line."""
    dates = [entry.date for entry in entries]
    for index in reversed(range(len(entries) - 1)):
        if entries[index].kind == "marker":
            dates[index] = dates[index + 1]
    ages = {entry: seconds_between(dates[-1], date) for entry, date in zip(entries, dates)}
    if None in ages.values() or not any(ages.values()):
        return None
    return _without_copies(sorted(entries, key=lambda entry: ages[entry] or 0.0))


def _as_one_boot(entries: List[Entry]) -> Optional[List[Boot]]:
    """In the order of their uptimes, if one boot could have logged them so."""
    if any(entry.uptime is None for entry in entries):
        return None
    ordered = _without_copies(sorted(entries, key=lambda entry: (entry.uptime, entry.kind != "release")))
    switches = [entry.value for entry in ordered if entry.kind == "current"]
    ends_on_unstable_tsc = _is_demoted(ordered) and switches[-1:] == ["tsc"] and _switched_after_demotion(ordered)
    several_starts = sum(entry.kind == "release" for entry in entries) > 1
    return None if len(_split(ordered)) > 1 or ends_on_unstable_tsc or several_starts else [ordered]


def _switched_after_demotion(boot: Boot) -> bool:
    return next(entry.kind for entry in reversed(boot) if entry.kind in ("current", *DEMOTIONS)) == "current"


def _without_copies(entries: List[Entry]) -> List[Entry]:
    """Two greps of one log share lines. Other events may truly repeat within a second."""
    first = {entry[1:5]: entry for entry in reversed(entries)}
    return [entry for entry in entries if first[entry[1:5]] is entry or entry.kind in ("time_jumped", "statement")]


def _may_be_one_boot(above: Boot, below: Boot) -> bool:
    """Whether lines that would change the answer stand above the last boot, with no proof of a reboot between."""
    if _is_demoted(below) or not (_is_demoted(above) or current_of(above) not in (None, current_of(below))):
        return False
    twice = {entry.kind for entry in above} & {entry.kind for entry in below} & set(_ONCE_IN_A_BOOT)
    is_later = (seconds_between(above[-1].date, below[0].date) or 0.0) > 0
    return not (twice or is_later or below[0].kind == "marker")


def _is_demoted(boot: Boot) -> bool:
    return any(entry.kind in DEMOTIONS for entry in boot)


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
    # The surest sign, since it needs no clock: some lines come right after the kernel's version.
    kinds = [(first.kind, second.kind) for first, second in pairs]
    votes = sum(kinds.count((kind, "release")) - kinds.count(("release", kind)) for kind in _EARLY_KINDS)
    votes = votes or sum(_goes_back(first, second) for first, second in pairs)
    return votes > 0 if votes else entries[-1].kind == "release" and entries[-1].has_time


def _goes_back(first: Entry, second: Entry) -> int:
    """1 if `second` was logged before `first`, -1 if after it, and 0 if that cannot be told."""
    seconds = seconds_between(first.date, second.date)
    same_boot = "release" not in (first.kind, second.kind)
    if not seconds and same_boot and first.uptime is not None and second.uptime is not None:
        seconds = second.uptime - first.uptime
    return 0 if not seconds else 1 if seconds < 0 else -1
