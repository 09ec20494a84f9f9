"""How the reader started the tool, so that each command that it prints can be typed in the same place."""

import os
import shlex
import shutil
import sys

from .._display.text import printable
from .._front_end import TOOL, Tool

_IN_A_CLONE = "run_tool.py"  # scripts/timekeeping starts this file


def front_end_for(is_json: bool) -> Tool:
    """JSON is read elsewhere, and so has the tool's plain name."""
    if is_json:
        return TOOL
    needs_sudo = os.geteuid() != 0 or "SUDO_USER" in os.environ
    return Tool(printable(program_words(sys.argv[0], needs_sudo, os.uname().nodename)))


def program_words(started_as: str, needs_sudo: bool, host: str) -> str:
    sudo = "sudo " if needs_sudo else ""
    if started_as == "-":  # it was piped to Python, and is nowhere on this host
        return f"python3 scripts/write_tool.py | ssh {shlex.quote(host)} {sudo}python3 -"
    path = os.path.abspath(started_as)
    if os.path.basename(path) == _IN_A_CLONE:
        path = os.path.join(os.path.dirname(path), "timekeeping")
    # Red Hat's sudo does not search /usr/local/bin, so only root's own shell gets the bare name.
    if not needs_sudo and shutil.which("timekeeping") == path:
        return "timekeeping"
    nearby = os.path.relpath(path)
    if not nearby.startswith(".."):
        path = nearby if "/" in nearby else f"./{nearby}"
    return f"{sudo}{'' if os.access(path, os.X_OK) else 'python3 '}{shlex.quote(path)}"
