"""Reads a grub.cfg: its kernel lines, and its default entry."""

import re
from typing import Callable, Dict, List, Mapping, NamedTuple, Optional, Sequence, Tuple

from . import grub_script
from .grub_conditions import Truth, all_of, any_of, evaluate, negated

# KIWI writes the variable, so that one menu serves BIOS and EFI.
_LOADS_LINUX = ("linux", "linux16", "linuxefi", "$linux", "${linux}")
_LOADS_XEN_MODULE = ("module", "module2", "xen_module")  # the first module is dom0's kernel, and the rest its initramfs
_FOR_ONE_BOOT = ("next_entry", "prev_saved_entry")  # grub-reboot sets these
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")

# Gives the variables of the environment block at a path of GRUB's.
EnvironmentReader = Callable[[str], Mapping[str, str]]


class KernelLine(NamedTuple):
    """A command in a menu that loads a Linux kernel."""

    command: str
    path: str  # of the kernel. The path and the words are as written, with their quotes and variables.
    words: List[str]
    spans: List[Tuple[int, int]]  # of the path and of each word, in the menu's text
    extent: Tuple[int, int]  # of them all, with the blanks that follow
    number: int  # of the line in the menu's text
    written_by: str  # the script in /etc/grub.d
    is_recovery: bool  # by its entry's id. SUSE's has no word that says so.

    @property
    def kernel(self) -> str:
        return self.path.strip("'\"").rpartition("/")[2]

    @property
    def is_snapshot(self) -> bool:
        """Returns whether the line boots a snapshot. Ubuntu's ZFS history entries name the snapshot by a variable."""
        return "snapshot" in self.written_by or any(re.match(r"root=ZFS=.*[@$]", word) for word in self.words)


class Menu(NamedTuple):
    lines: List[KernelLine]
    default_line: Optional[KernelLine]  # None if the default entry loads no Linux, or is an entry file
    entry_file: Optional[int]  # which of the entry files is the default, if one is
    variables: Dict[str, str]
    reads_bls: bool
    # Other entries that a condition, which only GRUB can test, may make the default. None is one with no kernel line.
    other_defaults: List[Optional[KernelLine]]

    @property
    def words(self) -> Optional[List[str]]:
        """Returns the arguments that the default entry gives the kernel, or None if it has no kernel line."""
        return self.expanded(self.default_line) if self.default_line else None

    @property
    def is_xen(self) -> bool:
        return self.default_line is not None and self.default_line.command in _LOADS_XEN_MODULE

    def expanded(self, line: KernelLine) -> List[str]:
        return grub_script.as_kernel_words(line.words, self.variables)


class _Item:
    """An entry or a submenu."""

    def __init__(self, names: List[str], is_shown: Truth = True, entry_file: Optional[int] = None) -> None:
        self.names = names
        self.is_shown = is_shown
        self.entry_file = entry_file
        self.children: List[_Item] = []
        self.line: Optional[KernelLine] = None
        self.settings: List[List[str]] = []  # the commands that set variables once it is chosen


class _Branch(NamedTuple):
    """The part of an `if` that is being read."""

    is_taken: Truth
    earlier_is_taken: Truth = False
    is_else: bool = False

    def followed_by(self, condition: Truth, is_else: bool = False) -> "_Branch":
        """Returns the `elif` or `else` branch that comes after this one."""
        earlier = any_of([self.earlier_is_taken, self.is_taken])
        return _Branch(all_of([negated(earlier), condition]), earlier, is_else)

    @property
    def is_usual(self) -> bool:
        """Returns whether an ordinary boot takes this branch. If a condition is unknown, the `else` is assumed."""
        return self.is_else if self.is_taken is None else self.is_taken


