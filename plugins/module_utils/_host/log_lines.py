"""What the lines of one boot say about timekeeping. All that a live host's ring buffer needs."""

import re
from typing import Dict, Iterable, Iterator, List, Optional, Set, Tuple

from .records import DEMOTIONS, KernelLog, LogEvent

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


def meaning_of(line: str) -> Optional[Meaning]:
    for keyword, field, pattern in _FIELDS:
        match = re.search(pattern, line) if keyword in line else None
        if match:
            return field, match.group(1).strip()
    if not any(keyword in line for keyword in _FAULT_KEYWORDS):
        return None
    from .log_faults import fault_kind  # only now: a target compiles every import on every run

    kind = fault_kind(line)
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
    if not faults:
        return log
    from .log_faults import with_faults

    return with_faults(log, faults)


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
