"""What every bootloader offers the editor. `detect.py` chooses the one that a system boots with."""

import abc
from typing import AbstractSet, List, NamedTuple, Optional, Sequence

from .files import StagedChange
from .history import Run
from .system import System
from .transaction import Transaction


class Preview(NamedTuple):
    after: Optional[List[str]]  # the default entry's words; None if unknown
    notes: Sequence[str] = ()
    needs_tool: bool = False  # whether a program must run before they boot: ostree, or an image's first grub-mkconfig


class Bootloader(abc.ABC):
    """One object plans one edit or one undo. Planning stages files in `self.files`, and writes nothing."""

    name: str  # as the module returns it
    boot_file: str  # the file that holds the default entry
    menus: Sequence[str] = ()  # each grub.cfg that may be edited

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
        return [StagedChange(f"{self.boot_file} (default entry)", old, new), *shown]
