"""Summarizes what the log lines of one boot say about timekeeping."""

import re
from typing import Dict, Iterable, List, Optional, Sequence

from .._host.records import DEMOTIONS, KernelLog, LogEvent, Statement
from .._host.sources import TSC_SOURCES
from .log_entries import TIME_WAS_SET, Excerpt, LogEntry
from .log_lines import EVENTS, FIELDS
from .log_prefix import seconds_between
from .statements import past, stated_by_daemon, stated_by_recalibration

EVENTS_PER_KIND = 5  # a stalling guest skips thousands of watchdog checks
TRIGGER_WITHIN_S = 30  # the watchdog looks twice a second, but a lockup is reported only after 20 s
FASTEST_SLEW = 1 / 12  # chronyd's, in seconds per second
REPEATED_WITHIN_S = 86400  # ntpd complains of the rate at each update, for as long as it is wrong

TIMEOUT_WITHIN_S = 3600  # timesyncd tries again for as long as it fails, and may log no success

_MESSAGES_LOST = "some of the kernel's messages were lost before they were saved"
_COMPLAINTS = ("no_answer", "servers_disagree")
# Which earlier statements each kind makes void. No offset is taken from servers that disagree.
_SUPERSEDES = {"step": ("offset",), "servers_disagree": ("offset",), "has_source": (*_COMPLAINTS, "has_source")}


def scan_boot(chunks: Iterable[str], source: str) -> KernelLog:
    """Reads and summarizes a log that is known to hold one boot of one host, in order."""
    excerpt = Excerpt(chunks)
    log = summarize_boot(excerpt.entries, source, excerpt.ends)
    return log._replace(readable=not excerpt.is_empty, complete=log.complete and not excerpt.is_flooded)


def summarize_boot(entries: Sequence[LogEntry], source: str, ends: Sequence[LogEntry] = ()) -> KernelLog:
    """Returns the summary of one boot's `entries`, which come oldest first.

    `ends` are the log's first and last lines of any kind.
    """
    fields: Dict[str, str] = {}
    for entry in entries:
        keeps_first_value = entry.kind in ("release", "cmdline") and entry.kind in fields
        if entry.kind in FIELDS and not keeps_first_value:
            fields[entry.kind] = entry.value
    kinds = {entry.kind for entry in entries}
    khz = _khz(fields.get("refined_mhz") or fields.get("tsc_mhz") or fields.get("cpu_mhz"))
    named_sources = _named_sources(entries)
    statements = _statements(entries, _khz(fields.get("assumed_mhz")) or khz, ends)
    return KernelLog(
        source=source,
        readable=True,
        complete="release" in fields and "lost" not in kinds,
        events=_events(entries, statements),
        release=fields.get("release"),
        hypervisor=_hypervisor(fields.get("hypervisor"), fields.get("paravirt")),
        unstable_sched_clock="unstable_sched_clock" in kinds,
        no_pvclock="no_pvclock" in kinds,
        problem=_MESSAGES_LOST if "lost" in kinds else None,
        tsc_khz=khz,
        current=current_of(entries),
        cmdline=fields.get("cmdline"),
        cpu_model=fields.get("cpu_model"),
        used_tsc=any(name in TSC_SOURCES for name in named_sources),
        watchdog_details=[entry.value for entry in entries if _is_watchdog_detail(entry)],
        named_sources=named_sources,
        architecture="aarch64" if "arm64" in kinds else None,
        dmi=fields.get("dmi"),
        hpet_hz=float(fields["hpet_mhz"]) * 1e6 if "hpet_mhz" in fields else None,
        trigger=_trigger(entries),
        statements=statements,
        damaged="lost" in kinds,
        nodes=int(fields["nodes"]) if "nodes" in fields else None,
        bare_hardware="bare_hardware" in fields,
    )


def _is_watchdog_detail(entry: LogEntry) -> bool:
    """Whether the line says what the watchdog compared, or that reading the clocks took too long."""
    return entry.kind == "watchdog_detail" or (entry.kind == "watchdog" and "read-back delay" in entry.value)


def current_of(entries: Sequence[LogEntry]) -> Optional[str]:
    """Returns the clocksource that the boot ended on, or None if the log does not show it.

    Once the TSC is marked unstable, only a later line can say which clocksource the kernel chose.
    """
    current = None
    demoted = False
    for entry in entries:
        demoted |= entry.kind in DEMOTIONS
        if entry.kind in ("current", "named_current"):
            current = entry.value
        kernel_must_have_left_tsc = demoted and current in TSC_SOURCES
        may_have_lost_a_switch = entry.kind == "lost" and not demoted
        if kernel_must_have_left_tsc or may_have_lost_a_switch:
            current = None
    return current


def is_demoted(log: KernelLog) -> bool:
    """Returns whether the kernel marked the TSC unstable in this log."""
    return any(event.kind in DEMOTIONS for event in log.events)


def _khz(mhz: Optional[str]) -> Optional[int]:
    """Converts MHz to kHz. The text must have three decimals, as the kernel prints it."""
    return int(mhz.replace(".", "")) if mhz else None


def _hypervisor(detected: Optional[str], paravirt: Optional[str]) -> Optional[str]:
    """Returns the hypervisor's name. Older kernels detect only "Xen", and name its mode in the paravirt line."""
    if paravirt in ("Xen HVM", "Xen PVH"):
        return "Xen HVM"
    return detected or paravirt


