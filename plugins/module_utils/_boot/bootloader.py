"""What every bootloader offers the editor. `detect.py` chooses the one that a system boots with."""

import abc
from typing import AbstractSet, List, NamedTuple, Optional, Sequence

from .files import StagedChange
from .history import Run
from .system import System
from .transaction import Transaction
from .words import NO_EDIT, Edit


class Preview(NamedTuple):
    after: Optional[List[str]]  # the default entry's words; None if unknown
    needs_tool: bool = False  # whether a program, such as GRUB's generator, must run before they boot
    edit: Edit = NO_EDIT  # what the default entry must satisfy afterwards
    ours: Sequence[Edit] = ()  # the edits whose words that program may add or remove
    notes: Sequence[str] = ()


class Bootloader(abc.ABC):
    """One object plans one edit or one undo. Planning stages files in `self.files`, and writes nothing."""

    name: str  # as the module returns it
    boot_file: str  # the file that holds the default entry

    def __init__(self, system: System) -> None:
        self.system = system
        self.files = system.files

    @abc.abstractmethod
    def default_words(self) -> Optional[List[str]]:
        """The default entry's arguments, with the staged edits that need no tool. None if unknown."""

    @abc.abstractmethod
    def check_in_use(self, edited_keys: AbstractSet[str]) -> None:
        """Refuse if something else started the running kernel, whose words may differ in `edited_keys`."""

    @abc.abstractmethod
    def plan_edit(self, run: Run, earlier: Sequence[Edit]) -> Preview:
        """Stage `run.edit`, and note in `run` what that changes."""

    @abc.abstractmethod
    def plan_undo(self, undone: Sequence[Run], kept: List[Run]) -> Preview:
        """Stage the inverse of `undone`, which is newest first."""

    def writes(self) -> List[StagedChange]:
        """What to write, in order."""
        return self.files.changes()

    def check_writes(self, transaction: Transaction) -> None:  # noqa: B027 (most have nothing to check)
        """The last chance to refuse, just before the writes."""

    def run_tool(self, transaction: Transaction, preview: Preview) -> Optional[List[str]]:
        """After the writes, on a running host whose preview needs a tool. Returns the default entry's words."""
        raise NotImplementedError(f"{self.name} has no tool")

    def diff(self, before: Optional[List[str]], preview: Preview) -> List[StagedChange]:
        if preview.needs_tool and self.system.live:
            return [self._entry_diff(before, preview.after), *self.files.changes()]
        return self.files.changes()

    def _entry_diff(self, before: Optional[List[str]], after: Optional[List[str]]) -> StagedChange:
        """Shown in place of the whole menu, which may hold password hashes, and which check mode does not generate."""
        old, new = (" ".join(words or []) + "\n" for words in (before, after))
        return StagedChange(f"{self.boot_file} (default entry)", old, new)
