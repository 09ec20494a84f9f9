"""A running ostree system. Its own tool writes the entries, and a later deployment inherits their arguments."""

import os
from typing import AbstractSet, List, Optional, Sequence

from .._errors import Refusal, TimekeepingError
from .._storage.atomic import write_atomically
from . import entry_order, process, running
from .bootloader import Bootloader, Preview
from .entries import read_entries
from .files import Files, encode
from .history import RECORD, Run
from .lines import OPTIONS, Line
from .packages import package_manager_idle
from .platforms import Unsupported
from .system import System
from .transaction import Transaction
from .words import Edit, WordChange, key, with_keys

PLACE = "ostree"  # in the record: the next deployment, whatever its entry file is called by then
_STAGED = "run/ostree/staged-deployment"
_CANNOT_EDIT_BOOTED = "Attempting to remove booted deployment"  # what releases before April 2023 say
_GENERATED = ("boot/loader/grub.cfg", "boot/loader/syslinux.cfg", "boot/loader/uEnv.txt", "boot/grub2/grub.cfg")


class Ostree(Bootloader):
    name = "ostree"

    def __init__(self, system: System) -> None:
        super().__init__(system)
        self.boot_file = _first_deployment(self.files)
        self._words = _options(self.files, self.boot_file)

    def default_words(self) -> Optional[List[str]]:
        return self._words

    def check_in_use(self, edited_keys: AbstractSet[str]) -> None:
        running.check_same_root(self.system.root, self.boot_file, [self._words])

    def plan_edit(self, run: Run, earlier: Sequence[Edit]) -> Preview:
        if "ostree" in run.edit.touched_keys():
            raise Refusal("ostree= decides which deployment boots, so it is not edited here.", "bad_argument")
        run.places[PLACE] = WordChange(self._words, run.edit.apply(self._words))
        return self._preview(run.places[PLACE].after)

    def plan_undo(self, undone: Sequence[Run], kept: List[Run]) -> Preview:
        words = self._words
        for run in undone:
            if PLACE not in run.places:
                raise Refusal(
                    f"The edit ({run.edit.by_hand()}) was made in the image that this host was deployed from, in "
                    f"/{min(run.places, default='')}. Revert it there and deploy that image, then delete /{RECORD}.",
                    "undo_incomplete",
                )
            words = run.places[PLACE].undo(words, run.edit.touched_keys())
        return self._preview(words)

    def run_tool(self, transaction: Transaction, preview: Preview) -> Optional[List[str]]:
        with transaction.exclusive():  # only to wait and to compare, since the tool takes ostree's lock itself
            transaction.delegate_to_tool(lambda: self._set(self._words))
        return self._set(preview.after or [])

    def _preview(self, after: List[str]) -> Preview:
        if self.system.root.exists(_STAGED):
            raise Refusal(
                f"A deployment is staged (/{_STAGED}). It boots next, with the arguments that it was staged with. "
                "Reboot into it and run the task again, or use `rpm-ostree kargs`.",
                "deployment_staged",
            )
        if after != self._words:
            self._program()
        return Preview(after, after != self._words)

    def _program(self) -> str:
        program = self.system.program("ostree")
        if program is None:
            raise Unsupported("ostree without the program `ostree`", "`rpm-ostree kargs`")
        return program

    def _set(self, words: List[str]) -> List[str]:
        """Give the next deployment these words, and return what its entry has then."""
        wanted = _without_deployment(words)
        if _without_deployment(self._read_back()) != wanted:
            # Unlike `rpm-ostree kargs` it makes no new deployment, and unlike `kargs edit-in-place` it can remove.
            command = [self._program(), "admin", "instutil", "set-kargs", *(f"--append={word}" for word in words)]
            try:
                process.run_tool(command, "`ostree admin instutil set-kargs`")
            except TimekeepingError as error:
                if _CANNOT_EDIT_BOOTED not in str(error):
                    raise
                self._edit_entry(words)
        found = self._read_back()
        if _without_deployment(found) != wanted:
            raise TimekeepingError(
                f"ostree was given {' '.join(wanted)}, but the entry in /boot/loader/entries has {' '.join(found)}. "
                "Look at `ostree admin status`.",
                "tool_failed",
            )
        return found

    def _edit_entry(self, words: List[str]) -> None:
        """What `kargs edit-in-place` does. It is enough only if the bootloader reads the entries itself."""
        root = self.system.root
        with package_manager_idle(root):
            files = Files(root)
            name = _first_deployment(files)
            line = Line(files.read(name) or "", OPTIONS)
            copies = [each for each in _GENERATED if " ostree=" in (root.text(each) or "")]
            if copies or not os.access(root.path(name), os.W_OK):
                obstacle = f"it copies the arguments into /{copies[0]}" if copies else "/boot is read-only"
                raise Unsupported(f"an ostree too old to edit the booted deployment ({obstacle})", "`rpm-ostree kargs`")
            if with_keys(line.words(), {"ostree"}) == with_keys(words, {"ostree"}):  # else it is another deployment
                write_atomically(root.path(name), encode(line.rewritten(words)))

    def _read_back(self) -> List[str]:
        files = Files(self.system.root)
        return _options(files, _first_deployment(files))


def _first_deployment(files: Files) -> str:
    """ostree gives the deployment that boots next the highest version."""
    found = read_entries(files, ["boot"])
    versions = {name: entry_order.field(text, "version") for name, text in found.items()}
    deployments = [name for name in found if with_keys(_options(files, name), {"ostree"})]
    if not deployments:
        raise Refusal(
            "/boot/loader/entries has no ostree deployment. Mount /boot, or use `rpm-ostree kargs`.",
            "default_entry_unknown",
        )
    return max(deployments, key=lambda name: entry_order.version_key(versions[name]))


def _options(files: Files, name: str) -> List[str]:
    return Line(files.read(name) or "", OPTIONS).words()


def _without_deployment(words: Sequence[str]) -> List[str]:
    """The tool writes ostree= itself, with a new value each time."""
    return [word for word in words if key(word) != "ostree"]
