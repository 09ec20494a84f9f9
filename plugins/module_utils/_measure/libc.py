"""The libc of this process, and memory that C can be pointed at."""

import mmap
import os
from contextlib import contextmanager, suppress
from typing import Iterator, Optional

from .bindings import Binding, Function, Unmeasurable, choose_binding
from .syscalls import NUMBERS, architecture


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
            raise Unmeasurable(f"The libc of this Python has no {name}. Set ansible_python_interpreter to another.")

    def buffer(self, size: int) -> Buffer:
        return Buffer(self.binding, size)

    def syscall(self, name: str, *arguments: int) -> int:
        """Arguments that are left out are zero. Raises OSError."""
        result = self._syscall(NUMBERS[architecture()][name], *arguments, *[0] * (5 - len(arguments)))
        if result == -1:
            code = self.binding.errno()
            raise OSError(code, os.strerror(code))
        return result

    def current_cpu(self) -> int:
        """Returns -1 if the kernel does not tell."""
        return self._sched_getcpu()

    @contextmanager
    def staying_on_this_cpu(self) -> Iterator[None]:
        """Where a sandbox forbids pinning, the block runs unpinned."""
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
