"""A file lock that keeps two runs from working at the same time."""

import fcntl
import os
import time
from contextlib import contextmanager
from typing import Iterator

from .._codes import Code
from .._errors import TimekeepingError
from .atomic import make_directories

RUN_TIMEOUT_S = 600.0  # for the lock of a whole run: longer than another can wait for a package manager


@contextmanager
def locked(path: str, timeout_s: float = 300.0) -> Iterator[None]:
    """Holds a lock on `path`: a directory that exists, or else a file that only its owner can open.

    The kernel releases the lock if the process is killed. Whoever can read a directory can hold its lock, so a running
    host is locked through a file.
    """
    if os.path.isdir(path):
        descriptor = os.open(path, os.O_RDONLY | os.O_DIRECTORY)
    else:
        make_directories(os.path.dirname(path))
        descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o600)
    try:
        deadline = time.monotonic() + timeout_s
        while not _try_lock(descriptor):
            if time.monotonic() > deadline:
                raise TimekeepingError(
                    f"Another run has held the lock on {path} for {timeout_s:.0f} s. "
                    "Wait for it to end, then try again.",
                    Code.BUSY,
                )
            time.sleep(0.05)
        yield
    finally:
        os.close(descriptor)


def _try_lock(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