class _Reader:
    """Goes through a menu's commands as GRUB does."""

    def __init__(
        self, text: str, variables: Dict[str, str], entry_files: Sequence[List[str]], load: Optional[EnvironmentReader]
    ) -> None:
        self._text = text
        self._variables = variables
        self._entry_files = entry_files
        self._load = load
        self._top = _Item([])
        self._open_items = [self._top]
        self._lines: List[KernelLine] = []
        self._branches: List[_Branch] = []
        self._possible_defaults: List[str] = []
        self._written_by = ""
        self._reads_bls = False

    def menu(self) -> Menu:
        """Runs all commands and returns the menu. It fills this reader's state, so call it only once."""
        # Each BEGIN comment becomes a command of the same length, so that the positions in the text stay right.
        marked = re.sub(r"(?m)^### BEGIN (\S+) ###(?=\r?$)", r"@section  \1    ", self._text)
        for command in grub_script.commands(marked):
            self._follow_branches([word.text for word in command])
            if command[0].text in ("then", "else", "do") and command[1:]:
                command.pop(0)
            self._run(command)
        defaults = [self._variables.get("default", ""), *self._possible_defaults]
        path, *other_paths = (path for default in defaults for path in _paths(self._top, _steps(default)))
        for item in path:
            for setting in item.settings:
                self._set(setting)
        chosen = path[-1]
        others = [other[-1].line for other in other_paths if other[-1] is not chosen]
        return Menu(self._lines, chosen.line, chosen.entry_file, self._variables, self._reads_bls, others)

    def _follow_branches(self, words: List[str]) -> None:
        """Updates the stack of open branches for an `if`, `elif`, `else` or `fi`."""
        branches = self._branches
        if words[0] == "else" and branches:
            branches[-1] = branches[-1].followed_by(condition=True, is_else=True)
        verb, *rest = words[1:] if words[0] in ("then", "else", "do") and words[1:] else words
        if verb == "if":
            branches.append(_Branch(evaluate(rest, self._variables)))
        elif verb == "elif" and branches:
            branches[-1] = branches[-1].followed_by(evaluate(rest, self._variables))
        elif verb == "fi":
            del branches[-1:]

    def _run(self, command: List[grub_script.Word]) -> None:
        """Applies one command's effect on the entries and the variables."""
        verb, *rest = (word.text for word in command)
        item = self._open_items[-1]
        is_reached = all_of(branch.is_taken for branch in self._branches)
        may_be_reached = is_reached in (True, None)  # None means that only GRUB can tell
        sets_variables = verb in ("set", "load_env") or _ASSIGNMENT.match(verb)
        if verb == "@section":
            self._written_by = "".join(rest)
        elif verb in ("menuentry", "submenu"):
            item.children.append(_Item(_names(rest, self._variables), is_reached))
            self._open_items.append(item.children[-1])
        elif verb in ("function", "hiddenentry"):
            self._open_items.append(_Item([]))
        elif verb == "}" and item is not self._top:
            self._open_items.pop()
        elif verb in _LOADS_LINUX or (verb in _LOADS_XEN_MODULE and not item.line):
            self._note_kernel(item, command, is_reached)
        elif verb in ("blscfg", "bls_import") and not self._reads_bls:
            self._reads_bls = True
            item.children += [_Item(names, entry_file=number) for number, names in enumerate(self._entry_files)]
        elif sets_variables and may_be_reached:
            self._note_setting(item, rest[:1] if verb == "set" else [verb, *rest])

    def _note_kernel(self, item: _Item, command: List[grub_script.Word], is_reached: Truth) -> None:
        """Adds a command that loads a kernel to the menu's lines. If GRUB may reach it, it becomes `item.line`."""
        loaded = [word for word in command[1:] if word.text != "--nounzip"]
        if loaded:
            self._lines.append(_kernel_line(self._text, command[0].text, loaded, self._written_by, item))
            may_be_reached = is_reached in (True, None)
            if may_be_reached or item.line is None:
                item.line = self._lines[-1]

    def _note_setting(self, item: _Item, setting: List[str]) -> None:
        """Handles an assignment or a load_env: at once at the top level, and in an entry only if that is chosen."""
        if not setting:
            return
        # The condition before a load_env asks whether the file is there, which reading it shows.
        is_usual = setting[0] == "load_env" or all(branch.is_usual for branch in self._branches)
        is_certain = all(branch.is_taken for branch in self._branches)
        if item is self._top and setting[0].startswith("default="):
            possible = [] if is_certain else [*self._possible_defaults, self._assigned(setting[0])[1]]
            self._possible_defaults = possible
        if is_usual and item is self._top:
            self._set(setting)
        elif is_usual:
            item.settings.append(setting)

    def _set(self, setting: List[str]) -> None:
        """Carries out an assignment or a load_env."""
        if setting[0] != "load_env":
            name, value = self._assigned(setting[0])
            self._variables[name] = value
            return
        expanded = [part for word in setting[1:] for part in grub_script.expand(word, self._variables)]
        words = []
        for word in expanded:
            words += word.split("=", 1) if word.startswith("--file=") else [word]
        path = next((after for word, after in zip(words, words[1:]) if word in ("-f", "--file")), None)
        if path is not None and self._load is not None:
            wanted = [word for word in words if word != path and not word.startswith("-")]
            loaded = _without_one_boot_variables(self._load(path))
            self._variables.update({name: value for name, value in loaded.items() if name in wanted or not wanted})

    def _assigned(self, word: str) -> Tuple[str, str]:
        """Returns the name and the expanded value of an assignment."""
        name, __, value = " ".join(grub_script.expand(word, self._variables)).partition("=")
        return name, value


