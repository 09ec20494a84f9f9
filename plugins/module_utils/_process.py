"""Runs a program to its end or to a deadline, and leaves none of its children behind. All programs run through here."""

import contextlib
import os
import select
import signal
import subprocess
import threading
from typing import Callable, Iterator, Mapping, NamedTuple, Optional, Sequence

from ._root import MAX_TEXT_BYTES

SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
STDERR_TAIL_BYTES = 1000  # how much is kept of the end of stderr
STDOUT_TAIL_BYTES = 1 << 20  # how much is kept of the end of stdout, with `keeps_end`
# How often to check whether the program has ended. Its pipes may not show that: a child of it can hold them open.
POLL_MS = 10


class ProcessResult(NamedTuple):
    succeeded: bool
    output: str
    ending: str  # how it ended, and the last that it wrote to stderr
    errors: str = ""  # only the last that it wrote to stderr
    was_killed: bool = False


class Program:
    """A program that runs for the length of a `with` block."""

    def __init__(
        self,
        command: Sequence[str],
        timeout_s: float,
        environment: Optional[Mapping[str, str]] = None,
        directory: Optional[str] = None,
        prepare: Optional[Callable[[], None]] = None,
    ) -> None:
        """Starts the program.

        Raises OSError if it cannot start, and SubprocessError if `prepare`, which runs in the child, fails.
        """
        self._child = subprocess.Popen(
            command,
            cwd=directory,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
            preexec_fn=prepare,  # noqa: PLW1509 (no other thread runs at this point)
        )
        self._deadline = threading.Timer(timeout_s, self._kill_group)
        self._timeout_s = timeout_s
        self.pid = self._child.pid
        self.errors = b""

    def __enter__(self) -> "Program":
        try:
            self._deadline.start()
        except RuntimeError as error:  # as under a limit on the number of tasks
            self.__exit__()
            raise OSError(0, str(error)) from None
        return self

    def __exit__(self, *__: object) -> None:
        self._deadline.cancel()
        if self._deadline.is_alive():
            self._deadline.join()
        self._kill_group()
        self._child.__exit__(None, None, None)

    def output(self) -> Iterator[bytes]:
        """Yields what the program writes to stdout, until it has ended."""
        stdout, stderr = (pipe.fileno() for pipe in filter(None, (self._child.stdout, self._child.stderr)))
        open_pipes = {stdout, stderr}
        poller = select.poll()
        for pipe in open_pipes:
            poller.register(pipe, select.POLLIN)
        while open_pipes:
            has_ended = self._child.poll() is not None
            if has_ended:  # kill its children, so that nothing more is written to the pipes
                self._kill_group()
            ready = poller.poll(POLL_MS)
            # What is left in the pipes is read only until the deadline: a child that left the group may write for ever.
            if has_ended and not (ready and self._deadline.is_alive()):
                return
            for pipe, __ in ready:
                chunk = os.read(pipe, 1 << 16)
                if not chunk:
                    open_pipes.remove(pipe)
                    poller.unregister(pipe)
                elif pipe == stderr:
                    self.errors = (self.errors + chunk)[-STDERR_TAIL_BYTES:]
                else:
                    yield chunk

    def wait(self) -> int:
        """Returns the exit status, which is negative after a signal."""
        return self._child.wait()

    def result(self, keeps_end: bool = False) -> ProcessResult:
        """Waits for the program, and returns how it ended and what it wrote.

        Of a long output it keeps the start, or with `keeps_end` the end.
        """
        output = bytearray()
        for chunk in self.output():
            output += chunk
            if keeps_end:
                del output[:-STDOUT_TAIL_BYTES]
            else:
                del output[MAX_TEXT_BYTES:]
        status = self.wait()
        was_killed = status < 0
        ending = f"was killed, or ran over {self._timeout_s:.0f} s" if was_killed else f"exited with {status}"
        errors = self.errors.decode("utf-8", "replace").strip()
        text = output.decode("utf-8", "surrogateescape")
        if errors:
            ending = f"{ending}: {errors}"
        return ProcessResult(status == 0, text, ending, errors, was_killed)

    def _kill_group(self) -> None:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(self._child.pid, signal.SIGKILL)


def run(
    command: Sequence[str],
    directory: Optional[str],
    environment: Optional[Mapping[str, str]],
    timeout_s: float,
    prepare: Optional[Callable[[], None]] = None,
) -> ProcessResult:
    with Program(command, timeout_s, environment, directory, prepare) as program:
        return program.result()
