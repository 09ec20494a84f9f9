"""Notices that systemd's sandbox has lost a writable directory.

Each such directory is a bind mount. If somebody replaces the directory, the mount goes with the old one, and the new
one is read-only until the service starts again.
"""

import os
from typing import Optional, Sequence, Set

from .._root import Root

RETRY_S = 600  # for a directory that could not be mounted as the service started


class Mounts:
    def __init__(self, root: Root, directories: Sequence[str], uptime: float) -> None:
        self._root = root
        self._started_at = uptime
        self._directories = [root.path(directory) for directory in directories]
        self._mounted_at_start = self._mount_points()

    def lost(self, uptime: float, is_needed_now: bool) -> Optional[str]:
        """Returns a directory that a restart of the service would make writable again, or None."""
        unwritable = [directory for directory in self._directories if not os.access(directory, os.W_OK)]
        if not unwritable:
            return None
        may_retry = is_needed_now and uptime - self._started_at >= RETRY_S
        unmounted = set(unwritable) - self._mount_points()
        if not may_retry:
            unmounted &= self._mounted_at_start
        return min(unmounted, default=None)

    def _mount_points(self) -> Set[str]:
        """Returns the mount points, except those whose directory was deleted: their source ends in `//deleted`."""
        mounts = (line.split() for line in (self._root.text("proc/self/mountinfo") or "").splitlines())
        # In mountinfo, field 3 is the mount's source directory, and field 4 is its mount point.
        return {fields[4] for fields in mounts if len(fields) > 4 and not fields[3].endswith("//deleted")}
