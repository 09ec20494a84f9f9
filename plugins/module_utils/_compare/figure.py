"""Reads the result that a command printed as a number, and refuses a number that is ambiguous."""

import math
import re
from typing import NamedTuple, Optional

from .._codes import Code
from .._errors import TimekeepingError

_ESCAPE = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]")  # a terminal's colours and moves
# Matches digits with every separator between them, so that a part of a number is never taken for the whole.
_WORD_WITH_DIGITS = r"(?<![\w.,])(-?\.?\d(?:[.,:'_/]?\d|[ \xa0\u202f]\d{3}(?!\d)|[eE][-+]?\d)*)"
_PLAIN_NUMBER = re.compile(r"-?(?:(?:[1-9]\d{0,2}(?:,\d{3})+|\d+)(?:\.\d+)?|\.\d+)(?:[eE][-+]?\d+)?")
_UNIT = re.compile(r"[ \t]?([^\W\d_]*)")
_MULTIPLIERS = {"k": 1e3, "K": 1e3, "M": 1e6, "G": 1e9}


class Figure(NamedTuple):
    value: float
    text: str  # as it was printed
    unit: str  # the word after it, unless that is a multiplier


class FigureReader:
    """Takes the last number of each output, since a benchmark prints its result after its progress."""

    def __init__(self, program: str, pattern: Optional[str]) -> None:
        try:
            self._pattern = re.compile(pattern or _WORD_WITH_DIGITS, re.MULTILINE)
        except re.error as error:
            raise TimekeepingError(
                f"The pattern is not a valid regular expression: {error}.", Code.BAD_OPTION
            ) from None
        self._program = program
        self.first: Optional[Figure] = None

    def read(self, output: str) -> float:
        """Returns the number in one run's output. Raises if its unit differs from that of the first run."""
        figure = self._last_figure(_ESCAPE.sub("", output))
        self.first = self.first or figure
        if figure.unit and self.first.unit and _singular(figure.unit) != _singular(self.first.unit):
            raise self._refusal(f"{self.first.text!r} once, and then {figure.text!r}, which may be in another unit")
        return figure.value

    def _last_figure(self, output: str) -> Figure:
        ending = f"ends with {output.strip()[-200:]!r}" if output.strip() else "is empty"
        no_number = self._refusal(f"no positive number where one was expected. Its output {ending}")
        group = min(1, self._pattern.groups)
        matches = [match for match in self._pattern.finditer(output) if match.group(group)]
        if not matches:
            raise no_number
        last = matches[-1]
        matched = last.group(group)
        leading_spaces = len(matched) - len(matched.lstrip())
        start = last.start(group) + leading_spaces
        digits = matched.strip().rstrip("".join(_MULTIPLIERS))
        # A pattern may have cut a number in two, as [0-9.]+ does with 4,600.5.
        before = re.search(r"(?:\d[\d.,]*[.,]|\d+)?\Z", output[max(0, start - 40) : start])
        after = re.match(r"(?:[.,]?\d)*", output[start + len(digits) :])
        whole = f"{before[0] if before else ''}{digits}{after[0] if after else ''}"
        pattern_expects_comma = "," in last.group().replace(matched, "", 1)
        is_cut = whole != digits and not pattern_expects_comma
        if is_cut or not _PLAIN_NUMBER.fullmatch(digits):
            raise self._refusal(
                f"{whole!r}, which is not plainly one number. Give a pattern that finds just the figure"
            )
        suffix = _UNIT.match(output, start + len(digits))
        unit = suffix[1] if suffix else ""
        value = float(digits.replace(",", "")) * _MULTIPLIERS.get(unit, 1)
        if not 0 < value < math.inf:
            raise no_number
        printed = f"{digits}{suffix[0] if suffix else ''}".strip()
        return Figure(value, printed, "" if unit in _MULTIPLIERS else unit)

    def _refusal(self, what: str) -> TimekeepingError:
        return TimekeepingError(f"{self._program} printed {what}.", Code.NO_NUMBER)


def _singular(unit: str) -> str:
    """Returns the unit without a plural s. A short unit such as "ms" keeps its s."""
    return unit.rstrip("s") if len(unit) > 3 else unit
