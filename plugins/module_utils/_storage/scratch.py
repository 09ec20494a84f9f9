"""Temporary files, and an error that names their directory when it is full."""

import errno
import os
import tempfile
from contextlib import contextmanager
from typing import Iterator

from .._codes import Code
from .._errors import TimekeepingError

DISK_FULL = (errno.ENOSPC, errno.EDQUOT)
_PROBE_BYTES = 1 << 16


@contextmanager
def using_temporary_files() -> Iterator[None]:
    """Turns a full disk into an error that names the temporary directory.

    Use it only around code that writes nowhere else.
    """
    try:
        directory = tempfile.gettempdir()
    except FileNotFoundError:  # it could not write a test file in any of them
        raise _no_space(os.environ.get("TMPDIR") or "/tmp", "is full or read-only") from None
    try:
        yield
    except OSError as error:
        if error.errno not in DISK_FULL:
            raise
        raise _no_space(directory, "is full") from None


@contextmanager
def scratch_directory() -> Iterator[str]:
    with using_temporary_files(), tempfile.TemporaryDirectory(prefix="timekeeping-") as path:
        yield path


def require_temporary_space() -> None:
    """Raises if the temporary directory is full.

    A program that cannot write there fails with an error that seems to be about its input.
    """
    with using_temporary_files(), tempfile.TemporaryFile() as probe:
        probe.write(os.urandom(_PROBE_BYTES))  # zeros would take no room on a compressed file system
        probe.flush()


def _no_space(directory: str, problem: str) -> TimekeepingError:
    return TimekeepingError(
        f"The temporary directory {directory} {problem}. Free some space there, or name another directory in the "
        "environment variable TMPDIR.",
        Code.NO_SPACE,
    )
