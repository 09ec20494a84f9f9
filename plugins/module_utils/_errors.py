"""The errors that utilities raise. Only a module's `main` turns them into a failed task."""

from contextlib import contextmanager
from typing import Iterator

from ._codes import Code, CodeName


class TimekeepingError(Exception):
    """A failure whose message names the cause and the way out. `code` is for programs."""

    def __init__(self, message: str, code: CodeName = Code.ERROR) -> None:
        super().__init__(message)
        self.code = code


class Refusal(TimekeepingError):
    """The request is valid, but this host cannot take it safely. Nothing was changed."""


@contextmanager
def system_errors() -> Iterator[None]:
    """Turns an error of the operating system into a TimekeepingError. Use it with `with`, or as a decorator."""
    try:
        yield
    except OSError as error:
        raise TimekeepingError(f"The system refused an operation: {error}", Code.OS_ERROR) from None


def with_full_stop(text: object) -> str:
    """Returns the text as a sentence. Our own messages end with a full stop, and those of the system do not."""
    return str(text) if str(text).endswith((".", "?")) else f"{text}."
