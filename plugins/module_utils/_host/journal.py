"""The kernel's log as the systemd journal has it."""

import os
import select
import shutil
import subprocess
import time
from typing import IO, Iterator, List, Optional

from .log_merge import merge
from .log_scan import scan_log
from .records import DEMOTIONS, KernelLog, LogEvent

EARLIER_BOOTS = 3
# Not what programs wrote to /dev/kmsg. With --dmesg, journald's own report of an overrun would be hidden.
_MATCHES = ("_TRANSPORT=kernel", "SYSLOG_FACILITY=0", "+", "SYSLOG_IDENTIFIER=systemd-journald")


def with_journal(ring: KernelLog, skips_boot_check: bool, patience_s: float) -> KernelLog:
    """Fills in what the ring has lost, and adds earlier boots where they could change the advice."""
    log = ring if ring.complete else combine(ring, read_journal(patience_s))
    if not skips_boot_check and not any(_is_demotion(event) for event in log.events):
        return log
    earlier: List[KernelLog] = []
    deadline = time.monotonic() + patience_s
    for back in range(1, EARLIER_BOOTS + 1):
        boot = read_journal(deadline - time.monotonic(), -back)
        if boot is None or not boot.readable:
            break
        earlier.insert(0, boot)
    return log._replace(earlier=earlier)


def _is_demotion(event: LogEvent) -> bool:
    """Most Hyper-V guests are told on every boot to leave the TSC alone."""
    return event.kind in DEMOTIONS and "running on Hyper-V" not in event.line


def combine(ring: KernelLog, journal: Optional[KernelLog]) -> KernelLog:
    # In a container, the journal has journald's own lines and none of the kernel's.
    if journal is None or not (journal.release or journal.events):
        return ring
    problem = None if journal.complete else f"{ring.problem}, and the journal does not hold the whole boot either"
    # The journal lags, so the newest lines may be in the ring alone.
    return merge(journal, ring)._replace(problem=problem)


def read_journal(patience_s: float, boot: int = 0) -> Optional[KernelLog]:
    program = shutil.which("journalctl")
    if program is None:
        return None
    command = [program, f"--boot={boot}", "--quiet", "--no-pager", "--output=short-monotonic", *_MATCHES]
    try:
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    except OSError:
        return None
    deadline = time.monotonic() + patience_s
    with process:
        log = scan_log(_chunks_until(process.stdout, deadline), "journal")
        try:
            finished = process.wait(max(0.0, deadline - time.monotonic())) == 0
        except subprocess.TimeoutExpired:
            process.kill()
            finished = False
    return log._replace(complete=log.complete and finished)


def _chunks_until(pipe: Optional[IO[bytes]], deadline: float) -> Iterator[bytes]:
    while pipe and time.monotonic() < deadline:
        if select.select([pipe], [], [], max(0.0, deadline - time.monotonic()))[0]:
            chunk = os.read(pipe.fileno(), 1 << 16)
            if not chunk:
                return
            yield chunk
