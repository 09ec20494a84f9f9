"""The log lines that only some hosts have: demotions, the watchdog's figures, errata and lost messages."""

import re
from typing import List, Optional, Sequence

from .log_lines import EVENTS_PER_KIND
from .records import KernelLog, LogEvent

_TSC = r"tsc(?:-early)?(?![\w-])"
# First match wins.
_EVENTS = (
    (
        "out_of_sync",
        r"cycles TSC warp between CPUs|due to check_tsc_sync_source failed|due to KVM discovered backwards TSC"
        rf"|(?:ahead of|behind) CPU \d+ for clocksource {_TSC}|\b{_TSC} unstable due to inter CPU skew",
    ),
    (
        "watchdog",
        rf"Clocksource {_TSC} unstable \(delta|Marking clocksource '{_TSC}' as unstable"
        rf"|TSC unstable due to clocksource watchdog|\b{_TSC} unstable due to frequency skew",
    ),
    ("other_cause", r"Marking TSC unstable"),
    ("erratum", r"arch_timer: Enabling (?:local|global) workaround for (?!.*1418040)"),  # that one hits 32-bit tasks
    ("skipped_check", r"clock-skew test skipped|skipping watchdog check|Watchdog .*read timed out"),
    ("repaired", r"TSC ADJUST compensate"),
    ("time_jumped", r"systemd-journald?(?:\[\d+\])?: Time jumped backwards"),
)
_OTHER_LINES = (
    ("unstable_sched_clock", r"Unstable clock detected"),
    ("no_pvclock", r"PVCLOCK not supported"),
    ("lost", r"Missed \d+ kernel messages|\d+ printk messages dropped"),
    (
        "watchdog_detail",
        r"(?:wd|cs)_now: |(?:Watchdog|Clocksource) +\S+ interval: |read-back delay.* marking .*unstable",
    ),
)


def fault_kind(line: str) -> Optional[str]:
    return next((kind for kind, pattern in (*_EVENTS, *_OTHER_LINES) if re.search(pattern, line)), None)


def with_faults(log: KernelLog, faults: Sequence[LogEvent]) -> KernelLog:
    kinds = {fault.kind for fault in faults}
    events: List[LogEvent] = []
    for fault in _without_repeated_jumps(faults):
        if fault.kind in dict(_EVENTS) and sum(event.kind == fault.kind for event in events) < EVENTS_PER_KIND:
            events.append(fault)
    return log._replace(
        events=events,
        unstable_sched_clock="unstable_sched_clock" in kinds,
        no_pvclock="no_pvclock" in kinds,
        complete=log.complete and "lost" not in kinds,
        problem="some of the kernel's messages were lost before they were saved" if "lost" in kinds else None,
        watchdog_details=[fault.line for fault in faults if fault.kind == "watchdog_detail"],
    )


def _without_repeated_jumps(faults: Sequence[LogEvent]) -> List[LogEvent]:
    """Syslog can hold each of journald's lines twice: as its own, and as read from the kernel's ring buffer."""
    jumps = [fault for fault in faults if fault.kind == "time_jumped"]
    relayed = [jump for jump in jumps if "kernel: " in jump.line]
    direct = [jump for jump in jumps if "kernel: " not in jump.line]
    repeated = relayed if len(relayed) <= len(direct) else direct
    return [fault for fault in faults if fault not in repeated]
