"""Keeps us from writing boot files while a package manager runs."""

import contextlib
import fcntl
import time
from typing import Iterator, Optional

from .._codes import Code
from .._errors import TimekeepingError
from .._root import Root

TIMEOUT_S = 300.0
# Each is locked with fcntl while packages are installed, their kernel hooks included.
_LOCK_FILES = (
    "var/lib/dpkg/lock-frontend",
    "var/lib/dpkg/lock",
    "var/lib/rpm/.rpm.lock",
    "usr/lib/sysimage/rpm/.rpm.lock",
    "ostree/lock",
)
_PACMAN_LOCK = "var/lib/pacman/db.lck"  # exists while pacman runs
_ZYPPER_LOCK = "run/zypp.pid"  # an older libzypp runs the kernel's last hook after it has let go of rpm's lock


class PackageManagerBusy(TimekeepingError):
    def __init__(self, lock: str) -> None:
        super().__init__(
            f"A package manager has held /{lock} for {TIMEOUT_S:.0f} s, and may be changing the kernel. "
            "Wait for it to end, then try again.",
            Code.BUSY,
        )


@contextlib.contextmanager
def package_manager_idle(root: Root) -> Iterator[None]:
    """Waits until no package manager runs, and holds their locks so that none starts.

    Keep the block short: a package manager that starts meanwhile may fail instead of waiting.
    """
    deadline = time.monotonic() + TIMEOUT_S
    while True:
        with contextlib.ExitStack() as locks:
            held_by_other = _take_locks(root, locks)
            if held_by_other is None:
                yield
                return
        if time.monotonic() > deadline:
            raise PackageManagerBusy(held_by_other)
        time.sleep(0.2)


def _take_locks(root: Root, locks: contextlib.ExitStack) -> Optional[str]:
    """Takes the package managers' locks. Returns the first lock file that another process holds, or None."""
    for name in _LOCK_FILES:
        try:
            file = locks.enter_context(root.open(name))
        except OSError:
            continue  # this system has another package manager
        try:
            fcntl.lockf(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except (BlockingIOError, PermissionError):
            return name
    zypper = root.text(_ZYPPER_LOCK) or ""
    if zypper.isdecimal() and root.exists(f"proc/{zypper}"):
        return _ZYPPER_LOCK
    return _PACMAN_LOCK if root.exists(_PACMAN_LOCK) else None
