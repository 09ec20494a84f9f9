"""Edits GRUB where its entries are in grub.cfg.

The menu is edited word by word. The same edit in the defaults carries the change to the next kernel.

The generator never runs, since it also writes whatever else has changed: another root=, or a word that was waiting.
"""

import os
import re
from collections import Counter
from typing import AbstractSet, Dict, List, Optional, Sequence

from .._codes import Code
from .._errors import Refusal
from . import grub_script, in_place, running
from .bootloader import Bootable, Bootloader, Preview
from .defaults import Defaults, GrubSettings
from .files import StagedChange
from .grub_menu import KernelLine, Menu, read_menu
from .history import EditRun, keys_of
from .lineage import GENERATED_KEYS, is_made_from, undone_line
from .lines import rewritten
from .menu_files import MenuFile
from .shell import CMDLINE_VARIABLES
from .system import GRUB_DEFAULTS, System
from .words import Edit, WordChange, key, named, with_keys, without_keys

_SNAPSHOT_MENU = "grub-btrfs.cfg"


class GrubMenus(Bootloader):
    name = "grub"
    defaults: Defaults

    def __init__(self, system: System, defaults: Defaults, menu_files: List[MenuFile]) -> None:
        super().__init__(system)
        self.boot_file = menu_files[0].name
        self.defaults = defaults
        self._menu_files = [file for file in menu_files if self.files.read(file.name) is not None]
        self.menus = [file.name for file in self._menu_files]
        # On Red Hat, a new kernel gets a copy of the default entry. Elsewhere the whole menu is generated again.
        self._new_kernel_copies_default = system.family == "redhat"

    def default_words(self) -> Optional[List[str]]:
        return self._menu_files[0].read().words if self._menu_files else None

    def check_in_use(self, edited_keys: AbstractSet[str]) -> None:
        menus = [menu for menu in (file.read() for file in self._menu_files) if menu.words is not None]
        if menus:
            entries = [running.BootEntry(line.path, menu.expanded(line)) for menu in menus for line in menu.lines]
            running.check_started_by_grub(self.system.root, self.boot_file, entries, edited_keys, menus[0].is_xen)

    def plan_edit(self, run: EditRun) -> Preview:
        old = self.defaults.settings()
        self.defaults.apply(run)
        new = self.defaults.settings()
        if not self._menu_files:
            _check_next_kernel(run.edit, new, read_menu("", environment={}))
        return self._preview([note for file in self._menu_files for note in self._edit(file, run, old, new)])

    def plan_undo(self, undone: Sequence[EditRun], kept: List[EditRun]) -> Preview:
        old = self.defaults.settings()
        self.defaults.undo(undone)
        self.undo_lines(undone, old)
        return self._preview([])

    def undo_lines(self, undone: Sequence[EditRun], old: GrubSettings) -> None:
        """Stages the undo in the menus, once it is staged in the defaults. `old` has the defaults before the undo."""
        for file in self._menu_files:
            self._undo(file, undone, old, self.defaults.settings())

    def bootable(self) -> List[Bootable]:
        return [entry for file in self._menu_files for entry in bootable_lines(file)]

    def writes(self) -> List[StagedChange]:
        """Returns the changes to write, with the menus first.

        A killed run must leave the old defaults, because its retry needs them to spell the menu's lines.
        """
        return sorted(super().writes(), key=lambda change: change.name not in self.menus)

    def _preview(self, notes: List[str]) -> Preview:
        if self._menu_files:
            return Preview(self.default_words(), notes)
        command = f"{self.system.grub}-mkconfig -o /{self.boot_file}"
        note = f"The image's GRUB menu must be generated before this change boots. Inside the image, run {command}."
        return Preview(None, [note], needs_tool=True)

    def _edit(self, file: MenuFile, run: EditRun, old: GrubSettings, new: GrubSettings) -> List[str]:
        """Stages the edit in one menu. Returns a note for each entry, other than the default, that does not take it."""
        edit = run.edit
        text = file.text()
        menu = file.read()
        default = self._editable_default(file, menu, edit, old)
        _check_next_kernel(edit, new, menu)
        # A line that is made from other variables, such as a recovery entry's, gets only a part of the edit.
        fully_edited_variables = (CMDLINE_VARIABLES, new.variables_of(default.words))
        edits = {}
        wanted = {}
        own_lines = _own_places(file, text)
        for place, line in own_lines.items():
            variables = new.variables_of(line.words, line.is_recovery)
            if variables in fully_edited_variables:
                edits[place] = edit
            else:
                edits[place] = _generated_part(edit, line.words, new.words(variables))
            wanted[place] = edits[place].apply(line.words)
        self._stage(file, wanted, edit.touched_keys(), old, new)
        run.note_spelling(file.name, in_place.changed_lines(text, file.text()))

        notes = []
        edited_lines = _places(file, file.text())
        for place, line in own_lines.items():
            run.places[place] = WordChange(line.words, edited_lines[place].words)
            words = menu.expanded(edited_lines[place])
            if line.spans == default.spans:
                run.places[file.name] = run.places[place]
                if not edit.holds(words):
                    raise Refusal(edit.blocked(f"The default entry of /{file.name}", words), Code.ARGUMENT_NOT_EDITABLE)
            elif not edits[place].holds(words):
                notes.append(edits[place].blocked(f"The entry in line {line.number} of /{file.name}", words))
        return notes

    def _editable_default(self, file: MenuFile, menu: Menu, edit: Edit, settings: GrubSettings) -> KernelLine:
        """Returns the kernel line of the default entry. Refuses if the edit cannot be made there, or would not last."""
        line = menu.default_line
        if line is None:
            raise Refusal(
                f"The default entry of /{file.name} is missing or loads no Linux kernel. Check GRUB_DEFAULT, and "
                "regenerate the menu.",
                Code.DEFAULT_ENTRY_UNKNOWN,
            )
        own_line_spans = [each.spans for each in file.own_lines(file.text())]
        if any(other is None or other.spans not in own_line_spans for other in menu.other_defaults):
            raise uncertain_default(file)
        if line.spans not in own_line_spans and not edit.holds(menu.expanded(line)):
            raise Refusal(
                f"The default entry of /{file.name} comes from {line.written_by}, and is a snapshot, is another "
                f"system or ignores /{GRUB_DEFAULTS}. There, {edit.by_hand()}.",
                Code.DEFAULT_ENTRY_CUSTOM,
            )
        start, end = line.extent
        text = file.text()
        to_end_of_line = text[start:end] + text[end:].partition("\n")[0]
        if grub_script.illegal_character(to_end_of_line) in ('"', "'"):
            raise Refusal(
                f"The default entry of /{file.name} has a quote that is not closed. Fix it, and run the task again.",
                Code.ENTRY_NOT_EDITABLE,
            )
        in_script = re.split(r"""\b[A-Z_]+=|[\s"']+""", file.script_of(line))
        not_from_defaults = [word for word in edit.unwanted(line.words) if word not in settings.words()]
        regenerated_words = [word for word in not_from_defaults if key(word) in GENERATED_KEYS or word in in_script]
        if regenerated_words and not self._new_kernel_copies_default:
            raise Refusal(
                f"GRUB's generator itself writes {named(regenerated_words)} into /{file.name}, so it would return "
                f"with the next kernel. Look at {line.written_by or '/etc/grub.d'}.",
                Code.ARGUMENT_NOT_EDITABLE,
            )
        return line

    def _undo(self, file: MenuFile, undone: Sequence[EditRun], old: GrubSettings, new: GrubSettings) -> None:
        """Stages the undo of the runs in one menu. `old` and `new` are the defaults before and after the undo."""
        restored_text = file.text()
        own_lines = _own_places(file, restored_text)
        # An earlier release may have edited a line that is not this system's own.
        on_record = {place for run in undone for place in run.places}
        lines = {
            place: line
            for place, line in _places(file, restored_text).items()
            if place in own_lines or place in on_record
        }
        wanted = {place: line.words for place, line in lines.items()}
        for run in undone:
            restored_text = in_place.restore_lines(restored_text, run.spellings.get(file.name, []))
            edited_places = {place for place in run.places if place.startswith(f"{file.name}:")}
            # Only the generator adds a kernel's lines, and it writes the others anew too.
            is_regenerated = not self._new_kernel_copies_default and not edited_places.issuperset(own_lines)
            for place, words in wanted.items():
                if place in own_lines:
                    line = own_lines[place]._replace(words=words)
                    wanted[place] = self._words_after_undo(run, file.name, place, line, new, is_regenerated)
                elif place in edited_places:
                    wanted[place] = run.places[place].undo(words, run.edit.touched_keys())
        spellings = {place: restored_text[slice(*line.extent)] for place, line in _places(file, restored_text).items()}
        self._stage(file, wanted, keys_of(undone), old, new, spellings)

    def _words_after_undo(
        self, run: EditRun, menu: str, place: str, line: KernelLine, settings: GrubSettings, is_regenerated: bool
    ) -> List[str]:
        """Returns a line's words without the run's edit. The line may have been generated after the run."""
        words = line.words
        source_variables = settings.variables_of(words)
        changes = (run.places.get(place), run.places.get(menu) if self._new_kernel_copies_default else None)
        # In a regenerated menu, a recovery entry can have the number that an ordinary one had.
        line_change = next(
            (each for each in changes if each and settings.variables_of(each.after) == source_variables), None
        )
        defaults = self.defaults.undone_change(run, settings.variables_of(words, line.is_recovery))
        keys = run.edit.touched_keys()
        changed_since_run = line_change is not None and (
            without_keys(words, keys) != without_keys(line_change.after, keys)
        )
        if changed_since_run and defaults and not self._new_kernel_copies_default:
            # Without grubby, only the generator makes a changed line match the defaults.
            is_regenerated = is_regenerated or is_made_from(words, defaults.present.after)
        return undone_line(words, keys, line_change, defaults, is_regenerated)

    def _stage(
        self,
        file: MenuFile,
        wanted: Dict[str, List[str]],
        keys: AbstractSet[str],
        old: GrubSettings,
        new: GrubSettings,
        earlier_spellings: Optional[Dict[str, str]] = None,
    ) -> None:
        """Stages the menu with the `wanted` words in each kernel line.

        A line keeps its spelling from before the edit, or gets the generator's spelling, if that gives the same words.
        """
        text = file.text()
        for place, line in reversed([pair for pair in _places(file, text).items() if pair[0] in wanted]):
            start, end = line.extent
            words = [line.path, *wanted[place]]
            spellings = [earlier_spellings.get(place, "")] if earlier_spellings else []
            if wanted[place] != line.words and not self._new_kernel_copies_default:
                variables = new.variables_of(line.words, line.is_recovery)
                around_old_defaults = _split_at_last(text[start:end], old.line(variables))
                spellings.append(new.line(variables).join(around_old_defaults))
            spelling = next((each for each in spellings if _parses_as(each, words, keys)), None)
            if spelling:  # noqa: SIM108
                text = text[:start] + spelling + text[end:]
            else:
                text = rewritten(text, line.spans, words)
        self.files.stage(file.name, text)


