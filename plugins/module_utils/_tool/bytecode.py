"""Caches the guard's compiled code between its rounds. Compiling would be most of a round's CPU time."""

import marshal
import os
import stat
import sys
import zlib
from contextlib import contextmanager, suppress
from typing import Dict, Iterator

from .._storage.atomic import remove_durably, write_atomically
from .._storage.places import GUARD_BYTECODE_NAME


@contextmanager
def caching_bytecode(directory: str) -> Iterator[None]:
    """It does nothing in a clone, whose files Python imports itself. A file that cannot be used is ignored."""
    importer = globals()["__loader__"]
    if not hasattr(importer, "compiled"):
        yield
        return
    path = os.path.join(directory, GUARD_BYTECODE_NAME)
    version = f"{sys.version} {importer.checksum()}".encode()
    cached = _load(path, version)
    importer.compiled.update(cached)
    yield
    if importer.compiled.keys() != cached.keys():
        content = marshal.dumps(importer.compiled)
        with suppress(OSError):
            remove_durably(path)  # a file that is replaced would keep its owner and mode
            write_atomically(path, _checksum_line(version, content) + content, 0o600)


def _load(path: str, version: bytes) -> Dict[str, object]:
    """Loads only a file that no other user could have written, since its content is run."""
    try:
        with open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
            status = os.fstat(file.fileno())
            if not stat.S_ISREG(status.st_mode) or status.st_uid != os.geteuid() or status.st_mode & 0o022:
                return {}
            checksums, content = file.readline(), file.read()
    except OSError:
        return {}
    return marshal.loads(content) if checksums == _checksum_line(version, content) else {}


def _checksum_line(version: bytes, content: bytes) -> bytes:
    return b"%08x %08x\n" % (zlib.crc32(version), zlib.crc32(content))
