"""Makes `timekeeping`, one readable Python file, from the sources that this process would import."""

import importlib.util
import re
from typing import Dict

from .._version import VERSION

# This import makes Ansible ship these two, and all that they import, with a module that builds the file.
from . import launcher, main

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
_RELATIVE_IMPORT = re.compile(r"(?m)^ *from (\.+[\w.]+) import ")


def build_tool() -> str:
    """Returns the same text wherever it runs."""
    sources: Dict[str, str] = {}
    _collect(main.__name__, sources)
    package = main.__name__.rpartition("._tool.")[0]
    entries = [_entry("timekeeping" + name[len(package) :], source) for name, source in sorted(sources.items())]
    return HEAD + _source_of(launcher.__name__).replace(_PLACEHOLDER, "".join(entries))


def is_the_tool(text: str) -> bool:
    return MARK in text[:200]


def _collect(name: str, sources: Dict[str, str]) -> None:
    if name not in sources:
        sources[name] = _source_of(name)
        for relative in _RELATIVE_IMPORT.findall(sources[name]):
            _collect(importlib.util.resolve_name(relative, name.rpartition(".")[0]), sources)


def _source_of(name: str) -> str:
    source = importlib.util.find_spec(name).loader.get_source(name)  # type: ignore[union-attr]
    return (source.decode("utf-8") if isinstance(source, bytes) else str(source)).replace("\r\n", "\n")


def _entry(name: str, source: str) -> str:
    literal = ascii(source) if _QUOTES in source else f"r{_QUOTES}{source}{_QUOTES}"
    return f'\nSOURCES["{name}"] = {literal}\n'
