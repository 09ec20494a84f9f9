"""Edits a running ostree system. ostree's tool writes the entries, and a later deployment inherits their arguments."""

import contextlib
import os
import re
from typing import AbstractSet, Dict, List, NamedTuple, Optional, Sequence

from .._codes import Code
from .._errors import Refusal, TimekeepingError
from .._storage.atomic import write_atomically
from . import entry_order, running
from .bootloader import Bootloader, Preview
from .entries import read_entries
from .files import Files, encode
from .grub_menu import read_menu
from .history import RECORD, EditRun
from .lines import OPTIONS, Line
from .packages import package_manager_idle
from .platforms import Unsupported, refuse_staged_deployment
from .quoting import QuotingError
from .system import System
from .tools import run_tool
from .transaction import Transaction
from .words import WordChange, with_keys, without_keys

PLACE = "ostree"  # in the record: the next deployment, whatever its entry file is called by then
_CANNOT_EDIT_BOOTED = "Attempting to remove booted deployment"  # what releases before April 2023 say
_GENERATED_FILES = ("boot/loader/grub.cfg", "boot/loader/syslinux.cfg", "boot/loader/uEnv.txt", "boot/grub2/grub.cfg")


class _Boot(NamedTuple):
    """One way to boot: an entry, or its copy in GRUB's menu. The tool writes ostree= anew each time."""

    boots_next: bool
    kernel: str
    words: List[str]  # without ostree=


class Ostree(Bootloader):
    name = "ostree"

    def __init__(self, system: System) -> None:
        super().__init__(system)
        self.boot_file = _deployments(self.files)[0]
        self._words = _options(self.files, self.boot_file)

    def default_words(self) -> Optional[List[str]]:
        return self._words

    def check_in_use(self, edited_keys: AbstractSet[str]) -> None:
        running.check_same_root(self.system.root, self.boot_file, [self._words])

    def plan_edit(self, run: EditRun) -> Preview:
        if "ostree" in run.edit.touched_keys():
            raise Refusal("ostree= decides which deployment boots, so it is not edited here.", Code.BAD_ARGUMENT)
        run.places[PLACE] = WordChange(self._words, run.edit.apply(self._words))
        return self._preview(run.places[PLACE].after)

    def plan_undo(self, undone: Sequence[EditRun], kept: List[EditRun]) -> Preview:
        words = self._words
        for run in undone:
            if PLACE not in run.places:
                raise Refusal(
                    f"The edit ({run.edit.by_hand()}) was made in the image that this host was deployed from, in "
                    f"/{min(run.places, default='')}. Revert it there and deploy that image, then delete /{RECORD}.",
                    Code.UNDO_INCOMPLETE,
                )
            words = run.places[PLACE].undo(words, run.edit.touched_keys())
        return self._preview(words)

    def run_tool(self, transaction: Transaction, preview: Preview) -> Optional[List[str]]:
        with transaction.exclusive():  # released before the tool runs, since the tool takes ostree's lock itself
            saved = {name: self.files.read(name) for name in (*_deployments(self.files), *_generated_files(self.files))}
            before = _boots(self.files)
            transaction.delegate_to_tool(lambda: self._put_back(saved, before))
        words = without_keys(preview.after or [], {"ostree"})
        self._set_arguments(preview.after or [])
        self._require_boots([boot._replace(words=words) if boot.boots_next else boot for boot in before])
        files = Files(self.system.root)
        return _options(files, _deployments(files)[0])

    def _preview(self, after: List[str]) -> Preview:
        refuse_staged_deployment(self.system)
        if after != self._words:
            self._program()
        return Preview(after, needs_tool=after != self._words)

    def _program(self) -> str:
        """Returns the path of the program `ostree`. Refuses if there is none."""
        program = self.system.program("ostree")
        if program is None:
            raise Unsupported("ostree without the program `ostree`", "`rpm-ostree kargs`")
        return program

    def _set_arguments(self, words: List[str]) -> None:
        """Sets the arguments of the deployment that boots next."""
        # Unlike `rpm-ostree kargs` it makes no new deployment, and unlike `kargs edit-in-place` it can remove.
        command = [self._program(), "admin", "instutil", "set-kargs", *(f"--append={word}" for word in words)]
        try:
            run_tool(command, "`ostree admin instutil set-kargs`")
        except TimekeepingError as error:
            if _CANNOT_EDIT_BOOTED not in str(error):  # the output may repeat the arguments, so it is a quote
                message = "ostree could not set the arguments. Look at `ostree admin status`."
                raise QuotingError(message, error.code, str(error)) from None
            self._edit_entry(words)

    def _require_boots(self, wanted: List[_Boot]) -> None:
        """Raises unless the boot files now give exactly the `wanted` ways to boot."""
        found = _boots(Files(self.system.root))
        if found != wanted:
            wrong = [" ".join([boot.kernel, *boot.words]) for boot in found if boot not in wanted] or ["no such entry"]
            raise QuotingError(
                "ostree was to change the next deployment's arguments and nothing else, but /boot/loader shows "
                "another result. Look at `ostree admin status`.",
                Code.TOOL_FAILED,
                f"The deployment was to get {' '.join(wanted[0].words)}, and /boot/loader has {wrong[0]}.",
            )

    def _put_back(self, saved: Dict[str, Optional[str]], before: List[_Boot]) -> None:
        """Restores the earlier arguments with ostree's tool, or if that fails from the `saved` files.

        The tool comes first, because only it can write to a read-only /boot.
        """
        root = self.system.root
        if _boots(Files(root)) != before:
            with contextlib.suppress(TimekeepingError):
                self._set_arguments(self._words)
        now = Files(root)
        if _boots(now) != before and _deployments(now) == _deployments(self.files):
            renamed = {_deployment(self.files, name): _deployment(now, name) for name in _deployments(now)}
            for name, text in saved.items():
                if text is not None:
                    renewed = re.sub(r"(?<!\S)ostree=\S+", lambda found: renamed.get(found[0], found[0]), text)
                    write_atomically(root.path(name), encode(renewed))
        self._require_boots(before)

    def _edit_entry(self, words: List[str]) -> None:
        """Edits the entry file directly, as `kargs edit-in-place` does.

        That is enough only if the bootloader reads the entry files itself, so it refuses otherwise.
        """
        root = self.system.root
        with package_manager_idle(root):
            files = Files(root)
            name = _deployments(files)[0]
            line = Line(files.read(name) or "", OPTIONS)
            copies = [each for each in _generated_files(files) if " ostree=" in (root.text(each) or "")]
            if copies or not os.access(root.path(name), os.W_OK):
                obstacle = f"it copies the arguments into /{copies[0]}" if copies else "/boot is read-only"
                raise Unsupported(f"an ostree too old to edit the booted deployment ({obstacle})", "`rpm-ostree kargs`")
            if with_keys(line.words(), {"ostree"}) == with_keys(words, {"ostree"}):  # else it is another deployment
                write_atomically(root.path(name), encode(line.rewritten(words)))


