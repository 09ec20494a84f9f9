"""Writes that a crash leaves either undone or whole."""

import contextlib
import os
import stat
import tempfile


def write_atomically(path: str, content: bytes, mode: int = 0o644) -> None:
    """Replace the file at `path`, which must be resolved already. `mode` is for a new file."""
    directory = os.path.dirname(path)
    descriptor, temporary = tempfile.mkstemp(prefix=".timekeeping-", dir=directory)
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(content)
            file.flush()
            os.fchmod(descriptor, stat.S_IMODE(os.stat(path).st_mode) if os.path.exists(path) else mode)
            os.fsync(descriptor)
        os.replace(temporary, path)
    except BaseException:
        with contextlib.suppress(OSError):
            os.unlink(temporary)
        raise
    sync_directory(directory)


def remove_durably(path: str) -> None:
    with contextlib.suppress(FileNotFoundError):
        os.unlink(path)
        sync_directory(os.path.dirname(path))


def sync_directory(directory: str) -> None:
    descriptor = os.open(directory, os.O_RDONLY | os.O_DIRECTORY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
