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
_STALE_AFTER_SYNC = ("xfs",)  # a sync only forces its log. The others then write everything in place.


def notes(root: Root, name: str) -> List[str]:
    """What `flush` will not be able to do for the file `name`."""
    mount = mounts.holding(root, name)
    return [] if mount is None or _can_freeze(root, mount) else _unflushed(mount, name)


def flush(root: Root, name: str) -> List[str]:
    """Write the journal out to its place. Returns a note if GRUB may not see the file `name` yet."""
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
    return _unflushed(mount, name)


def _can_freeze(root: Root, mount: mounts.Mount) -> bool:
    """Only a /boot that is a file system of its own. Freezing any other would stall the host's programs."""
    same_device = [each.point for each in mounts.mounted(root) if each.device == mount.device]
    return mount.kind in _STALE_AFTER_SYNC and mount.subtree == "/" and set(same_device) == {"/boot"}


def _unflushed(mount: mounts.Mount, name: str) -> List[str]:
    if mount.kind not in _STALE_AFTER_SYNC:
        return []
    return [
        f"/{name} is on {mount.kind} ({mount.point}), whose journal GRUB cannot read. After a reset or a power cut "
        "within about a minute of the change, GRUB may read the old files. An orderly reboot is safe."
    ]


def _freeze_and_thaw(descriptor: int) -> bool:
    """A child in a session of its own thaws if this process is killed in between."""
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
