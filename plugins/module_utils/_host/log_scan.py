"""Finds what a kernel log says about timekeeping, in any usual format and in constant memory."""

import re
from typing import Dict, Iterable, Iterator, List, Optional, Set

from .records import KernelLog, LogEvent

EVENTS_PER_KIND = 5  # a stalling guest skips thousands of watchdog checks
LONGEST_LINE = 2048  # a kernel record holds at most 1,024 bytes

_TSC = r"tsc(?:-early)?(?![\w-])"
# First match wins.
_KINDS = (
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
    ("other_cause", r"Marking TSC unstable due to"),
    ("erratum", r"arch_timer: Enabling (?:local|global) workaround for (?!.*1418040)"),  # that one hits 32-bit tasks
    ("skipped_check", r"clock-skew test skipped|skipping watchdog check|Watchdog .*read timed out"),
    ("repaired", r"TSC ADJUST compensate"),
)
# Every line that matters holds one of these. Finding them is far quicker than a pattern on each line.
_KEYWORDS = (
    b"Linux version",
    b"-- ",
    b"Hypervisor detected",
    b"nstable",
    b"TSC warp",
    b"for clocksource",
    b"workaround for",
    b"test skipped",
    b"skipping watchdog",
    b"read timed out",
    b"PVCLOCK",
    b"ADJUST compensate",
    b" MHz",
)

_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_BOOT_MARKER = re.compile(r"-- (?:Reboot|Boot \w+) --")
# Syslog and the journal also hold other programs' lines, which may quote the kernel's.
_PROGRAM = re.compile(
    r"""(?:<\d+>)?(?:
        (?:\w{3}\ +\d+\ |(?:\w{3}\ )?\d{4}-\d\d-\d\d[T\ ])\d\d:\d\d:\d\d(?:\.\d+)?\S*(?:\ [A-Z]{3,5}(?=\ \S+\ \S+:))?
        (?<!,\d{6}[+-]\d\d:\d\d)(?<!,\d{6}[+-]\d{4})    # with a comma it is dmesg's own ISO format
        \ (?:\S*[^\s:]\ ){0,2}(?P<tagged>[^\s:]+):\s
      | \[[^\]]*\]\ (?:\S+\ )?(?P<with_pid>[^\s:\[]+)\[\d+\]:\s
    )""",
    re.VERBOSE,
)


class LogScan:
    """Feed it a log's lines in order; it keeps what follows the last boot."""

    def __init__(self) -> None:
        self._start_boot(None)

    def _start_boot(self, release: Optional[str]) -> None:
        self._release = release
        self._events: List[LogEvent] = []
        self._hypervisor: Optional[str] = None
        self._unstable_sched_clock = False
        self._no_pvclock = False
        self._khz: Dict[str, int] = {}

    def read(self, line: str) -> None:
        line = _COLOUR.sub("", line).strip("\ufeff\0 \t")
        program = _PROGRAM.match(line)
        if program and program.group("tagged") not in ("kernel", "vmunix"):
            return
        banner = re.search(r"Linux version (\d\S*)", line)
        if banner or _BOOT_MARKER.match(line):
            self._start_boot(banner.group(1) if banner else None)
            return
        hypervisor = re.search(r"Hypervisor detected: ([\w -]+)", line)
        if hypervisor:
            self._hypervisor = hypervisor.group(1).strip()
            return
        frequency = re.search(r"(calibration:|Detected) (\d{1,6})\.(\d{3}) MHz( TSC| processor|\.?$)", line)
        if frequency:
            self._khz[frequency.group(4).strip(" .")] = int(frequency.group(2) + frequency.group(3))
            return
        self._unstable_sched_clock |= "Unstable clock detected" in line
        self._no_pvclock |= "PVCLOCK not supported" in line
        kind = next((kind for kind, pattern in _KINDS if re.search(pattern, line)), None)
        if kind and sum(event.kind == kind for event in self._events) < EVENTS_PER_KIND:
            self._events.append(LogEvent(kind, line))

    def result(self, source: str, readable: bool) -> KernelLog:
        return KernelLog(
            source=source,
            readable=readable,
            complete=self._release is not None,
            events=self._events,
            release=self._release,
            hypervisor=self._hypervisor,
            unstable_sched_clock=self._unstable_sched_clock,
            no_pvclock=self._no_pvclock,
            tsc_khz=self._khz.get("") or self._khz.get("TSC") or self._khz.get("processor"),
        )


def scan_log(chunks: Iterable[bytes], source: str) -> KernelLog:
    """`chunks` may be cut anywhere. A log without a byte counts as unreadable."""
    scan = LogScan()
    readable = False
    unfinished = b""
    for chunk in chunks:
        readable = readable or bool(chunk.strip())
        whole, _, unfinished = (unfinished + chunk.replace(b"\r", b"\n")).rpartition(b"\n")
        unfinished = unfinished[-LONGEST_LINE:]
        for line in _lines_with_keywords(whole):
            scan.read(line)
    for line in _lines_with_keywords(unfinished):
        scan.read(line)
    return scan.result(source, readable)


def _lines_with_keywords(text: bytes) -> Iterator[str]:
    ends: Set[int] = set()
    for keyword in _KEYWORDS:
        position = text.find(keyword)
        while position >= 0:
            end = text.find(b"\n", position)
            end = len(text) if end < 0 else end
            ends.add(end)
            position = text.find(keyword, end)
    for end in sorted(ends):
        # A crash leaves NULs in syslog, and the next boot's first line follows them.
        line = text[text.rfind(b"\n", 0, end) + 1 : end].rpartition(b"\0")[2]
        yield line[:LONGEST_LINE].decode("utf-8", "replace")
