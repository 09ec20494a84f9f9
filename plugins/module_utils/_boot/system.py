"""The system whose boot is edited: its files, and its distribution's conventions."""

import os
import re
from typing import Dict, Optional

from .._process import SYSTEM_PATH
from .._root import Root
from .files import Files

GRUB_DEFAULTS = "etc/default/grub"  # GRUB's defaults
DROP_INS = "etc/default/grub.d"
CMDLINE = "etc/kernel/cmdline"  # the next kernel's arguments, where there are entry files
BOOT_PARTITIONS = ("efi", "boot/efi", "boot")

_FAMILIES = {
    "debian": ("debian", "ubuntu"),
    "redhat": ("rhel", "fedora", "centos", "amzn", "ol", "openeuler"),
    "suse": ("suse", "opensuse", "sles"),
    "arch": ("arch",),
    "azure": ("azurelinux", "mariner"),
}
_SYSTEMD_BOOT_GUID = "4a67b082-0a4c-41cf-b6c7-440b29bb8c4f"


class System:
    def __init__(self, files: Files, live: bool) -> None:
        self.files = files
        self.root = files.root
        self.live = live  # the running system, whose own tools may run; else an image
        self.release = assignments(self.root.text("etc/os-release") or self.root.text("usr/lib/os-release"))
        self.id = self.release.get("ID", "").lower()
        self.ids = [self.id, *self.release.get("ID_LIKE", "").lower().split()]
        self.family = next((name for each in self.ids for name, members in _FAMILIES.items() if each in members), "")
        self.grub = "grub" if self.family in ("debian", "arch") else "grub2"  # in the names of programs and directories

    def program(self, name: str) -> Optional[str]:
        """Returns the path of one of the system's own programs, or None."""
        for directory in SYSTEM_PATH.split(":"):
            path = self.root.path(f"{directory}/{name}")
            if os.path.isfile(path) and os.access(path, os.X_OK):
                return path
        return None


def efi_variable(root: Root, name: str, guid: str = _SYSTEMD_BOOT_GUID) -> bytes:
    """Returns the value of an EFI variable, or b"" if it is not set. Its file starts with 4 bytes of attributes."""
    try:
        with root.open(f"sys/firmware/efi/efivars/{name}-{guid}") as file:
            return file.read(4096)[4:]
    except OSError:
        return b""


def systemd_boot_variable(root: Root, name: str) -> str:
    return efi_variable(root, name).decode("utf-16-le", "replace").rstrip("\0")


def assignments(text: Optional[str]) -> Dict[str, str]:
    """Returns the NAME=value pairs in a file such as os-release."""
    return dict(re.findall(r"""(?m)^[ \t]*(\w+)[ \t]*=[ \t]*["']?([^"'#\n]*[^"'#\s])""", text or ""))
