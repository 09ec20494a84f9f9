"""The two bootloaders that read entry files: systemd-boot, and GRUB with `blscfg`."""

from typing import AbstractSet, List, Optional, Sequence

from .._errors import Refusal
from . import entry_order, running
from .bootloader import Bootloader, Preview
from .defaults import Defaults
from .entries import CMDLINE, Entries, read_entries
from .files import StagedChange
from .history import Run
from .menu_files import MenuFile
from .system import GRUB_DEFAULTS, System, systemd_boot_variable
from .words import Edit


class EntryLoader(Bootloader):
    def __init__(self, system: System, entries: Entries) -> None:
        super().__init__(system)
        self.entries = entries
        self.boot_file = entries.default

    def default_words(self) -> Optional[List[str]]:
        return self.entries.default_words()

    def plan_edit(self, run: Run, earlier: Sequence[Edit]) -> Preview:
        self.entries.apply(run)
        return Preview(self.default_words())

    def plan_undo(self, undone: Sequence[Run], kept: List[Run]) -> Preview:
        for run in undone:
            self.entries.undo(run)
        self.entries.release_cmdline(undone, kept)
        return Preview(self.default_words())


class SystemdBoot(EntryLoader):
    name = "systemd-boot"

    def __init__(self, system: System, partitions: List[str]) -> None:
        root = system.root
        configuration = "\n".join(root.text(f"{name}/loader/loader.conf") or "" for name in ("efi", "boot/efi", "boot"))
        default = systemd_boot_variable(root, "LoaderEntryDefault") or entry_order.field(configuration, "default")
        if default == "@saved":
            default = systemd_boot_variable(root, "LoaderEntryLastBooted")
        found = read_entries(system.files, partitions)
        super().__init__(system, Entries(system.files, found, entry_order.systemd_boot_default(found, default)))

    def check_in_use(self, edited_keys: AbstractSet[str]) -> None:
        if not systemd_boot_variable(self.system.root, "LoaderInfo"):
            running.check_same_root(self.system.root, self.boot_file, self.entries.all_words())


class GrubEntries(EntryLoader):
    name = "grub-bls"

    def __init__(self, system: System, defaults: Defaults, menu_file: MenuFile) -> None:
        found = read_entries(system.files, ["boot"])
        ordered = entry_order.grub_order(found)
        menu = menu_file.read([entry_order.grub_names(name, found[name]) for name in ordered])
        if menu is not None and menu.entry_file is None and menu.words is not None:
            raise Refusal(
                f"/{menu_file.name} reads boot entry files, but its default is an entry of its own, written by "
                f"{menu.written_by or 'hand'}. Make an entry file the default with `{system.grub}-set-default`, "
                "or edit that entry.",
                "ambiguous_bootloader",
            )
        if menu is not None:
            default = "" if menu.entry_file is None else ordered[menu.entry_file]
        else:
            chosen = defaults.settings().variables.get("GRUB_DEFAULT", "0")
            if chosen == "saved":
                chosen = menu_file.variables().get("saved_entry", "0")
            default = entry_order.grub_default(found, chosen) if found else ""
        super().__init__(system, Entries(system.files, found, default, menu_file.environment))
        self._defaults = defaults

    def check_in_use(self, edited_keys: AbstractSet[str]) -> None:
        running.check_started_by_grub(self.system.root, self.boot_file, self.entries.all_words(), edited_keys)

    def plan_edit(self, run: Run, earlier: Sequence[Edit]) -> Preview:
        if self.files.read(GRUB_DEFAULTS) is not None:
            self._defaults.apply(run)
        return super().plan_edit(run, earlier)

    def plan_undo(self, undone: Sequence[Run], kept: List[Run]) -> Preview:
        self._defaults.undo(undone)
        return super().plan_undo(undone, kept)

    def writes(self) -> List[StagedChange]:
        """Keep the cmdline file newer than the defaults, or Red Hat's generator overwrites it from them."""
        changes = self.files.changes()
        names = {change.name for change in changes}
        cmdline = self.files.read(CMDLINE)
        if GRUB_DEFAULTS in names and CMDLINE not in names and cmdline is not None:
            changes.append(StagedChange(CMDLINE, cmdline, cmdline))
        return changes
