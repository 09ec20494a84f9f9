"""GRUB's environment block: lines of name=value, padded with `#` to a fixed size."""

import re
from typing import Dict, Mapping, Optional

from .._codes import Code
from .._errors import Refusal
from .files import encode

HEADER = "# GRUB Environment Block\n"
VARIABLE = re.compile(r"(?m)^([^#=\n][^=\n]*)=((?:\\.|[^\\\n])*)\n", re.DOTALL)


def variables(block: Optional[str]) -> Dict[str, str]:
    """Returns the block's variables. A missing or damaged block has none, because GRUB ignores it too."""
    if block is None or not block.startswith(HEADER):
        return {}
    return {name: re.sub(r"(?s)\\(.)", r"\1", value) for name, value in VARIABLE.findall(block)}


def fault(block: Optional[str]) -> str:
    """Returns a sentence, with a leading blank, on why GRUB ignores the block. It is "" for a good or missing block."""
    if block is None or block.startswith(HEADER):
        return ""
    return f" GRUB ignores that file, since its first line is not exactly `{HEADER.strip()}` with a Unix line ending."


def expand(options: str, values: Mapping[str, str]) -> str:
    """Expands the variables in an entry file's options, as `blscfg` does."""
    return re.sub(r"(?<!\\)\$\{?(\w+)\}?", lambda found: values.get(found.group(1), ""), options)


def refit(edited: str, original: str, name: str) -> str:
    """Pads an edited block to its original size. Refuses if the content no longer fits."""
    content = re.sub(r"(?m)^#*\s*\Z", "", edited)
    ending = edited[len(content) :].lstrip("#")  # an editor leaves a newline after the padding
    room = len(encode(original)) - len(encode(content + ending))
    if room < 0:
        raise Refusal(
            f"/{name} has a fixed size, and the arguments need {-room} bytes more than it holds. "
            "Drop a variable with `grub2-editenv - unset NAME`, or shorten kernelopts.",
            Code.GRUBENV_FULL,
        )
    return content + "#" * room + ending
