"""Calls C functions with plain integers, through cffi if the host has it and otherwise through ctypes."""

import mmap
from typing import Any, Callable, Optional

from .._codes import Code
from .._errors import TimekeepingError
from .builds import CFFI_TABLES, SIGNATURES

Function = Callable[..., int]

CHOOSE_PYTHON = "Ansible takes it from ansible_python_interpreter."


class Unmeasurable(TimekeepingError):
    """This host, or this Python, cannot run a measurement."""

    def __init__(self, message: str) -> None:
        super().__init__(message, code=Code.UNMEASURABLE)


class Binding:
    """The interface that the cffi and the ctypes bindings both implement."""

    name = ""

    def open(self, path: Optional[str]) -> Any:
        """Opens a library, or the libc of this process if `path` is None. Raises OSError."""
        raise NotImplementedError

    def function(self, library: Any, name: str) -> Function:
        """Returns a callable for the C function, or raises AttributeError. The caller must keep `library` alive."""
        raise NotImplementedError

    def function_address(self, library: Any, name: str) -> int:
        raise NotImplementedError

    def buffer_address(self, buffer: mmap.mmap) -> int:
        raise NotImplementedError

    def read(self, address: int, size: int) -> bytes:
        raise NotImplementedError

    def errno(self) -> int:
        raise NotImplementedError


class CffiBinding(Binding):
    name = "cffi"

    def __init__(self) -> None:
        self._ffi: Any = __import__("_cffi_backend").FFI("timekeeping", **CFFI_TABLES)

    def open(self, path: Optional[str]) -> Any:
        return self._ffi.dlopen(path)

    def _lookup(self, library: Any, name: str) -> Any:
        try:
            return getattr(library, name)
        except self._ffi.error as error:
            raise AttributeError(str(error)) from error

    def function(self, library: Any, name: str) -> Function:
        target = self._lookup(library, name)
        fixed = self._ffi.typeof(target).args

        def call(*values: int) -> Any:
            types = fixed + ("long",) * (len(values) - len(fixed))
            return target(*map(self._ffi.cast, types, values))

        return call

    def function_address(self, library: Any, name: str) -> int:
        return int(self._ffi.cast("uintptr_t", self._lookup(library, name)))

    def buffer_address(self, buffer: mmap.mmap) -> int:
        return int(self._ffi.cast("uintptr_t", self._ffi.from_buffer(buffer)))

    def read(self, address: int, size: int) -> bytes:
        return bytes(self._ffi.buffer(self._ffi.cast("char *", address), size))

    def errno(self) -> int:
        return int(self._ffi.errno)


class CtypesBinding(Binding):
    name = "ctypes"

    def __init__(self) -> None:
        import ctypes  # here, since some Pythons lack it

        self._ctypes = ctypes

    def open(self, path: Optional[str]) -> Any:
        return self._ctypes.CDLL(path, use_errno=True)

    def function(self, library: Any, name: str) -> Function:
        result, fixed = SIGNATURES[name]
        target = getattr(library, name)  # cached, where `library[name]` would leave a reference cycle for each call
        target.restype = None if result == "void" else getattr(self._ctypes, result)
        target.argtypes = [self._ctypes.c_long] * fixed  # a register holds an int, a long or a pointer alike

        def call(*values: int) -> Any:
            return target(*map(self._ctypes.c_long, values))

        return call

    def function_address(self, library: Any, name: str) -> int:
        return self._ctypes.c_size_t.from_buffer(library[name]).value

    def buffer_address(self, buffer: mmap.mmap) -> int:
        return self._ctypes.addressof(self._ctypes.c_char.from_buffer(buffer))

    def read(self, address: int, size: int) -> bytes:
        return self._ctypes.string_at(address, size)

    def errno(self) -> int:
        return self._ctypes.get_errno()


def choose_binding() -> Binding:
    """Returns the first binding that works in this Python. Raises Unmeasurable if none does."""
    problems = []
    for candidate in (CffiBinding, CtypesBinding):
        try:
            binding = candidate()
            binding.open(None)
            return binding
        except Exception as error:  # a broken install can raise anything, such as MemoryError under SELinux
            problems.append(f"{candidate.name}: {str(error) or type(error).__name__}")
    raise Unmeasurable(f"This Python cannot call C ({'; '.join(problems)}). Use one that has ctypes. {CHOOSE_PYTHON}")
