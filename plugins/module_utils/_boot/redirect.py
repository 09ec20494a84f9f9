"""Follows the short grub.cfg on the EFI partition to the menu that it loads."""

import os
import re
from typing import List, NamedTuple, Optional

from .._codes import Code
from .._errors import Refusal
from . import grub_script, mounts
from .system import System


class Redirect(NamedTuple):
    uuid: str  # of the file system; empty if it is found in another way
    path: str  # from the top of that file system


def targets(system: System, name: str) -> List[str]:
    """Returns the menus that the file `name` may load. Refuses if it is known to load none of this system's."""
    root = system.root
    redirect = _read(root.text(name) or "")
    if redirect is None:
        return []
    points = mounts.points_of(root, redirect.uuid)
    # `tops` are the directories that may be the top of the file system to which GRUB is sent.
    if points is None:
        efi_partition = name.partition("/EFI/")[0]
        tops = [efi_partition, "boot", ""]
    else:
        tops = [point.strip("/") for point in points]
    parts = [part for part in redirect.path.split("/") if part]
    is_unknown_uuid_in_image = points is None and redirect.uuid and not system.live
    if is_unknown_uuid_in_image:
        # fstab does not have that UUID, so it is none of the file systems that fstab names by theirs.
        tops = [top for top in tops if mounts.uuid_in_fstab(root, top) is None]
        # Where that does not rule out the file system of /boot, the image may still get its menu there.
        if "boot" not in tops and not _holds_file(system, tops, parts):
            raise _foreign_menu_refusal(name, redirect)
    # The first parts may name a btrfs subvolume or a ZFS dataset, which is mounted as the top.
    for skipped in range(max(len(parts) - 1, 1)):
        paths = (os.path.join(top, *parts[skipped:]) for top in tops)
        found = [path for path in paths if path != name and os.path.isfile(root.path(path))]
        # Another mount may hide the file that GRUB reads.
        found = [path for path in found if points is None or mounts.point_holding(root, path) in points]
        if found:
            return found
    if points is None or not mounts.mounted(root):  # an image may still get its menu
        return []
    raise _foreign_menu_refusal(name, redirect)


def _holds_file(system: System, tops: List[str], parts: List[str]) -> bool:
    return any(system.root.exists(os.path.join(top, *parts)) for top in tops)


def _foreign_menu_refusal(name: str, redirect: Redirect) -> Refusal:
    return Refusal(
        f"/{name} sends GRUB to {redirect.path} on the file system {redirect.uuid}, and that is no file of this "
        "system. Edit that menu, or run grub-install so that this system's own menu boots.",
        Code.UNSUPPORTED_BOOTLOADER,
    )


def _read(script: str) -> Optional[Redirect]:
    """Returns where a script sends GRUB, or None if it loads no other script."""
    uuid = ""
    variables = {"prefix": "/unknown"}  # the real prefix is built into GRUB
    for command in grub_script.commands(script):
        verb, *rest = [part for word in command for part in grub_script.expand(word.text, variables)] or [""]
        operands = [word for word in rest if not word.startswith("-")]
        if operands and verb == "search.fs_uuid":
            uuid = operands[0]
        elif operands and verb == "search" and {"--fs-uuid", "-u"} & set(rest):
            uuid = operands[-1]
        elif rest and verb == "set":
            variable, __, value = rest[0].partition("=")
            variables[variable] = value
        elif rest and verb in ("configfile", "source") and not rest[0].startswith("/unknown"):
            return Redirect(uuid, re.sub(r"^\(.*?\)", "", rest[0]))
    return None
