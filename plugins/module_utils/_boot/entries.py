"""Boot Loader Specification entries, and the places from which the next kernel's entry takes its arguments."""

import os
import re
from typing import Dict, List, Optional, Sequence

from .._errors import Refusal
from .._host.cmdline import split_words
from . import entry_order, grub_script, grubenv, in_place, installation, running
from .bootloader import Bootable
from .defaults import Defaults
from .files import Files
from .history import Run, keys_of
from .lineage import DefaultsChange, is_made_from, undone_line
from .lines import KERNELOPTS, MENU_KERNELOPTS, OPTIONS, UNCOMMENTED, Line
from .menu_files import MenuFile
from .platforms import DEPLOYED_OSTREE, Unsupported
from .system import CMDLINE, System
from .words import Edit, WordChange, with_keys

VENDOR_CMDLINE = "usr/lib/kernel/cmdline"


def read_entries(files: Files, partitions: Sequence[str]) -> Dict[str, str]:
    names = (name for partition in partitions for name in files.names(f"{partition}/loader/entries", ".conf"))
    return {name: files.read(name) or "" for name in names}


class Entries:
    def __init__(
        self,
        system: System,
        found: Dict[str, str],
        default: str,
        menus: Sequence[MenuFile] = (),
        cmdline_pattern: str = UNCOMMENTED,
    ) -> None:
        """`menus` are those through which GRUB reads the entries. Without any, the bootloader is systemd-boot."""
        self._files = system.files
        self._running = running.running_words(system.root) if system.live else []
        self._menus = menus
        self.default = default
        self._bootable = [name for name, text in found.items() if _boots_linux(name, text)]
        environments = {system.root.path(menu.environment): menu.environment for menu in reversed(menus)}
        self._environments = sorted(environments.values())
        self._patterns = {
            CMDLINE: cmdline_pattern,
            **dict.fromkeys(self._environments, KERNELOPTS),
            **{menu.name: MENU_KERNELOPTS for menu in menus},
        }
        self._has_kernel = found or system.live or any(name.startswith("vmlinu") for name in system.root.names("boot"))
        self._names = self._own_entries(system, found)
        for name in self._names:
            if any(word.startswith("ostree=") for word in self._words(name)):
                raise Unsupported(*DEPLOYED_OSTREE)

    def default_words(self) -> Optional[List[str]]:
        return self._expanded(self.default)[0] if self.default in self._bootable else None

    def bootable(self) -> List[Bootable]:
        return [Bootable(f"/{name}", name, words) for name in self._bootable for words in self._expanded(name)]

    def check_default(self) -> None:
        """Refuse unless the default entry is this installation's, or the image has no kernel yet."""
        if self._has_kernel and self.default not in self._names:
            fault = " is not in /boot/loader/entries"
            if self.default:
                fault = f", /{self.default}, is a snapshot or boots no Linux of this system"
            raise Refusal(
                f"The default entry{fault}. Mount /boot, install a kernel, or choose another default.",
                "default_entry_unknown",
            )

    def all(self) -> List[running.Entry]:
        kernels = (entry_order.field(self._files.read(name) or "", "linux") for name in self._bootable)
        return [running.Entry(kernel, self._expanded(name)[0]) for kernel, name in zip(kernels, self._bootable)]

    def apply(self, run: Run) -> List[str]:
        """Returns a note for each entry, other than the default, that does not take the edit."""
        edit = run.edit
        self._check_kernelopts()
        if self._files.read(CMDLINE) is None and not self._next_kernel_uses_kernelopts():
            self._create_cmdline(run)
        for name in self._sources():
            self._edit(name, run)
        refusals = {name: self._try_entry(name, run) for name in self._names}
        for menu in self._menus if self._boots_by_kernelopts() else []:
            # The menu's own copy counts where GRUB does not get it from grubenv.
            in_effect = split_words(menu.read().variables.get("kernelopts", ""))
            if self._words(menu.name) and (menu.environment_is_elsewhere() or not edit.holds(in_effect)):
                self._edit(menu.name, run)
        notes = []
        for name in self._names:
            refusal = refusals[name] or self._unmet(name, edit)
            # Each of Proxmox's partitions has a copy of the default entry.
            if refusal and os.path.basename(name) == os.path.basename(self.default):
                raise refusal
            notes += [str(refusal)] if refusal else []
        return notes

    def undo(self, undone: Sequence[Run], defaults: Optional[Defaults]) -> None:
        """Stage the inverse of the runs, newest first. That of `defaults` is staged already."""
        for run in undone:
            # An earlier release may have edited an entry that is not this installation's.
            foreign = [name for name in self._bootable if name in run.places and name not in self._names]
            for name in foreign:
                words = run.places[name].undo(self._words(name), run.edit.touched_keys())
                self._stage(name, words, run.spellings.get(name, []))
            generated = defaults.undone_change(run) if defaults else None
            for name in self._sources() + self._names:
                self._stage(name, self._undone(name, run, generated), run.spellings.get(name, []))
            for name in (menu.name for menu in self._menus if self._words(menu.name)):
                self._stage(name, self._undone_in_menu(name, run, generated), run.spellings.get(name, []))

    def _undone(self, name: str, run: Run, generated: Optional[DefaultsChange]) -> List[str]:
        keys = run.edit.touched_keys()
        words = self._words(name)
        own = run.places.get(name)
        if _uses_kernelopts(words):
            return own.undo(words, keys) if own else words
        if own is not None and _uses_kernelopts(own.after):  # grubby has written $kernelopts out
            words = own.undo(words, keys)
            own = None
        if own is None:  # it is a copy, as the entry of a kernel that was installed since
            sources = (*self._environments, CMDLINE)
            own = next((run.places[source] for source in sources if source in run.places), None)
        return undone_line(words, keys, own, generated)

    def _undone_in_menu(self, name: str, run: Run, generated: Optional[DefaultsChange]) -> List[str]:
        """The menu's own copy of kernelopts. Unless the run edited it, only the generator has put our words there."""
        words = self._words(name)
        own = run.places.get(name)
        if own is None and generated is not None:
            has_our_words = run.edit.add and not run.edit.missing(words)
            if not has_our_words and not is_made_from(words, generated.present.after):
                return words
        return undone_line(words, run.edit.touched_keys(), own, generated)

    def release_cmdline(self, undone: Sequence[Run], kept: List[Run]) -> List[str]:
        """Delete the cmdline file if it was made for the undone runs alone, or pass it on. Returns the notes."""
        copied = next((run.places[CMDLINE].before for run in reversed(undone) if CMDLINE in run.created), None)
        if copied is None or self._files.read(CMDLINE) is None:
            return []
        successor = next((run for run in kept if CMDLINE in run.places), None)
        if successor is not None and CMDLINE not in successor.created:
            successor.created.append(CMDLINE)
        if successor is not None or sorted(self._words(CMDLINE)) != sorted(copied):
            return []
        keys = keys_of(undone)
        inherited = self._running if self._files.read(VENDOR_CMDLINE) is None else []
        if inherited and with_keys(inherited, keys) != with_keys(copied, keys):
            return [
                f"/{CMDLINE} stays, with the earlier arguments. Without it the next kernel would copy the undone ones "
                "from the running kernel. You may delete it after a reboot."
            ]
        self._files.stage(CMDLINE, None)
        return []

    def _own_entries(self, system: System, found: Dict[str, str]) -> List[str]:
        # Under GRUB, the entries that came with an image keep the builder's machine id.
        others = [] if self._menus else installation.of_other_machines(system, found)
        texts = {name: found[name] for name in self._bootable if name not in others}
        arguments = {name: self._expanded(name)[0] for name in texts}
        sources = [self._words(name) for name in self._sources()]
        return installation.own_entries(system, texts, arguments, self.default, sources)

    def _sources(self) -> List[str]:
        """What the next kernel gets its arguments from."""
        cmdline = [CMDLINE] if self._files.read(CMDLINE) is not None else []
        return cmdline + [
            name for name in self._environments if grubenv.variables(self._files.read(name)).get("kernelopts")
        ]

    def _boots_by_kernelopts(self) -> bool:
        if self.default:
            return _uses_kernelopts(self._words(self.default))
        return any(menu.read().variables.get("kernelopts") for menu in self._menus)

    def _next_kernel_uses_kernelopts(self) -> bool:
        """EL8's does, also where grubby has written the variable out in the default entry."""
        installer = self._files.root.text("usr/lib/kernel/install.d/20-grub.install") or ""
        return (bool(self._menus) and r"options \$kernelopts" in installer) or self._boots_by_kernelopts()

    def _create_cmdline(self, run: Run) -> None:
        """Without this file the next kernel would inherit the running one's arguments. It must hold all of them."""
        vendors = self._files.read(VENDOR_CMDLINE)
        if vendors is None and not self.default:
            raise Refusal(
                f"The image has no boot entry yet, and no /{CMDLINE} from which the first would take its arguments. "
                "Write that file, with root=, or install a kernel.",
                "default_entry_unknown",
            )
        inherited = self._running if vendors is None else Line(vendors, UNCOMMENTED).words()
        if run.edit.add or not all(map(run.edit.holds, [inherited, *map(self._words, self._names)])):
            self._files.stage(CMDLINE, " ".join(self._words(self.default)) + "\n" if vendors is None else vendors)
            run.created.append(CMDLINE)

    def _check_kernelopts(self) -> None:
        for menu in self._menus if self._next_kernel_uses_kernelopts() else []:
            if not menu.read().variables.get("kernelopts"):
                raise Refusal(
                    f"This system's boot entries take their arguments from $kernelopts, which GRUB gets neither from "
                    f"/{menu.environment} nor from its menu.{grubenv.fault(self._files.read(menu.environment))} "
                    "Run grub2-mkconfig to fix that first.",
                    "grubenv_broken",
                )

    def _try_entry(self, name: str, run: Run) -> Optional[Refusal]:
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

    def _edit(self, name: str, run: Run) -> None:
        text = self._line(name).text
        before = self._words(name)
        if self._menus and grub_script.ends_in_backslash(" ".join(before)):
            raise _not_editable(name, "ends its arguments in a backslash, which would join the next to them. Remove it")
        # GRUB runs an entry as a script, in which these end the `linux` line.
        end = next((word for word in before if self._menus and re.search(r"(?<!\\);|^#", word)), None)
        after = run.edit.strip(before) if _uses_kernelopts(before) else run.edit.apply(before, end)
        self._stage(name, after)
        run.places[name] = WordChange(before, after)
        run.note_spelling(name, in_place.changed_lines(text, self._line(name).text))

    def _unmet(self, name: str, edit: Edit) -> Optional[Refusal]:
        unmet = [words for words in self._expanded(name) if not edit.holds(words)]
        return Refusal(edit.blocked(f"/{name}", unmet[0]), "argument_not_editable") if unmet else None

    def _expanded(self, name: str) -> List[List[str]]:
        """What the kernel gets, through each menu."""
        line = " ".join(self._words(name))
        lines = [grubenv.expand(line, menu.read().variables) for menu in self._menus] or [line]
        return [split_words(each) for each in lines]

    def _line(self, name: str) -> Line:
        return Line(self._files.read(name) or "", self._patterns.get(name, OPTIONS))

    def _words(self, name: str) -> List[str]:
        return self._line(name).words()

    def _stage(self, name: str, words: List[str], changed_lines: Sequence[Sequence[str]] = ()) -> None:
        line = self._line(name)
        text = line.restored(words, changed_lines)
        if line._replace(text=text).words() != words:
            raise _not_editable(name, "has a quote that is not closed. Fix it")
        self._files.stage(name, grubenv.refit(text, line.text, name) if name in self._environments else text)


def _not_editable(name: str, fault_and_remedy: str) -> Refusal:
    return Refusal(f"/{name} {fault_and_remedy}, and run the task again.", "entry_not_editable")


def _boots_linux(name: str, entry: str) -> bool:
    return bool(entry_order.field(entry, "linux")) and "memtest" not in name


def _uses_kernelopts(words: Sequence[str]) -> bool:
    return "$kernelopts" in words or "${kernelopts}" in words
