"""Assigns the lines of a saved log to boots. Their times decide, and their position only where the times cannot."""

from typing import List, NamedTuple, Optional

from .._host.records import DEMOTIONS
from .._logs.log_entries import LogEntry
from .._logs.log_prefix import seconds_between
from .._logs.log_summary import current_of

Boot = List[LogEntry]

UPTIME_SLACK_S = 1.0  # CPUs stamp their lines with clocks that differ a little
_EARLY_KINDS = ("cmdline", "hypervisor", "cpu_mhz", "tsc_mhz", "dmi")  # logged before any switch of clocksource
_ONCE_IN_A_BOOT = ("release", "cpu_mhz", "refined_mhz")
_OUT_OF_ORDER = "its lines are not in the order of their times"


class Boots(NamedTuple):
    boots: List[Boot]  # oldest first, and never empty
    doubt: Optional[str] = None  # why a line may belong to another boot
    shows_current: bool = True  # whether the last boot's last switch can be trusted despite the doubt


def assign_boots(entries: List[LogEntry]) -> Boots:
    """Splits a log's entries into boots, oldest first, and says if that split is in doubt."""
    entries = _without_pasted_versions(entries)
    if _is_newest_first(entries):
        entries = entries[::-1]
    events = [entry for entry in entries if entry.kind not in ("edge", "odd_release")]
    last = events[-1] if len(events) > 1 and events[-2].kind != "marker" else None
    ends_with_lone_version = last and last.kind == "release" and (last is entries[-1] or not last.has_time)
    if ends_with_lone_version:
        return Boots(_split(events[:-1]), "nothing of a boot follows its last 'Linux version'", shows_current=False)
    split = _by_position_and_time(events)
    if len(split.boots) > 1 and not split.doubt and _may_be_one_boot(*split.boots[-2:]):
        *earlier, above, below = split.boots
        return Boots(
            [*earlier, below + above],
            "nothing shows whether its lines are from one boot or from two",
            shows_current=False,
        )
    return split


def _by_position_and_time(entries: List[LogEntry]) -> Boots:
    """Splits the entries into boots by their position and by their times, and returns the split to trust.

    Where the two differ, the one that shows a demotion is kept, since a wrong clock also misdates its own log.
    """
    boots_by_position = _split(entries)
    if len(boots_by_position) == 1 and all(entry.uptime is not None for entry in entries):
        return Boots([sorted(boots_by_position[0], key=lambda entry: entry.uptime or 0.0)])
    by_date = _by_date(entries)
    boots_by_time = _split(by_date) if by_date else _as_one_boot(entries)
    if boots_by_time is None:
        return Boots(boots_by_position)
    last_by_position = boots_by_position[-1]
    last_by_time = boots_by_time[-1]
    has_start = any(entry.kind == "release" for entry in last_by_position)
    agree_on_demotion = _is_demoted(last_by_position) == _is_demoted(last_by_time)
    if current_of(last_by_position) == current_of(last_by_time) and agree_on_demotion:
        return Boots(boots_by_time if len(boots_by_time) == 1 else boots_by_position)
    # Uptimes cannot tell an event above its own boot from the end of one boot above the start of the next.
    if len(boots_by_time) == 1 and (by_date or not has_start):
        return Boots(boots_by_time, _OUT_OF_ORDER if has_start or current_of(last_by_position) else None)
    return Boots(boots_by_time if _is_demoted(last_by_time) else boots_by_position, _OUT_OF_ORDER, shows_current=False)


def _split(entries: List[LogEntry]) -> List[Boot]:
    """Splits the entries into boots, in the order in which they are given."""
    boots: List[Boot] = [[]]
    for entry in entries:
        if _starts_a_boot(entry, boots[-1]):
            boots.append([])
        boots[-1].append(entry)
    return boots


def _starts_a_boot(entry: LogEntry, boot: Boot) -> bool:
    """Returns whether `entry` cannot belong to `boot`, and so starts the next one.

    It judges by what the lines say, since a filter may have dropped each 'Linux version'.
    """
    kinds = {earlier.kind for earlier in boot} - {"marker"}
    if not kinds or entry.kind in ("release", "marker"):
        return bool(kinds)
    uptime = next((earlier.uptime for earlier in reversed(boot) if earlier.uptime is not None), None)
    uptime_went_back = uptime is not None and entry.uptime is not None and entry.uptime < uptime - UPTIME_SLACK_S
    if uptime_went_back:
        return True
    is_early = entry.kind in _EARLY_KINDS or (entry.kind, entry.value) == ("current", "tsc-early")
    boot_is_past_its_start = "current" in kinds or ("watchdog" in kinds and "release" not in kinds)
    if is_early and boot_is_past_its_start:
        return True
    # An entry of the kind "current" is a switch of clocksource. One boot never repeats a switch at once.
    switches = [earlier.value for earlier in boot if earlier.kind == "current"]
    is_repeated = entry.kind == "current" and switches[-1:] == [entry.value]
    return is_repeated or (entry.kind in _ONCE_IN_A_BOOT and entry.kind in kinds)