def _deployments(files: Files) -> List[str]:
    """Returns the entry files of the deployments. The first has the highest version, and boots next."""
    found = read_entries(files, ["boot"])
    versions = {name: entry_order.field(text, "version") for name, text in found.items()}
    deployments = [name for name in found if with_keys(_options(files, name), {"ostree"})]
    if not deployments:
        raise Refusal(
            "/boot/loader/entries has no ostree deployment. Mount /boot, or use `rpm-ostree kargs`.",
            Code.DEFAULT_ENTRY_UNKNOWN,
        )
    return sorted(deployments, key=lambda name: entry_order.version_key(versions[name]), reverse=True)


def _generated_files(files: Files) -> List[str]:
    """Returns the bootloader's files into which ostree may have copied the entries."""
    on_efi = (f"boot/efi/EFI/{vendor}/grub.cfg" for vendor in files.root.names("boot/efi/EFI"))
    return [name for name in (*_GENERATED_FILES, *on_efi) if files.root.exists(name)]


def _options(files: Files, name: str) -> List[str]:
    """Returns the kernel arguments in the entry file `name`."""
    return Line(files.read(name) or "", OPTIONS).words()


def _deployment(files: Files, name: str) -> str:
    """Returns the ostree= argument of an entry, which identifies its deployment."""
    return with_keys(_options(files, name), {"ostree"})[0]


def _boots(files: Files) -> List[_Boot]:
    """Returns every way to boot a deployment: the entries first, and then their copies."""
    names = _deployments(files)
    lines = [(entry_order.field(files.read(name) or "", "linux"), _options(files, name)) for name in names]
    copies = [
        line for name in _generated_files(files) for line in read_menu(files.read(name) or "", environment={}).lines
    ]
    lines += [(line.path, line.words) for line in copies if with_keys(line.words, {"ostree"})]
    first = _deployment(files, names[0])
    return [_Boot(first in words, kernel, without_keys(words, {"ostree"})) for kernel, words in lines]
