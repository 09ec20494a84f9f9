"""Boot Loader Specification entries, and the places from which the next kernel's entry takes its arguments."""

import re
from typing import Dict, List, Optional, Sequence

from .._errors import Refusal
from .._host.cmdline import split_words
from . import entry_order, grub_script, grubenv, in_place
from .files import Files
from .history import Run
from .lines import KERNELOPTS, OPTIONS, UNCOMMENTED, Line
from .platforms import DEPLOYED_OSTREE, Unsupported
from .system import GRUB_DEFAULTS
from .words import Edit, WordChange

CMDLINE = "etc/kernel/cmdline"
VENDOR_CMDLINE = "usr/lib/kernel/cmdline"


def read_entries(files: Files, partitions: Sequence[str]) -> Dict[str, str]:
    names = (name for partition in partitions for name in files.names(f"{partition}/loader/entries", ".conf"))
    return {name: files.read(name) or "" for name in names}


class Entries:
    def __init__(self, files: Files, found: Dict[str, str], default: str, environment: Optional[str] = None) -> None:
        """`environment` names GRUB's environment block. Without one, the bootloader is systemd-boot."""
        self._files = files
        self._environment = environment
        self.default = default
        self._names = [name for name, text in found.items() if _boots_linux(name, text)]
        if not environment:
            self._names = [name for name in self._names if name not in _other_systems(files, found)]
        if default not in self._names:
            fault = f", /{default}, boots no Linux of this system" if default else " is not in /boot/loader/entries"
            raise Refusal(
                f"The default entry{fault}. Mount /boot, install a kernel, or choose another default.",
                "default_entry_unknown",
            )
        for name in self._names:
            if any(word.startswith("ostree=") for word in self._words(name)):
                raise Unsupported(*DEPLOYED_OSTREE)

    def default_words(self) -> List[str]:
        return self._expanded(self.default)

    def all_words(self) -> List[List[str]]:
        return [self._expanded(name) for name in self._names]

    def apply(self, run: Run) -> None:
        edit = run.edit
        self._check_editable()
        unmet = [name for name in self._names if not edit.holds(self._words(name))]
        if self._files.read(CMDLINE) is None and not _uses_kernelopts(self._words(self.default)):
            self._create_cmdline(run, needed=bool(edit.add or unmet))
        for name in self._places():
            text, before = self._line(name).text, self._words(name)
            after = edit.strip(before) if _uses_kernelopts(before) else edit.apply(before, self._line_end(before))
            self._stage(name, after)
            run.places[name] = WordChange(before, after)
            run.note_spelling(name, in_place.changed_lines(text, self._line(name).text))
        for name in self._names:
            self._verify(name, edit)

    def undo(self, run: Run) -> None:
        keys = run.edit.touched_keys()
        for name in self._places():
            words = self._words(name)
            change = run.places.get(name)
            if change is not None:
                words = change.undo(words, keys)
            # A kernel installed since, or an entry in which grubby has written $kernelopts out.
            copied_since = change is None or _uses_kernelopts(change.after)
            origins = (origin for origin in (self._environment, CMDLINE, GRUB_DEFAULTS) if origin in run.places)
            origin = next(origins, None)
            if copied_since and origin is not None and not _uses_kernelopts(words):
                words = run.places[origin].undo(words, keys)
            self._stage(name, words, run.spellings.get(name, []))

    def release_cmdline(self, undone: Sequence[Run], kept: List[Run]) -> None:
        """Delete the cmdline file if it was made for the undone runs alone; else pass it on to a run that stays."""
        copied = next((run.places[CMDLINE].before for run in reversed(undone) if CMDLINE in run.created), None)
        if copied is None or self._files.read(CMDLINE) is None:
            return
        successor = next((run for run in kept if CMDLINE in run.places), None)
        if successor is None and sorted(self._words(CMDLINE)) == sorted(copied):
            self._files.stage(CMDLINE, None)
        elif successor is not None and CMDLINE not in successor.created:
            successor.created.append(CMDLINE)

    def _places(self) -> List[str]:
        """In the order of writing: what the next kernel gets, then what boots."""
        cmdline = [CMDLINE] if self._files.read(CMDLINE) is not None else []
        kernelopts = [self._environment] if self._environment and self._has_kernelopts() else []
        return cmdline + kernelopts + self._names

    def _create_cmdline(self, run: Run, needed: bool) -> None:
        """Without this file the next kernel would inherit the running one's arguments. It must hold all of them."""
        text = self._files.read(VENDOR_CMDLINE)
        if text is None:
            text = " ".join(self._words(self.default)) + "\n"
        if needed or not run.edit.holds(Line(text, UNCOMMENTED).words()):
            self._files.stage(CMDLINE, text)
            run.created.append(CMDLINE)

    def _check_editable(self) -> None:
        installer = self._files.root.text("usr/lib/kernel/install.d/20-grub.install") or ""
        needed = r"options \$kernelopts" in installer or any(_uses_kernelopts(self._words(n)) for n in self._names)
        if self._environment and needed and not self._has_kernelopts():
            raise Refusal(
                f"This system's boot entries take their arguments from $kernelopts, which /{self._environment} does "
                "not set. Run grub2-mkconfig to fix that first.",
                "grubenv_broken",
            )
        for name in self._names:
            if self._environment and len(re.findall(OPTIONS, self._files.read(name) or "")) > 1:
                raise Refusal(
                    f"/{name} has several options lines, of which GRUB reads one. Join them first.",
                    "entry_not_editable",
                )
        for name in self._places() if self._environment else []:
            if grub_script.ends_in_backslash(" ".join(self._words(name))):
                raise Refusal(
                    f"The arguments in /{name} end in a backslash, which would join the next to them. Remove it.",
                    "entry_not_editable",
                )

    def _verify(self, name: str, edit: Edit) -> None:
        if not edit.holds(self._expanded(name)):
            raise Refusal(
                f"/{name} would {edit.describe_unmet(self._expanded(name))}, through a quote left open or a GRUB "
                "variable such as $tuned_params. Change it where that is set: for tuned, in the active profile.",
                "argument_not_editable",
            )

    def _line_end(self, words: List[str]) -> Optional[str]:
        """GRUB runs an entry as a script, in which these end the `linux` line."""
        return next((word for word in words if self._environment and re.search(r"(?<!\\);|^#", word)), None)

    def _variables(self) -> Dict[str, str]:
        return grubenv.variables(self._files.read(self._environment)) if self._environment else {}

    def _has_kernelopts(self) -> bool:
        return bool(self._variables().get("kernelopts"))

    def _expanded(self, name: str) -> List[str]:
        line = " ".join(self._words(name))
        if self._environment:
            variables = self._variables()
            line = re.sub(r"(?<!\\)\$\{?(\w+)\}?", lambda found: variables.get(found.group(1), ""), line)
        return split_words(line)

    def _line(self, name: str) -> Line:
        pattern = UNCOMMENTED if name == CMDLINE else KERNELOPTS if name == self._environment else OPTIONS
        return Line(self._files.read(name) or "", pattern)

    def _words(self, name: str) -> List[str]:
        return self._line(name).words()

    def _stage(self, name: str, words: List[str], changed_lines: Sequence[Sequence[str]] = ()) -> None:
        line = self._line(name)
        text = line.restored(words, changed_lines)
        if line._replace(text=text).words() != words:
            raise Refusal(f"/{name} has a quote that is not closed. Fix it first.", "entry_not_editable")
        self._files.stage(name, grubenv.refit(text, line.text, name) if name == self._environment else text)


def _boots_linux(name: str, entry: str) -> bool:
    return bool(entry_order.field(entry, "linux")) and "memtest" not in name


def _other_systems(files: Files, entries: Dict[str, str]) -> List[str]:
    """Entries with another machine id on a shared EFI partition. If none has ours, they came with the image."""
    ours = files.root.text("etc/machine-id")
    ids = {name: entry_order.field(text, "machine-id") for name, text in entries.items()}
    return [name for name, found in ids.items() if found not in ("", ours)] if ours and ours in ids.values() else []


def _uses_kernelopts(words: Sequence[str]) -> bool:
    return "$kernelopts" in words or "${kernelopts}" in words
