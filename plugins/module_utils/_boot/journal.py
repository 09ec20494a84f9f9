"""Makes a write visible to GRUB, which reads a file system without its journal."""

import contextlib
import ctypes
import fcntl
import os
import signal
from typing import List

from .._root import Root
from . import mounts

_FIFREEZE = 0xC0045877
_FITHAW = 0xC0045878
_JOURNALLED = ("xfs", "ext3", "ext4", "btrfs", "f2fs", "jfs", "reiserfs")
_STALE_AFTER_SYNC = ("xfs",)  # there a sync writes only the journal. The others also write the files in place.


def notes(root: Root, name: str) -> List[str]:
    """Returns the note that `flush` is expected to return for the file `name`, and flushes nothing."""
    mount = mounts.holding(root, name)
    return [] if mount is None or _can_freeze(root, mount) else _stale_file_notes(mount, name)


def flush(root: Root, name: str) -> List[str]:
    """Flushes the journal of the file system that holds the file `name`. Returns a note if GRUB may not see it yet."""
    mount = mounts.holding(root, name)
    if mount is None or mount.kind not in _JOURNALLED:
        return []
    descriptor = os.open(root.path(mount.point), os.O_RDONLY | os.O_DIRECTORY)
    try:
        if ctypes.CDLL(None, use_errno=True).syncfs(descriptor) != 0:
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()), mount.point)
        if _can_freeze(root, mount) and root.directory == "/" and _freeze_and_thaw(descriptor):
            return []
    finally:
        os.close(descriptor)
    return _stale_file_notes(mount, name)


def _can_freeze(root: Root, mount: mounts.Mount) -> bool:
    """Returns whether the mount needs a freeze and is a separate /boot. Freezing any other would stall programs."""
    same_device = [each.point for each in mounts.mounted(root) if each.device == mount.device]
    is_separate_boot = mount.subtree == "/" and set(same_device) == {"/boot"}
    return mount.kind in _STALE_AFTER_SYNC and is_separate_boot


def _stale_file_notes(mount: mounts.Mount, name: str) -> List[str]:
    """Returns a note if a sync is not enough for GRUB to see the file."""
    if mount.kind not in _STALE_AFTER_SYNC:
        return []
    return [
        f"/{name} is on {mount.kind} ({mount.point}), whose journal GRUB cannot read. After a reset or a power cut "
        "within about a minute of the change, GRUB may read the old files. An orderly reboot is safe."
    ]


def _freeze_and_thaw(descriptor: int) -> bool:
    """Freezes and thaws a file system, which empties its journal. Returns whether the freeze worked.

    If this process is killed in between, a child in its own session does the thaw.
    """
    read_end, write_end = os.pipe()
    ready_read_end, ready_write_end = os.pipe()
    child = os.fork()
    if child == 0:
        os.close(write_end)
        _thaw_if_abandoned(descriptor, read_end, ready_write_end)
    os.close(ready_write_end)
    frozen = False
    try:
        if not os.read(ready_read_end, 1):
            return False
        with contextlib.suppress(OSError):  # not permitted, say
            fcntl.ioctl(descriptor, _FIFREEZE, 0)
            frozen = True
        if frozen:
            fcntl.ioctl(descriptor, _FITHAW, 0)
        os.write(write_end, b".")
    finally:
        for end in (read_end, write_end, ready_read_end):
            os.close(end)
        os.waitpid(child, 0)
    return frozen


def _thaw_if_abandoned(descriptor: int, from_parent: int, to_parent: int) -> None:
    """Runs in the child: waits for the parent, thaws if the parent ends before it has done so, and exits."""
    try:
        os.setsid()
        for number in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
            signal.signal(number, signal.SIG_IGN)
        os.write(to_parent, b".")
        if not os.read(from_parent, 1):
            with contextlib.suppress(OSError):  # it was not frozen yet, or is thawed already
                fcntl.ioctl(descriptor, _FITHAW, 0)
    finally:
        os._exit(0)
