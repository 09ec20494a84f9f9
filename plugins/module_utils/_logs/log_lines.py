"""Says which lines of a log are about timekeeping, and what each of them means."""

import re
from typing import Iterable, Iterator, Optional, Set, Tuple

from .statements import DAEMON_KEYWORDS, stated_by_daemon

LONGEST_LINE = 2048  # a kernel record holds at most 1,024 bytes

# Lines of every boot: a keyword, the field, and the pattern of its value.
_FIELDS = (
    ("Linux version", "release", r"Linux version (\d+\.\d+\S*)"),
    ("ommand line: ", "cmdline", r"(?:Command|Kernel command) line: (.*)"),
    ("Hypervisor detected", "hypervisor", r"Hypervisor detected: ([\w -]+)"),
    (" to clocksource", "current", r"Switch(?:ed|ing) to clocksource ([\w.@-]+)"),
    ("clocksource calibration", "refined_mhz", r" (\d{1,6}\.\d{3}) MHz"),
    ("MHz TSC", "tsc_mhz", r" (\d{1,6}\.\d{3}) MHz"),
    ("MHz processor", "cpu_mhz", r"Detected (\d{1,6}\.\d{3}) MHz"),
    ("TSC freq", "assumed_mhz", r"(?:Previous calibrated TSC freq|TSC freq from CPUID\S*):\s+(\d{1,6}\.\d{3}) MHz"),
    (" comparators", "hpet_mhz", r"hpet0: \d+ comparators, \d+-bit (\d{1,4}\.\d{1,6}) MHz"),
    (": mask: 0x", "registered", r"([\w.@-]+): mask: 0x"),
    ("is current clocksource", "named_current", r"'([\w.@-]+)' \(not '\S+'\) is current"),
    ("paravirtualized kernel", "paravirt", r"kernel on (KVM|VMware|Xen(?: HVM| PVH)?)"),
    ("on bare hardware", "bare_hardware", r"kernel on (bare hardware)"),
    (" nodes, ", "nodes", r"Brought up (\d{1,4}) nodes, "),
    ("DMI: ", "dmi", r"\bDMI: (.*, BIOS \S+)"),
    ("CPU0: Intel", "cpu_model", r"CPU0: (Intel.*)"),
)
# Every other line that matters holds one of these. Finding them is far quicker than a pattern on each line.
# A keyword without its first letter, such as "nstable", matches in both upper and lower case.
_FAULT_KEYWORDS = (
    *("nstable", "TSC warp", "for clocksource", "ADJUST compensate", "workaround for", "PVCLOCK", "Time jumped"),
    *(
        "test skipped",
        "skipping watchdog",
        "read timed out",
        "_now: ",
        " interval: ",
        " interval of ",
        "kernel messages",
        "printk mess",
    ),
    *("time jump detected", "TSC freq", "Linux on physical CPU", "started at EL"),
    *("resume complete", "Waking up from", "PM: suspend exit", "soft lockup", "detected stall"),
)
FIELDS = tuple(field for __, field, __ in _FIELDS)
KEYWORDS = tuple({*(keyword for keyword, __, __ in _FIELDS), *_FAULT_KEYWORDS, *DAEMON_KEYWORDS})

Meaning = Tuple[str, str]  # a field and its value, or a kind of fault and its line

_TSC = r"tsc(?:-early)?(?![\w-])"
# First match wins.
EVENTS = (
    (
        "out_of_sync",
        r"cycles TSC warp between CPUs|due to check_tsc_sync_source failed|due to KVM discovered backwards TSC"
        rf"|(?:ahead of|behind) CPU \d+ for clocksource {_TSC}|\b{_TSC} unstable due to inter CPU skew",
    ),
    (
        "watchdog",
        rf"Clocksource {_TSC} unstable \(delta|Marking clocksource '{_TSC}' as unstable"
        rf"|TSC unstable due to clocksource watchdog|\b{_TSC} unstable due to frequency skew"
        r"|wd-tsc-wd read-back delay.* marking unstable",
    ),
    ("other_cause", r"Marking TSC unstable"),
    ("erratum", r"arch_timer: Enabling (?:local|global) workaround for (?!.*1418040)"),  # that affects 32-bit tasks
    ("skipped_check", r"clock-skew test skipped|skipping watchdog check|Watchdog .*read timed out"),
    ("repaired", r"TSC ADJUST compensate"),
    ("time_jumped", r"systemd-journald?(?:\[\d+\])?: Time jumped backwards|Backward time jump detected"),
)
_OTHER_LINES = (
    ("unstable_sched_clock", r"Unstable clock detected"),
    ("no_pvclock", r"PVCLOCK not supported"),
    ("arm64", r"Booting Linux on physical CPU 0x[0-9a-f]{10}|CPU\(s\) started at EL\d"),
    ("recalibration", r"TSC freq recalibrated by"),
    ("resume", r"ACPI: (?:PM: )?(?:Low-level resume complete|Waking up from system sleep)|PM: suspend exit"),
    ("lockup", r"BUG: soft lockup|rcu\w* (?:self-)?detected stall"),
    ("lost", r"Missed \d+ kernel messages|\d+ printk messages dropped"),
    (
        "watchdog_detail",
        r"(?:wd|cs)_now: |(?:Watchdog|Clocksource) +\S+ interval: |read-back delay.* marking .*unstable"
        r"|Clocksource '\S+' skewed ",
    ),
)


def meaning_of(line: str) -> Optional[Meaning]:
    """Returns the field and value that the line gives, or the kind of event and the line. Other lines give None."""
    for keyword, field, pattern in _FIELDS:
        match = re.search(pattern, line) if keyword in line else None
        if match:
            return field, match.group(1).strip()
    if stated_by_daemon(line):
        return "statement", line
    if not any(keyword in line for keyword in _FAULT_KEYWORDS):
        return None
    kind = next((kind for kind, pattern in (*EVENTS, *_OTHER_LINES) if re.search(pattern, line)), None)
    return (kind, line) if kind else None


def lines_with_keywords(text: str, keywords: Iterable[str]) -> Iterator[Tuple[str, str]]:
    """Yields (the line above, the line) for each line that holds a keyword, in the order of the text."""
    ends: Set[int] = set()
    for keyword in keywords:
        position = text.find(keyword)
        while position >= 0:
            end = text.find("\n", position)
            end = len(text) if end < 0 else end
            ends.add(end)
            position = text.find(keyword, end)
    for end in sorted(ends):
        start = text.rfind("\n", 0, end) + 1
        before = text[text.rfind("\n", 0, start - 1) + 1 : start - 1] if start else ""
        yield before, text[start:end]
