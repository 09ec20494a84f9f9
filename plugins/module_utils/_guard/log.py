"""Collects the guard's log lines. It drops repeats, and holds the lines back until the guard has acted."""

from typing import Callable, Dict, List, Optional


class Log:
    def __init__(self, write: Callable[[str], None]) -> None:
        self._write = write
        self._lines: List[str] = []
        self._gists: Dict[str, Optional[str]] = {}  # the latest on each subject

    def add(self, *lines: str) -> None:
        self._lines += lines

    def say(self, subject: str, gist: Optional[str], line: str) -> None:
        """Adds the line, unless the last line on this subject had the same `gist`: a key for what the line means."""
        if self._gists.get(subject) != gist:
            self.add(line)
        self._gists[subject] = gist

    def forget(self, subject: str) -> None:
        """Forgets the last line on this subject, so that the next one is logged even if it is the same."""
        self._gists.pop(subject, None)

    def flush(self) -> None:
        lines = self._lines
        self._lines = []
        for line in lines:
            self._write(line)
