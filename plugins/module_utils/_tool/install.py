"""Puts the tool on a host."""

import hashlib
import os
from typing import Dict

from .._errors import Refusal
from .._root import Root
from .._storage.managed_files import FileChange, ManagedFile, entry
from .build import build_tool, is_the_tool

TOOL_PATH = "usr/local/bin/timekeeping"


def tool_file(root: Root, name: str) -> ManagedFile:
    if os.path.lexists(entry(root, name)) and not holds_the_tool(root, name):
        raise Refusal(f"/{name} exists, and is not this collection's tool. Move it away first.", "foreign_file")
    return ManagedFile(name, build_tool(), mode=0o755)


def holds_the_tool(root: Root, name: str) -> bool:
    return not os.path.islink(entry(root, name)) and is_the_tool(root.text(name) or "")


def checksum(text: str) -> str:
    return hashlib.sha256(text.encode("utf-8")).hexdigest()


def short_diff(change: FileChange) -> Dict[str, str]:
    """The tool's thousands of lines would bury a plan, so the diff shows its checksum instead."""
    diff = change.diff()
    for side in ("before", "after"):
        if is_the_tool(diff[side]):
            diff[side] = f"(the timekeeping tool, SHA-256 {checksum(diff[side])})\n"
    return diff
