"""What every bootloader offers the editor. `detect.py` chooses the one that a system boots with."""

import abc
from typing import AbstractSet, Dict, List, NamedTuple, Optional, Sequence

from .defaults import Defaults, is_script
from .files import StagedChange
from .history import Run
from .lines import words_in
from .system import System
from .transaction import Transaction
from .words import WordChange


class Preview(NamedTuple):
    after: Optional[List[str]]  # the default entry's words; None if unknown
    notes: Sequence[str] = ()
    needs_tool: bool = False  # whether a program must run before they boot: ostree, or an image's first grub-mkconfig


class Bootable(NamedTuple):
    """An entry, as an undo reads it back."""

    title: str  # as in "/boot/grub/grub.cfg, line 120"
    place: str  # in the record
    words: List[str]


class Bootloader(abc.ABC):
    """One object plans one edit or one undo. Planning stages files in `self.files`, and writes nothing."""

    name: str  # as the module returns it
    boot_file: str  # the file that holds the default entry
    menus: Sequence[str] = ()  # each grub.cfg that may be edited
    defaults: Optional[Defaults] = None  # GRUB's, where they are edited

    def __init__(self, system: System) -> None:
        self.system = system
        self.files = system.files

    @abc.abstractmethod
    def default_words(self) -> Optional[List[str]]:
        """The default entry's arguments, with the staged edits. None if unknown."""

    @abc.abstractmethod
    def check_in_use(self, edited_keys: AbstractSet[str]) -> None:
        """Refuse if something else started the running kernel, whose words may differ in `edited_keys`."""

    @abc.abstractmethod
    def plan_edit(self, run: Run) -> Preview:
        """Stage `run.edit`, and note in `run` what that changes."""

    @abc.abstractmethod
    def plan_undo(self, undone: Sequence[Run], kept: List[Run]) -> Preview:
        """Stage the inverse of `undone`, which is newest first."""

    def bootable(self) -> List[Bootable]:
        """Every entry that can be chosen, with the staged edits. That includes snapshots and other systems."""
        return []

    def writes(self) -> List[StagedChange]:
        """What to write under the root, in order."""
        return [change for change in self.files.changes() if change.name not in self.files.unmounted]

    def write(self, transaction: Transaction) -> None:
        for change in self.writes():
            transaction.write(change.name, change.after)

    def run_tool(self, transaction: Transaction, preview: Preview) -> Optional[List[str]]:
        """After the writes, on a running host whose preview needs a tool. Returns the default entry's words."""
        raise NotImplementedError(f"{self.name} has no tool")

    def diff(self, before: Optional[List[str]], preview: Preview) -> List[StagedChange]:
        """The default entry stands for what a tool will write, and for a menu, which may hold password hashes."""
        changes = self.files.changes()
        shown = [change for change in changes if change.name not in self.menus]
        if shown == changes and not (preview.needs_tool and self.system.live):
            return shown
        old, new = (" ".join(words or []) + "\n" for words in (before, preview.after))
        return [StagedChange(self._default_entry_title(), old, new), *shown]

    def changed_arguments(self, before: Optional[List[str]], preview: Preview) -> Dict[str, WordChange]:
        """For each file of `diff`, the arguments that it gives the kernel, without any of its other text."""
        changes = {}
        for file in self.diff(before, preview):
            if file.name == self._default_entry_title():
                changes[file.name] = WordChange(before or [], preview.after or [])
            elif self.defaults is not None and is_script(file.name):
                changes[file.name] = self.defaults.staged_change()
            else:
                changes[file.name] = WordChange(words_in(file.name, file.before), words_in(file.name, file.after))
        return changes

    def _default_entry_title(self) -> str:
        return f"{self.boot_file} (default entry)"
