"""GRUB's environment block: lines of name=value, padded with `#` to a fixed size."""

import re
from typing import Dict, Mapping, Optional

from .._errors import Refusal
from .files import encode

HEADER = "# GRUB Environment Block\n"
VARIABLE = re.compile(r"(?m)^([^#=\n][^=\n]*)=((?:\\.|[^\\\n])*)\n", re.DOTALL)


def variables(block: Optional[str]) -> Dict[str, str]:
    """Empty for a missing or damaged block, which GRUB ignores as well."""
    if block is None or not block.startswith(HEADER):
        return {}
    return {name: re.sub(r"(?s)\\(.)", r"\1", value) for name, value in VARIABLE.findall(block)}


def fault(block: Optional[str]) -> str:
    """Why GRUB ignores a block, as a sentence after a blank. Empty if it does not, or if there is no block."""
    if block is None or block.startswith(HEADER):
        return ""
    return f" GRUB ignores that file, since its first line is not exactly `{HEADER.strip()}` with a Unix line ending."


def expand(options: str, values: Mapping[str, str]) -> str:
    """As `blscfg` does with an entry file's options."""
    return re.sub(r"(?<!\\)\$\{?(\w+)\}?", lambda found: values.get(found.group(1), ""), options)


def refit(edited: str, original: str, name: str) -> str:
    """Pad an edited block to the size that it had."""
    content = re.sub(r"(?m)^#*\s*\Z", "", edited)
    ending = edited[len(content) :].lstrip("#")  # an editor leaves a newline after the padding
    room = len(encode(original)) - len(encode(content + ending))
    if room < 0:
        raise Refusal(
            f"/{name} has a fixed size, and the arguments need {-room} bytes more than it holds. "
            "Drop a variable with `grub2-editenv - unset NAME`, or shorten kernelopts.",
            "grubenv_full",
        )
    return content + "#" * room + ending
