"""Finds the grub.cfg that boots: the usual one under /boot, or a whole menu on the EFI partition."""

import os
import re
from typing import Dict, List, Optional, Sequence, Set, Tuple

from .._codes import Code
from .._errors import Refusal
from .._host.cmdline import split_words
from . import grubenv, mounts, redirect
from .grub_menu import KernelLine, Menu, read_menu
from .system import BOOT_PARTITIONS, System, efi_variable
from .words import with_keys

_RED_HAT_LINK = "etc/grub2-efi.cfg"
_EFI_GLOBAL_GUID = "8be4df61-93ca-11d2-aa0d-00e098032b8c"
# The distributions' scripts that make entries from the defaults. Xen's documentation has users renumber its script.
_STOCK_SCRIPT = re.compile(r"\d+_linux(?:_zfs|_xen)?")


class MenuFile:
    """A grub.cfg and its environment block, as they will be with the staged edits."""

    def __init__(self, system: System, name: str, usual_directory: str) -> None:
        self._system = system
        self.files = system.files
        self.name = name
        self._directory = os.path.dirname(name)
        beside = f"{self._directory}/grubenv"
        self.environment = beside if self.files.exists(beside) else f"{usual_directory}/grubenv"

    def text(self) -> str:
        return self.files.read(self.name) or ""

    def read(self, entry_files: Sequence[List[str]] = ()) -> Menu:
        """Parses the menu. It has no entries if the file is missing, as in an image that is still being built."""
        text = self.text()
        if "/custom.cfg" in text:  # a generated menu sources it last
            custom = self.files.read(f"{self._directory}/custom.cfg") or ""
            text += f"\n### BEGIN /{self._directory}/custom.cfg ###\n{custom}"
        # GRUB follows a link only within a file system.
        points = {mounts.point_holding(self.files.root, name) for name in (self.name, self.environment)}
        is_out_of_reach = text and self.environment_is_elsewhere() and len(points) > 1
        variables = {} if is_out_of_reach else grubenv.variables(self.files.read(self.environment))
        if self._system.live:
            variables["grub_platform"] = "efi" if self.files.root.exists("sys/firmware/efi") else "pc"
        return read_menu(text, variables, entry_files, self._other_environment)

    def _other_environment(self, path: str) -> Dict[str, str]:
        """Returns what `load_env -f` reads from a file other than grubenv. `path` starts at a file system's top."""
        path = re.sub(r"^\(.*?\)", "", path).strip("/")
        if not path or os.path.basename(path) == "grubenv":
            return {}
        names = (f"{self._directory}/{path}", f"boot/{path}", path)  # the first is for one that starts with $prefix
        name = next((name for name in names if os.path.isfile(self.files.root.path(name))), None)
        return grubenv.variables(self.files.read(name)) if name else {}

    def environment_is_elsewhere(self) -> bool:
        """Returns whether grubenv is a link into another directory, as to the EFI partition on EL8."""
        root = self.files.root
        linked_to = os.path.dirname(root.path(self.environment))
        return linked_to not in (root.path(os.path.dirname(self.environment)), os.path.dirname(root.path(self.name)))

    def own_lines(self, text: str) -> List[KernelLine]:
        """Returns the kernel lines of `text` that boot this system as it is now, with the arguments in the defaults."""
        generated = [line for line in read_menu(text, environment={}).lines if self._follows_defaults(line)]
        stock = [line for line in generated if _is_stock(line)]
        roots = {word for line in stock for word in with_keys(line.words, {"root"})}
        # Somebody's own script may give the defaults to another system too.
        return [
            line for line in generated if line in stock or not roots or roots >= set(with_keys(line.words, {"root"}))
        ]

    def _follows_defaults(self, line: KernelLine) -> bool:
        """Returns whether the script that wrote the line takes its arguments from the defaults."""
        name = os.path.basename(line.written_by)
        if line.is_snapshot or "os-prober" in name or re.search("memtest|ipxe", line.kernel):
            return False
        code = self.script_of(line)
        if not code or "header" in name:
            return _is_stock(line)
        # A script may only run another one, as Grub Customizer's do.
        code += "".join(f"\n{self._code(name)}" for name in re.findall(r"/etc/grub\.d/[\w./-]+", code))
        is_fixed_text = [line.command, line.path, *line.words] in map(str.split, code.splitlines())
        return bool(re.search(r"GRUB_CMDLINE_LINUX\b", code)) and not is_fixed_text

    def script_of(self, line: KernelLine) -> str:
        """Returns the code of the script that generated the line, without comments, or "" if it is unknown."""
        return self._code(line.written_by)

    def _code(self, name: str) -> str:
        return re.sub(r"(?m)^\s*#.*", "", self.files.root.text(name) or "")

    def reads_entry_files(self) -> bool:
        return self.read().reads_bls

    def is_written_by_hand(self) -> bool:
        return bool(self.text()) and "### BEGIN" not in self.text()

    def is_whole(self) -> bool:
        """Returns whether the menu has entries of its own, and does not redirect to another menu."""
        redirects = self.is_written_by_hand() and re.search(r"(?m)^\s*configfile\s", self.text())
        return not redirects and bool(self.read().lines or self.reads_entry_files())

    def roots(self) -> Set[str]:
        """Returns the root= arguments of this system's own kernel lines."""
        return {word for line in self.own_lines(self.text()) for word in with_keys(line.words, {"root"})}


