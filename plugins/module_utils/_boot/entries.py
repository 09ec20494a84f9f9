"""Edits Boot Loader Specification entries, and the files from which the next kernel's entry takes its arguments."""

import os
import re
from typing import Dict, List, Optional, Sequence

from .._codes import Code
from .._errors import Refusal
from .._host.cmdline import split_words
from . import entry_order, grub_script, grubenv, in_place, installation, running
from .bootloader import Bootable
from .defaults import Defaults
from .files import Files
from .history import EditRun, keys_of
from .lineage import DefaultsChange, is_made_from, undone_line
from .lines import KERNELOPTS, MENU_KERNELOPTS, OPTIONS, UNCOMMENTED, Line
from .menu_files import MenuFile
from .platforms import DEPLOYED_OSTREE, Unsupported
from .system import CMDLINE, System
from .words import Edit, WordChange, with_keys

VENDOR_CMDLINE = "usr/lib/kernel/cmdline"


def read_entries(files: Files, partitions: Sequence[str]) -> Dict[str, str]:
    """Returns the text of each entry file on the partitions, by its name."""
    names = (name for partition in partitions for name in files.names(f"{partition}/loader/entries", ".conf"))
    return {name: files.read(name) or "" for name in names}


class Entries:
    """The entry files of one system, with /etc/kernel/cmdline and GRUB's kernelopts variable."""

    def __init__(
        self,
        system: System,
        found: Dict[str, str],
        default: str,
        menus: Sequence[MenuFile] = (),
        cmdline_pattern: str = UNCOMMENTED,
    ) -> None:
        """`found` has the text of each entry file, and `default` names the default entry or is empty.

        `menus` are the GRUB menus that read the entries. If there are none, the bootloader is systemd-boot.
        """
        self._files = system.files
        self._running = running.running_words(system.root) if system.live else []
        self._menus = menus
        self.default = default
        self._linux_names = [name for name, text in found.items() if _boots_linux(name, text)]
        environments = {system.root.path(menu.environment): menu.environment for menu in reversed(menus)}
        self._environments = sorted(environments.values())
        self._patterns = {
            CMDLINE: cmdline_pattern,
            **dict.fromkeys(self._environments, KERNELOPTS),
            **{menu.name: MENU_KERNELOPTS for menu in menus},
        }
        self._has_kernel = found or system.live or any(name.startswith("vmlinu") for name in system.root.names("boot"))
        self._own_names = self._own_entries(system, found)
        for name in self._own_names:
            if any(word.startswith("ostree=") for word in self._words(name)):
                raise Unsupported(*DEPLOYED_OSTREE)

    def default_words(self) -> Optional[List[str]]:
        return self._expanded(self.default)[0] if self.default in self._linux_names else None

    def bootable(self) -> List[Bootable]:
        return [Bootable(f"/{name}", name, words) for name in self._linux_names for words in self._expanded(name)]

    def check_default(self) -> None:
        """Refuses unless the default entry belongs to this installation, or the image has no kernel yet."""
        if self._has_kernel and self.default not in self._own_names:
            fault = " is not in /boot/loader/entries"
            if self.default:
                fault = f", /{self.default}, is a snapshot or boots no Linux of this system"
            raise Refusal(
                f"The default entry{fault}. Mount /boot, install a kernel, or choose another default.",
                Code.DEFAULT_ENTRY_UNKNOWN,
            )

    def all(self) -> List[running.BootEntry]:
        """Returns the kernel and the arguments of each entry that boots Linux."""
        kernels = (entry_order.field(self._files.read(name) or "", "linux") for name in self._linux_names)
        return [running.BootEntry(kernel, self._expanded(name)[0]) for kernel, name in zip(kernels, self._linux_names)]

    def apply(self, run: EditRun) -> List[str]:
        """Stages `run.edit`. Returns a note for each entry, other than the default, that does not take the edit."""
        edit = run.edit
        self._check_kernelopts()
        if self._files.read(CMDLINE) is None and not self._next_kernel_uses_kernelopts():
            self._create_cmdline(run)
        for name in self._sources():
            self._edit(name, run)
        refusals = {name: self._try_entry(name, run) for name in self._own_names}
        kernelopts_menus = self._menus if self._boots_by_kernelopts() else []
        for menu in kernelopts_menus:
            # The menu's own copy of kernelopts is in effect where GRUB does not get the variable from grubenv.
            in_effect = split_words(menu.read().variables.get("kernelopts", ""))
            has_own_copy = bool(self._words(menu.name))
            if has_own_copy and (menu.environment_is_elsewhere() or not edit.holds(in_effect)):
                self._edit(menu.name, run)
        notes = []
        for name in self._own_names:
            refusal = refusals[name] or self._refusal_if_unmet(name, edit)
            # Each of Proxmox's partitions has a copy of the default entry.
            if refusal and os.path.basename(name) == os.path.basename(self.default):
                raise refusal
            if refusal:
                notes.append(str(refusal))
        return notes

    def undo(self, undone: Sequence[EditRun], defaults: Optional[Defaults]) -> None:
        """Stages the undo of the runs, which are newest first. The undo in `defaults` must be staged already."""
        for run in undone:
            # An earlier release may have edited an entry that is not this installation's.
            foreign = [name for name in self._linux_names if name in run.places and name not in self._own_names]
            for name in foreign:
                words = run.places[name].undo(self._words(name), run.edit.touched_keys())
                self._stage(name, words, run.spellings.get(name, []))
            generated = defaults.undone_change(run) if defaults else None
            for name in self._sources() + self._own_names:
                self._stage(name, self._words_after_undo(name, run, generated), run.spellings.get(name, []))
            for name in (menu.name for menu in self._menus if self._words(menu.name)):
                self._stage(name, self._menu_words_after_undo(name, run, generated), run.spellings.get(name, []))

    def _words_after_undo(self, name: str, run: EditRun, generated: Optional[DefaultsChange]) -> List[str]:
        """Returns the words of the file `name` without the edit of `run`. `generated` is the change to the defaults."""
        keys = run.edit.touched_keys()
        words = self._words(name)
        recorded_change = run.places.get(name)
        if _uses_kernelopts(words):
            return recorded_change.undo(words, keys) if recorded_change else words
        if recorded_change is not None and _uses_kernelopts(recorded_change.after):
            # grubby has written $kernelopts out.
            words = recorded_change.undo(words, keys)
            recorded_change = None
        if recorded_change is None:  # the words were copied from a source, as for a kernel that was installed since
            sources = (*self._environments, CMDLINE)
            recorded_change = next((run.places[source] for source in sources if source in run.places), None)
        return undone_line(words, keys, recorded_change, generated)

    def _menu_words_after_undo(self, name: str, run: EditRun, generated: Optional[DefaultsChange]) -> List[str]:
        """Returns the words of the menu's own copy of kernelopts, without the edit of `run`.

        Unless the run edited that copy, only the generator can have put our words there.
        """
        words = self._words(name)
        recorded_change = run.places.get(name)
        if recorded_change is None and generated is not None:
            has_our_words = run.edit.add and not run.edit.missing(words)
            if not has_our_words and not is_made_from(words, generated.present.after):
                return words
        return undone_line(words, run.edit.touched_keys(), recorded_change, generated)

    def release_cmdline(self, undone: Sequence[EditRun], kept: List[EditRun]) -> List[str]:
        """Deletes /etc/kernel/cmdline if an undone run created it and nothing else needs it. Returns notes.

        If a kept run has edited the file, that run is recorded as its creator instead.
        """
        words_at_creation = next(
            (run.places[CMDLINE].before for run in reversed(undone) if CMDLINE in run.created), None
        )
        if words_at_creation is None or self._files.read(CMDLINE) is None:
            return []
        successor = next((run for run in kept if CMDLINE in run.places), None)
        if successor is not None and CMDLINE not in successor.created:
            successor.created.append(CMDLINE)
        if successor is not None or sorted(self._words(CMDLINE)) != sorted(words_at_creation):
            return []
        keys = keys_of(undone)
        inherited = self._running if self._files.read(VENDOR_CMDLINE) is None else []
        if inherited and with_keys(inherited, keys) != with_keys(words_at_creation, keys):
            return [
                f"/{CMDLINE} stays, with the earlier arguments. Without it the next kernel would copy the undone ones "
                "from the running kernel. You may delete it after a reboot."
            ]
        self._files.stage(CMDLINE, None)
        return []

    def _own_entries(self, system: System, found: Dict[str, str]) -> List[str]:
        """Returns the names of the entry files that boot this installation, and not a snapshot or another system."""
        # Under GRUB, the entries that came with an image keep the builder's machine id.
        of_other_machines = [] if self._menus else installation.of_other_machines(system, found)
        texts = {name: found[name] for name in self._linux_names if name not in of_other_machines}
        arguments = {name: self._expanded(name)[0] for name in texts}
        sources = [self._words(name) for name in self._sources()]
        return installation.own_entries(system, texts, arguments, self.default, sources)

    def _sources(self) -> List[str]:
        """Returns the names of the files from which the next kernel gets its arguments."""
        cmdline = [CMDLINE] if self._files.read(CMDLINE) is not None else []
        return cmdline + [
            name for name in self._environments if grubenv.variables(self._files.read(name)).get("kernelopts")
        ]

    def _boots_by_kernelopts(self) -> bool:
        """Returns whether the default entry uses $kernelopts. With no default entry: whether a menu sets it."""
        if self.default:
            return _uses_kernelopts(self._words(self.default))
        return any(menu.read().variables.get("kernelopts") for menu in self._menus)

    def _next_kernel_uses_kernelopts(self) -> bool:
        """Returns whether the next kernel's entry will take its arguments from $kernelopts.

        On EL8 it will, even if grubby has replaced the variable with its value in the default entry.
        """
        installer = self._files.root.text("usr/lib/kernel/install.d/20-grub.install") or ""
        return (bool(self._menus) and r"options \$kernelopts" in installer) or self._boots_by_kernelopts()

    def _create_cmdline(self, run: EditRun) -> None:
        """Stages a new /etc/kernel/cmdline, if the edit needs one.

        Without that file, the next kernel would inherit the running kernel's arguments. The file must hold the whole
        command line.
        """
        vendor_cmdline = self._files.read(VENDOR_CMDLINE)
        if vendor_cmdline is None and not self.default:
            raise Refusal(
                f"The image has no boot entry yet, and no /{CMDLINE} from which the first would take its arguments. "
                "Write that file, with root=, or install a kernel.",
                Code.DEFAULT_ENTRY_UNKNOWN,
            )
        inherited = self._running if vendor_cmdline is None else Line(vendor_cmdline, UNCOMMENTED).words()
        command_lines = [inherited, *map(self._words, self._own_names)]
        if run.edit.add or not all(map(run.edit.holds, command_lines)):
            text = vendor_cmdline
            if text is None:
                text = " ".join(self._words(self.default)) + "\n"
            self._files.stage(CMDLINE, text)
            run.created.append(CMDLINE)

    def _check_kernelopts(self) -> None:
        """Refuses if the entries need $kernelopts and GRUB has no value for it."""
        if not self._next_kernel_uses_kernelopts():
            return
        for menu in self._menus:
            if not menu.read().variables.get("kernelopts"):
                raise Refusal(
                    f"This system's boot entries take their arguments from $kernelopts, which GRUB gets neither from "
                    f"/{menu.environment} nor from its menu.{grubenv.fault(self._files.read(menu.environment))} "
                    "Run grub2-mkconfig to fix that first.",
                    Code.GRUBENV_BROKEN,
                )

    def _try_entry(self, name: str, run: EditRun) -> Optional[Refusal]:
        """Stages the edit in one entry. Returns the refusal if the entry cannot be edited, or else None."""
        try:
            if self._menus and not self._words(name):
                raise _not_editable(name, "has no options, so GRUB gives it $default_kernelopts. Write them out")
            if self._menus and len(re.findall(OPTIONS, self._files.read(name) or "")) > 1:
                raise _not_editable(name, "has several options lines, of which GRUB reads one. Join them")
            self._edit(name, run)
        except Refusal as refusal:
            run.places[name] = WordChange(self._words(name), self._words(name))  # so that an undo leaves it too
            return refusal
        return None

    def _edit(self, name: str, run: EditRun) -> None:
        """Stages `run.edit` in the file `name`, and records in `run` what that changed."""
        text = self._line(name).text
        before = self._words(name)
        if self._menus and grub_script.ends_in_backslash(" ".join(before)):
            raise _not_editable(name, "ends its arguments in a backslash, which would join the next to them. Remove it")
        # GRUB runs an entry as a script, in which a `;` or a `#` ends the `linux` line. New words go before that.
        end = next((word for word in before if self._menus and re.search(r"(?<!\\);|^#", word)), None)
        # An entry that uses $kernelopts gets the new words through that variable, so here words are only removed.
        after = run.edit.strip(before) if _uses_kernelopts(before) else run.edit.apply(before, end)
        self._stage(name, after)
        run.places[name] = WordChange(before, after)
        run.note_spelling(name, in_place.changed_lines(text, self._line(name).text))

    def _refusal_if_unmet(self, name: str, edit: Edit) -> Optional[Refusal]:
        """Returns a refusal if the entry, with its variables expanded, does not satisfy the edit, or else None."""
        unmet = [words for words in self._expanded(name) if not edit.holds(words)]
        return Refusal(edit.blocked(f"/{name}", unmet[0]), Code.ARGUMENT_NOT_EDITABLE) if unmet else None

    def _expanded(self, name: str) -> List[List[str]]:
        """Returns the entry's arguments with GRUB's variables expanded: one list for each menu, and at least one."""
        line = " ".join(self._words(name))
        lines = [grubenv.expand(line, menu.read().variables) for menu in self._menus] or [line]
        return [split_words(each) for each in lines]

    def _line(self, name: str) -> Line:
        return Line(self._files.read(name) or "", self._patterns.get(name, OPTIONS))

    def _words(self, name: str) -> List[str]:
        return self._line(name).words()

    def _stage(self, name: str, words: List[str], changed_lines: Sequence[Sequence[str]] = ()) -> None:
        """Stages the file `name` with these arguments. `changed_lines` can restore its spelling from before an edit."""
        line = self._line(name)
        text = line.restored(words, changed_lines)
        if line._replace(text=text).words() != words:
            raise _not_editable(name, "has a quote that is not closed. Fix it")
        if name in self._environments:
            text = grubenv.refit(text, line.text, name)
        self._files.stage(name, text)


def _not_editable(name: str, fault_and_remedy: str) -> Refusal:
    return Refusal(f"/{name} {fault_and_remedy}, and run the task again.", Code.ENTRY_NOT_EDITABLE)


def _boots_linux(name: str, entry: str) -> bool:
    return bool(entry_order.field(entry, "linux")) and "memtest" not in name


def _uses_kernelopts(words: Sequence[str]) -> bool:
    return "$kernelopts" in words or "${kernelopts}" in words