def _named_sources(entries: Sequence[LogEntry]) -> List[str]:
    """Returns every clocksource that the log shows to exist."""
    names = {entry.value for entry in entries if entry.kind in ("registered", "current", "named_current")}
    for entry in entries:
        if entry.kind == "refined_mhz":  # the kernel registers tsc right after that line
            names.add("tsc")
        elif entry.kind == "watchdog_detail":
            names.update(re.findall(r"'([\w.@-]+)' wd_n", entry.value))
    return sorted(names)


def _seconds_until(entry: LogEntry, other: LogEntry) -> Optional[float]:
    """Returns the seconds from `entry` to `other`, by their uptimes or else their dates, or None."""
    if entry.uptime is not None and other.uptime is not None:
        return other.uptime - entry.uptime
    return seconds_between(entry.date, other.date)


def _trigger(entries: Sequence[LogEntry]) -> Optional[LogEvent]:
    """Returns a resume or a lockup that was logged close to when the TSC was marked unstable, or None."""
    demotion = next((entry for entry in entries if entry.kind in DEMOTIONS), None)
    for entry in entries:
        if demotion and entry.kind in ("resume", "lockup"):
            apart = _seconds_until(entry, demotion)
            if apart is not None and abs(apart) <= TRIGGER_WITHIN_S:
                return LogEvent(entry.kind, entry.value)
    return None


def _statements(entries: Sequence[LogEntry], assumed_khz: Optional[int], ends: Sequence[LogEntry]) -> List[Statement]:
    """Returns what the kernel and the daemons stated about the clock, except what a later line has superseded."""
    statements: List[Statement] = []
    for entry in entries:
        statement = stated_by_daemon(entry.value) if entry.kind == "statement" else None
        if entry.kind == "recalibration":
            statement = stated_by_recalibration(entry.value, assumed_khz)
        if entry.kind == "current":  # a daemon's rate was that of another counter; the kernel's is always the TSC's
            statements = [earlier for earlier in statements if earlier.kind != "rate" or earlier.source == "kernel"]
        if statement is None:
            continue
        statements = [earlier for earlier in statements if earlier.kind not in _SUPERSEDES.get(statement.kind, ())]
        age = max(_seconds_until(entry, later) or 0.0 for later in (entries[-1], *ends))
        statements.append(past(statement) if age > _lifetime_s(statement) else statement)
    return statements


def _lifetime_s(statement: Statement) -> float:
    """Returns for how long a statement holds, unless a later line supersedes it."""
    if statement.kind == "offset":
        return abs(statement.value) / FASTEST_SLEW
    if statement.source == "systemd-timesyncd":
        return TIMEOUT_WITHIN_S
    # chronyd complains only once, and logs when it has a source again.
    if statement.kind in _COMPLAINTS and statement.source == "chronyd":
        return float("inf")
    return REPEATED_WITHIN_S


def _events(entries: Sequence[LogEntry], statements: Sequence[Statement]) -> List[LogEvent]:
    """Returns the boot's events, with at most EVENTS_PER_KIND of each kind."""
    events: List[LogEvent] = []
    jumps = [entry.value for entry in entries if entry.kind == "time_jumped"]
    jumps += [statement.line for statement in statements if statement.kind == "step" and statement.value < 0]
    for entry in entries:
        if entry.kind in dict(EVENTS) and entry.kind != "time_jumped":
            events.append(LogEvent(entry.kind, entry.value))
    events += [LogEvent("time_jumped", line) for line in _jumps_from_one_logger(jumps)]
    kinds = [event.kind for event in events]
    return [event for index, event in enumerate(events) if kinds[:index].count(event.kind) < EVENTS_PER_KIND]


def _jumps_from_one_logger(jumps: Sequence[str]) -> List[str]:
    """Returns the lines of the logger that reported the most time jumps, so that no jump counts twice.

    One jump can be logged by the time daemon, by systemd, by journald, and by syslog's copy of journald's line.
    """
    by_systemd = [line for line in jumps if TIME_WAS_SET in line]
    by_daemon = [line for line in jumps if "Time jumped" not in line and TIME_WAS_SET not in line]
    relayed = [line for line in jumps if "Time jumped" in line and "kernel: " in line]
    direct = [line for line in jumps if "Time jumped" in line and "kernel: " not in line]
    return max(direct, relayed, by_daemon, by_systemd, key=len)


def merge(main: KernelLog, other: KernelLog) -> KernelLog:
    """Joins two logs of one boot. `main` wins where both have a value.

    The logs may overlap, so each kind of event comes from the one with more of it.
    """
    kinds = [event.kind for event in main.events]
    other_kinds = [event.kind for event in other.events]
    from_other = {kind for kind in other_kinds if other_kinds.count(kind) > kinds.count(kind)}
    stated = {statement.kind for statement in main.statements}
    from_either_log = (
        *("release", "hypervisor", "unstable_sched_clock", "no_pvclock", "tsc_khz", "cmdline", "cpu_model"),
        *("used_tsc", "watchdog_details", "architecture", "dmi", "hpet_hz", "trigger", "nodes", "bare_hardware"),
    )
    # After a demotion the host is not on tsc, so a log that says so stopped before it.
    other_current = None if is_demoted(main) and other.current in TSC_SOURCES else other.current
    return main._replace(
        events=[
            *(event for event in main.events if event.kind not in from_other),
            *(event for event in other.events if event.kind in from_other),
        ],
        current=main.current or other_current,
        earlier=[*other.earlier, *main.earlier],
        named_sources=sorted({*main.named_sources, *other.named_sources}),
        statements=[*(statement for statement in other.statements if statement.kind not in stated), *main.statements],
        **{field: getattr(main, field) or getattr(other, field) for field in from_either_log},
    )
