"""Runs a program to its end or to a deadline, and leaves none of its children behind."""

import contextlib
import os
import signal
import subprocess
import tempfile
import threading
from typing import Callable, Mapping, NamedTuple, Optional, Sequence

from .._root import MAX_TEXT_BYTES
from .files import decode, printable

SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"


class Outcome(NamedTuple):
    succeeded: bool
    output: str
    complaint: str  # how it ended, and the last that it wrote to stderr


def run(
    command: Sequence[str],
    directory: str,
    environment: Mapping[str, str],
    timeout_s: float,
    prepare: Optional[Callable[[], None]] = None,
) -> Outcome:
    """Raises SubprocessError if `prepare`, which runs in the child, fails."""
    # Files and not pipes, which a child left in the background would hold open.
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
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
        ending = f"was killed, or ran over {timeout_s:.0f} s" if status < 0 else f"exited with {status}"
        output.seek(0)
        errors.seek(max(0, errors.seek(0, os.SEEK_END) - 1000))
        said = printable(decode(errors.read())).strip()
        return Outcome(status == 0, decode(output.read(MAX_TEXT_BYTES)), f"{ending}: {said}" if said else ending)


def _kill_group(leader: int) -> None:
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(leader, signal.SIGKILL)
