"""Finds the entry that a grub.cfg boots when nobody touches the keyboard."""

import re
from typing import Dict, List, Mapping, NamedTuple, Optional

from . import grub_script

_LOADS_LINUX = ("linux", "linux16", "linuxefi")
_LOADS_XEN_MODULE = ("module", "module2", "xen_module")  # the first module is dom0's kernel


class Menu(NamedTuple):
    default: str
    words: Optional[List[str]]  # None if the default entry loads no Linux
    kernel: str  # the file name of the default entry's kernel
    written_by: str  # the script in /etc/grub.d that wrote the default entry
    variables: Dict[str, str]
    reads_bls: bool


class _Item:
    def __init__(self, names: List[str], written_by: str = "", always_shown: bool = True) -> None:
        self.names = names
        self.always_shown = always_shown
        self.written_by = written_by
        self.children: List[_Item] = []
        self.linux: List[str] = []  # the kernel, then its arguments


def read_menu(text: str, environment: Mapping[str, str]) -> Menu:
    variables = dict(environment)
    top = _Item([])
    inside = [top]
    usual_branch: List[bool] = []  # for each open `if`: its `else` is what an ordinary boot takes
    written_by = ""
    reads_bls = False
    marked = re.sub(r"(?m)^### BEGIN (\S+) ###$", r"@section \1", text)
    for command in grub_script.commands(marked):
        if command[0] == "else" and usual_branch:
            usual_branch[-1] = True
        verb, *rest = command[1:] if command[0] in ("then", "else", "do") and command[1:] else command
        item = inside[-1]
        if verb == "@section":
            written_by = "".join(rest)
        elif verb == "if":
            usual_branch.append(False)
        elif verb == "fi":
            del usual_branch[-1:]
        elif verb in ("menuentry", "submenu"):
            item.children.append(_Item(_names(rest, variables), written_by, all(usual_branch)))
            inside.append(item.children[-1])
        elif verb in ("function", "hiddenentry"):
            inside.append(_Item([]))
        elif verb == "}" and item is not top:
            inside.pop()
        elif verb in _LOADS_LINUX:
            item.linux = rest
        elif verb in _LOADS_XEN_MODULE and not item.linux:
            item.linux = [word for word in rest if word != "--nounzip"]
        elif verb == "blscfg":
            reads_bls = True
        elif verb == "set" and rest and item is top and all(usual_branch):
            name, _, value = " ".join(grub_script.expand(rest[0], variables)).partition("=")
            variables[name] = value

    default = variables.get("default", "")
    chosen = _choose(top, default)
    words = grub_script.as_kernel_words(chosen.linux[1:], variables) if chosen.linux else None
    kernel = "".join(chosen.linux[:1]).rpartition("/")[2]
    return Menu(default, words, kernel, chosen.written_by, variables, reads_bls)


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
