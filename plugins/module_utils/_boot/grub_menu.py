"""Reads a grub.cfg: its kernel lines, and its default entry."""

import os
import re
from typing import Dict, List, Mapping, NamedTuple, Optional, Sequence, Tuple

from . import grub_script

_LINUX_VARIABLE = ("$linux", "${linux}")  # KIWI writes this, so that one menu serves BIOS and EFI
_LOADS_LINUX = ("linux", "linux16", "linuxefi", *_LINUX_VARIABLE)
_LOADS_INITRD = ("initrd", "initrd16", "initrdefi", "$initrd", "${initrd}")
_LOADS_XEN_MODULE = ("module", "module2", "xen_module")  # the first module is dom0's kernel, and the rest its initramfs


class KernelLine(NamedTuple):
    command: str
    kernel: str  # its file name
    words: List[str]  # as written, with their quotes and variables
    spans: List[Tuple[int, int]]  # of the kernel's path and of each word, in the menu's text
    written_by: str  # the script in /etc/grub.d


class Menu(NamedTuple):
    lines: List[KernelLine]
    default_line: Optional[KernelLine]  # None if the default entry loads no Linux, or is an entry file
    initrds: List[str]  # the file names that the default entry loads
    entry_file: Optional[int]  # which of the entry files is the default, if one is
    variables: Dict[str, str]
    reads_bls: bool

    @property
    def words(self) -> Optional[List[str]]:
        """What the default entry gives the kernel."""
        return self.expanded(self.default_line) if self.default_line else None

    @property
    def kernel(self) -> str:
        return self.default_line.kernel if self.default_line else ""

    @property
    def boot_images(self) -> List[str]:
        return [self.kernel, *self.initrds]

    @property
    def written_by(self) -> str:
        return self.default_line.written_by if self.default_line else ""

    @property
    def is_xen(self) -> bool:
        return self.default_line is not None and self.default_line.command in _LOADS_XEN_MODULE

    @property
    def linux_is_variable(self) -> bool:
        return any(line.command in _LINUX_VARIABLE for line in self.own_lines())

    def expanded(self, line: KernelLine) -> List[str]:
        return grub_script.as_kernel_words(line.words, self.variables)

    def own_lines(self) -> List[KernelLine]:
        """Those that boot this system's kernels."""
        return [line for line in self.lines if not is_custom(line.written_by) and "memtest" not in line.kernel]


def is_custom(script: str) -> bool:
    """Whether the entries that a script in /etc/grub.d writes ignore the defaults."""
    return bool(re.search("custom|os-prober", os.path.basename(script)))


class _Item:
    def __init__(self, names: List[str], always_shown: bool = True, entry_file: Optional[int] = None) -> None:
        self.names = names
        self.always_shown = always_shown
        self.entry_file = entry_file
        self.children: List[_Item] = []
        self.line: Optional[KernelLine] = None
        self.initrds: List[str] = []


def read_menu(text: str, environment: Mapping[str, str], entry_files: Sequence[List[str]] = ()) -> Menu:
    """`entry_files` has the title and id of each entry that `blscfg` would add, in GRUB's order."""
    variables = dict(environment)
    top = _Item([])
    inside = [top]
    lines: List[KernelLine] = []
    usual_branch: List[bool] = []  # for each open `if`: its `else` is what an ordinary boot takes
    written_by = ""
    reads_bls = False
    marked = re.sub(r"(?m)^### BEGIN (\S+) ###(?=\r?$)", r"@section  \1    ", text)  # as long as before
    for command in grub_script.commands(marked):
        if command[0].text == "else" and usual_branch:
            usual_branch[-1] = True
        if command[0].text in ("then", "else", "do") and command[1:]:
            command.pop(0)
        verb, *rest = (word.text for word in command)
        item = inside[-1]
        if verb == "@section":
            written_by = "".join(rest)
        elif verb == "if":
            usual_branch.append(False)
        elif verb == "fi":
            del usual_branch[-1:]
        elif verb in ("menuentry", "submenu"):
            item.children.append(_Item(_names(rest, variables), all(usual_branch)))
            inside.append(item.children[-1])
        elif verb in ("function", "hiddenentry"):
            inside.append(_Item([]))
        elif verb == "}" and item is not top:
            inside.pop()
        elif verb in _LOADS_INITRD or (verb in _LOADS_XEN_MODULE and item.line):
            item.initrds += [_file_name(path) for path in grub_script.as_kernel_words(rest, variables) if "/" in path]
        elif verb in _LOADS_LINUX or verb in _LOADS_XEN_MODULE:
            loaded = [word for word in command[1:] if word.text != "--nounzip"]
            if loaded:
                words, spans = [word.text for word in loaded], [word.span for word in loaded]
                item.line = KernelLine(verb, _file_name(words[0]), words[1:], spans, written_by)
                lines.append(item.line)
        elif verb in ("blscfg", "bls_import") and not reads_bls:
            reads_bls = True
            item.children += [_Item(names, entry_file=number) for number, names in enumerate(entry_files)]
        elif verb == "set" and rest and item is top and all(usual_branch):
            name, __, value = " ".join(grub_script.expand(rest[0], variables)).partition("=")
            variables[name] = value

    chosen = _choose(top, variables.get("default", ""))
    return Menu(lines, chosen.line, chosen.initrds, chosen.entry_file, variables, reads_bls)


def _file_name(path: str) -> str:
    return path.strip("'\"").rpartition("/")[2]


def _names(words: List[str], variables: Mapping[str, str]) -> List[str]:
    """An entry's title and its id."""
    ids = [after for word, after in zip(words, words[1:]) if word.strip("${}") in ("--id", "menuentry_id_option")]
    ids += [word[len("--id=") :] for word in words if word.startswith("--id=")]
    return [" ".join(grub_script.expand(word, variables)) for word in words[:1] + ids]


def _choose(menu: _Item, default: str) -> _Item:
    """`default` is a path of numbers, titles or ids, such as `1>2`. GRUB takes the first entry for a wrong one."""
    steps = [step.replace(">>", ">") for step in re.findall(r"(?:>>|[^>])+", default)]
    while menu.children:
        step = steps.pop(0) if steps else "0"
        # SUSE's menu starts with an entry that shows only in a snapshot.
        shown = [child for child in menu.children if child.always_shown] or menu.children
        matching = [child for number, child in enumerate(shown) if step == str(number)]
        matching += [child for child in menu.children if step in child.names]
        menu = (matching or shown)[0]
    return menu
