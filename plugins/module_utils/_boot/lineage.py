"""Undoes an edit in one command line, by the right one of two recorded changes.

That is the change to the line itself, or the change to GRUB's defaults if the line was generated from them since.
"""

from typing import AbstractSet, List, NamedTuple, Optional, Sequence

from .words import WordChange, canonical, key, without_keys

# The generator works these out by itself, and writes them first.
GENERATED_KEYS = frozenset({"placeholder", "root", "ro", "rw", "rootflags", "bootfs", "rpool"})
_RECOVERY_WORDS = ("single", "recovery", "nomodeset", "dis_ucode_ldr")  # the generator adds these to a recovery entry


class DefaultsChange(NamedTuple):
    """How one run changed the words that the generator takes from the defaults."""

    recorded: WordChange  # as the run found them and left them
    present: WordChange  # as they are now, without the run and with it


def undone_line(
    words: List[str],
    keys: AbstractSet[str],
    line_change: Optional[WordChange],
    defaults: Optional[DefaultsChange],
    is_regenerated: bool = False,
) -> List[str]:
    """Returns `words` without one run's edit of `keys`.

    `line_change` is what the run did to this line, or to the one that it was copied from. `is_regenerated` says that
    the generator is known to have written the line since.
    """
    if defaults is None:
        return line_change.undo_unless_overwritten(words, keys) if line_change else words
    if line_change is not None and not is_regenerated and not _has_caught_up(words, keys, line_change, defaults):
        return line_change.undo_unless_overwritten(words, keys)
    change = defaults.present if is_made_from(words, defaults.present.after) else defaults.recorded
    # The generator's own words start the line, and a restored word must come after them.
    first_from_defaults = next(
        (at for at, word in enumerate(words) if key(word) not in GENERATED_KEYS - keys), len(words)
    )
    return words[:first_from_defaults] + change.undo_unless_overwritten(words[first_from_defaults:], keys)


def is_made_from(line: Sequence[str], defaults: Sequence[str]) -> bool:
    """Returns whether the line has the words that the generator writes from those of the defaults, and no others."""
    return _words_from_defaults(line) == _words_from_defaults(defaults)


def _has_caught_up(words: List[str], keys: AbstractSet[str], line_change: WordChange, defaults: DefaultsChange) -> bool:
    """Returns whether a line that differed from the defaults after the run has taken their words since."""
    line_then = _words_from_defaults(without_keys(line_change.after, keys))
    defaults_then = _words_from_defaults(without_keys(defaults.recorded.after, keys))
    if line_then == defaults_then:
        return False
    only_in_defaults = set(defaults_then) - set(line_then)
    has_gained_them_all = bool(only_in_defaults) and only_in_defaults <= set(_words_from_defaults(words))
    return is_made_from(words, defaults.present.after) or has_gained_them_all


def _words_from_defaults(words: Sequence[str]) -> List[str]:
    """Returns the words that come from the defaults, sorted and in canonical form.

    It leaves out the words that the generator adds by itself, which include GRUB variables.
    """
    is_recovery = "single" in words or "recovery" in words
    added_for_recovery = _RECOVERY_WORDS if is_recovery else ()
    given = [word for word in words if word not in added_for_recovery and not word.startswith("$")]
    return sorted(canonical(word) for word in given if key(word) not in GENERATED_KEYS)
