"""Edits a list of kernel arguments, and undoes such edits. Nothing here touches a file.

A word is one argument, such as `clocksource=tsc`. Its key is the part before the `=`.
"""

import functools
import re
from difflib import SequenceMatcher
from typing import AbstractSet, List, NamedTuple, Optional, Sequence, Set

from .._codes import Code
from .._errors import Refusal
from .._host.cmdline import key_of, split_at_init, with_plain_value

# Values of these keys add up. For any other key, a wanted value displaces the rest.
REPEATING = frozenset(
    key_of(key)
    for key in """
    acpi_osi amd_iommu bond bridge cgroup_disable cgroup_enable console dyndbg earlycon efi hugepages hugepagesz
    ifname initrd intel_iommu iommu ip luks.name luks.options luks.uuid memmap modprobe.blacklist modules_load
    nameserver pci rd.dasd rd.dm.uuid rd.driver.blacklist rd.driver.post rd.driver.pre rd.luks.key rd.luks.name
    rd.luks.options rd.luks.uuid rd.lvm.lv rd.lvm.vg rd.md.uuid rd.route rd.zfcp rd.znet systemd.mask
    systemd.setenv systemd.wants tsc video vlan
    """.split()  # noqa: SIM905
)
# The characters that have no special meaning for a shell or for GRUB.
PLAIN_WORD = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.,:=/+@-]*\Z")
_LONGEST_LINE = 1950  # x86, arm64 and POWER take 2,048 bytes, of which GRUB needs some for BOOT_IMAGE=
_MAX_WORDS = _LONGEST_LINE // 2


@functools.lru_cache(maxsize=8192)
def canonical(word: str) -> str:
    """Returns one spelling for all words that the kernel treats alike: no quoting, and `-` for `_` in the key."""
    key, equals, value = re.sub(r"[\"'\\\r\n]", "", word).partition("=")
    return key_of(key) + equals + value


def key(word: str) -> str:
    return canonical(word).partition("=")[0]


def with_keys(words: Sequence[str], keys: AbstractSet[str]) -> List[str]:
    """Returns the kernel's words that have one of `keys`, in canonical form."""
    return [canonical(word) for word in split_at_init(words)[0] if key(word) in keys]


def without_keys(words: Sequence[str], keys: AbstractSet[str]) -> List[str]:
    """Returns the words that an edit of `keys` must leave as they are. These include init's words."""
    kernel, init = split_at_init(words)
    return [word for word in kernel if key(word) not in keys] + init


def named(words: Sequence[str]) -> str:
    """Joins a host's words for a message. Unusual values are hidden: an open quote can join other words to them."""
    return " ".join(map(with_plain_value, words))


class Edit(NamedTuple):
    """The words to add and to remove. An item of `remove` without a value removes its key with any value."""

    add: List[str]
    remove: List[str]

    def touched_keys(self) -> Set[str]:
        return {key(word) for word in self.add + self.remove}

    def without(self, keys: AbstractSet[str]) -> "Edit":
        """Returns this edit without its words that have one of `keys`."""
        add = [word for word in self.add if key(word) not in keys]
        remove = [word for word in self.remove if key(word) not in keys]
        return Edit(add, remove)

    def wants(self, word: str) -> bool:
        return canonical(word) in map(canonical, self.add)

    def rejects(self, word: str) -> bool:
        """Returns whether the edit removes `word`, or adds a value that displaces it."""
        if self.wants(word):
            return False
        if any(canonical(pattern) in (canonical(word), key(word)) for pattern in self.remove):
            return True
        return key(word) not in REPEATING and any("=" in new and key(new) == key(word) for new in self.add)

    def missing(self, words: Sequence[str]) -> List[str]:
        """Returns the words to add that the kernel does not get from `words`."""
        present = {canonical(word) for word in split_at_init(words)[0]}
        return [word for word in self.add if canonical(word) not in present]

    def unwanted(self, words: Sequence[str]) -> List[str]:
        """Returns the kernel's words that the edit rejects."""
        return [word for word in split_at_init(words)[0] if self.rejects(word)]

    def holds(self, words: Sequence[str]) -> bool:
        """Returns whether `words` already satisfy the edit."""
        return not self.missing(words) and not self.unwanted(words)

    def describe_unmet(self, words: Sequence[str]) -> str:
        """Returns why the arguments do not satisfy the edit, as the end of a sentence."""
        faults = [f"lack {word}" for word in self.missing(words)]
        faults += [f"keep {named([word])}" for word in self.unwanted(words)]
        return " and ".join(faults)

    def blocked(self, entry: str, words: Sequence[str]) -> str:
        """Returns the message about an entry that was edited, and still gives the kernel these words."""
        return (
            f"{entry} would {self.describe_unmet(words)}, through a `;`, an open quote or a GRUB variable such as "
            "$tuned_params. Change it where that is set: for tuned, in the active profile."
        )

    def other_words(self, words: Sequence[str]) -> List[str]:
        """Returns the words that this edit must leave as they are."""
        kernel, init = split_at_init(words)
        return [word for word in kernel if not self.wants(word) and not self.rejects(word)] + init

    def strip(self, words: Sequence[str]) -> List[str]:
        """Returns `words` without those that the edit rejects."""
        kernel, init = split_at_init(words)
        return [word for word in kernel if not self.rejects(word)] + init

    def apply(self, words: Sequence[str], insert_before: Optional[str] = None) -> List[str]:
        """Returns `words` with the edit made.

        A new value takes the place of the one that it displaces. Other new words go before the word `insert_before`, or
        else last among the kernel's.
        """
        kernel, init = split_at_init(words)
        missing = self.missing(kernel)
        result: List[str] = []
        for word in kernel:
            if not self.rejects(word):
                result.append(word)
            elif key(word) not in REPEATING:
                result += [new for new in missing if key(new) == key(word)]
                missing = [new for new in missing if key(new) != key(word)]
        at = result.index(insert_before) if insert_before in result else len(result)
        return result[:at] + missing + result[at:] + init

    def by_hand(self) -> str:
        """Returns the edit as an instruction, such as "add a and remove b"."""
        steps = [f"{verb} {' '.join(words)}" for verb, words in (("add", self.add), ("remove", self.remove)) if words]
        return " and ".join(steps)


