"""A running host whose EFI partitions proxmox-boot-tool fills. They are not mounted, and are copied from /boot."""

import os
import re
from typing import AbstractSet, Dict, List, Optional, Sequence

from .._errors import Refusal, TimekeepingError
from .._root import Root
from .._storage.scratch import scratch_directory
from . import entry_order, in_place, process, regeneration, running
from .bootloader import Bootloader, Preview
from .defaults import Defaults
from .entries import CMDLINE, read_entries
from .files import Files
from .grub_generated import GeneratedMenu
from .history import Run, keys_of
from .lines import FIRST_LINE, OPTIONS, Line
from .menu_files import MenuFile
from .system import System, systemd_boot_variable
from .transaction import Transaction
from .words import NO_EDIT, Edit, WordChange, with_keys

PARTITION_LIST = "etc/kernel/proxmox-boot-uuids"
NAME = "proxmox-boot-tool"
_MENU = "grub/grub.cfg"

# Runs in a mount namespace of its own, so that a kill leaves nothing mounted. Read-only fails if it is mounted already.
_COPY = """
"$1" -o ro "$2" partition || "$1" "$2" partition
mkdir -p "$3/grub"
for name in loader grub/grub.cfg grub/grubenv; do [ ! -e "partition/$name" ] || cp -R "partition/$name" "$3/$name"; done
"""


def open_bootloader(system: System) -> Bootloader:
    partitions = Partitions(system)
    by_systemd_boot = systemd_boot_variable(system.root, "LoaderInfo").startswith("systemd-boot")
    if by_systemd_boot or not partitions.menus():
        return ProxmoxSystemdBoot(system, partitions)
    return ProxmoxGrub(system, partitions)


class Partitions:
    """A copy of the text files on each partition that is present. The tool skips the others too."""

    def __init__(self, system: System) -> None:
        self._system = system
        listed = re.findall(r"(?m)^[0-9A-Fa-f]{4}-[0-9A-Fa-f]{4}\b", system.root.text(PARTITION_LIST) or "")
        self._devices = [name for name in (f"dev/disk/by-uuid/{uuid}" for uuid in listed) if system.root.exists(name)]
        if not self._devices:
            raise Refusal(
                f"None of the partitions in /{PARTITION_LIST} is present. Look at `{NAME} status`.",
                "default_entry_unknown",
            )
        self.files = self._copy()

    def menus(self) -> List[MenuFile]:
        menus = (MenuFile(self.files, f"{device}/{_MENU}", f"{device}/grub") for device in self._devices)
        return [menu for menu in menus if menu.text()]

    def default_entries(self) -> Dict[str, List[str]]:
        """The name and the words of each partition's default entry under systemd-boot."""
        defaults = {}
        for device in self._devices:
            found = read_entries(self.files, [device])
            pattern = systemd_boot_variable(self._system.root, "LoaderEntryDefault") or entry_order.field(
                self.files.read(f"{device}/loader/loader.conf") or "", "default"
            )
            if found:
                name = entry_order.systemd_boot_default(found, pattern)
                defaults[name] = Line(found[name], OPTIONS).words()
        return defaults

    def program(self, name: str = NAME) -> str:
        program = self._system.program(name)
        if program is None:
            raise Refusal(f"/{PARTITION_LIST} lists EFI partitions, and {name} is not installed.", "generator_missing")
        return program

    def refresh(self, transaction: Transaction) -> None:
        """A package manager is kept out meanwhile, since its kernel hook writes the same partitions."""
        command = [self.program(), "refresh"]
        with transaction.exclusive():
            transaction.delegate_to_tool(lambda: process.run_tool(command, f"`{NAME} refresh`"))
            process.run_tool(command, f"`{NAME} refresh`")
            self.files = self._copy()

    def _copy(self) -> Files:
        with scratch_directory() as scratch:
            os.mkdir(f"{scratch}/partition")
            files = Files(Root(scratch))
            for device in self._devices:
                arguments = [self.program("mount"), self._system.root.path(device), device]
                command = [self.program("unshare"), "--mount", "/bin/sh", "-ec", _COPY, "sh", *arguments]
                process.run_tool(command, f"Reading /{device}", scratch)
                # `files` remembers what it has read, and so outlasts the directory.
                read_entries(files, [device])
                for name in (_MENU, "grub/grubenv", "loader/loader.conf"):
                    files.read(f"{device}/{name}")
        return files


