"""How the reader started the tool, so that each command that it prints can be typed in the same place."""

import os
import shlex
import shutil
import sys

from .._display.text import printable
from .._front_end import TOOL, Tool, piped_over_ssh

_IN_A_CLONE = "run_tool.py"  # scripts/timekeeping starts this file


def front_end_for(is_json: bool) -> Tool:
    """Returns the wording for commands on this host. JSON is read elsewhere, and so has the tool's plain name."""
    if is_json:
        return TOOL
    needs_sudo = os.geteuid() != 0 or "SUDO_USER" in os.environ
    return Tool(printable(program_words(sys.argv[0], needs_sudo, os.uname().nodename)))


def front_end_for_saved_host(is_json: bool) -> Tool:
    """Returns the wording for commands on the host whose saved files are read here."""
    return TOOL if is_json else Tool(printable(remote_program_words(sys.argv[0])))


def remote_program_words(started_as: str) -> str:
    """Returns what starts the same tool on another host, which need not have it."""
    if started_as == "-" or os.path.basename(started_as) == _IN_A_CLONE:
        return piped_over_ssh("HOST")
    return f"cat {shlex.quote(_short_path(started_as))} | ssh HOST sudo python3 -"


def program_words(started_as: str, needs_sudo: bool, host: str) -> str:
    """Returns what starts the tool again on this host."""
    sudo = "sudo " if needs_sudo else ""
    if started_as == "-":  # it was piped to Python, and is nowhere on this host
        return piped_over_ssh(host, needs_sudo)
    path = os.path.abspath(started_as)
    if os.path.basename(path) == _IN_A_CLONE:
        path = os.path.join(os.path.dirname(path), "timekeeping")
    # Red Hat's sudo does not search /usr/local/bin, so only root's own shell gets the bare name.
    if not needs_sudo and shutil.which("timekeeping") == path:
        return "timekeeping"
    interpreter = "" if os.access(path, os.X_OK) else "python3 "
    return f"{sudo}{interpreter}{shlex.quote(_short_path(path))}"


def _short_path(path: str) -> str:
    """Returns a relative path for a file below the current directory, and otherwise the absolute one."""
    try:
        relative = os.path.relpath(path)
    except FileNotFoundError:  # the current directory was deleted
        return path
    if relative.startswith(".."):
        return os.path.abspath(path)
    return relative if "/" in relative else f"./{relative}"
