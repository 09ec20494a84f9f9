"""Runs a program to its end or to a deadline, and leaves none of its children behind."""

import contextlib
import os
import signal
import subprocess
import tempfile
import threading
from typing import Callable, Mapping, NamedTuple, Optional, Sequence

from ._errors import TimekeepingError
from ._root import MAX_TEXT_BYTES
from ._storage.scratch import require_temporary_space, using_temporary_files

SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
TOOL_TIMEOUT_S = 900.0  # ostree may run os-prober, which can take minutes on a host with many disks


class ProcessResult(NamedTuple):
    succeeded: bool
    output: str
    ending: str  # how it ended, and the last that it wrote to stderr


def run(
    command: Sequence[str],
    directory: Optional[str],
    environment: Mapping[str, str],
    timeout_s: float,
    prepare: Optional[Callable[[], None]] = None,
) -> ProcessResult:
    """Raises SubprocessError if `prepare`, which runs in the child, fails."""
    # Files and not pipes, which a child left in the background would hold open.
    with using_temporary_files(), tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
        child = subprocess.Popen(
            command,
            cwd=directory,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=errors,
            start_new_session=True,
            preexec_fn=prepare,  # noqa: PLW1509 (no other thread runs at this point)
        )
        deadline = threading.Timer(timeout_s, _kill_group, [child.pid])
        deadline.start()
        try:
            status = child.wait()
        finally:
            deadline.cancel()
            deadline.join()
            _kill_group(child.pid)
        if status != 0:
            require_temporary_space()
        ending = f"was killed, or ran over {timeout_s:.0f} s" if status < 0 else f"exited with {status}"
        output.seek(0)
        errors.seek(max(0, errors.seek(0, os.SEEK_END) - 1000))
        stderr = errors.read().decode("utf-8", "replace").strip()
        return ProcessResult(
            status == 0,
            output.read(MAX_TEXT_BYTES).decode("utf-8", "surrogateescape"),
            f"{ending}: {stderr}" if stderr else ending,
        )


def run_tool(command: Sequence[str], title: str, directory: str = "/") -> None:
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("GRUB_")}
    outcome = run(command, directory, dict(inherited, PATH=SYSTEM_PATH), TOOL_TIMEOUT_S)
    if not outcome.succeeded:
        raise TimekeepingError(f"{title} failed. It {outcome.ending}\nFix that, and try again.", "tool_failed")


def _kill_group(leader: int) -> None:
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(leader, signal.SIGKILL)
