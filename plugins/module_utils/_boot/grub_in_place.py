"""GRUB with a menu that may differ from its defaults. Both are edited word by word, and no generator runs."""

from collections import Counter
from typing import Dict, List, Optional, Sequence

from .._errors import Refusal
from . import in_place, regeneration
from .bootloader import Preview
from .files import StagedChange
from .grub_generated import GrubWithMenu
from .grub_menu import KernelLine
from .history import Run
from .lines import rewritten
from .menu_files import MenuFile
from .system import GRUB_DEFAULTS
from .transaction import Transaction
from .words import Edit, WordChange


class EditedMenu(GrubWithMenu):
    def plan_edit(self, run: Run, earlier: Sequence[Edit]) -> Preview:
        self.defaults.apply(run)
        for file in self.menu_files:
            self._edit(file, run)
        return Preview(self.default_words())

    def plan_undo(self, undone: Sequence[Run], kept: List[Run]) -> Preview:
        self.defaults.undo(undone)
        for run in undone:
            for file in self.menu_files:
                self._undo(file, run)
        return Preview(self.default_words())

    def check_writes(self, transaction: Transaction) -> None:
        for file in self.menu_files:
            transaction.require_images_exist(file.name, file.parse(file.text()).boot_images)

    def diff(self, before: Optional[List[str]], preview: Preview) -> List[StagedChange]:
        menus = {file.name for file in self.menu_files}
        others = [change for change in self.files.changes() if change.name not in menus]
        return others if others == self.files.changes() else [self._entry_diff(before, preview.after), *others]

    def _edit(self, file: MenuFile, run: Run) -> None:
        edit, text = run.edit, file.text()
        menu = file.parse(text)
        if menu.words is None:
            raise regeneration.no_default_entry(file.name)
        regeneration.check_not_custom(file.name, menu, edit)
        lines = _places(file, text)
        for place, line in lines.items():
            run.places[place] = WordChange(line.words, edit.apply(line.words))
            if line == menu.default_line:
                run.places[file.name] = run.places[place]
        edited = _with_words(text, lines, {place: run.places[place].after for place in lines})
        self.files.stage(file.name, edited)
        run.note_spelling(file.name, in_place.changed_lines(text, edited))

        menu = file.parse(edited)
        for words in (menu.words or [], *map(menu.expanded, menu.own_lines())):
            if not edit.holds(words):
                raise Refusal(
                    f"An entry of /{file.name} would {edit.describe_unmet(words)}, through a GRUB variable such as "
                    "$tuned_params. Change it where that is set: for tuned, in the active profile.",
                    "argument_not_editable",
                )

    def _undo(self, file: MenuFile, run: Run) -> None:
        text, keys = file.text(), run.edit.touched_keys()
        lines = _places(file, text)
        wanted = {}
        for place, line in lines.items():
            # A kernel that was installed since has a copy of the default entry's words.
            change = run.places.get(place) or run.places.get(file.name)
            if change is not None:
                wanted[place] = change.undo(line.words, keys)
            elif GRUB_DEFAULTS in run.places:  # that run generated the menu
                head, tail = regeneration.split_generated(line.words)
                wanted[place] = head + run.places[GRUB_DEFAULTS].undo(tail, keys)
            else:
                wanted[place] = line.words
        restored = in_place.restore_lines(text, run.spellings.get(file.name, []))
        exact = {place: line.words for place, line in _places(file, restored).items()} == wanted
        self.files.stage(file.name, restored if exact else _with_words(text, lines, wanted))


def _places(file: MenuFile, text: str) -> Dict[str, KernelLine]:
    """This system's kernel lines, under names that stay the same when another kernel's entry is added or removed."""
    seen: Dict[str, int] = Counter()
    places = {}
    for line in file.parse(text).own_lines():
        seen[line.kernel] += 1
        places[f"{file.name}:{line.kernel}:{seen[line.kernel]}"] = line
    return places


def _with_words(text: str, lines: Dict[str, KernelLine], wanted: Dict[str, List[str]]) -> str:
    for place in sorted(lines, key=lambda place: lines[place].spans, reverse=True):
        start, end = lines[place].spans[0]
        text = rewritten(text, lines[place].spans, [text[start:end], *wanted[place]])
    return text
