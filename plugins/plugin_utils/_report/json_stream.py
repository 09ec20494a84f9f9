"""Reads a JSON object member by member, since a large fleet's report does not fit in memory as one value."""

import json
import math
import re
from collections.abc import Iterator
from typing import Any, TextIO

CHUNK_CHARACTERS = 1 << 20
LONGEST_VALUE = 1 << 26  # the changes of 200,000 hosts fit
_LONGEST_TOKEN = 16  # except for strings and numbers: tokens such as -Infinity or a pair of \u escapes
_BLANKS = re.compile(r"[ \t\r\n]*")
_NUMBER_TAIL = re.compile(r"[0-9.eE+-]*\Z")


class NonFiniteNumber(Exception):
    """The JSON has NaN or an infinity. The argument is the number as the file spells it."""


class JsonStream:
    """Reads JSON from a file in chunks. Its methods raise ValueError for text that is not JSON."""

    def __init__(self, file: TextIO) -> None:
        self._file = file
        self._text = ""
        self._position = 0
        self._decode = json.JSONDecoder(parse_float=_finite, parse_constant=_finite).raw_decode

    def peek(self) -> str:
        """Returns the next character that is not white space, without consuming it, or '' at the end."""
        while True:
            blanks = _BLANKS.match(self._text, self._position)
            self._position = blanks.end() if blanks else self._position
            if self._position < len(self._text) or not self._read_more():
                return self._text[self._position : self._position + 1]

    def members(self) -> Iterator[str]:
        """Yields the keys of the next object. After each key, the caller must call `value()` or `members()`."""
        self._take("{")
        separator = self._take("}") if self.peek() == "}" else ","
        while separator == ",":
            key = self.value()
            if not isinstance(key, str):
                raise ValueError("A key is not a string.")
            self._take(":")
            yield key
            separator = self._take(",", "}")

    def value(self) -> Any:
        self.peek()
        while True:
            try:
                value, end = self._decode(self._text, self._position)
            except json.JSONDecodeError as error:
                is_cut = error.msg.startswith("Unterminated string") or len(self._text) - error.pos < _LONGEST_TOKEN
                if is_cut and self._read_more():
                    continue
                raise
            # A number that the chunk's end cuts short still decodes, so read on and decode it again.
            if not (_NUMBER_TAIL.match(self._text, end) and self._read_more()):
                self._position = end
                return value

    def _take(self, *expected: str) -> str:
        """Consumes and returns the next character, which must be one of `expected`."""
        found = self.peek()
        if found not in expected:
            raise ValueError(f"Expected {' or '.join(expected)}.")
        self._position += 1
        return found

    def _read_more(self) -> bool:
        """Reads more text into the buffer, and returns False at the end of the file.

        It at least doubles the unread text, so that a long value is not decoded again for each chunk.
        """
        if len(self._text) - self._position >= LONGEST_VALUE:
            raise ValueError("No value of a report is that long.")
        more = self._file.read(max(CHUNK_CHARACTERS, len(self._text) - self._position))
        if more:
            self._text = self._text[self._position :] + more
            self._position = 0
        return bool(more)


def _finite(text: str) -> float:
    number = float(text)
    if not math.isfinite(number):
        raise NonFiniteNumber(text)
    return number
