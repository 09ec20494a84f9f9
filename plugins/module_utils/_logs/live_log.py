"""Reads the running kernel's log from the ring buffer, and from the journal if the start of the boot is overwritten."""

import codecs
import os
import re
import time
from typing import Iterator, List, Optional

from .._host.boot_args import read_boot_args
from .._host.records import DEMOTIONS, KernelLog, LogEvent
from .._measure.bindings import Unmeasurable
from .._measure.libc import Libc
from .._process import Program
from .._root import Root
from .log_summary import merge, scan_boot

TIMEOUT_S = 10.0  # if a firewall logs every packet, neither the ring buffer nor the journal ever ends
_KMSG_DEVICE = os.makedev(1, 11)
_SYSLOG_READ_ALL, _SYSLOG_SIZE = 3, 10  # neither clears or consumes anything
_KERNEL_PRIORITIES = range(8)  # facility 0; what programs write to /dev/kmsg has another

EARLIER_BOOTS = 3
# These leave out what programs wrote to /dev/kmsg. --dmesg would also hide journald's own report of an overrun.
_JOURNAL_MATCHES = ("_TRANSPORT=kernel", "SYSLOG_FACILITY=0", "+", "SYSLOG_IDENTIFIER=systemd-journald")


def read_live_log() -> KernelLog:
    """Returns this boot's log. The slow journal is read only if the ring buffer may not tell the whole story."""
    ring = _read_ring()
    args = read_boot_args(Root())
    skips_boot_check = bool(args and "reliable" in args.tsc_options)
    # With tsc=reliable, only an earlier boot's log can show that the CPUs are out of sync.
    if ring.complete and not ring.events and not skips_boot_check:
        return ring
    return with_journal(ring, skips_boot_check, TIMEOUT_S)


def _read_ring() -> KernelLog:
    """Returns the log in the kernel's ring buffer, or an unreadable log that says what the problem is."""
    try:
        descriptor = os.open("/dev/kmsg", os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY)
    except PermissionError:
        return KernelLog(
            None,
            readable=False,
            complete=False,
            events=[],
            problem="this user may not read it: run as root, with sudo or become (-b)",
        )
    except OSError as error:
        unread = KernelLog(
            None, readable=False, complete=False, events=[], problem=f"/dev/kmsg cannot be opened: {error.strerror}"
        )
        return _read_ring_by_syscall() or unread
    try:
        if os.fstat(descriptor).st_rdev != _KMSG_DEVICE:
            return KernelLog(
                None, readable=False, complete=False, events=[], problem="/dev/kmsg is not the kernel's log here"
            )
        ring = _Ring(descriptor)
        log = scan_boot(codecs.iterdecode(ring.chunks(), "utf-8", "replace"), "ring buffer")
    finally:
        os.close(descriptor)
    return _marked_if_wrapped(ring.starts_with_boot and not ring.lost_records, log)


def _read_ring_by_syscall() -> Optional[KernelLog]:
    """Reads the ring buffer with syslog(2). Returns None if that fails.

    Only a privileged pod has /dev/kmsg, while CAP_SYSLOG is enough for syslog(2).
    """
    try:
        libc = Libc()
        size = 2 * libc.syscall("syslog", _SYSLOG_SIZE)  # the text is longer than its records
        buffer = libc.buffer(size)
        text = buffer.memory[: libc.syscall("syslog", _SYSLOG_READ_ALL, buffer.address, size)]
    except (Unmeasurable, OSError):
        return None
    lines = b"".join(re.findall(rb"(?m)^<[0-7]>(.*\n)", text)).decode("utf-8", "replace")
    return _marked_if_wrapped("Linux version " in lines, scan_boot([lines], "ring buffer"))


def _marked_if_wrapped(is_whole: bool, log: KernelLog) -> KernelLog:
    """Returns the log, marked as incomplete unless the ring buffer held the whole boot."""
    if log.complete and is_whole:
        return log
    return log._replace(readable=True, complete=False, problem="the ring buffer has wrapped since boot")


class _Ring:
    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self.lost_records = False
        self.starts_with_boot = False

    def chunks(self) -> Iterator[bytes]:
        """Yields the kernel's own records, and journald's reports of a time jump, as dmesg prints them.

        It sets `starts_with_boot` and `lost_records`, which are valid only after the last chunk.
        """
        deadline = time.monotonic() + TIMEOUT_S
        while time.monotonic() < deadline:
            lines: List[bytes] = []
            for __ in range(1000):  # records in one chunk
                record = self._next_record()
                if record is None:
                    yield b"".join(lines)
                    return
                header, _separator, text = record.partition(b";")
                fields = header.split(b",")  # the priority, a sequence number, the uptime in microseconds, and more
                is_jump = text.startswith(b"systemd-journald[") and b"Time jumped" in text
                if len(fields) > 2 and (int(fields[0]) in _KERNEL_PRIORITIES or is_jump):
                    self.starts_with_boot |= text.startswith(b"Linux version ")
                    lines.append(b"[%12.6f] %s\n" % (int(fields[2]) / 1e6, text.partition(b"\n")[0]))
            yield b"".join(lines)
        self.lost_records = True

    def _next_record(self) -> Optional[bytes]:
        """Returns the next record, no bytes if records were overwritten, or None at the end."""
        try:
            return os.read(self._descriptor, 8192) or None
        except BlockingIOError:
            return None
        except OSError as error:
            self.lost_records = True
            return b"" if isinstance(error, BrokenPipeError) else None  # EPIPE: overwritten while we read


def with_journal(ring: KernelLog, skips_boot_check: bool, timeout_s: float) -> KernelLog:
    """Returns the log, with what the ring buffer has lost filled in from the journal.

    It adds earlier boots where they could change the advice.
    """
    log = ring if ring.complete else combine(ring, read_journal(timeout_s))
    if not skips_boot_check and not any(_is_demotion(event) for event in log.events):
        return log
    earlier: List[KernelLog] = []
    deadline = time.monotonic() + timeout_s
    for back in range(1, EARLIER_BOOTS + 1):
        boot = read_journal(deadline - time.monotonic(), -back)
        if boot is None or not boot.readable:
            break
        earlier.insert(0, boot)
    return log._replace(earlier=earlier)


def _is_demotion(event: LogEvent) -> bool:
    """Returns whether the kernel marked the TSC unstable, except as it does on every boot of most Hyper-V guests."""
    return event.kind in DEMOTIONS and "running on Hyper-V" not in event.line


def combine(ring: KernelLog, journal: Optional[KernelLog]) -> KernelLog:
    """Merges the journal's log of this boot with the ring buffer's."""
    # In a container, the journal has journald's own lines and none of the kernel's.
    if journal is None or not (journal.release or journal.events):
        return ring
    problem = None if journal.complete else f"{ring.problem}, and the journal does not hold the whole boot either"
    # The journal lags, so the newest lines may be in the ring alone.
    return merge(journal, ring)._replace(problem=problem)


def read_journal(timeout_s: float, boot: int = 0) -> Optional[KernelLog]:
    """Returns one boot's kernel log from the journal, or None if journalctl cannot run. Boot -1 is the previous one."""
    command = ["journalctl", f"--boot={boot}", "--quiet", "--no-pager", "--output=short-monotonic", *_JOURNAL_MATCHES]
    try:
        with Program(command, max(0.0, timeout_s)) as journalctl:
            log = scan_boot(codecs.iterdecode(journalctl.output(), "utf-8", "replace"), "journal")
            return log._replace(complete=log.complete and journalctl.wait() == 0)
    except OSError:
        return None
