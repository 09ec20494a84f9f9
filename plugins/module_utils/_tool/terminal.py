"""What the tool writes, and the statuses with which it exits."""

import json
import os
import signal
import sys
import time
from contextlib import contextmanager, suppress
from typing import Any, Callable, Iterator, TextIO

from .._display.text import printable

OK = 0
SLOW = 1
WRONG = 2
UNKNOWN = 3
_COLOURS = {OK: "1;32", SLOW: "1;33", WRONG: "1;31", UNKNOWN: "1"}
_CLEAR_LINE = "\r\033[K"


def print_text(text: str) -> None:
    _write(sys.stdout, text + "\n")


def print_verdict(text: str, status: int) -> None:
    """Prints the first line in the colour of the status."""
    first, newline, rest = text.partition("\n")
    if _is_terminal(sys.stdout) and not os.environ.get("NO_COLOR"):
        first = f"\033[{_COLOURS[status]}m{first}\033[0m"
    print_text(first + newline + rest)


def print_json(record: Any) -> None:
    print_text(json.dumps(record, indent=2))


def print_error(message: str) -> None:
    print_note(f"timekeeping: {printable(message)}")


def print_note(text: str, end: str = "\n") -> None:
    with suppress(OSError):
        _write(sys.stderr, text + end)
        sys.stderr.flush()


@contextmanager
def status_line() -> Iterator[Callable[[str], None]]:
    """Yields a function that shows a text in place of the one before. It prints only on a terminal."""

    def show(text: str) -> None:
        if _is_terminal(sys.stderr):
            print_note(_CLEAR_LINE + text, end="")

    try:
        yield show
    finally:
        show("")


@contextmanager
def progress(activity: str) -> Iterator[None]:
    """Shows the activity and its time once a second, on a terminal only.

    It uses a timer signal, since a thread would not be safe beside a fork.
    """
    if not _is_terminal(sys.stderr):
        yield
        return
    started = time.monotonic()

    def show(*__: object) -> None:
        line = f"{_CLEAR_LINE}{printable(activity)[:60]}: {time.monotonic() - started:.0f} s"
        os.write(sys.stderr.fileno(), line.encode("ascii", "replace"))

    signal.signal(signal.SIGALRM, show)
    signal.setitimer(signal.ITIMER_REAL, 1, 1)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        if time.monotonic() - started >= 1:
            os.write(sys.stderr.fileno(), _CLEAR_LINE.encode())


def _is_terminal(stream: TextIO) -> bool:
    return stream.isatty() and os.environ.get("TERM") != "dumb"


def _write(stream: TextIO, text: str) -> None:
    """Writes text, and escapes what the stream cannot encode: Python 3.6 writes only ASCII without a locale."""
    encoding = stream.encoding or "ascii"
    stream.write(text.encode(encoding, "backslashreplace").decode(encoding))
