"""This boot's kernel log as the systemd journal has it."""

import os
import select
import shutil
import subprocess
import time
from typing import IO, Iterator, Optional

from .log_scan import scan_log
from .records import KernelLog


def combine(ring: KernelLog, journal: Optional[KernelLog]) -> KernelLog:
    if journal is None or not journal.readable:
        return ring
    # The journal lags, so the newest lines may be in the ring alone.
    journalled = {event.kind for event in journal.events}
    events = journal.events + [event for event in ring.events if event.kind not in journalled]
    problem = None if journal.complete else f"{ring.problem}, and the journal does not hold the whole boot either"
    return journal._replace(events=events, problem=problem)


def read_journal(patience_s: float) -> Optional[KernelLog]:
    program = shutil.which("journalctl")
    if program is None:
        return None
    command = [program, "--dmesg", "--boot", "--quiet", "--no-pager", "--output=short-monotonic"]
    command.append("SYSLOG_FACILITY=0")  # not what programs wrote to /dev/kmsg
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
