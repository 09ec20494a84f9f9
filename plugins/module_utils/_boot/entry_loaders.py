"""The two bootloaders that read entry files: systemd-boot, and GRUB with `blscfg`."""

from typing import AbstractSet, Dict, List, Optional, Sequence

from .._errors import Refusal
from . import entry_order, running
from .bootloader import Bootloader, Preview
from .defaults import Defaults
from .entries import Entries, read_entries
from .files import StagedChange
from .history import Run
from .menu_files import MenuFile
from .platforms import refuse_staged_deployment
from .system import BOOT_PARTITIONS, CMDLINE, GRUB_DEFAULTS, System, systemd_boot_variable


class EntryLoader(Bootloader):
    def __init__(self, system: System, entries: Entries) -> None:
        super().__init__(system)
        self.entries = entries
        self.boot_file = entries.default or CMDLINE

    def default_words(self) -> Optional[List[str]]:
        return self.entries.default_words()

    def plan_edit(self, run: Run) -> Preview:
        refuse_staged_deployment(self.system)
        notes = self.entries.apply(run)
        return Preview(self.default_words(), notes)

    def plan_undo(self, undone: Sequence[Run], kept: List[Run]) -> Preview:
        refuse_staged_deployment(self.system)
        for run in undone:
            self.entries.undo(run)
        notes = self.entries.release_cmdline(undone, kept)
        return Preview(self.default_words(), notes)


class SystemdBoot(EntryLoader):
    name = "systemd-boot"

    def check_in_use(self, edited_keys: AbstractSet[str]) -> None:
        running.check_started_by_systemd_boot(self.system.root, self.boot_file, self.entries.all())


def open_systemd_boot(system: System) -> SystemdBoot:
    found = read_entries(system.files, BOOT_PARTITIONS)
    return SystemdBoot(system, Entries(system, found, systemd_boot_default(system, found, BOOT_PARTITIONS)))


def systemd_boot_default(system: System, found: Dict[str, str], partitions: Sequence[str]) -> str:
    configuration = "\n".join(system.files.read(f"{name}/loader/loader.conf") or "" for name in partitions)
    pattern = systemd_boot_variable(system.root, "LoaderEntryDefault") or entry_order.field(configuration, "default")
    if pattern == "@saved":
        pattern = systemd_boot_variable(system.root, "LoaderEntryLastBooted")
    return entry_order.systemd_boot_default(found, pattern) if found else ""


class GrubEntries(EntryLoader):
    name = "grub-bls"

    def __init__(self, system: System, defaults: Defaults, menu_files: List[MenuFile]) -> None:
        found = read_entries(system.files, ["boot"])
        super().__init__(
            system, Entries(system, found, _grub_default(system, defaults, menu_files[0], found), menu_files)
        )
        self.menus = [file.name for file in menu_files]
        self._defaults = defaults

    def check_in_use(self, edited_keys: AbstractSet[str]) -> None:
        running.check_started_by_grub(self.system.root, self.boot_file, self.entries.all(), edited_keys)

    def plan_edit(self, run: Run) -> Preview:
        if self.files.read(GRUB_DEFAULTS) is not None:
            self._defaults.apply(run)
        return super().plan_edit(run)

    def plan_undo(self, undone: Sequence[Run], kept: List[Run]) -> Preview:
        self._defaults.undo(undone)
        return super().plan_undo(undone, kept)

    def writes(self) -> List[StagedChange]:
        """Keep the cmdline file newer than the defaults, or Red Hat's generator overwrites it from them."""
        changes = super().writes()
        names = {change.name for change in changes}
        cmdline = self.files.read(CMDLINE)
        if GRUB_DEFAULTS in names and CMDLINE not in names and cmdline is not None:
            changes.append(StagedChange(CMDLINE, cmdline, cmdline))
        return changes


def _grub_default(system: System, defaults: Defaults, file: MenuFile, found: Dict[str, str]) -> str:
    """Empty if it is none of the entry files."""
    if system.files.read(file.name) is None:
        chosen = defaults.settings().variables.get("GRUB_DEFAULT", "0")
        if chosen == "saved":
            chosen = file.read().variables.get("saved_entry", "0")
        return entry_order.grub_default(found, chosen) if found else ""
    ordered = entry_order.grub_order(found)
    menu = file.read([entry_order.grub_names(name, found[name]) for name in ordered])
    if menu.default_line is not None:
        raise Refusal(
            f"/{file.name} reads boot entry files, but its default is an entry of its own, written by "
            f"{menu.default_line.written_by or 'hand'}. Make an entry file the default with "
            f"`{system.grub}-set-default`, or edit that entry.",
            "ambiguous_bootloader",
        )
    return "" if menu.entry_file is None else ordered[menu.entry_file]