def _is_stock(line: KernelLine) -> bool:
    """Returns whether one of the distribution's scripts wrote the line. An image builder's menu names no script."""
    name = os.path.basename(line.written_by)
    return name in ("", "00_header") or bool(_STOCK_SCRIPT.fullmatch(name))


def find(system: System) -> List[MenuFile]:
    """Returns every menu of this system that may boot, the likeliest first. If there is none, the usual one."""
    root = system.root
    directory = f"boot/{system.grub}"
    usual_menu = MenuFile(system, f"{directory}/grub.cfg", directory)
    booted_by_efi = system.live and root.exists("sys/firmware/efi")
    # A host that booted by BIOS reads no menu on the EFI partition.
    if system.live and not booted_by_efi and root.exists(usual_menu.name):
        return [usual_menu]
    red_hat_link_target = root.path(_RED_HAT_LINK)[len(root.directory) :].lstrip("/")
    needs_efi_partition = booted_by_efi or (not system.live and "/boot/efi" in mounts.fstab(root))
    if needs_efi_partition and red_hat_link_target.startswith("boot/efi/") and not root.names("boot/efi"):
        raise Refusal(
            f"This system's menu is /{red_hat_link_target}, and the EFI partition is not mounted. Mount it first.",
            Code.UNSUPPORTED_BOOTLOADER,
        )

    # The names that this system's directory under EFI can have. RHEL and Oracle Linux call it redhat.
    our_vendors = {system.id, "redhat" if system.id in ("rhel", "ol") else system.id}
    running_words = split_words(root.text("proc/cmdline") or "") if system.live else []
    our_roots = usual_menu.roots() | set(with_keys(running_words, {"root"}))
    own_menus = []  # whole menus on the EFI partition that this system maintains
    copied_menus = []  # other whole menus there that boot this system's root
    redirect_targets = []  # the menus to which a short grub.cfg there sends GRUB
    for name in _on_efi_partition(system):
        menu = MenuFile(system, name, directory)
        menu_roots = menu.roots()
        same_root = bool(menu_roots & our_roots)
        may_boot_our_root = same_root or not menu_roots or not our_roots  # an unknown root rules nothing out
        if not menu.is_whole():
            # A derived distribution keeps its parent's directory.
            if _vendor(name) in {_started_directory(system), *our_vendors, *system.ids}:
                redirect_targets += [MenuFile(system, target, directory) for target in redirect.targets(system, name)]
        elif name == red_hat_link_target or (_vendor(name) in our_vendors and may_boot_our_root):
            own_menus.append(menu)
        elif same_root:
            copied_menus.append(menu)
    # Red Hat's GRUB always reads the file beside it. Other builds may have the usual menu's place built in.
    reads_only_efi_menu = own_menus and booted_by_efi and system.family == "redhat"
    usual_may_boot = root.exists(usual_menu.name) and not reads_only_efi_menu
    other_redirect_targets = [menu for menu in redirect_targets if _identity(menu) != _identity(usual_menu)]
    for menu in other_redirect_targets:
        boots_another_root = menu.roots() and our_roots and not menu.roots() & our_roots
        if boots_another_root:
            raise Refusal(
                f"The EFI partition sends GRUB to /{menu.name}, which is the menu of another system. Edit that menu, "
                "or run grub-install so that this system's own menu boots.",
                Code.UNSUPPORTED_BOOTLOADER,
            )
    is_redirected_to_usual = len(other_redirect_targets) < len(redirect_targets)
    candidates = [*own_menus, *other_redirect_targets]
    if usual_may_boot or is_redirected_to_usual:
        candidates.append(usual_menu)
    candidates += copied_menus
    menus_by_identity: Dict[Optional[Tuple[int, int]], MenuFile] = {}
    for menu in candidates:
        menus_by_identity.setdefault(_identity(menu), menu)
    return list(menus_by_identity.values()) or [usual_menu]


def _identity(menu: MenuFile) -> Optional[Tuple[int, int]]:
    """Returns the menu's device and inode, or None if it is missing. A link or a bind mount gives it two names."""
    root = menu.files.root
    status = os.stat(root.path(menu.name)) if root.exists(menu.name) else None
    return status and (status.st_dev, status.st_ino)


def _on_efi_partition(system: System) -> List[str]:
    """Returns the name of each grub.cfg on an EFI partition that may boot."""
    root = system.root
    names = [f"{top}/EFI/{vendor}/grub.cfg" for top in BOOT_PARTITIONS for vendor in root.names(f"{top}/EFI")]
    started = _started_directory(system)
    names = [name for name in names if started in ("", _vendor(name))]
    names += [f"{top}/{system.grub}/grub.cfg" for top in BOOT_PARTITIONS if top != "boot"]
    return [name for name in names if root.exists(name)]


def _vendor(name: str) -> str:
    """Returns the name of a file's directory in lower case, as "debian" for EFI/debian/grub.cfg."""
    return name.split("/")[-2].lower()


def _started_directory(system: System) -> str:
    """Returns the directory under EFI whose program the firmware started.

    It is "" if that is unknown, or if the program may start one in another directory.
    """
    number = efi_variable(system.root, "BootCurrent", _EFI_GLOBAL_GUID) if system.live else b""
    option = efi_variable(system.root, f"Boot{number[::-1].hex().upper()}", _EFI_GLOBAL_GUID)
    path = re.search(r"\\efi\\([^\\]+)\\(?:shim|grub)\w*\.efi", option.replace(b"\0", b"").decode("latin-1").lower())
    # EFI/boot holds the firmware's fallback loader, which may start the program of any other directory.
    return path.group(1) if path and path.group(1) != "boot" else ""
