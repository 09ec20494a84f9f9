"""Tells from a root's files which bootloader it uses, and refuses by name those that are not edited here."""

import re
from typing import Dict, List, NamedTuple, Optional

from .._errors import Refusal
from .._root import Root
from .files import Files

_FAMILIES = {
    "debian": ("debian", "ubuntu"),
    "redhat": ("rhel", "fedora", "centos", "amzn", "ol"),
    "suse": ("suse", "opensuse", "sles"),
}
_BOOT_PARTITIONS = ("efi", "boot", "boot/efi")
_SYSTEMD_VARIABLE = "sys/firmware/efi/efivars/{}-4a67b082-0a4c-41cf-b6c7-440b29bb8c4f"
_UNIFIED = ("a unified kernel image", "/etc/kernel/cmdline, and rebuild the image")

# A file that gives the system away, its name, and what edits its arguments.
_MANAGED_ELSEWHERE = (
    ("run/ostree-booted", "ostree", "`rpm-ostree kargs`"),
    ("ostree/deploy", "ostree", "`rpm-ostree kargs`"),
    ("etc/kernel/proxmox-boot-uuids", "proxmox-boot-tool", "its own files and `proxmox-boot-tool refresh`"),
    ("etc/kernelstub/configuration", "kernelstub", "`kernelstub --add-options`"),
    ("etc/zipl.conf", "zipl", "grubby or /etc/zipl.conf, then `zipl`"),
    ("sys/firmware/opal", "petitboot", "the distribution's tool"),
)
# These count only where no known bootloader is found: they are often left behind.
_OTHER_LOADERS = (
    ("boot/grub/menu.lst", "GRUB legacy", "/boot/grub/menu.lst"),
    ("boot/grub/grub.conf", "GRUB legacy", "/boot/grub/grub.conf"),
    ("boot/extlinux/extlinux.conf", "extlinux", "/boot/extlinux/extlinux.conf"),
    ("boot/firmware/cmdline.txt", "the Raspberry Pi firmware", "/boot/firmware/cmdline.txt"),
    ("boot/cmdline.txt", "the Raspberry Pi firmware", "/boot/cmdline.txt"),
    ("etc/lilo.conf", "LILO", "/etc/lilo.conf, then `lilo`"),
)


class Layout(NamedTuple):
    family: str
    systemd_boot: List[str]  # the directories that hold loader/entries, if that is the bootloader
    menu: str = ""  # grub.cfg, which an image may not have yet
    environment: str = ""


class Unsupported(Refusal):
    def __init__(self, name: str, tool: str) -> None:
        super().__init__(
            f"This system boots through {name}, which kernel_args does not edit. Use {tool}.", "unsupported_bootloader"
        )


def detect(files: Files, live: bool) -> Layout:
    root = files.root
    release = _assignments(root.text("etc/os-release") or root.text("usr/lib/os-release"))
    ids = f"{release.get('ID', '')} {release.get('ID_LIKE', '')}".split()
    family = next((name for each in ids for name, members in _FAMILIES.items() if each in members), "")
    _refuse_managed_elsewhere(files, release, family)

    directory = "boot/grub" if family == "debian" else "boot/grub2"
    menu = _menu(files, directory)
    has_menu = any(root.exists(name) for name in (menu, "boot/grub/grub.cfg"))
    has_grub = has_menu or (not live and root.exists("etc/default/grub"))

    partitions = [name for name in _BOOT_PARTITIONS if files.names(f"{name}/loader/entries", ".conf")]
    installed = any(
        root.exists(f"{name}/{sign}") for name in _BOOT_PARTITIONS for sign in ("loader/loader.conf", "EFI/systemd")
    )
    unified = any(name.endswith(".efi") for each in _BOOT_PARTITIONS for name in root.names(f"{each}/EFI/Linux"))
    if efi_variable(root, "LoaderInfo").startswith("systemd-boot") or (installed and not has_menu):
        if unified:
            raise Unsupported(*_UNIFIED)
        if not partitions:
            raise Unsupported("systemd-boot with no entry file in sight", "its own tools, or mount its partition")
        return Layout(family, partitions)
    if installed and partitions and not live:
        raise Refusal(
            "The image has both a GRUB menu and systemd-boot, and nothing says which will boot. Remove one.",
            "ambiguous_bootloader",
        )
    if has_grub and family:
        beside_menu = f"{menu.rpartition('/')[0]}/grubenv"
        return Layout(family, [], menu, beside_menu if root.exists(beside_menu) else f"{directory}/grubenv")
    if has_grub:
        raise Unsupported(f"GRUB as {release.get('ID', 'an unknown distribution')} sets it up", "its own tools")
    if unified:
        raise Unsupported(*_UNIFIED)
    if partitions and root.exists("etc/kernel/cmdline") and not live:
        return Layout(family, partitions)
    for sign, name, tool in _OTHER_LOADERS:
        if root.exists(sign):
            raise Unsupported(name, tool)
    raise Refusal(
        f"No bootloader was found under {root.directory}: no GRUB menu and no boot entries. Mount /boot if there is "
        "one; otherwise the arguments come from outside, such as a hypervisor or a network boot.",
        "unsupported_bootloader",
    )


def _refuse_managed_elsewhere(files: Files, release: Dict[str, str], family: str) -> None:
    root = files.root
    if release.get("ID") == "flatcar":
        raise Unsupported("Flatcar's GRUB", "linux_append in the OEM partition's grub.cfg")
    if release.get("ID") == "nixos":
        raise Unsupported("NixOS's generations", "boot.kernelParams")
    if family == "suse" and "micro" in release.get("ID", ""):
        raise Unsupported("read-only snapshots", "/etc/default/grub and `transactional-update grub.cfg`")
    if "OSTREE_VERSION" in release:
        raise Unsupported("ostree", "`rpm-ostree kargs`")
    for sign, name, tool in _MANAGED_ELSEWHERE:
        if root.exists(sign):
            raise Unsupported(name, tool)
    install = _assignments(root.text("etc/kernel/install.conf") or root.text("usr/lib/kernel/install.conf"))
    if install.get("layout") == "uki" or efi_variable(root, "StubInfo"):
        raise Unsupported(*_UNIFIED)
    loader = _assignments(root.text("etc/sysconfig/bootloader")).get("LOADER_TYPE", "grub2")
    if family == "suse" and loader not in ("grub2", "grub2-efi"):
        raise Unsupported(f"LOADER_TYPE={loader}", "`update-bootloader --add-option`")


def _menu(files: Files, directory: str) -> str:
    """Up to EL8 an EFI host's menu is on the EFI partition. Later that file only points to the usual one."""
    root = files.root
    usual = f"{directory}/grub.cfg"
    on_efi = "etc/grub2-efi.cfg"
    if not root.exists(on_efi) or (root.exists(usual) and not root.exists("sys/firmware/efi")):
        return usual
    text = files.read(on_efi) or ""
    if re.search(r"(?m)^\s*configfile\s", text) and "### BEGIN" not in text:
        return usual
    return root.path(on_efi)[len(root.directory) :].lstrip("/")


def efi_variable(root: Root, name: str) -> str:
    """One of systemd-boot's, or nothing. Four bytes of attributes come first."""
    try:
        with root.open(_SYSTEMD_VARIABLE.format(name)) as file:
            return file.read(4096)[4:].decode("utf-16-le", "replace").rstrip("\0")
    except OSError:
        return ""


def _assignments(text: Optional[str]) -> Dict[str, str]:
    return dict(re.findall(r"""(?m)^[ \t]*(\w+)[ \t]*=[ \t]*["']?([^"'#\n]*[^"'#\s])""", text or ""))
