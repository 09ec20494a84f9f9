"""Reads a grub.cfg: its kernel lines, and its default entry."""

import re
from typing import Dict, List, Mapping, NamedTuple, Optional, Sequence, Tuple

from . import grub_script

# KIWI writes the variable, so that one menu serves BIOS and EFI.
_LOADS_LINUX = ("linux", "linux16", "linuxefi", "$linux", "${linux}")
_LOADS_XEN_MODULE = ("module", "module2", "xen_module")  # the first module is dom0's kernel, and the rest its initramfs


class KernelLine(NamedTuple):
    command: str
    path: str  # the kernel's. It and the words are as written, with their quotes and variables.
    words: List[str]
    spans: List[Tuple[int, int]]  # of the path and of each word, in the menu's text
    extent: Tuple[int, int]  # of them all, with the blanks that follow
    title: str
    written_by: str  # the script in /etc/grub.d

    @property
    def kernel(self) -> str:
        return self.path.strip("'\"").rpartition("/")[2]

    @property
    def is_snapshot(self) -> bool:
        """Ubuntu's history of a ZFS root names the snapshot by a variable."""
        return "snapshot" in self.written_by or any(re.match(r"root=ZFS=.*[@$]", word) for word in self.words)


class Menu(NamedTuple):
    lines: List[KernelLine]
    default_line: Optional[KernelLine]  # None if the default entry loads no Linux, or is an entry file
    entry_file: Optional[int]  # which of the entry files is the default, if one is
    variables: Dict[str, str]
    reads_bls: bool

    @property
    def words(self) -> Optional[List[str]]:
        """What the default entry gives the kernel."""
        return self.expanded(self.default_line) if self.default_line else None

    @property
    def is_xen(self) -> bool:
        return self.default_line is not None and self.default_line.command in _LOADS_XEN_MODULE

    def expanded(self, line: KernelLine) -> List[str]:
        return grub_script.as_kernel_words(line.words, self.variables)


class _Item:
    def __init__(self, names: List[str], always_shown: bool = True, entry_file: Optional[int] = None) -> None:
        self.names = names
        self.always_shown = always_shown
        self.entry_file = entry_file
        self.children: List[_Item] = []
        self.line: Optional[KernelLine] = None


def read_menu(text: str, environment: Mapping[str, str], entry_files: Sequence[List[str]] = ()) -> Menu:
    """`entry_files` has the title and id of each entry that `blscfg` would add, in GRUB's order."""
    variables = dict(environment)
    top = _Item([])
    inside = [top]
    lines: List[KernelLine] = []
    usual_branch: List[bool] = []  # for each open `if`, whether an ordinary boot takes this branch
    written_by = ""
    reads_bls = False
    marked = re.sub(r"(?m)^### BEGIN (\S+) ###(?=\r?$)", r"@section  \1    ", text)  # as long as before
    for command in grub_script.commands(marked):
        if command[0].text == "else" and usual_branch:
            usual_branch[-1] = not usual_branch[-1]
        if command[0].text in ("then", "else", "do") and command[1:]:
            command.pop(0)
        verb, *rest = (word.text for word in command)
        item = inside[-1]
        if verb == "@section":
            written_by = "".join(rest)
        elif verb == "if":
            usual_branch.append(_finds_empty(rest, variables))
        elif verb == "fi":
            del usual_branch[-1:]
        elif verb in ("menuentry", "submenu"):
            item.children.append(_Item(_names(rest, variables), all(usual_branch)))
            inside.append(item.children[-1])
        elif verb in ("function", "hiddenentry"):
            inside.append(_Item([]))
        elif verb == "}" and item is not top:
            inside.pop()
        elif verb in _LOADS_LINUX or (verb in _LOADS_XEN_MODULE and not item.line):
            loaded = [word for word in command[1:] if word.text != "--nounzip"]
            if loaded:
                item.line = _kernel_line(text, verb, loaded, "".join(item.names[:1]), written_by)
                lines.append(item.line)
        elif verb in ("blscfg", "bls_import") and not reads_bls:
            reads_bls = True
            item.children += [_Item(names, entry_file=number) for number, names in enumerate(entry_files)]
        elif verb == "set" and rest and item is top and all(usual_branch):
            name, __, value = " ".join(grub_script.expand(rest[0], variables)).partition("=")
            variables[name] = value

    chosen = _choose(top, variables.get("default", ""))
    return Menu(lines, chosen.line, chosen.entry_file, variables, reads_bls)


def _kernel_line(text: str, verb: str, loaded: List[grub_script.Word], title: str, written_by: str) -> KernelLine:
    path, *words = (word.text for word in loaded)
    spans = [word.span for word in loaded]
    end = spans[-1][1]
    while text.startswith(" ", end):
        end += 1
    return KernelLine(verb, path, words, spans, (spans[0][0], end), title, written_by)


def _finds_empty(condition: List[str], variables: Mapping[str, str]) -> bool:
    """Whether it is `[ -z "$name" ]` and holds. For any other condition, an ordinary boot takes the `else`."""
    return len(condition) == 4 and condition[:2] == ["[", "-z"] and not grub_script.expand(condition[2], variables)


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
