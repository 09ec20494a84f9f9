"""Errors that quote a host's files or programs. A quote can hold a password, so it is kept out of the message.

Only `kernel_args` shows the quote. Any other code can report such an error without leaking it.
"""

from .._codes import CodeName
from .._errors import Refusal, TimekeepingError


class QuotingError(TimekeepingError):
    def __init__(self, message: str, code: CodeName, quote: str) -> None:
        super().__init__(message, code)
        self.quote = quote  # a sentence that follows the message


class QuotingRefusal(QuotingError, Refusal):
    pass


def with_quote(error: TimekeepingError) -> str:
    """Returns the error's message, followed by its quote if it has one."""
    return f"{error}\n{error.quote}".strip() if isinstance(error, QuotingError) else str(error)


def reworded(error: Exception, message: str, code: CodeName) -> TimekeepingError:
    """Returns a new error with this message and code, which keeps the quote of `error`."""
    if isinstance(error, QuotingError):
        return QuotingError(message, code, error.quote)
    return TimekeepingError(message, code)