def uncertain_default(file: MenuFile) -> Refusal:
    return Refusal(
        f"Which entry of /{file.name} is the default depends on a condition that only GRUB can test. Name the default "
        "by its id in GRUB_DEFAULT, and regenerate the menu.",
        Code.DEFAULT_ENTRY_UNKNOWN,
    )


def bootable_lines(file: MenuFile) -> List[Bootable]:
    """Returns every kernel line of a menu, and of the menu of snapshots beside it."""
    menu = file.read()
    entries = [
        Bootable(f"/{file.name}, line {line.number}", place, menu.expanded(line))
        for place, line in _places(file, file.text()).items()
    ]
    snapshot_menu = f"{os.path.dirname(file.name)}/{_SNAPSHOT_MENU}"
    snapshots = read_menu(file.files.root.text(snapshot_menu) or "", environment={}).lines
    return entries + [
        Bootable(f"/{snapshot_menu}, line {line.number}", snapshot_menu, line.words) for line in snapshots
    ]


def _places(file: MenuFile, text: str) -> Dict[str, KernelLine]:
    """Returns the kernel lines by their names in the record.

    A name stays the same when another kernel's entry is added or removed.
    """
    seen: Dict[str, int] = Counter()
    places = {}
    for line in read_menu(text, environment={}).lines:
        group = line.kernel if _is_named_by_kernel(file, line) else f"{line.written_by}:{line.kernel}"
        seen[group] += 1
        places[f"{file.name}:{group}:{seen[group]}"] = line
    return places


