"""Paragraphs and tables for a terminal."""

import textwrap
from typing import List, Optional, Sequence, TypeVar

from .text import count, printable

WIDTH = 100
WIDEST_CELL = 40
MOST_ROWS = 10
MOST_GROUPS = 4

Lines = List[str]
Item = TypeVar("Item")


def joined(sections: Sequence[Lines]) -> str:
    """Joins paragraphs with blank lines, and leaves out the empty ones."""
    return "\n\n".join("\n".join(section) for section in sections if section)


def listed(items: List[Item]) -> List[Item]:
    """Returns a short list whole, and only the start of a long one, so that the summary by cause has room."""
    return items if len(items) <= MOST_ROWS else items[: MOST_ROWS // 2]


def more(number: int, noun: str) -> Lines:
    """Returns the line that says how many items were left out, if any were."""
    return [f"... and {count(number, 'more ' + noun)} in the report"] if number > 0 else []


def wrap(text: Optional[str], indent: str = "", most: int = 10) -> Lines:
    """Returns the text as at most `most` printable lines."""
    return textwrap.wrap(
        printable(text or ""),
        WIDTH,
        initial_indent=indent,
        subsequent_indent="  ",
        break_on_hyphens=False,
        max_lines=most,
        placeholder=" ...",
    )


def table(header: Sequence[str], rows: Sequence[Sequence[object]], right: Sequence[int]) -> Lines:
    """Returns the lines of a table. `right` lists the columns that are aligned to the right."""
    if not rows:
        return []
    cells = [[_cell(value) for value in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*cells)]
    aligners = [str.rjust if index in right else str.ljust for index in range(len(header))]
    lines = []
    for row in cells:
        padded = [align(cell, width) for align, cell, width in zip(aligners, row, widths)]
        lines.append("  ".join(padded).rstrip())
    return lines


def _cell(value: object) -> str:
    text = "-" if value is None else printable(value)
    return text if len(text) <= WIDEST_CELL else f"{text[: WIDEST_CELL - 3]}..."
