"""Keeps two runs from interleaving."""

import fcntl
import os
import time
from contextlib import contextmanager
from typing import Iterator

from .._errors import TimekeepingError


@contextmanager
def locked(directory: str, patience_s: float = 300.0) -> Iterator[None]:
    """Lock a directory that exists. That leaves no file behind, and ends with a killed process."""
    descriptor = os.open(directory, os.O_RDONLY | os.O_DIRECTORY)
    try:
        deadline = time.monotonic() + patience_s
        while not _try_lock(descriptor):
            if time.monotonic() > deadline:
                raise TimekeepingError(
                    f"Another run has held the lock on {directory} for {patience_s:.0f} s. "
                    "Wait for it to end, then try again.",
                    "busy",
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