def _is_named_by_kernel(file: MenuFile, line: KernelLine) -> bool:
    """Returns whether the line's name in the record leaves out the script that wrote the line.

    Records on hosts number the lines by this rule, so the rule must never change.
    """
    name = os.path.basename(line.written_by)
    code = file.script_of(line)
    ignores_defaults = code and "GRUB_CMDLINE_LINUX" not in code and not re.search("linux|header", name)
    is_foreign = re.search("custom|os-prober", name) or re.search("memtest|ipxe", line.kernel)
    return not (ignores_defaults or is_foreign or line.is_snapshot)


def _own_places(file: MenuFile, text: str) -> Dict[str, KernelLine]:
    """Returns those of `_places` that boot this system with the arguments in the defaults."""
    own_lines = file.own_lines(text)
    return {place: line for place, line in _places(file, text).items() if line in own_lines}


def _check_next_kernel(edit: Edit, settings: GrubSettings, menu: Menu) -> None:
    """Refuses if the entry that the generator writes for the next kernel would not satisfy the edit."""
    variables = settings.variables_of(menu.default_line.words if menu.default_line else [])
    words = grub_script.kernel_words(settings.line(variables), menu.variables)
    if edit.holds(words):
        return
    if variables == CMDLINE_VARIABLES:
        raise Refusal(edit.blocked("The next kernel's entry", words), Code.ARGUMENT_NOT_EDITABLE)
    raise Refusal(
        f"The default entry takes its arguments from {' and '.join(variables)}, so with the next kernel it would "
        f"{edit.describe_unmet(words)}. Change that in /{GRUB_DEFAULTS}, and run the task again.",
        Code.ARGUMENT_NOT_EDITABLE,
    )


def _generated_part(edit: Edit, words: List[str], generated: List[str]) -> Edit:
    """Returns the part of `edit` that the generator will repeat in a line with `words`.

    It is for a line that gets only some of the defaults, `generated`, such as a recovery entry's.
    """
    given = [word for word in edit.add if word not in edit.missing(generated)]
    return Edit(given, [word for word in edit.unwanted(words) if word not in generated])


def _split_at_last(text: str, part: str) -> List[str]:
    """Splits `text` around the last `part`. An empty `part` counts as being at the end."""
    return text.rsplit(part, 1) if part else [text, ""]


def _parses_as(spelling: str, words: List[str], keys: AbstractSet[str]) -> bool:
    """Returns whether GRUB reads `spelling` as exactly `words`. Words with one of `keys` may be in any position."""
    commands = [[word.text for word in command] for command in grub_script.commands(spelling)]
    return (
        len(commands) == 1
        and without_keys(commands[0], keys) == without_keys(words, keys)
        and sorted(with_keys(commands[0], keys)) == sorted(with_keys(words, keys))
    )
