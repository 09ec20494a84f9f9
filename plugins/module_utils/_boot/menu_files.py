"""Which grub.cfg boots: the usual one under /boot, or a whole menu on the EFI partition."""

import os
import re
from typing import Dict, List, Optional, Sequence, Set

from .._errors import Refusal
from .._host.cmdline import split_words
from . import grubenv, mounts
from .files import Files
from .grub_menu import Menu, read_menu
from .system import System, efi_variable
from .words import with_keys

_EFI_PARTITIONS = ("boot/efi", "efi", "boot")
_RED_HAT_LINK = "etc/grub2-efi.cfg"
_EFI_GLOBAL_GUID = "8be4df61-93ca-11d2-aa0d-00e098032b8c"


class MenuFile:
    def __init__(self, files: Files, name: str, usual_directory: str) -> None:
        self.files = files
        self.name = name
        self._directory = os.path.dirname(name)
        beside = f"{self._directory}/grubenv"
        self.environment = beside if files.root.exists(beside) else f"{usual_directory}/grubenv"

    def text(self) -> str:
        return self.files.read(self.name) or ""

    def variables(self) -> Dict[str, str]:
        return grubenv.variables(self.files.read(self.environment))

    def read(self, entry_files: Sequence[List[str]] = ()) -> Optional[Menu]:
        """None if there is no such file, as in an image that is still being built."""
        text = self.files.read(self.name)
        return None if text is None else self.parse(text, entry_files)

    def parse(self, text: str, entry_files: Sequence[List[str]] = ()) -> Menu:
        if "/custom.cfg" in text:  # a generated menu sources it last
            custom = self.files.read(f"{self._directory}/custom.cfg") or ""
            text += f"\n### BEGIN /{self._directory}/custom.cfg ###\n{custom}"
        return read_menu(text, self.variables(), entry_files)

    def reads_entry_files(self) -> bool:
        return self.parse(self.text()).reads_bls

    def is_written_by_hand(self) -> bool:
        return bool(self.text()) and "### BEGIN" not in self.text()

    def is_whole(self) -> bool:
        """Whether it has entries of its own, and does not redirect to another menu."""
        redirects = self.is_written_by_hand() and re.search(r"(?m)^\s*configfile\s", self.text())
        return not redirects and bool(self.parse(self.text()).lines or self.reads_entry_files())

    def roots(self) -> Set[str]:
        return {word for line in self.parse(self.text()).own_lines() for word in with_keys(line.words, {"root"})}


def find(system: System) -> List[MenuFile]:
    """Every menu of this system that may boot, the likeliest first. If there is none, the usual one."""
    root, directory = system.root, f"boot/{system.grub}"
    usual = MenuFile(system.files, f"{directory}/grub.cfg", directory)
    booted_by_efi = system.live and root.exists("sys/firmware/efi")
    if system.live and not booted_by_efi and root.exists(usual.name):
        return [usual]
    linked = root.path(_RED_HAT_LINK)[len(root.directory) :].lstrip("/")
    needs_partition = booted_by_efi or (not system.live and mounts.in_fstab(root, "/boot/efi"))
    if needs_partition and linked.startswith("boot/efi/") and not root.names("boot/efi"):
        raise Refusal(
            f"This system's menu is /{linked}, and the EFI partition is not mounted. Mount it first.",
            "unsupported_bootloader",
        )

    vendors = {system.id, "redhat" if system.id in ("rhel", "ol") else system.id}
    running = split_words(root.text("proc/cmdline") or "") if system.live else []
    our_roots = usual.roots() | set(with_keys(running, {"root"}))
    own, copies = [], []
    for name in _on_efi_partition(system):
        menu = MenuFile(system.files, name, directory)
        if not menu.is_whole():
            continue
        same_root = bool(menu.roots() & our_roots)
        if name == linked or (_vendor(name) in vendors and (same_root or not menu.roots() or not our_roots)):
            own.append(menu)
        elif same_root:
            copies.append(menu)
    # Red Hat's GRUB always reads the file beside it. Other builds may have the usual menu's place built in.
    usual_may_boot = root.exists(usual.name) and not (own and booted_by_efi and system.family == "redhat")
    return [*own, *([usual] if usual_may_boot else []), *copies] or [usual]


def _on_efi_partition(system: System) -> List[str]:
    root = system.root
    names = [f"{top}/EFI/{vendor}/grub.cfg" for top in _EFI_PARTITIONS for vendor in root.names(f"{top}/EFI")]
    started = _started_directory(system)
    names = [name for name in names if started in ("", _vendor(name))]
    names += [f"{top}/{system.grub}/grub.cfg" for top in _EFI_PARTITIONS if top != "boot"]
    return list({root.path(name): name for name in reversed(names) if root.exists(name)}.values())


def _vendor(name: str) -> str:
    return name.split("/")[-2].lower()


def _started_directory(system: System) -> str:
    """The directory under EFI whose program the firmware started. Empty if unknown, or if that may start another."""
    number = efi_variable(system.root, "BootCurrent", _EFI_GLOBAL_GUID) if system.live else b""
    option = efi_variable(system.root, f"Boot{number[::-1].hex().upper()}", _EFI_GLOBAL_GUID)
    path = re.search(r"\\efi\\([^\\]+)\\(?:shim|grub)\w*\.efi", option.replace(b"\0", b"").decode("latin-1").lower())
    return path.group(1) if path and path.group(1) != "boot" else ""