NO_EDIT = Edit([], [])


def checked_edit(add: Sequence[str], remove: Sequence[str]) -> Edit:
    """Returns the edit without duplicates. Refuses one that is unsafe, too long or contradicts itself."""
    for word in (*add, *remove):
        check_word(word)
        if key(word) == "root":
            raise Refusal(f"{word} decides which file system boots, so it is not edited here.", Code.BAD_ARGUMENT)
    edit = Edit(_unique(add), _unique(remove))
    check_length([], edit.add)
    if len(edit.remove) > _MAX_WORDS:
        raise Refusal(
            f"remove has {len(edit.remove)} arguments, and a command line holds at most {_MAX_WORDS}. Name fewer.",
            Code.BAD_ARGUMENT,
        )
    for word in edit.remove:
        if edit.wants(word):
            raise Refusal(f"{word} is in both add and remove. Name it in one.", Code.BAD_ARGUMENT)
    if len(with_keys(edit.add, {"clocksource"})) > 1:
        raise Refusal("add has more than one clocksource=, and the kernel takes one. Choose.", Code.BAD_ARGUMENT)
    return edit


def check_length(before: Sequence[str], after: Sequence[str]) -> None:
    """Refuses an edit that makes the command line longer, and too long for the kernel."""
    length = len(" ".join(after))
    if length > max(len(" ".join(before)), _LONGEST_LINE):
        raise Refusal(
            f"The command line would have {length} characters or more, and the kernel cuts it off after about "
            f"{_LONGEST_LINE}. Remove arguments.",
            Code.LINE_TOO_LONG,
        )


def check_word(word: str) -> None:
    if not PLAIN_WORD.match(word):
        raise Refusal(
            f"{word!r} cannot be written safely as a kernel argument. Give each argument as its own item, starting "
            "with a letter or digit, and made of letters, digits and _ . , : = / + @ -",
            Code.BAD_ARGUMENT,
        )


def _unique(words: Sequence[str]) -> List[str]:
    return list({canonical(word): word for word in words}.values())


class WordChange(NamedTuple):
    """What one run found in one place, and what it left there."""

    before: List[str]
    after: List[str]

    def undo(self, words: Sequence[str], keys: AbstractSet[str]) -> List[str]:
        """Returns `words` without this change to `keys`. Others may have edited `words` since. It is idempotent."""
        is_as_run_left_it = list(words) == self.after
        if is_as_run_left_it and without_keys(self.before, keys) == without_keys(self.after, keys):
            return list(self.before)  # the search below can misplace a word that stood there twice
        kernel, init = split_at_init(words)
        before = split_at_init(self.before)[0]
        lost: List[int] = []  # the indexes in `before` of the words that must be put back
        for name in sorted(keys):
            before_run = set(with_keys(before, {name}))
            after_run = set(with_keys(self.after, {name}))
            now = set(with_keys(kernel, {name}))
            added = after_run - before_run
            still_missing = before_run - after_run - now
            removed = [index for index, word in enumerate(before) if canonical(word) in still_missing]
            values_from_others = now - before_run - after_run
            our_values_are_gone = added and not added & now
            changed_by_others = values_from_others or our_values_are_gone
            if name not in REPEATING and changed_by_others:
                removed = []
            for word in sorted(added & now):
                at = [canonical(each) for each in kernel].index(word)
                replaced = removed and name not in REPEATING and self._took_place_of(removed[0], word, keys)
                if replaced:
                    kernel[at] = before[removed.pop(0)]
                else:
                    del kernel[at]
            lost += removed
        return _put_back(kernel, before, set(lost)) + init

    def undo_unless_overwritten(self, words: Sequence[str], keys: AbstractSet[str]) -> List[str]:
        """Returns the same as `undo`, unless the whole line has been overwritten, as by a template.

        Then `words` are returned as they are: not even a word that the run removed comes back.
        """
        added = set(with_keys(self.after, keys)) - set(with_keys(self.before, keys))
        others_differ = without_keys(words, keys) != without_keys(self.after, keys)
        is_overwritten = added and added.isdisjoint(with_keys(words, keys)) and others_differ
        return list(words) if is_overwritten else self.undo(words, keys)

    def _took_place_of(self, index: int, word: str, keys: AbstractSet[str]) -> bool:
        """Returns whether the run put `word` where the word at `index` of `before` had stood."""
        at = [canonical(each) for each in self.after].index(word)
        return without_keys(self.before[:index], keys) == without_keys(self.after[:at], keys)


def _put_back(words: List[str], before: Sequence[str], lost: AbstractSet[int]) -> List[str]:
    """Returns `words` with the lost words inserted again. `lost` holds their indexes in `before`.

    Each goes after the nearest earlier word of `before` that is still in `words`, or else first.
    """
    blocks = SequenceMatcher(None, before, words, autojunk=False).get_matching_blocks()
    new_index_of = {old + step: new + step for old, new, size in blocks for step in range(size)}
    result = list(words)
    for index in sorted(lost, reverse=True):
        position = max((new + 1 for old, new in new_index_of.items() if old < index), default=0)
        result.insert(position, before[index])
    return result
