"""Reads and edits GRUB's defaults: /etc/default/grub, and on Debian its drop-ins.

The defaults decide what the generator, grub-mkconfig, writes into the menu.
"""

import itertools
from typing import Dict, List, Mapping, NamedTuple, Optional, Sequence, Tuple

from .._codes import Code
from .._errors import Refusal
from .._host.cmdline import split_at_init
from . import grub_script, in_place, overlay
from .files import encode
from .history import EditRun, incomplete_undo
from .lineage import DefaultsChange
from .quoting import QuotingRefusal
from .shell import CMDLINE_VARIABLES, Shell
from .system import DROP_INS, GRUB_DEFAULTS, System
from .words import Edit, WordChange

LINUX, DEFAULT = CMDLINE_VARIABLES
# Stands between the words of the two variables, so that they can be edited as the one line that they become.
BOUNDARY = f"<{DEFAULT}>"
XEN_LINUX = f"{LINUX}_XEN_REPLACE"
XEN_DEFAULT = f"{LINUX}_XEN_REPLACE_DEFAULT"


class GrubSettings(NamedTuple):
    """The shell variables that the defaults set."""

    variables: Dict[str, str]

    def values(self) -> in_place.Values:
        """Returns the words of each of the two command line variables."""
        return {name: grub_script.quoted_words(self.variables.get(name, "")) for name in CMDLINE_VARIABLES}

    def words(self, names: Sequence[str] = CMDLINE_VARIABLES) -> List[str]:
        """Returns the words of the variables `names` as one list, with BOUNDARY after those of the first."""
        first, *rest = (grub_script.quoted_words(self.variables.get(name, "")) for name in names)
        return [*first, BOUNDARY, *itertools.chain(*rest)]

    def line(self, names: Sequence[str] = CMDLINE_VARIABLES) -> str:
        """Returns the values of the variables `names`, joined as the generator joins them."""
        return " ".join(self.variables.get(name, "") for name in names)

    def variables_of(self, entry: Sequence[str], is_recovery: bool = False) -> Tuple[str, ...]:
        """Returns the names of the variables from which the generator makes an entry that has these words.

        A Xen entry has the word `placeholder`. A recovery entry does not get the _DEFAULT variable.
        """
        words = set(split_at_init(entry)[0])
        is_xen = "placeholder" in words
        always = XEN_LINUX if is_xen and self.variables.get(XEN_LINUX) else LINUX
        normally = XEN_DEFAULT if is_xen and self.variables.get(XEN_DEFAULT) else DEFAULT
        recovery_words = self.variables.get(f"{LINUX}_RECOVERY", "").split() or ["single"]
        is_recovery = is_recovery or "recovery" in words or words.issuperset(recovery_words)
        return (always,) if is_recovery else (always, normally)

    def fault(self) -> Optional[str]:
        """Returns the character that would make GRUB reject or misread the command line, or None."""
        if any(grub_script.ends_in_backslash(self.variables.get(name, "")) for name in CMDLINE_VARIABLES):
            return "\\"
        return grub_script.illegal_character(self.line())

    def others(self) -> Dict[str, str]:
        """Returns all variables but the two command line variables."""
        return {name: value for name, value in self.variables.items() if name not in CMDLINE_VARIABLES}


