"""Runs the programs that an edit of the boot files needs."""

import os
from typing import Callable, Mapping, Optional, Sequence

from .._codes import Code
from .._errors import TimekeepingError
from .._process import SYSTEM_PATH, ProcessResult, run
from .._storage.scratch import require_temporary_space

TOOL_TIMEOUT_S = 900.0  # ostree may run os-prober, which can take minutes on a host with many disks


def run_in(
    command: Sequence[str],
    directory: str,
    environment: Mapping[str, str],
    timeout_s: float,
    prepare: Optional[Callable[[], None]] = None,
) -> ProcessResult:
    """Runs a program that may write temporary files. If it fails for lack of room, the error says so."""
    outcome = run(command, directory, environment, timeout_s, prepare)
    if not outcome.succeeded:
        require_temporary_space()
    return outcome


def run_tool(command: Sequence[str], title: str, directory: str = "/") -> None:
    """Runs a program without the GRUB_ variables of our environment. If it fails, the error starts with `title`."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("GRUB_")}
    outcome = run_in(command, directory, dict(inherited, PATH=SYSTEM_PATH), TOOL_TIMEOUT_S)
    if not outcome.succeeded:
        raise TimekeepingError(f"{title} failed. It {outcome.ending}\nFix that, and try again.", Code.TOOL_FAILED)
