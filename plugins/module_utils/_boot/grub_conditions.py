"""Works out the condition of an `if` in GRUB's menu, as far as that can be known before the boot."""

import re
from typing import Iterable, List, Mapping, Optional

from . import grub_script

Truth = Optional[bool]  # None: only GRUB can tell

# GRUB sets these by itself. Any other variable that nothing has set is empty.
_BUILT_IN_VARIABLE = re.compile(
    r"\?|grub_platform|grub_cpu|feature_\w+|prefix|root|config_\w+|cmdpath|lockdown|shim_lock|net_\w+"
)


def evaluate(condition: List[str], variables: Mapping[str, str]) -> Truth:
    """Returns whether a condition is true, or None if only GRUB can tell.

    `condition` has the words after `if`, as written. A command other than a test gives None.
    """
    if condition[:1] == ["test"]:
        words = condition[1:]
    elif condition[:1] == ["["] and condition[-1] == "]":
        words = condition[1:-1]
    else:
        return None
    alternatives = []
    for alternative in _split(words, "-o"):
        tests = _split(alternative, "-a")
        alternatives.append(all_of(_test(test, variables) for test in tests))
    return any_of(alternatives)


def negated(truth: Truth) -> Truth:
    return None if truth is None else not truth


def all_of(truths: Iterable[Truth]) -> Truth:
    known = set(truths)
    if False in known:
        return False
    return None if None in known else True


def any_of(truths: Iterable[Truth]) -> Truth:
    return negated(all_of(map(negated, truths)))


def _test(words: List[str], variables: Mapping[str, str]) -> Truth:
    """Evaluates one test that has no -a or -o."""
    if words[:1] == ["!"]:
        return negated(_test(words[1:], variables))
    named = re.findall(r"\$\{?(\w+|\?)", " ".join(words))
    if any(_BUILT_IN_VARIABLE.fullmatch(name) and name not in variables for name in named):
        return None
    values = [" ".join(grub_script.expand(word, variables)) for word in words]
    if len(values) == 1:
        return bool(values[0])
    if len(values) == 2 and words[0] in ("-n", "-z"):
        is_empty = not values[1]
        return is_empty if words[0] == "-z" else not is_empty
    if len(values) == 3 and words[1] in ("=", "==", "!="):
        are_equal = values[0] == values[2]
        return not are_equal if words[1] == "!=" else are_equal
    return None


def _split(words: List[str], operator: str) -> List[List[str]]:
    parts: List[List[str]] = [[]]
    for word in words:
        if word == operator:
            parts.append([])
        else:
            parts[-1].append(word)
    return parts
