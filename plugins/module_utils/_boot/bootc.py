"""Edits the kernel arguments of a bootc container image, which bootc reads from the image's kargs.d directory."""

import json
import re
from typing import AbstractSet, Dict, List, NamedTuple, Optional, Sequence

from .._codes import Code
from .._errors import Refusal
from .._host.cmdline import split_words
from .bootloader import Bootloader, Preview
from .history import EditRun, incomplete_undo
from .system import GRUB_DEFAULTS, System
from .words import WordChange, named

DIRECTORY = "usr/lib/bootc/kargs.d"
OURS = f"{DIRECTORY}/zz-timekeeping.toml"
_INSTALL_DIRECTORY = "usr/lib/bootc/install"
_HEADER = "# Written by timekeeping.linux.kernel_args. `revert: true` takes it away.\n"

# As much of TOML as bootc accepts here: arrays of strings.
_STRING = r""""(?:\\.|[^"\\\n])*"|'[^'\n]*'"""
_ARRAY = re.compile(rf"""\s*["']?(kargs|match-architectures)["']?[ \t]*=[ \t]*\[((?:{_STRING}|[\s,])*)\]\s*""")


class KargsFile(NamedTuple):
    words: List[str]
    for_every_architecture: bool


def is_container_image(system: System) -> bool:
    """Returns whether the system is a bootc container image.

    A deployment of such an image is not one, and neither is an ordinary system that has bootc installed.
    """
    root = system.root
    deployed = (
        root.exists("run/ostree-booted")
        or root.names("ostree/deploy")
        or "/ostree/deploy/" in root.directory
        or root.names("boot/loader/entries")
        or root.exists("boot/grub/grub.cfg")
        or root.exists("boot/grub2/grub.cfg")
    )
    is_ostree = "OSTREE_VERSION" in system.release or root.exists("sysroot")
    may_boot_by_ostree = is_ostree or not root.exists(GRUB_DEFAULTS)
    return not system.live and root.exists("usr/lib/bootc") and not deployed and may_boot_by_ostree


class BootcImage(Bootloader):
    name = "bootc"
    boot_file = OURS

    def default_words(self) -> Optional[List[str]]:
        """Returns only the arguments that the image sets. The installer adds root= and the like."""
        return [word for file in self._read().values() if file.for_every_architecture for word in file.words]

    def check_in_use(self, edited_keys: AbstractSet[str]) -> None:
        """Checks nothing, because an image runs no kernel."""

    def plan_edit(self, run: EditRun) -> Preview:
        words_of_other_files = {name: file.words for name, file in self._read().items() if name != OURS}
        # The install files' arguments reach only a host that is installed from the image. So they can conflict with
        # the edit, but cannot satisfy it.
        words_of_other_files.update(
            (name, _install_words(self.files.read(name) or ""))
            for name in self.files.names(_INSTALL_DIRECTORY, ".toml")
        )
        for name, words in words_of_other_files.items():
            if run.edit.unwanted(words):
                raise Refusal(
                    f"/{name} gives {named(run.edit.unwanted(words))}, and a file in kargs.d can only add "
                    "arguments. Remove it there.",
                    Code.ARGUMENT_NOT_EDITABLE,
                )
        before = self._our_words()
        self._stage(run.edit.strip(before) + run.edit.missing(self.default_words() or []))
        run.places[OURS] = WordChange(before, self._our_words())
        return Preview(self.default_words())

    def plan_undo(self, undone: Sequence[EditRun], kept: List[EditRun]) -> Preview:
        for name, file in self._read().items():
            renamed = name != OURS and (self.files.read(name) or "").startswith(_HEADER)
            staying = [word for word in file.words if any(run.edit.wants(word) for run in undone)]
            if renamed and staying:
                raise incomplete_undo(f"/{name} still adds {' '.join(staying)}")
        for run in undone:
            if OURS in run.places:
                self._stage(run.places[OURS].undo(self._our_words(), run.edit.touched_keys()))
        return Preview(self.default_words())

    def _our_words(self) -> List[str]:
        return _parse(OURS, self.files.read(OURS) or "kargs = []").words

    def _stage(self, words: List[str]) -> None:
        if words != self._our_words():
            self.files.stage(OURS, f"{_HEADER}kargs = {json.dumps(words)}\n" if words else None)

    def _read(self) -> Dict[str, KargsFile]:
        return {name: _parse(name, self.files.read(name) or "") for name in self.files.names(DIRECTORY, ".toml")}


def _without_comments(text: str) -> str:
    """Returns TOML text without its comments and its byte order mark."""
    return re.sub(rf"({_STRING})|#.*", lambda found: found.group(1) or "", text.lstrip("\ufeff"))


def _install_words(text: str) -> List[str]:
    """Returns the kernel arguments in one of bootc's install files, and ignores the file's other settings."""
    arrays = [items for field, items in _ARRAY.findall(_without_comments(text)) if field == "kargs"]
    return split_words(" ".join(item[1:-1] for items in arrays for item in re.findall(_STRING, items)))


def _parse(name: str, text: str) -> KargsFile:
    """Parses a file in kargs.d. Refuses one that has any other field or form."""
    code = _without_comments(text)
    arrays = {field: re.findall(_STRING, items) for field, items in _ARRAY.findall(code)}
    try:
        if _ARRAY.sub("", code) or "kargs" not in arrays:
            raise ValueError
        strings = [json.loads(item) if item.startswith('"') else item[1:-1] for item in arrays["kargs"]]
    except ValueError:
        raise Refusal(
            f'/{name} is not of the form kargs = ["a", "b"], with or without match-architectures. Fix it first.',
            Code.UNREADABLE_FILE,
        ) from None
    return KargsFile(split_words(" ".join(strings)), "match-architectures" not in arrays)
