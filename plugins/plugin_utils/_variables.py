"""Lists the collection's variables, and warns of names that look like misspellings of them."""

import difflib
import functools
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from ansible import constants
from ansible.module_utils.common.yaml import yaml_load
from ansible.utils.display import Display

from ..module_utils._display.text import printable, some_names

PREFIX = "clocksource_"
OPT_OUT = "clocksource_opt_out"
RESULT = "clocksource_result"
SPEC_FILE = Path(__file__).parents[2] / "roles" / "clocksource" / "meta" / "argument_specs.yml"
PLAYBOOKS_FILE = Path(__file__).parents[2] / "meta" / "variables.yml"
# Read once, as the plugin loads, and not in each of Ansible's forks.
ROLE_OPTIONS: dict[str, Any] = yaml_load(SPEC_FILE.read_text())["argument_specs"]["main"]["options"]
PLAYBOOK_VARIABLES = [name for group in yaml_load(PLAYBOOKS_FILE.read_text()).values() for name in group]

# Each of our variables, by its name without the prefix and without underscores.
_VARIABLES_BY_LETTERS = {
    name.removeprefix(PREFIX).replace("_", ""): name for name in (*ROLE_OPTIONS, *PLAYBOOK_VARIABLES, RESULT)
}
_STEM = PREFIX.rstrip("_")


def near_misses(names: Iterable[str]) -> dict[str, str]:
    """Maps each name that looks like a misspelling to the variable that was probably meant."""
    # A host has many variables and the comparison is slow, so only names with the prefix's first letter are compared.
    candidates = sorted(name for name in names if str(name)[:1] in "cC")
    return {name: meant for name in candidates if (meant := _meant_by(name)) and meant != name}


def misspelling_warnings(names: Iterable[str]) -> list[str]:
    return [
        f"{name} is not a variable of timekeeping.linux. Did you mean {meant}?"
        + (" Until the name is fixed, the role changes nothing here." if meant == OPT_OUT else "")
        for name, meant in near_misses(names).items()
    ]


def warn(warnings_by_host: Mapping[str, Iterable[str]]) -> None:
    """Prints each distinct warning once, with the hosts that have it."""
    hosts_by_text = defaultdict(list)
    for host, warnings in warnings_by_host.items():
        for text in warnings:
            hosts_by_text[text].append(host)
    for text, hosts in hosts_by_text.items():
        print_warning(f"{some_names(hosts)}: {printable(text)}")


def print_warning(text: str) -> None:
    """Prints a warning in Ansible's style.

    Display.warning is not used: since ansible-core 2.19 it is printed with the task's result, and so display_ok_hosts
    can hide it.
    """
    Display().display(f"[WARNING]: {text}", color=constants.config.get_config_value("COLOR_WARN"), stderr=True)


@functools.cache
def _meant_by(name: str) -> str | None:
    """Returns the collection's variable that `name` resembles, or None.

    The prefix is compared apart from the rest, because the shared prefix would make any two of our names look alike.
    """
    letters = re.sub(r"[_-]", "", name.lower())
    prefix_lengths = (len(_STEM), len(_STEM) - 1, len(_STEM) + 1)  # a typo may drop or add a letter
    length = max(prefix_lengths, key=lambda length: _likeness(letters[:length], _STEM))
    if _likeness(letters[:length], _STEM) < 0.85:
        return None
    matches = difflib.get_close_matches(letters[length:], _VARIABLES_BY_LETTERS, n=1, cutoff=0.8)
    return _VARIABLES_BY_LETTERS[matches[0]] if matches else None


def _likeness(one: str, other: str) -> float:
    return difflib.SequenceMatcher(None, one, other).ratio()
