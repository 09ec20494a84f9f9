"""Loads the loops that native/ builds. native/timekeeping.h describes them."""

import binascii
import os
import tempfile
import zlib
from typing import Any, Callable

from .bindings import Unmeasurable
from .builds import LIBRARIES
from .libc import Libc
from .syscalls import architecture

MFD_CLOEXEC = 1

Directory = Callable[[], str]  # called only when needed, since Ansible makes a module's directory on first use


class Native:
    def __init__(self, libc: Libc, directory: Directory = tempfile.gettempdir) -> None:
        self.libc = libc
        self._library = _load(libc, unpack(architecture()), directory)

    def call(self, name: str, *arguments: int) -> int:
        return self.libc.binding.function(self._library, name)(*arguments)


def unpack(machine: str) -> bytes:
    return zlib.decompress(binascii.a2b_base64(LIBRARIES[machine]))


def _load(libc: Libc, image: bytes, directory: Directory) -> Any:
    try:
        return _load_from_memory(libc, image)
    except OSError as error:
        memory_error = error
    try:
        return _load_from_file(libc, image, directory())
    except OSError as error:
        raise Unmeasurable(
            f"The timing loops load neither from memory ({memory_error}) nor from a temporary file ({error}). "
            "Allow memfd_create, or set ansible_remote_tmp to a directory that is not mounted noexec."
        ) from error


def _load_from_memory(libc: Libc, image: bytes) -> Any:
    label = libc.buffer(16)
    label.memory.write(b"timekeeping")
    descriptor = libc.syscall("memfd_create", label.address, MFD_CLOEXEC)
    try:
        with open(descriptor, "wb", closefd=False) as file:
            file.write(image)
        # It stays open: the loader knows a library by its path, which another file must not take over.
        return libc.binding.open(f"/proc/self/fd/{descriptor}")
    except OSError:
        os.close(descriptor)
        raise


def _load_from_file(libc: Libc, image: bytes, directory: str) -> Any:
    with tempfile.NamedTemporaryFile(prefix="timekeeping-", suffix=".so", dir=directory) as file:
        file.write(image)
        file.flush()
        return libc.binding.open(file.name)
