"""Loads the loops that native/ builds. native/timekeeping.h describes them."""

import binascii
import zlib
from typing import Any, Callable, Dict, NamedTuple, Optional

from .bindings import Unmeasurable
from .builds import LIBRARIES
from .libc import Libc, architecture

MFD_CLOEXEC = 1
NATIVE_CODE_OFF = (
    "Native code is turned off. To allow it, set clocksource_native_code=true (in a module's task, native_code=true), "
    "or run the tool without --no-native-code."
)

# It is called only when needed, since Ansible makes a module's directory on first use. None means the system's.
Directory = Optional[Callable[[], str]]

# One library for each type of binding. Mitogen runs many modules in one process, and a library is never unloaded.
_LOADED: Dict[type, Any] = {}


class Native:
    def __init__(self, libc: Libc, directory: Directory = None) -> None:
        self.libc = libc
        binding = type(libc.binding)
        if binding not in _LOADED:
            _LOADED[binding] = _load(libc, unpack(architecture()), directory)
        self._library = _LOADED[binding]

    def call(self, name: str, *arguments: int) -> int:
        return self.libc.binding.function(self._library, name)(*arguments)


class NativeLoader(NamedTuple):
    """Whether this run may load native code, and the directory to use on a host that has no memfd."""

    allowed: bool = True
    directory: Directory = None

    def load(self, libc: Libc) -> Native:
        if not self.allowed:
            raise Unmeasurable(NATIVE_CODE_OFF)
        return Native(libc, self.directory)


DEFAULT_LOADER = NativeLoader()


def unpack(machine: str) -> bytes:
    """Returns the bytes of the shared library for this architecture."""
    return zlib.decompress(binascii.a2b_base64(LIBRARIES[machine]))


def _load(libc: Libc, image: bytes, directory: Directory) -> Any:
    try:
        return _load_from_memory(libc, image)
    except OSError as error:
        memory_error = error
    try:
        return _load_from_file(libc, image, directory() if directory else None)
    except OSError as error:
        raise Unmeasurable(
            f"The native code cannot be loaded from memory ({memory_error}) or from a temporary file ({error}). "
            "Allow memfd_create, or set ansible_remote_tmp to a directory that is not mounted noexec."
        ) from error


def _load_from_memory(libc: Libc, image: bytes) -> Any:
    label = libc.buffer(16)
    label.memory.write(b"timekeeping")
    descriptor = libc.syscall("memfd_create", label.address, MFD_CLOEXEC)
    with open(descriptor, "wb") as file:
        file.write(image)
        file.flush()
        # The dynamic loader identifies a library by its path. The dots keep this path different from that of any
        # library that is later loaded through the same descriptor number.
        return libc.binding.open(f"/proc/self/fd/././{descriptor}")


def _load_from_file(libc: Libc, image: bytes, directory: Optional[str]) -> Any:
    import tempfile  # pylint: disable=import-outside-toplevel  # few hosts need it, and every guard would hold it

    with tempfile.NamedTemporaryFile(prefix="timekeeping-", suffix=".so", dir=directory) as file:
        file.write(image)
        file.flush()
        return libc.binding.open(file.name)
