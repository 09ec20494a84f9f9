"""The part of perf_event_open(2) that counts and samples a tracepoint on one CPU.

The kernel ends an event when its descriptor closes, so even a killed run leaves nothing behind.
"""

import errno
import fcntl
import os
import struct
import sys
from typing import Tuple

from .._codes import Code
from .._errors import TimekeepingError
from .._measure.libc import Libc, architecture
from .._root import Root
from .tracepoints import Tracepoint, needs_privilege

SYSCALL_NUMBERS = {"aarch64": 241, "ppc64le": 319, "riscv64": 241, "s390x": 331, "x86_64": 298}

# The first version of struct perf_event_attr: type, size, config, sample_period, sample_type, read_format, flags,
# wakeup_watermark.
_ATTRIBUTES = struct.Struct("=IIQQQQQI12x")
_TYPE_TRACEPOINT = 2
_SAMPLE_TID_AND_ID = 1 << 1 | 1 << 6
_FORMAT_ID = 1 << 2
_FLAG_COMM, _FLAG_TASK, _FLAG_WATERMARK = 9, 13, 14  # positions in a C bit field
_ALL_PROCESSES = _NO_GROUP = -1
_READING = struct.Struct("=QQ")  # count, id


class CpuOffline(Exception):
    pass


class Event:
    """A perf event for one tracepoint on one CPU. It counts every hit, and samples one in `stride`."""

    def __init__(self, libc: Libc, tracepoint: Tracepoint, cpu: int, wake_at_bytes: int, with_tasks: bool) -> None:
        """Opens the event. `with_tasks` adds a record for each fork and each change of a process's name."""
        self.cpu_time = tracepoint.cpu_time
        self.stride = 1
        flags = _bit_field(_FLAG_WATERMARK, *([_FLAG_COMM, _FLAG_TASK] if with_tasks else []))
        attributes = libc.buffer(_ATTRIBUTES.size)
        sampling = (self.stride, _SAMPLE_TID_AND_ID, _FORMAT_ID, flags, wake_at_bytes)
        attributes.memory.write(_ATTRIBUTES.pack(_TYPE_TRACEPOINT, _ATTRIBUTES.size, tracepoint.id, *sampling))
        number = SYSCALL_NUMBERS[architecture()]
        self.descriptor = libc.function("syscall")(number, attributes.address, _ALL_PROCESSES, cpu, _NO_GROUP, 0)
        if self.descriptor < 0:
            raise open_failure(libc.binding.errno())

    def close(self) -> None:
        os.close(self.descriptor)

    def read(self) -> Tuple[int, int]:
        """Returns the number of hits so far, and the id that its samples carry."""
        count, identifier = _READING.unpack(os.read(self.descriptor, _READING.size))
        return count, identifier

    def set_stride(self, stride: int) -> None:
        fcntl.ioctl(self.descriptor, _ioctl_request(4, writes=True), struct.pack("=Q", stride))
        self.stride = stride

    def write_to_ring_of(self, other: "Event") -> None:
        fcntl.ioctl(self.descriptor, _ioctl_request(5, writes=False), other.descriptor)

    def set_filter(self, expression: str) -> None:
        fcntl.ioctl(self.descriptor, _ioctl_request(6, writes=True), expression.encode() + b"\0")


def open_failure(code: int) -> Exception:
    """Returns the exception to raise for this errno of perf_event_open."""
    if code == errno.ENODEV:
        return CpuOffline()
    if code in (errno.EACCES, errno.EPERM):
        return needs_privilege(f"perf_event_open: {os.strerror(code)}", Root())
    if code in (errno.ENOSYS, errno.ENOENT, errno.EOPNOTSUPP):
        return TimekeepingError(
            f"This kernel cannot count tracepoints (perf_event_open: {os.strerror(code)}). It needs "
            "CONFIG_PERF_EVENTS. Use strace -c -p PID on the processes that you suspect.",
            Code.NO_TRACEPOINTS,
        )
    return OSError(code, os.strerror(code), "perf_event_open")


def _bit_field(*positions: int) -> int:
    """Returns a 64-bit C bit field with these bits set, in this machine's bit order."""
    return sum(1 << (position if sys.byteorder == "little" else 63 - position) for position in positions)


def _ioctl_request(number: int, writes: bool) -> int:
    """Returns _IO('$', number), or _IOW with eight bytes if `writes`. PowerPC encodes the direction in its own way."""
    none, write = (1 << 29, 4 << 29) if architecture() == "ppc64le" else (0, 1 << 30)
    direction_and_size = (write | 8 << 16) if writes else none
    return direction_and_size | ord("$") << 8 | number
