"""Reads which file systems a system mounts, from mountinfo and fstab."""

import os
import re
from typing import Dict, List, NamedTuple, Optional, Tuple

from .._root import Root


class Mount(NamedTuple):
    device: str  # major:minor
    subtree: str  # "/" unless only a part of the file system is mounted here
    point: str
    kind: str
    source: str


def mounted(root: Root) -> List[Mount]:
    """Returns the current mounts. The list is empty if they are unknown, as for an image."""
    lines = re.findall(r"(?m)^\S+ \S+ (\S+) (\S+) (\S+) .*? - (\S+) (\S*)", root.text("proc/self/mountinfo") or "")
    return [Mount(*fields) for fields in lines]


def fstab(root: Root) -> Dict[str, str]:
    """Returns the source of each mount point."""
    return {os.path.normpath(point): source for source, point, __ in _fstab_lines(root)}


def fstab_options(root: Root) -> Dict[str, str]:
    """Returns the options of each mount point."""
    return {os.path.normpath(point): options for __, point, options in _fstab_lines(root)}


def _fstab_lines(root: Root) -> List[Tuple[str, str, str]]:
    return re.findall(r"(?m)^[ \t]*([^#\s]\S*)[ \t]+(/\S*)[ \t]+\S*[ \t]*(\S*)", root.text("etc/fstab") or "")


def device_file(source: str) -> str:
    """Returns the device file for a source such as UUID=1234."""
    kind, equals, value = source.replace('"', "").partition("=")
    return f"dev/disk/by-{kind.lower()}/{value}" if equals else source.lstrip("/")


def uuid_in_fstab(root: Root, name: str) -> Optional[str]:
    """Returns the lower-case UUID of the file system that holds a file, or None unless fstab names it by UUID."""
    directory, uuid = os.path.split(device_file(fstab(root).get(point_holding(root, name), "")))
    return uuid.lower() if directory == "dev/disk/by-uuid" else None


def holding(root: Root, name: str) -> Optional[Mount]:
    """Returns the mount that a file is on."""
    point = point_holding(root, name)
    return next((mount for mount in reversed(mounted(root)) if mount.point == point), None)


def point_holding(root: Root, name: str) -> str:
    """Returns the mount point of the file system that holds a file. For an image, fstab decides."""
    path = "/" + root.path(name)[len(root.directory) :].lstrip("/")
    points = [mount.point for mount in mounted(root)] or list(fstab(root))
    return max((point for point in points if f"{path}/".startswith(f"{point}/")), key=len, default="/")


def points_of(root: Root, uuid: str) -> Optional[List[str]]:
    """Returns the mount points of a file system: an empty list if it is present and unmounted, None if unknown."""
    link = f"dev/disk/by-uuid/{uuid}"
    points = [point for point, source in fstab(root).items() if device_file(source).lower() == link.lower()]
    # btrfs may have been mounted through any of its devices.
    has_one_known_device = uuid and root.exists(link) and not root.exists(f"sys/fs/btrfs/{uuid}")
    if not has_one_known_device or not mounted(root):
        return points or None
    number = os.stat(root.path(link)).st_rdev
    for mount in mounted(root):
        has_same_number = mount.device == f"{os.major(number)}:{os.minor(number)}"
        if has_same_number or root.path(mount.source) == root.path(link):
            points.append(mount.point)
    return points