def _by_date(entries: List[LogEntry]) -> Optional[List[LogEntry]]:
    """Returns the entries sorted by date, or None unless all have dates and some of those differ.

    The journal's marker of a boot takes the date of the next line.
    """
    dates = [entry.date for entry in entries]
    for index in reversed(range(len(entries) - 1)):
        if entries[index].kind == "marker":
            dates[index] = dates[index + 1]
    ages = {entry: seconds_between(dates[-1], date) for entry, date in zip(entries, dates)}
    if None in ages.values() or not any(ages.values()):
        return None
    return _without_copies(sorted(entries, key=lambda entry: ages[entry] or 0.0))


def _as_one_boot(entries: List[LogEntry]) -> Optional[List[Boot]]:
    """Returns the entries as one boot in the order of their uptimes, or None if one boot cannot have logged them."""
    if any(entry.uptime is None for entry in entries):
        return None
    ordered = _without_copies(sorted(entries, key=lambda entry: (entry.uptime, entry.kind != "release")))
    switches = [entry.value for entry in ordered if entry.kind == "current"]
    ends_on_unstable_tsc = _is_demoted(ordered) and switches[-1:] == ["tsc"] and _switched_after_demotion(ordered)
    several_starts = sum(entry.kind == "release" for entry in entries) > 1
    if len(_split(ordered)) > 1 or ends_on_unstable_tsc or several_starts:
        return None
    return [ordered]


def _switched_after_demotion(boot: Boot) -> bool:
    """Whether a switch of clocksource follows the last demotion. The boot must have one or the other."""
    return next(entry.kind for entry in reversed(boot) if entry.kind in ("current", *DEMOTIONS)) == "current"


def _without_copies(entries: List[LogEntry]) -> List[LogEntry]:
    """Drops repeated lines, as from two greps of one log. Jumps and statements stay: they can truly repeat."""
    # entry[1:5] is the kind, the value, the uptime and the date.
    first = {entry[1:5]: entry for entry in reversed(entries)}
    return [entry for entry in entries if first[entry[1:5]] is entry or entry.kind in ("time_jumped", "statement")]


def _may_be_one_boot(above: Boot, below: Boot) -> bool:
    """Returns whether `above` would change the answer for the last boot, `below`, with no reboot proved between."""
    if _is_demoted(below):
        return False
    would_change_answer = _is_demoted(above) or current_of(above) not in (None, current_of(below))
    if not would_change_answer:
        return False
    repeated_boot_kinds = {entry.kind for entry in above} & {entry.kind for entry in below} & set(_ONCE_IN_A_BOOT)
    is_later = (seconds_between(above[-1].date, below[0].date) or 0.0) > 0
    is_reboot_proved = repeated_boot_kinds or is_later or below[0].kind == "marker"
    return not is_reboot_proved


def _is_demoted(boot: Boot) -> bool:
    return any(entry.kind in DEMOTIONS for entry in boot)


def _without_pasted_versions(entries: List[LogEntry]) -> List[LogEntry]:
    """Drops each pasted /proc/version. It reads like a boot's first line, but lacks the time that log lines have."""
    if not any(entry.has_time for entry in entries):
        return entries
    # A version without a time stays only if a command line without one follows: then it does start a boot.
    followers: List[Optional[LogEntry]] = [*entries[1:], None]
    return [
        entry
        for entry, following in zip(entries, followers)
        if entry.kind != "release"
        or entry.has_time
        or (following and following.kind == "cmdline" and not following.has_time)
    ]


def _is_newest_first(entries: List[LogEntry]) -> bool:
    """Whether the log is in reverse order, as from journalctl -r. Each pair of neighbouring lines votes."""
    if len(entries) < 2 or entries[0].kind == "release":
        return False
    pairs = list(zip(entries, entries[1:]))
    # The surest sign, since it needs no clock: some lines come right after the kernel's version.
    kinds = [(first.kind, second.kind) for first, second in pairs]
    votes = sum(kinds.count((kind, "release")) - kinds.count(("release", kind)) for kind in _EARLY_KINDS)
    if not votes:
        votes = sum(_goes_back(first, second) for first, second in pairs)
    if votes:
        return votes > 0
    return entries[-1].kind == "release" and entries[-1].has_time


def _goes_back(first: LogEntry, second: LogEntry) -> int:
    """Returns 1 if `second` was logged before `first`, -1 if after it, and 0 if that cannot be told."""
    seconds = seconds_between(first.date, second.date)
    same_boot = "release" not in (first.kind, second.kind)
    if not seconds and same_boot and first.uptime is not None and second.uptime is not None:
        seconds = second.uptime - first.uptime
    if not seconds:
        return 0
    return 1 if seconds < 0 else -1
