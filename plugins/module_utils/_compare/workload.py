"""Runs the user's command once, and takes its figure."""

import math
import os
import pwd
import re
import subprocess
import time
from typing import Optional, Sequence

from .._errors import TimekeepingError
from .._process import run

_NUMBER = r"(?<![\w.])-?(?:\d{1,3}(?:,\d{3})+|\d+)(?:\.\d+)?(?:[eE][-+]?\d+)?"


class Workload:
    def __init__(
        self, argv: Sequence[str], figure: str, pattern: Optional[str], timeout_s: float, user: Optional[str]
    ) -> None:
        if not (argv and argv[0]):
            raise TimekeepingError("Name the command to measure, with its arguments.", "bad_option")
        if pattern and figure == "time":
            raise TimekeepingError("A pattern finds a printed number. Set the figure to higher or lower.", "bad_option")
        try:
            self._pattern = re.compile(pattern or _NUMBER, re.MULTILINE)
        except re.error as error:
            raise TimekeepingError(f"The pattern is no regular expression: {error}.", "bad_option") from None
        self._argv, self._figure, self._timeout_s = list(argv), figure, timeout_s
        self._account = _account_of(user or (os.environ.get("SUDO_USER") if os.geteuid() == 0 else None))

    def measure(self) -> float:
        account, environment = self._account, dict(os.environ)
        if account:
            environment.update(HOME=account.pw_dir, USER=account.pw_name, LOGNAME=account.pw_name)
        started = time.monotonic()
        try:
            done = run(self._argv, None, environment, self._timeout_s, self._become if account else None)
        except (OSError, ValueError, subprocess.SubprocessError) as error:
            why = getattr(error, "strerror", None) or error
            raise TimekeepingError(f"{self._argv[0]} could not be run: {why}.", "command_failed") from None
        seconds = time.monotonic() - started
        if not done.succeeded:
            raise TimekeepingError(f"{self._argv[0]} {done.ending}", "command_failed")
        return seconds if self._figure == "time" else self._number_in(done.output)

    def _become(self) -> None:
        if self._account and self._account.pw_uid != os.geteuid():
            os.initgroups(self._account.pw_name, self._account.pw_gid)
            os.setgid(self._account.pw_gid)
            os.setuid(self._account.pw_uid)

    def _number_in(self, output: str) -> float:
        """The last one, since a client prints its result after its progress."""
        found = [match.group(min(1, self._pattern.groups)) or "" for match in self._pattern.finditer(output)]
        number = re.fullmatch(_NUMBER, found[-1].strip()) if found else None
        value = float(number.group().replace(",", "")) if number else math.nan
        if not 0 < value < math.inf:
            ending = f"ends with {output.strip()[-200:]!r}" if output.strip() else "is empty"
            raise TimekeepingError(
                f"{self._argv[0]} printed no positive number where one was expected. Its output {ending}.", "no_number"
            )
        return value


def _account_of(user: Optional[str]) -> Optional[pwd.struct_passwd]:
    try:
        return pwd.getpwnam(user) if user else None
    except (KeyError, ValueError):
        raise TimekeepingError(f"This host has no user {user!r} to run the command as.", "bad_option") from None
