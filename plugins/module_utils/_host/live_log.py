"""The running kernel's log: its ring buffer, and the journal where that has lost the start of the boot."""

import os
import time
from typing import Iterator, List, Optional

from .._root import Root
from .boot_args import read_boot_args
from .log_lines import KEYWORDS, lines_with_keywords, meaning_of, summarize_boot
from .records import KernelLog

PATIENCE_S = 10.0  # a firewall that logs every packet makes either source endless
_KMSG_DEVICE = os.makedev(1, 11)
_KERNEL_PRIORITIES = range(8)  # facility 0; what programs write to /dev/kmsg has another


def read_live_log() -> KernelLog:
    ring = _read_ring()
    args = read_boot_args(Root())
    skips_boot_check = bool(args and "reliable" in args.tsc_options)
    if ring.complete and not ring.events and not skips_boot_check:
        return ring
    from .journal import with_journal  # only now: a target compiles every import on every run

    return with_journal(ring, skips_boot_check, PATIENCE_S)


def _read_ring() -> KernelLog:
    try:
        descriptor = os.open("/dev/kmsg", os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY)
    except PermissionError:
        return KernelLog(
            None, False, False, [], problem="this user may not read it: run as root, with sudo or become (-b)"
        )
    except OSError as error:
        return KernelLog(None, False, False, [], problem=f"/dev/kmsg cannot be opened: {error.strerror}")
    try:
        if os.fstat(descriptor).st_rdev != _KMSG_DEVICE:
            return KernelLog(None, False, False, [], problem="/dev/kmsg is not the kernel's log here")
        ring = _Ring(descriptor)
        lines = (line for chunk in ring.chunks() for line in lines_with_keywords(chunk, KEYWORDS))
        meanings = (meaning_of(line.decode("utf-8", "replace")) for line in lines)
        log = summarize_boot(filter(None, meanings), "ring buffer")
    finally:
        os.close(descriptor)
    if log.complete and ring.starts_with_boot and not ring.lost_records:
        return log
    return log._replace(complete=False, problem="the ring buffer has wrapped since boot")


class _Ring:
    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self.lost_records = False
        self.starts_with_boot = False

    def chunks(self) -> Iterator[bytes]:
        """The kernel's own records and journald's reports of a jump, as dmesg prints them."""
        deadline = time.monotonic() + PATIENCE_S
        while time.monotonic() < deadline:
            lines: List[bytes] = []
            for __ in range(1000):
                record = self._next_record()
                if record is None:
                    yield b"".join(lines)
                    return
                header, _separator, text = record.partition(b";")
                fields = header.split(b",")
                is_jump = text.startswith(b"systemd-journald[") and b"Time jumped" in text
                if len(fields) > 2 and (int(fields[0]) in _KERNEL_PRIORITIES or is_jump):
                    self.starts_with_boot |= text.startswith(b"Linux version ")
                    lines.append(b"[%12.6f] %s\n" % (int(fields[2]) / 1e6, text.partition(b"\n")[0]))
            yield b"".join(lines)
        self.lost_records = True

    def _next_record(self) -> Optional[bytes]:
        try:
            return os.read(self._descriptor, 8192) or None
        except BlockingIOError:
            return None
        except OSError as error:
            self.lost_records = True
            return b"" if isinstance(error, BrokenPipeError) else None  # EPIPE: overwritten while we read
