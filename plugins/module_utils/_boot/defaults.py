"""GRUB's defaults: /etc/default/grub, and on Debian its drop-ins. They decide what the generator writes."""

from typing import Dict, List, Mapping, NamedTuple, Optional, Tuple

from .._errors import Refusal
from . import grub_script, in_place, overlay
from .files import Files, encode
from .history import Run
from .shell import CMDLINE_VARIABLES, Shell
from .words import Change

MAIN = "etc/default/grub"
DROP_INS = "etc/default/grub.d"
LINUX, DEFAULT = CMDLINE_VARIABLES
# Stands between the words of the two variables, so that they can be edited as the one line that they become.
BOUNDARY = f"<{DEFAULT}>"


class Settings(NamedTuple):
    variables: Dict[str, str]

    def values(self) -> in_place.Values:
        return {name: grub_script.quoted_words(self.variables.get(name, "")) for name in CMDLINE_VARIABLES}

    def words(self) -> List[str]:
        values = self.values()
        return [*values[LINUX], BOUNDARY, *values[DEFAULT]]

    def line(self) -> str:
        return " ".join(self.variables.get(name, "") for name in CMDLINE_VARIABLES)

    def others(self) -> Dict[str, str]:
        return {name: value for name, value in self.variables.items() if name not in CMDLINE_VARIABLES}


class Defaults:
    def __init__(self, files: Files, family: str, live: bool) -> None:
        self._files = files
        self._family = family
        self._shell = Shell(files.root, bash=family != "debian", trusted=live)
        self._sourced: Dict[Tuple[Tuple[str, str], ...], Settings] = {}

    def settings(self) -> Settings:
        """As they will be with the staged edits."""
        return self._source(self._scripts())

    def apply(self, run: Run) -> None:
        """Stage `run.edit`, and note in `run` what that changed."""
        before = self.settings()
        illegal = grub_script.illegal_character(before.line())
        if illegal:
            raise Refusal(
                f"GRUB would reject the {illegal} in the arguments that /{MAIN} gives it: {before.line()}\n"
                "Close the quote, or put a backslash that survives the shell before that character.",
                "defaults_broken",
            )
        if not run.edit.holds(before.words()):
            edited = self._family != "debian" and self._edit_in_place(run, before)
            if not edited and not self._edit_overlay(run, before):
                raise Refusal(
                    f"No edit of /{MAIN} that was tried gives the wanted arguments and leaves all else equal. "
                    f"It may end early or set a variable read-only. By hand, {run.edit.by_hand()}.",
                    "defaults_not_editable",
                )
        run.places[MAIN] = Change(before.words(), self.settings().words())

    def undo(self, run: Run) -> None:
        keys = run.edit.touched_keys()
        self._undo_overlay(run)
        script = self._files.read(MAIN)
        if not run.lines or script is None or MAIN not in run.places:
            return
        current = self._source({MAIN: overlay.removed(script)})
        wanted = _values(run.places[MAIN].undo(current.words(), keys))
        if wanted == current.values():
            return
        judge = self._judge(current)
        restored = in_place.restore_lines(script, run.lines)
        edited = restored if judge(restored, wanted) else in_place.rewrite(script, current.values(), wanted, judge)
        if edited is None:
            raise Refusal(
                f"/{MAIN} has been rewritten in a way that hides the earlier edit ({run.edit.by_hand()}). "
                "Take that back there by hand, then revert again for the rest.",
                "defaults_not_editable",
            )
        self._files.stage(MAIN, edited)

    def _undo_overlay(self, run: Run) -> None:
        keys = run.edit.touched_keys()
        for name, script in self._scripts().items():
            if f"{name}:add" in run.places and f"{name}:drop" in run.places:
                found = overlay.read(script)
                add = run.places[f"{name}:add"].undo(found.add, keys)
                drop = run.places[f"{name}:drop"].undo(found.drop, keys)
                text = overlay.write(script, overlay.Overlay(add, drop))
                self._files.stage(name, text if text or name == MAIN else None)

    def _edit_in_place(self, run: Run, before: Settings) -> bool:
        script = self._files.read(MAIN) or ""
        if overlay.removed(script) != script:
            return False  # the block would override it
        # SUSE's tools and Amazon's images keep the arguments in _DEFAULT.
        prefers_default = DEFAULT in before.variables and (self._family == "suse" or LINUX not in before.variables)
        for insert_before in (None, BOUNDARY) if prefers_default else (BOUNDARY, None):
            wanted = _values(run.edit.apply(before.words(), insert_before))
            edited = in_place.rewrite(script, before.values(), wanted, self._judge(before))
            if edited is not None:
                self._files.stage(MAIN, edited)
                run.lines.extend(in_place.changed_lines(script, edited))
                return True
        return False

    def _edit_overlay(self, run: Run, before: Settings) -> bool:
        name = self._last_drop_in() if self._family == "debian" else MAIN
        script = self._files.read(name) or ""
        old = overlay.read(script)
        new = old.extended(run.edit, before.words())
        for text in (overlay.write(script, new), overlay.write(overlay.removed(script), new)):
            after = self._try({**self._scripts(), name: text})
            if (
                after is not None
                and run.edit.holds(after.words())
                and run.edit.bystanders(after.words()) == run.edit.bystanders(before.words())
                and after.others() == before.others()
            ):
                self._files.stage(name, text)
                run.places[f"{name}:add"] = Change(old.add, new.add)
                run.places[f"{name}:drop"] = Change(old.drop, new.drop)
                return True
        return False

    def _last_drop_in(self) -> str:
        """Ours, if it is read last; else a new name that will be."""
        usual = f"{DROP_INS}/zz-timekeeping.cfg"
        last = max([usual, *self._files.names(DROP_INS, ".cfg")], key=encode)
        return last if last.endswith("timekeeping.cfg") else f"{last[: -len('.cfg')]}_timekeeping.cfg"

    def _judge(self, before: Settings) -> in_place.Judge:
        def judge(script: str, wanted: in_place.Values) -> bool:
            after = self._try({MAIN: overlay.removed(script)})
            return after is not None and after.values() == wanted and after.others() == before.others()

        return judge

    def _scripts(self) -> Dict[str, str]:
        names = [MAIN, *(self._files.names(DROP_INS, ".cfg") if self._family == "debian" else [])]
        return {name: text for name, text in zip(names, map(self._files.read, names)) if text is not None}

    def _source(self, scripts: Mapping[str, str]) -> Settings:
        identity = tuple(scripts.items())
        if identity not in self._sourced:
            self._sourced[identity] = Settings(self._shell.source(scripts))
        return self._sourced[identity]

    def _try(self, scripts: Mapping[str, str]) -> Optional[Settings]:
        try:
            return self._source(scripts)
        except Refusal:
            return None


def _values(words: List[str]) -> in_place.Values:
    at = words.index(BOUNDARY)
    return {LINUX: words[:at], DEFAULT: words[at + 1 :]}
