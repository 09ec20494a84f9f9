"""Splits a kernel command line as the kernel does."""

import re
from typing import List, Sequence, Tuple

from .._codes import Code
from .._errors import Refusal

LONGEST_LINE = 1 << 16  # the kernel takes 4,096 bytes at most, and its boot configuration adds up to 32 KiB
_WORD = re.compile(r'(?:"[^"]*"?|[^\s"])+')
HIDDEN = "<hidden>"
_PLAIN_ARGUMENT = r"""["']?[\w.-]+(?:=["']?[\w.,:/@+-]{0,64})?["']?"""


def split_words(text: str) -> List[str]:
    """Splits a command line into words. Double quotes protect blanks, and stay in the word."""
    if len(text) > LONGEST_LINE:
        raise Refusal(
            f"A kernel command line has {len(text):,} characters, which no kernel takes. Check proc/cmdline and the "
            "boot entries for a file that was saved in the wrong place.",
            Code.UNREADABLE_FILE,
        )
    return _WORD.findall(text)


def split_at_init(words: Sequence[str]) -> Tuple[List[str], List[str]]:
    """Returns the kernel's words, and those from `--` on, which are init's."""
    cut = list(words).index("--") if "--" in words else len(words)
    return list(words[:cut]), list(words[cut:])


def key_of(word: str) -> str:
    """Returns the part of a word before `=`, with `-` for `_`, because the kernel treats the two alike in a key."""
    return word.lstrip('"').partition("=")[0].rstrip('"').replace("_", "-")


def value_of(word: str) -> str:
    return word.partition("=")[2].strip('"')


def with_plain_value(word: str) -> str:
    """Returns the word, with its value hidden unless that is a plain name or number.

    A stray quote or a missing blank joins the next arguments to a value, and one of those may be a password.
    """
    return word if re.fullmatch(_PLAIN_ARGUMENT, word) else f"{word.partition('=')[0]}={HIDDEN}"
