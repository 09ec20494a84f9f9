"""The guard's log. It says a thing once, and holds its lines back until the guard has acted."""

from typing import Callable, Dict, List, Optional


class Log:
    def __init__(self, write: Callable[[str], None]) -> None:
        self._write = write
        self._lines: List[str] = []
        self._gists: Dict[str, Optional[str]] = {}  # the latest on each subject

    def add(self, *lines: str) -> None:
        self._lines += lines

    def say(self, subject: str, gist: Optional[str], line: str) -> None:
        """Adds the line unless the last one on this subject had the same gist."""
        if self._gists.get(subject) != gist:
            self.add(line)
        self._gists[subject] = gist

    def forget(self, subject: str) -> None:
        """Makes the next line on this subject news again."""
        self._gists.pop(subject, None)

    def flush(self) -> None:
        lines = self._lines
        self._lines = []
        for line in lines:
            self._write(line)
