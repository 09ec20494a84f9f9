"""What the lines of one boot say about timekeeping."""

import re
from typing import Dict, Iterable, Iterator, List, Optional, Sequence, Set, Tuple

from .._host.records import DEMOTIONS, KernelLog, LogEvent

EVENTS_PER_KIND = 5  # a stalling guest skips thousands of watchdog checks
LONGEST_LINE = 2048  # a kernel record holds at most 1,024 bytes

# Lines of every boot: a keyword, the field, and the pattern of its value.
_FIELDS = (
    ("Linux version", "release", r"Linux version (\d+\.\d+\S*)"),
    ("ommand line: ", "cmdline", r"(?:Command|Kernel command) line: (.*)"),
    ("Hypervisor detected", "hypervisor", r"Hypervisor detected: ([\w -]+)"),
    (" to clocksource", "current", r"Switch(?:ed|ing) to clocksource ([\w.@-]+)"),
    ("clocksource calibration", "refined_mhz", r" (\d{1,6}\.\d{3}) MHz"),
    ("MHz TSC", "tsc_mhz", r" (\d{1,6}\.\d{3}) MHz"),
    ("MHz processor", "cpu_mhz", r" (\d{1,6}\.\d{3}) MHz"),
    ("CPU0: Intel", "cpu_model", r"CPU0: (Intel.*)"),
)
# Every other line that matters holds one of these. Finding them is far quicker than a pattern on each line.
_FAULT_KEYWORDS = (
    *("nstable", "TSC warp", "for clocksource", "ADJUST compensate", "workaround for", "PVCLOCK", "Time jumped"),
    *("test skipped", "skipping watchdog", "read timed out", "_now: ", " interval: ", "kernel messages", "printk mess"),
)
KEYWORDS = [keyword.encode() for keyword in (*(field[0] for field in _FIELDS), *_FAULT_KEYWORDS)]

Meaning = Tuple[str, str]  # a field and its value, or a kind of fault and its line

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


def meaning_of(line: str) -> Optional[Meaning]:
    for keyword, field, pattern in _FIELDS:
        match = re.search(pattern, line) if keyword in line else None
        if match:
            return field, match.group(1).strip()
    if not any(keyword in line for keyword in _FAULT_KEYWORDS):
        return None
    kind = next((kind for kind, pattern in (*_EVENTS, *_OTHER_LINES) if re.search(pattern, line)), None)
    return (kind, line) if kind else None


def summarize_boot(meanings: Iterable[Meaning], source: str) -> KernelLog:
    """`meanings` are those of one boot, oldest first."""
    fields: Dict[str, str] = {}
    faults: List[LogEvent] = []
    names = {field for __, field, __ in _FIELDS}
    used_tsc = False
    for kind, value in meanings:
        if kind in ("release", "cmdline"):
            fields.setdefault(kind, value)
        elif kind in names:
            fields[kind] = value
            used_tsc |= kind == "refined_mhz" or value in ("tsc", "tsc-early")
        elif sum(fault.kind == kind for fault in faults) < 4 * EVENTS_PER_KIND:
            faults.append(LogEvent(kind, value))
        if kind in DEMOTIONS and fields.get("current", "").startswith("tsc"):
            del fields["current"]  # only a later line can say whether the kernel left it
    mhz = fields.get("refined_mhz") or fields.get("tsc_mhz") or fields.get("cpu_mhz")
    log = KernelLog(
        source=source,
        readable=True,
        complete="release" in fields,
        events=[],
        release=fields.get("release"),
        hypervisor=fields.get("hypervisor"),
        tsc_khz=int(mhz.replace(".", "")) if mhz else None,
        current=fields.get("current"),
        cmdline=fields.get("cmdline"),
        cpu_model=fields.get("cpu_model"),
        used_tsc=used_tsc,
    )
    return _with_faults(log, faults)


def lines_with_keywords(text: bytes, keywords: Iterable[bytes]) -> Iterator[bytes]:
    ends: Set[int] = set()
    for keyword in keywords:
        position = text.find(keyword)
        while position >= 0:
            end = text.find(b"\n", position)
            end = len(text) if end < 0 else end
            ends.add(end)
            position = text.find(keyword, end)
    for end in sorted(ends):
        yield text[text.rfind(b"\n", 0, end) + 1 : end]


def _with_faults(log: KernelLog, faults: Sequence[LogEvent]) -> KernelLog:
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


def merge(main: KernelLog, other: KernelLog) -> KernelLog:
    """Joins two logs of one boot. `main` wins where both have a value.

    The logs may overlap, so each kind of event comes from the one with more of it.
    """
    kinds = [event.kind for event in main.events]
    other_kinds = [event.kind for event in other.events]
    from_other = {kind for kind in other_kinds if other_kinds.count(kind) > kinds.count(kind)}
    return main._replace(
        events=[
            *(event for event in main.events if event.kind not in from_other),
            *(event for event in other.events if event.kind in from_other),
        ],
        release=main.release or other.release,
        hypervisor=main.hypervisor or other.hypervisor,
        unstable_sched_clock=main.unstable_sched_clock or other.unstable_sched_clock,
        no_pvclock=main.no_pvclock or other.no_pvclock,
        tsc_khz=main.tsc_khz or other.tsc_khz,
        current=main.current or (None if main.events and (other.current or "").startswith("tsc") else other.current),
        cmdline=main.cmdline or other.cmdline,
        cpu_model=main.cpu_model or other.cpu_model,
        used_tsc=main.used_tsc or other.used_tsc,
        watchdog_details=main.watchdog_details or other.watchdog_details,
        earlier=[*other.earlier, *main.earlier],
    )
