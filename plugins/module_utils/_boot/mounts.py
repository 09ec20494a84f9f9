"""Which file systems a system mounts."""

import re
from typing import List, NamedTuple, Optional

from .._root import Root


class Mount(NamedTuple):
    device: str  # major:minor
    subtree: str  # "/" unless only a part of the file system is mounted here
    point: str
    kind: str


def mounted(root: Root) -> List[Mount]:
    """Empty if unknown, as for an image."""
    lines = re.findall(r"(?m)^\S+ \S+ (\S+) (\S+) (\S+) .*? - (\S+)", root.text("proc/self/mountinfo") or "")
    return [Mount(*fields) for fields in lines]


def holding(root: Root, name: str) -> Optional[Mount]:
    """The mount that a file is on."""
    path = "/" + root.path(name)[len(root.directory) :].lstrip("/")
    above = [mount for mount in mounted(root) if f"{path}/".startswith(mount.point.rstrip("/") + "/")]
    return max(reversed(above), key=lambda mount: len(mount.point), default=None)


def in_fstab(root: Root, point: str) -> bool:
    return bool(re.search(rf"(?m)^[ \t]*[^#\s]\S*[ \t]+{re.escape(point)}/?[ \t]", root.text("etc/fstab") or ""))
