"""The interface between the editor and a bootloader. `detect.py` chooses the bootloader of a system."""

import abc
from typing import AbstractSet, Dict, List, NamedTuple, Optional, Sequence

from .defaults import Defaults, is_script
from .files import StagedChange
from .history import EditRun
from .lines import words_in
from .system import System
from .transaction import Transaction
from .words import WordChange


class Preview(NamedTuple):
    """The expected result of an edit or an undo that is staged and not yet written."""

    after: Optional[List[str]]  # the default entry's words; None if unknown
    notes: Sequence[str] = ()
    needs_tool: bool = False  # a program must run to finish the change: ostree, or an image's first grub-mkconfig


class Bootable(NamedTuple):
    """A boot entry, which is read after an undo to find arguments that remain."""

    title: str  # as in "/boot/grub/grub.cfg, line 120"
    place: str  # its name in the undo record
    words: List[str]


class Bootloader(abc.ABC):
    """The base class of the bootloaders. One object plans one edit or one undo.

    Planning stages files in `self.files`, and writes nothing.
    """

    name: str  # as the module returns it
    boot_file: str  # the file that holds the default entry
    menus: Sequence[str] = ()  # each grub.cfg that may be edited
    defaults: Optional[Defaults] = None  # GRUB's, where they are edited

    def __init__(self, system: System) -> None:
        self.system = system
        self.files = system.files

    @abc.abstractmethod
    def default_words(self) -> Optional[List[str]]:
        """Returns the default entry's arguments, with the staged edits. None if unknown."""

    @abc.abstractmethod
    def check_in_use(self, edited_keys: AbstractSet[str]) -> None:
        """Refuses if another bootloader started the running kernel.

        The running kernel's arguments may differ from the entries' in `edited_keys`.
        """

    @abc.abstractmethod
    def plan_edit(self, run: EditRun) -> Preview:
        """Stages `run.edit`, and records in `run` what the edit changes."""

    @abc.abstractmethod
    def plan_undo(self, undone: Sequence[EditRun], kept: List[EditRun]) -> Preview:
        """Stages the undo of the runs in `undone`, which is newest first. `kept` has the runs that stay on record."""

    def bootable(self) -> List[Bootable]:
        """Returns every entry that can be chosen, with the staged edits. That includes snapshots and other systems."""
        return []

    def writes(self) -> List[StagedChange]:
        """Returns the staged changes to write under the root, in the order of writing."""
        return [change for change in self.files.changes() if change.name not in self.files.unmounted]

    def write(self, transaction: Transaction) -> None:
        for change in self.writes():
            transaction.write(change.name, change.after)

    def run_tool(self, transaction: Transaction, preview: Preview) -> Optional[List[str]]:
        """Runs the bootloader's own tool, and returns the default entry's arguments.

        It is called after the writes, on a running host, if `preview.needs_tool` is set.
        """
        raise NotImplementedError(f"{self.name} has no tool")

    def diff(self, before: Optional[List[str]], preview: Preview) -> List[StagedChange]:
        """Returns the file changes to show to the user.

        A menu may hold password hashes, and what a tool will write is not known yet. In both cases the default entry's
        arguments are shown instead.
        """
        changes = self.files.changes()
        shown = [change for change in changes if change.name not in self.menus]
        changes_a_menu = shown != changes
        tool_will_write = preview.needs_tool and self.system.live
        if not changes_a_menu and not tool_will_write:
            return shown
        old = " ".join(before or []) + "\n"
        new = " ".join(preview.after or []) + "\n"
        return [StagedChange(self._default_entry_title(), old, new), *shown]

    def changed_arguments(self, before: Optional[List[str]], preview: Preview) -> Dict[str, WordChange]:
        """Returns the kernel arguments in each file of `diff`, before and after, without the file's other text."""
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
