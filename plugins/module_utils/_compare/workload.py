"""Runs the user's command once, and takes its figure."""

import os
import pwd
import subprocess
import time
from contextlib import contextmanager
from typing import Iterator, Mapping, Optional, Sequence, Tuple

from .._codes import Code
from .._errors import TimekeepingError
from .._process import ProcessResult, Program
from .figure import FigureReader


class Workload:
    def __init__(
        self, argv: Sequence[str], figure: str, pattern: Optional[str], timeout_s: float, user: Optional[str]
    ) -> None:
        if not (argv and argv[0]):
            raise TimekeepingError("Name the command to measure, with its arguments.", Code.BAD_OPTION)
        if pattern and figure == "time":
            raise TimekeepingError(
                "A pattern finds a printed number. Set the figure to higher or lower.", Code.BAD_OPTION
            )
        self._reader = FigureReader(argv[0], pattern)
        self._argv = list(argv)
        self._figure = figure
        self._timeout_s = timeout_s
        sudo_user = os.environ.get("SUDO_USER") if os.geteuid() == 0 else None
        self._account = _account_of(user or sudo_user)

    def measure(self) -> float:
        """Runs the command once. Returns the seconds that it took, or the number that it printed."""
        account = self._account
        environment = dict(os.environ)
        if account:
            environment.update(HOME=account.pw_dir, USER=account.pw_name, LOGNAME=account.pw_name)
        try:
            result, seconds = self._run(environment)
        except (OSError, ValueError, subprocess.SubprocessError) as error:
            why = getattr(error, "strerror", None) or error
            raise TimekeepingError(f"{self._argv[0]} could not be run: {why}.", Code.COMMAND_FAILED) from None
        if not result.succeeded:
            raise TimekeepingError(f"{self._argv[0]} {result.ending}", Code.COMMAND_FAILED)
        return seconds if self._figure == "time" else self._reader.read(result.output)

    @property
    def first_figure(self) -> Optional[str]:
        """Returns a sentence that says how the first run's output was read, or None if no output was read."""
        first = self._reader.first
        return first and f"The first run printed {first.text!r}, which was read as {first.value:,.12g}."

    def _run(self, environment: Mapping[str, str]) -> Tuple[ProcessResult, float]:
        """Returns how the command ended, and the seconds that it took."""
        become = self._switch_user if self._account else None
        started = time.monotonic()
        program = Program(self._argv, self._timeout_s, environment, prepare=become)
        with program, _killing_on_exit(program.pid):
            result = program.result(keeps_end=True)
            return result, time.monotonic() - started  # before the cleanup, which is no part of the command

    def _switch_user(self) -> None:
        """Becomes the command's user. It runs in the child, between fork and exec."""
        if self._account and self._account.pw_uid != os.geteuid():
            os.initgroups(self._account.pw_name, self._account.pw_gid)
            os.setgid(self._account.pw_gid)
            os.setuid(self._account.pw_uid)


@contextmanager
def _killing_on_exit(group: int) -> Iterator[None]:
    """Kills the process group when the block ends, or if this process is killed, so that no load test keeps running.

    A shell sends the signal. It waits on a pipe, which the kernel closes when this process ends.
    """
    command = ["/bin/sh", "-c", f"read line; kill -9 -{group}"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.DEVNULL, start_new_session=True):
        yield


def _account_of(user: Optional[str]) -> Optional[pwd.struct_passwd]:
    try:
        return pwd.getpwnam(user) if user else None
    except (KeyError, ValueError):
        raise TimekeepingError(f"This host has no user {user!r} to run the command as.", Code.BAD_OPTION) from None