class Defaults:
    """Stages edits and undos in GRUB's defaults, and checks each by sourcing the result in a shell."""

    def __init__(self, system: System) -> None:
        self._files = system.files
        self._family = system.family
        self._shell = Shell(system.root, bash=system.family != "debian", trusted=system.live)
        self._settings_cache: Dict[Tuple[Tuple[str, str], ...], GrubSettings] = {}
        self._undone_changes: List[Tuple[EditRun, WordChange]] = []  # each run, and the words without it and with it
        # Debian's generator reads drop-ins. Others have begun to, as Arch's has.
        generator = "".join(system.root.text(f"usr/{each}/{system.grub}-mkconfig") or "" for each in ("bin", "sbin"))
        self._reads_drop_ins = system.family == "debian" or "default/grub.d/" in generator

    def settings(self) -> GrubSettings:
        """Returns the variables that the defaults will set once the staged edits are written."""
        scripts = self._scripts()
        try:
            return self._source(scripts)
        except Refusal:
            for first_ones in _prefixes(scripts):  # so that the refusal names the script at fault
                self._source(first_ones)
            raise

    def staged_change(self) -> WordChange:
        """Returns the arguments that the generator takes from here, without the staged edits and with them."""
        names = {*self._scripts(), *(change.name for change in self._files.changes() if is_script(change.name))}
        texts = {name: self._files.original(name) for name in sorted(names, key=encode)}
        original_settings = self._source({name: text for name, text in texts.items() if text is not None})
        return _change_in_variables(CMDLINE_VARIABLES, WordChange(original_settings.words(), self.settings().words()))

    def undone_change(self, run: EditRun, variables: Sequence[str] = CMDLINE_VARIABLES) -> Optional[DefaultsChange]:
        """Returns how `run` changed `variables`, or None if it did not touch the defaults. Call `undo` first."""
        for each, present in self._undone_changes:
            if each is run:
                recorded = run.places[GRUB_DEFAULTS]
                return DefaultsChange(
                    _change_in_variables(variables, recorded), _change_in_variables(variables, present)
                )
        return None

    def apply(self, run: EditRun) -> None:
        """Stages `run.edit` in the defaults, and records in `run` what the edit changed."""
        before = self.settings()
        if before.fault():
            valid = [not self._source(each).fault() for each in _prefixes(self._scripts())]
            # The script at fault is the one after the last that left valid arguments.
            last_valid = max((index for index, is_valid in enumerate(valid) if is_valid), default=-1)
            name = list(self._scripts())[last_valid + 1]
            raise QuotingRefusal(
                f"GRUB would reject the {before.fault()} in the arguments that /{name} gives it. Close the quote, "
                "remove a backslash at the end, or put a backslash that survives the shell before that character.",
                Code.DEFAULTS_BROKEN,
                f"The arguments: {before.line()}",
            )
        if not run.edit.holds(before.words()):
            edited = not self._uses_drop_in() and self._edit_in_place(run, before)
            if not edited and not self._edit_overlay(run, before):
                raise Refusal(
                    f"No edit of {' or '.join('/' + name for name in self._scripts())} that was tried gives the wanted "
                    "arguments and leaves all else equal. A script may end early or set a variable read-only. "
                    f"By hand, {run.edit.by_hand()}.",
                    Code.DEFAULTS_NOT_EDITABLE,
                )
        run.places[GRUB_DEFAULTS] = WordChange(before.words(), self.settings().words())

    def undo(self, undone: Sequence[EditRun]) -> None:
        """Stages the undo of the runs, which are newest first. Refuses if a word that they added would stay."""
        runs = [run for run in undone if GRUB_DEFAULTS in run.places]
        if not runs:
            return
        expected = self.settings().words()
        in_blocks = [word for script in self._scripts().values() for word in overlay.read(script).add]
        for run in runs:
            with_run = self.settings().words()
            expected = run.places[GRUB_DEFAULTS].undo_unless_overwritten(expected, run.edit.touched_keys())
            self._undo_overlay(run)
            if run.lines or self._was_copied_out_of_block(run):
                self._undo_in_place(run)
            self._undone_changes.append((run, WordChange(self.settings().words(), with_run)))
        # If a word was in one of our blocks and is still in effect, another script sets it too. That is no fault.
        unexpected = Edit([word for run in runs for word in run.edit.add], []).missing(in_blocks + expected)
        staying = [word for word in unexpected if not Edit([word], []).missing(self.settings().words())]
        if staying:
            names = [name for name, text in self._scripts().items() if any(word in text for word in staying)]
            where = " or ".join(f"/{name}" for name in names) or f"a file that /{GRUB_DEFAULTS} reads"
            raise incomplete_undo(f"{where} still adds {' '.join(dict.fromkeys(staying))}")

    def _uses_drop_in(self) -> bool:
        """Returns whether an edit goes into a drop-in, and not into /etc/default/grub.

        On Debian that file belongs to a package. Elsewhere it is edited, unless a drop-in could override it.
        """
        return self._family == "debian" or bool(self._scripts().keys() - {GRUB_DEFAULTS})

    def _was_copied_out_of_block(self, run: EditRun) -> bool:
        """Returns whether a word that `run` added in our block of /etc/default/grub is still in effect.

        Call it once the block is undone. grubby overwrites each assignment with all the arguments that the file gives,
        and so copies our words out of the block.
        """
        if f"{GRUB_DEFAULTS}:add" not in run.places:
            return False
        added = Edit(run.edit.missing(run.places[GRUB_DEFAULTS].before), [])
        return any(map(added.wants, self.settings().words()))

    def _undo_in_place(self, run: EditRun) -> None:
        """Stages the undo of `run` in the assignments of /etc/default/grub, outside our block."""
        script = self._files.read(GRUB_DEFAULTS)
        if script is None:
            return
        current = self._source({GRUB_DEFAULTS: overlay.removed(script)})
        wanted = _split_by_variable(
            run.places[GRUB_DEFAULTS].undo_unless_overwritten(current.words(), run.edit.touched_keys())
        )
        if wanted == current.values():
            return
        is_correct = self._checker(current)
        restored = in_place.restore_lines(script, run.lines)
        edited: Optional[str] = restored
        if not is_correct(restored, wanted):
            edited = in_place.rewrite(script, current.values(), wanted, is_correct)
        if edited is None:
            raise Refusal(
                f"/{GRUB_DEFAULTS} has been rewritten in a way that hides the earlier edit ({run.edit.by_hand()}). "
                "Undo that edit there by hand, then revert again for the rest.",
                Code.DEFAULTS_NOT_EDITABLE,
            )
        # grubby leaves copies of the assignment, of which only the last counts.
        everywhere = in_place.with_equal_lines_changed(script, edited)
        if everywhere != edited and is_correct(everywhere, wanted):
            edited = everywhere
        should_delete = not edited and GRUB_DEFAULTS in run.created
        self._files.stage(GRUB_DEFAULTS, None if should_delete else edited)

    def _undo_overlay(self, run: EditRun) -> None:
        """Stages the undo of `run` in each block of ours that it changed."""
        keys = run.edit.touched_keys()
        for name in [place[: -len(":add")] for place in run.places if place.endswith(":add")]:
            added = run.places[f"{name}:add"]
            dropped = run.places.get(f"{name}:drop", WordChange([], []))
            script = self._files.read(name) or ""
            present_block = overlay.read(script)
            run_left_a_block = added.after or dropped.after
            if run_left_a_block and not (present_block.add or present_block.drop):
                continue  # somebody has deleted the block, and it is not brought back
            wanted_block = overlay.Overlay(added.undo(present_block.add, keys), dropped.undo(present_block.drop, keys))
            if wanted_block != present_block:
                texts = [overlay.write(script, wanted_block, form) for form in wanted_block.forms()]
                self._stage_first_that_gives(name, texts, wanted_block.add)

    def _stage_first_that_gives(self, name: str, scripts: List[str], words: List[str]) -> None:
        """Stages the first of `scripts` that makes the defaults give all of `words`. If none does, stages the last."""

        def gives(script: str) -> bool:
            after = self._source_or_none(self._scripts_with(name, script))
            return after is not None and not Edit(words, []).missing(after.words())

        self._stage(name, next(filter(gives, scripts[:-1]), scripts[-1]))

    def _stage(self, name: str, script: str) -> None:
        """Stages a script's new text. An empty drop-in is deleted."""
        self._files.stage(name, script if script or name == GRUB_DEFAULTS else None)

    def _edit_in_place(self, run: EditRun, before: GrubSettings) -> bool:
        """Tries to stage the edit in the assignments of /etc/default/grub. Returns whether that worked."""
        script = self._files.read(GRUB_DEFAULTS) or ""
        if overlay.removed(script) != script:
            return False  # the block would override it
        # A word before BOUNDARY goes into GRUB_CMDLINE_LINUX, and a word at the end into GRUB_CMDLINE_LINUX_DEFAULT.
        positions = (None, BOUNDARY) if self._prefers_default_variable(before) else (BOUNDARY, None)
        for insert_before in positions:
            wanted = _split_by_variable(run.edit.apply(before.words(), insert_before))
            edited = in_place.rewrite(script, before.values(), wanted, self._checker(before))
            if edited is not None:
                if self._files.read(GRUB_DEFAULTS) is None:
                    run.created.append(GRUB_DEFAULTS)
                self._files.stage(GRUB_DEFAULTS, edited)
                run.lines.extend(in_place.changed_lines(script, edited))
                return True
        return False

    def _prefers_default_variable(self, settings: GrubSettings) -> bool:
        """Returns whether new words go into GRUB_CMDLINE_LINUX_DEFAULT, and not into GRUB_CMDLINE_LINUX."""
        # A Xen entry then gets that variable in place of GRUB_CMDLINE_LINUX_DEFAULT, and would miss the new words.
        if settings.variables.get(XEN_DEFAULT):
            return False
        if self._family == "redhat":
            # grubby leaves the file alone while GRUB_CMDLINE_LINUX has no words. Once it has one, grubby overwrites
            # the other variable's line too, and the host's own arguments are lost.
            return not settings.values()[LINUX]
        # SUSE's tools keep the arguments there.
        return DEFAULT in settings.variables and (self._family == "suse" or LINUX not in settings.variables)

    def _edit_overlay(self, run: EditRun, before: GrubSettings) -> bool:
        """Tries to stage the edit as a block of ours in one of the scripts. Returns whether that worked."""
        last = self._last_drop_in() if self._uses_drop_in() else GRUB_DEFAULTS
        # A word that an earlier block of ours added is best taken out there.
        earlier = [name for name, script in self._scripts().items() if run.edit.unwanted(overlay.read(script).add)]
        candidates = [last] if run.edit.add else [*earlier, last]
        return any(self._edit_block(name, run, before) for name in candidates)

    def _edit_block(self, name: str, run: EditRun, before: GrubSettings) -> bool:
        """Tries each form of our block in the script `name`, and stages the first that changes only what was asked.

        Returns whether a form worked.
        """
        script = self._files.read(name) or ""
        old = overlay.read(script)
        without_block = self._source_or_none(self._scripts_with(name, overlay.removed(script)))
        new = old.extended(run.edit, (without_block or before).words())
        for form, base in itertools.product(new.forms(), (script, overlay.removed(script))):
            text = overlay.write(base, new, form)
            after = self._source_or_none(self._scripts_with(name, text))
            if after is None or not run.edit.holds(after.words()):
                continue
            keeps_other_words = run.edit.other_words(after.words()) == run.edit.other_words(before.words())
            keeps_other_variables = after.others() == before.others()
            if keeps_other_words and keeps_other_variables:
                self._stage(name, text)
                run.places[f"{name}:add"] = WordChange(old.add, new.add)
                run.places[f"{name}:drop"] = WordChange(old.drop, new.drop)
                return True
        return False

    def _last_drop_in(self) -> str:
        """Returns the name of our drop-in, chosen so that the generator reads it last."""
        usual = f"{DROP_INS}/zz-timekeeping.cfg"
        last = max([usual, *self._files.names(DROP_INS, ".cfg")], key=encode)
        return last if last.endswith("timekeeping.cfg") else f"{last[: -len('.cfg')]}_timekeeping.cfg"

    def _checker(self, before: GrubSettings) -> in_place.Checker:
        """Returns a function that tests a text of /etc/default/grub. Its other variables must stay as in `before`."""

        def is_correct(script: str, wanted: in_place.Values) -> bool:
            after = self._source_or_none({GRUB_DEFAULTS: overlay.removed(script)})
            return after is not None and after.values() == wanted and after.others() == before.others()

        return is_correct

    def _scripts(self) -> Dict[str, str]:
        """Returns the staged text of each script that the generator sources, by name and in its order."""
        names = [GRUB_DEFAULTS, *(self._files.names(DROP_INS, ".cfg") if self._reads_drop_ins else [])]
        return {name: text for name, text in zip(names, map(self._files.read, names)) if text is not None}

    def _scripts_with(self, name: str, script: str) -> Dict[str, str]:
        """Returns `_scripts()`, with `script` as the text of the file `name`."""
        scripts = {**self._scripts(), name: script}
        return {each: scripts[each] for each in sorted(scripts, key=encode)}

    def _source(self, scripts: Mapping[str, str]) -> GrubSettings:
        """Sources the scripts in a shell, and returns their variables. The result is cached."""
        identity = tuple(scripts.items())
        if identity not in self._settings_cache:
            self._settings_cache[identity] = GrubSettings(self._shell.source(scripts))
        return self._settings_cache[identity]

    def _source_or_none(self, scripts: Mapping[str, str]) -> Optional[GrubSettings]:
        try:
            return self._source(scripts)
        except Refusal:
            return None


def is_script(name: str) -> bool:
    """Returns whether the file is /etc/default/grub or one of its drop-ins."""
    return name == GRUB_DEFAULTS or name.startswith(f"{DROP_INS}/")


def _change_in_variables(variables: Sequence[str], change: WordChange) -> WordChange:
    """Returns the change to the defaults, cut down to the words of the given variables."""

    def selected(all_words: List[str]) -> List[str]:
        return [word for name, words in _split_by_variable(all_words).items() if name in variables for word in words]

    return WordChange(selected(change.before), selected(change.after))


def _prefixes(scripts: Mapping[str, str]) -> List[Dict[str, str]]:
    """Returns the first script, the first two, and so on."""
    return [dict(list(scripts.items())[: count + 1]) for count in range(len(scripts))]


def _split_by_variable(words: List[str]) -> in_place.Values:
    """Splits a list of words at BOUNDARY into the words of the two variables."""
    at = words.index(BOUNDARY) if BOUNDARY in words else len(words)
    return {LINUX: words[:at], DEFAULT: words[at + 1 :]}
