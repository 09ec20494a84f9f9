"""Makes `timekeeping`, one readable Python file, from the sources that this process would import.

Ansible ships only what a module imports, so a module that builds the file must import `_tool.main` too.
"""

import functools
import hashlib
import importlib.util
import os
import re
from typing import Dict

from .._codes import Code
from .._errors import Refusal
from .._root import Root
from .._storage.managed_files import FileChange, ManagedFile, entry
from .._version import VERSION
from .launcher import Importer

MARK = "# timekeeping, the command-line tool of the Ansible collection timekeeping.linux."
# This is both a shell script and a Python string. EL8 has no python3 unless somebody installed one.
HEAD = f"""#!/bin/sh
{MARK}
# Version {VERSION}. GNU General Public License v3.0 or later. Generated: do not edit.
\"\"\":"
for python in python3 /usr/libexec/platform-python; do
    command -v "$python" >/dev/null && exec "$python" -I -S "$0" "$@"
done
echo "timekeeping: no python3 was found. Install one, or name it: python3.11 $0" >&2
exit 3
":\"\"\"
"""
_PLACEHOLDER = "# The sources go here.\n"
_QUOTES = "'" * 3
_RELATIVE_IMPORT = re.compile(r"(?m)^ *from (\.[\w.]*) import (.*)")


@functools.lru_cache(1)
def build_tool() -> str:
    """Returns the text of the tool's file, which is the same wherever it is built."""
    sources: Dict[str, str] = {}
    package = __name__.rpartition("._bundle.")[0]
    _collect(f"{package}._tool.main", sources)
    entries = [_entry("timekeeping" + name[len(package) :], source) for name, source in sorted(sources.items())]
    return HEAD + _source_of(Importer.__module__).replace(_PLACEHOLDER, "".join(entries))


def is_the_tool(text: str) -> bool:
    return MARK in text[:200]


def tool_file(root: Root, name: str) -> ManagedFile:
    """Returns the tool as a file to install at `name`. Refuses if some other file is there."""
    if os.path.lexists(entry(root, name)) and not holds_the_tool(root, name):
        raise Refusal(f"/{name} exists, and is not this collection's tool. Move it away first.", Code.FOREIGN_FILE)
    return ManagedFile(name, build_tool(), mode=0o755)


def holds_the_tool(root: Root, name: str) -> bool:
    return not os.path.islink(entry(root, name)) and is_the_tool(root.text(name) or "")


def checksum(text: str) -> str:
    return hashlib.sha256(text.encode("utf-8")).hexdigest()


def short_diff(change: FileChange) -> Dict[str, str]:
    """Returns a diff that a plan can show: the tool is too long for that, and metrics change with every round."""
    diff = change.diff()
    if change.file.name.endswith(".prom"):
        diff["before"] = "(the guard's metrics)\n"
    for side in ("before", "after"):
        if is_the_tool(diff[side]):
            diff[side] = f"(the timekeeping tool, SHA-256 {checksum(diff[side])})\n"
    return diff


def _collect(name: str, sources: Dict[str, str]) -> None:
    """Adds the source of the module `name` to `sources`, with that of each module that it imports from us."""
    if name not in sources:
        sources[name] = _source_of(name)
        for relative, imported in _RELATIVE_IMPORT.findall(sources[name]):
            origin = importlib.util.resolve_name(relative, name.rpartition(".")[0])
            is_package = importlib.util.find_spec(origin).submodule_search_locations is not None  # type: ignore[union-attr]
            modules = [f"{origin}.{part}" for part in imported.split(", ")] if is_package else [origin]
            for module in modules:
                _collect(module, sources)


def _source_of(name: str) -> str:
    source = importlib.util.find_spec(name).loader.get_source(name)  # type: ignore[union-attr]
    text = source.decode("utf-8") if isinstance(source, bytes) else str(source)
    return text.replace("\r\n", "\n")


def _entry(name: str, source: str) -> str:
    """Returns the statement that puts one module's source into the launcher's SOURCES."""
    literal = ascii(source) if _QUOTES in source else f"r{_QUOTES}{source}{_QUOTES}"
    return f'\nSOURCES["{name}"] = {literal}\n'
