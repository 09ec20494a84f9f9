"""The two bootloaders that read entry files: systemd-boot, and GRUB with `blscfg`."""

import os
from typing import AbstractSet, Dict, List, Optional, Sequence

from .._codes import Code
from .._errors import Refusal
from . import entry_order, running
from .bootloader import Bootable, Bootloader, Preview
from .defaults import Defaults
from .entries import Entries, read_entries
from .grub_loader import bootable_lines, uncertain_default
from .grub_menu import Menu
from .history import EditRun
from .menu_files import MenuFile
from .platforms import refuse_staged_deployment
from .system import BOOT_PARTITIONS, CMDLINE, GRUB_DEFAULTS, System, systemd_boot_variable
from .transaction import Transaction

_SECOND_NS = 1_000_000_000


class EntryLoader(Bootloader):
    def __init__(self, system: System, entries: Entries) -> None:
        super().__init__(system)
        self.entries = entries
        self.boot_file = entries.default or CMDLINE

    def default_words(self) -> Optional[List[str]]:
        return self.entries.default_words()

    def plan_edit(self, run: EditRun) -> Preview:
        self.entries.check_default()
        refuse_staged_deployment(self.system)
        if self.defaults is not None and self.files.read(GRUB_DEFAULTS) is not None:
            self.defaults.apply(run)
        notes = self.entries.apply(run)
        return Preview(self.default_words(), notes)

    def plan_undo(self, undone: Sequence[EditRun], kept: List[EditRun]) -> Preview:
        refuse_staged_deployment(self.system)
        if self.defaults is not None:
            self.defaults.undo(undone)
        self.entries.undo(undone, self.defaults)
        notes = self.entries.release_cmdline(undone, kept)
        return Preview(self.default_words(), notes)

    def bootable(self) -> List[Bootable]:
        return self.entries.bootable()


class SystemdBoot(EntryLoader):
    name = "systemd-boot"

    def check_in_use(self, edited_keys: AbstractSet[str]) -> None:
        running.check_started_by_systemd_boot(self.system.root, self.boot_file, self.entries.all())


def open_systemd_boot(system: System) -> SystemdBoot:
    found = read_entries(system.files, BOOT_PARTITIONS)
    return SystemdBoot(system, Entries(system, found, systemd_boot_default(system, found, BOOT_PARTITIONS)))


def systemd_boot_default(system: System, found: Dict[str, str], partitions: Sequence[str]) -> str:
    """Returns the name of the entry file that systemd-boot boots by default, or "" if there are none."""
    configuration = "\n".join(system.files.read(f"{name}/loader/loader.conf") or "" for name in partitions)
    pattern = systemd_boot_variable(system.root, "LoaderEntryDefault") or entry_order.field(configuration, "default")
    if pattern == "@saved":
        pattern = systemd_boot_variable(system.root, "LoaderEntryLastBooted")
    return entry_order.systemd_boot_default(found, pattern) if found else ""


class GrubEntries(EntryLoader):
    name = "grub-bls"

    def __init__(self, system: System, defaults: Defaults, menu_files: List[MenuFile]) -> None:
        found = read_entries(system.files, ["boot"])
        self._menu_files = menu_files
        self._entry_names = [entry_order.grub_names(name, found[name]) for name in entry_order.grub_order(found)]
        default = _grub_default(system, defaults, menu_files[0], self._menu(), found)
        super().__init__(system, Entries(system, found, default, menu_files))
        self.menus = [file.name for file in menu_files]
        self.defaults = defaults

    def default_words(self) -> Optional[List[str]]:
        return super().default_words() if self.entries.default else self._menu().words

    def check_in_use(self, edited_keys: AbstractSet[str]) -> None:
        self._check_default_is_entry_file()
        self.entries.check_default()
        running.check_started_by_grub(self.system.root, self.boot_file, self.entries.all(), edited_keys)

    def plan_edit(self, run: EditRun) -> Preview:
        self._check_default_is_entry_file()
        return super().plan_edit(run)

    def bootable(self) -> List[Bootable]:
        return super().bootable() + [entry for file in self._menu_files for entry in bootable_lines(file)]

    def write(self, transaction: Transaction) -> None:
        """Writes the files, and preserves which of /etc/kernel/cmdline and /etc/default/grub is older.

        Red Hat's generator refreshes the cmdline file only if it is missing or older than the defaults.
        """
        if not {CMDLINE, GRUB_DEFAULTS} & {change.name for change in self.writes()}:
            super().write(transaction)
            return
        root = self.system.root
        is_stale = not root.exists(CMDLINE) or _is_older(root.path(CMDLINE), root.path(GRUB_DEFAULTS))
        transaction.after_roll_back(lambda: _set_relative_age(root.path(CMDLINE), root.path(GRUB_DEFAULTS), is_stale))
        super().write(transaction)
        _set_relative_age(root.path(CMDLINE), root.path(GRUB_DEFAULTS), is_stale)

    def _menu(self) -> Menu:
        return self._menu_files[0].read(self._entry_names)

    def _check_default_is_entry_file(self) -> None:
        menu = self._menu()
        if menu.default_line is not None:
            raise Refusal(
                f"/{self._menu_files[0].name} reads boot entry files, but its default is an entry of its own, written "
                f"by {menu.default_line.written_by or 'hand'}. Make an entry file the default with "
                f"`{self.system.grub}-set-default`, or edit that entry.",
                Code.AMBIGUOUS_BOOTLOADER,
            )
        if any(menu.other_defaults):
            raise uncertain_default(self._menu_files[0])


def _grub_default(system: System, defaults: Defaults, file: MenuFile, menu: Menu, found: Dict[str, str]) -> str:
    """Returns the name of the entry file that GRUB boots by default, or "" if the default is no entry file."""
    if system.files.read(file.name) is not None:
        return "" if menu.entry_file is None else entry_order.grub_order(found)[menu.entry_file]
    chosen = defaults.settings().variables.get("GRUB_DEFAULT", "0")
    if chosen == "saved":
        chosen = menu.variables.get("saved_entry", "0")
    return entry_order.grub_default(found, chosen) if found else ""


def _is_older(path: str, other: str) -> bool:
    return os.path.exists(other) and os.stat(path).st_mtime_ns < os.stat(other).st_mtime_ns


def _set_relative_age(path: str, other: str, is_older: bool) -> None:
    """Sets the modification time of `path` so that it is older than `other` if `is_older`, and else not older."""
    if not os.path.exists(path) or not os.path.exists(other):
        return
    # Some shells compare whole seconds.
    limit = os.stat(other).st_mtime_ns - (_SECOND_NS if is_older else 0)
    status = os.stat(path)
    wanted = min(status.st_mtime_ns, limit) if is_older else max(status.st_mtime_ns, limit)
    if wanted != status.st_mtime_ns:
        os.utime(path, ns=(status.st_atime_ns, wanted))