class ProxmoxGrub(GeneratedMenu):
    name = NAME

    def __init__(self, system: System, partitions: Partitions) -> None:
        super().__init__(system, Defaults(system), partitions.menus())
        self._partitions = partitions

    def check_tool(self) -> None:
        self._partitions.program()

    def run_tool(self, transaction: Transaction, preview: Preview) -> Optional[List[str]]:
        # Not GRUB's generator: on such a host it starts a refresh by itself, before its output can be checked.
        self._partitions.refresh(transaction)
        new = {file.name: file.parse(file.text()) for file in self._partitions.menus()}
        for file, old in zip(self.menu_files, self.menus):
            regeneration.check(file.name, old, new.get(file.name) or file.parse(""), preview.edit, preview.ours)
        return new[self.boot_file].words


class ProxmoxSystemdBoot(Bootloader):
    name = NAME

    def __init__(self, system: System, partitions: Partitions) -> None:
        super().__init__(system)
        self._partitions = partitions
        self._entries = partitions.default_entries()
        if not self._entries:
            raise Refusal(
                f"The partitions in /{PARTITION_LIST} have no boot entry. Run `{NAME} refresh` first.",
                "default_entry_unknown",
            )
        self.boot_file = min(self._entries)

    def default_words(self) -> Optional[List[str]]:
        return self._entries[self.boot_file]

    def check_in_use(self, edited_keys: AbstractSet[str]) -> None:
        running.check_same_root(self.system.root, self.boot_file, list(self._entries.values()))

    def plan_edit(self, run: Run, earlier: Sequence[Edit]) -> Preview:
        line = self._cmdline()
        run.places[CMDLINE] = WordChange(line.words(), run.edit.apply(line.words()))
        self.files.stage(CMDLINE, line.rewritten(run.places[CMDLINE].after))
        run.note_spelling(CMDLINE, in_place.changed_lines(line.text, self._cmdline().text))
        return self._preview(run.edit, run.edit.touched_keys(), [run.edit, *earlier])

    def plan_undo(self, undone: Sequence[Run], kept: List[Run]) -> Preview:
        for run in undone:
            if CMDLINE in run.places:
                line = self._cmdline()
                words = run.places[CMDLINE].undo(line.words(), run.edit.touched_keys())
                self.files.stage(CMDLINE, line.restored(words, run.spellings.get(CMDLINE, [])))
        keys = keys_of(undone)
        return self._preview(NO_EDIT, keys, [run.edit for run in (*undone, *kept)])

    def run_tool(self, transaction: Transaction, preview: Preview) -> Optional[List[str]]:
        self._partitions.refresh(transaction)
        entries = self._partitions.default_entries()
        wrong = [f"/{name}" for name, words in entries.items() if words != preview.after]
        if wrong or not entries:
            raise TimekeepingError(
                f"After `{NAME} refresh`, {' and '.join(wrong) or 'the default entry'} does not have the arguments in "
                f"/{CMDLINE}. Run that command, and read its warnings.",
                "tool_failed",
            )
        return preview.after

    def _cmdline(self) -> Line:
        """The tool reads only the first line."""
        line = Line(self.files.read(CMDLINE) or "", FIRST_LINE)
        if not with_keys(line.words(), {"root"}) or line.text.partition("\n")[0].count('"') % 2:
            raise Refusal(
                f"The first line of /{CMDLINE} must be the whole command line, with root= and with no open quote. "
                "Fix it first.",
                "entry_not_editable",
            )
        return line

    def _preview(self, edit: Edit, keys: AbstractSet[str], ours: List[Edit]) -> Preview:
        words = self._cmdline().words()
        agrees = all(with_keys(entry, keys) == with_keys(words, keys) for entry in self._entries.values())
        if agrees and not self.files.changes():
            return Preview(self.default_words())
        for name, entry in self._entries.items():
            regeneration.check_nothing_lost(name, CMDLINE, entry, words, ours)
        self._partitions.program()
        return Preview(words, True, edit, ours)
