"""The libc of this process, its system calls, and memory that C can be pointed at."""

import mmap
import os
import sys
from contextlib import contextmanager, suppress
from typing import Iterator, Optional

from .bindings import CHOOSE_PYTHON, Binding, Function, Unmeasurable, choose_binding

# Some architectures have no time(), so it comes last.
_SYSCALL_NAMES = ("clock_gettime", "gettimeofday", "getcpu", "prctl", "memfd_create", "adjtimex", "syslog", "time")
_GENERIC_NUMBERS = dict(zip(_SYSCALL_NAMES, (113, 169, 168, 167, 279, 171, 116)))
NUMBERS = {
    "aarch64": _GENERIC_NUMBERS,
    "ppc64le": dict(zip(_SYSCALL_NAMES, (246, 78, 302, 171, 360, 124, 103, 13))),
    "riscv64": _GENERIC_NUMBERS,
    "s390x": dict(zip(_SYSCALL_NAMES, (260, 78, 311, 172, 350, 124, 103))),
    "x86_64": dict(zip(_SYSCALL_NAMES, (228, 96, 309, 157, 319, 159, 103, 201))),
}


def is_64_bit() -> bool:
    return sys.maxsize > 2**32


def architecture() -> str:
    """Returns the machine's architecture. Raises Unmeasurable if this machine or this Python is not supported."""
    machine = os.uname().machine
    if machine not in NUMBERS:
        raise Unmeasurable(f"Clock reads cannot be measured on {machine}, only on {', '.join(NUMBERS)}.")
    if not is_64_bit():
        raise Unmeasurable(f"This is a 32-bit Python on {machine}. Use a 64-bit one to measure. {CHOOSE_PYTHON}")
    return machine


class Buffer:
    """Zeroed memory that forked children share. C may use `address` for as long as this object is kept."""

    def __init__(self, binding: Binding, size: int) -> None:
        self.memory = mmap.mmap(-1, size)
        self.address = binding.buffer_address(self.memory)


class Libc:
    def __init__(self, binding: Optional[Binding] = None) -> None:
        self.binding = binding or choose_binding()
        self._library = self.binding.open(None)
        self._syscall = self.function("syscall")
        self._sched_getcpu = self.function("sched_getcpu")

    def has(self, name: str) -> bool:
        try:
            self.binding.function_address(self._library, name)
        except AttributeError:
            return False
        return True

    def function(self, name: str) -> Function:
        self._require(name)
        return self.binding.function(self._library, name)

    def address(self, name: str) -> int:
        self._require(name)
        return self.binding.function_address(self._library, name)

    def _require(self, name: str) -> None:
        if not self.has(name):
            raise Unmeasurable(f"The libc of this Python has no {name}. Use another Python. {CHOOSE_PYTHON}")

    def buffer(self, size: int) -> Buffer:
        return Buffer(self.binding, size)

    def syscall(self, name: str, *arguments: int) -> int:
        """Makes a system call and returns its result, or raises OSError. Arguments that are left out are zero."""
        result = self._syscall(NUMBERS[architecture()][name], *arguments, *[0] * (5 - len(arguments)))
        if result == -1:
            code = self.binding.errno()
            raise OSError(code, os.strerror(code))
        return result

    def current_cpu(self) -> int:
        """Returns the CPU that this process runs on, or -1 if the kernel does not tell."""
        return self._sched_getcpu()

    @contextmanager
    def staying_on_this_cpu(self) -> Iterator[None]:
        """Pins this process to its CPU during the block. Where a sandbox forbids that, the block runs unpinned."""
        allowed = None
        with suppress(OSError, ValueError):
            allowed = os.sched_getaffinity(0)
            os.sched_setaffinity(0, {self.current_cpu()})
        try:
            yield
        finally:
            if allowed:
                with suppress(OSError):
                    os.sched_setaffinity(0, allowed)