def read_menu(
    text: str,
    environment: Mapping[str, str],
    entry_files: Sequence[List[str]] = (),
    load: Optional[EnvironmentReader] = None,
) -> Menu:
    """Parses a menu. `environment` has the variables of grubenv, and `load` reads any other environment block.

    `entry_files` has the title and id of each entry that `blscfg` would add, in GRUB's order.
    """
    return _Reader(text, _without_one_boot_variables(environment), entry_files, load).menu()


def _without_one_boot_variables(environment: Mapping[str, str]) -> Dict[str, str]:
    """Returns the variables without those that apply to one boot only."""
    return {name: value for name, value in environment.items() if name not in _FOR_ONE_BOOT}


def _kernel_line(text: str, verb: str, loaded: List[grub_script.Word], written_by: str, entry: _Item) -> KernelLine:
    path, *words = (word.text for word in loaded)
    spans = [word.span for word in loaded]
    start = spans[0][0]
    end = spans[-1][1]
    while text.startswith(" ", end):
        end += 1
    number = text.count("\n", 0, start) + 1
    is_recovery = any(re.match("gnulinux-.*-recovery-", name) for name in entry.names[1:])
    return KernelLine(verb, path, words, spans, (start, end), number, written_by, is_recovery)


def _names(words: List[str], variables: Mapping[str, str]) -> List[str]:
    """Returns an entry's title and its id."""
    ids = [after for word, after in zip(words, words[1:]) if word.strip("${}") in ("--id", "menuentry_id_option")]
    ids += [word[len("--id=") :] for word in words if word.startswith("--id=")]
    return [" ".join(grub_script.expand(word, variables)) for word in words[:1] + ids]


def _steps(default: str) -> List[str]:
    """Splits GRUB's `default` into its steps. It is a path of numbers, titles or ids, such as `1>2`."""
    return [step.replace(">>", ">") for step in re.findall(r"(?:>>|[^>])+", default)]


def _paths(menu: _Item, steps: List[str]) -> List[List[_Item]]:
    """Returns each path from `menu` down to an entry that the steps may select."""
    if not menu.children:
        return [[menu]]
    maybe_shown = [child for child in menu.children if child.is_shown in (True, None)] or menu.children
    children = _selected_items(maybe_shown, steps[0] if steps else "0")
    return [[menu, *path] for child in children for path in _paths(child, steps[1:])]


def _selected_items(items: List[_Item], step: str) -> List[_Item]:
    """Returns the items that `step` may select. If it names no item, GRUB takes the first.

    A number can select several, because only GRUB knows whether a conditional item is shown.
    """
    named = [item for item in items if step in item.names]
    is_number = re.fullmatch(r"[0-9]{1,9}", step)
    if named and not is_number:
        return named[:1]
    number = int(step) if is_number else 0
    chosen = []
    certain = 0  # how many of the items before this one are sure to be shown
    for possible, item in enumerate(items):
        if certain <= number <= possible:
            chosen.append(item)
        certain += bool(item.is_shown)
    may_be_past_the_end = number > 0 and number >= certain
    if may_be_past_the_end:
        chosen += _selected_items(items, "0")
    return chosen
