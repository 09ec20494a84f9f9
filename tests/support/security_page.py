"""Reads the tables of docs/security.md."""

import re
from typing import NamedTuple

from tests.support.controller import REPOSITORY

PAGE = REPOSITORY / "docs/security.md"
COLUMNS = ("reads", "writes", "runs", "calls")
TOOL, GUARD = "timekeeping", "timekeeping guard"


class Claim(NamedTuple):
    """A file, a program or a system call that the page names."""

    pattern: str
    elsewhere: bool  # marked with a dagger: the test's guest does not show it
    group: str | None = None


class Entry(NamedTuple):
    privilege: str
    claims: dict[str, list[Claim]]  # by column


def entries(text):
    """By the name of a module, or TOOL or GUARD."""
    groups = {name.strip("*"): _claims(cell, {}, name.strip("*")) for name, cell in table(text, "group")}
    return {
        name.strip("`"): Entry(
            privilege, {column: _claims(cell, groups) for column, cell in zip(COLUMNS, cells, strict=True)}
        )
        for name, privilege, *cells in table(text, "name")
    }


def table(text, first_heading):
    """The rows of the table that has this heading in its first column."""
    body = re.search(rf"(?m)^\| {first_heading} \|.*\n\|[-|]+\n((?:\|.*\n)+)", text)[1]
    return [[cell.strip() for cell in line.split("|")[1:-1]] for line in body.splitlines()]


def _claims(cell, groups, group=None):
    own = [
        Claim(pattern, bool(dagger), group)
        for item, dagger in re.findall(r"`([^`]+)`(†?)", cell)
        for pattern in _expand_braces(item)
    ]
    return own + [claim for name in re.findall(r"\*\*([\w ]+)\*\*", cell) for claim in groups[name]]


def _expand_braces(item):
    braces = re.search(r"\{(.*?)\}", item)
    if not braces:
        return [item]
    return [each for part in braces[1].split(",") for each in _expand_braces(item.replace(braces[0], part, 1))]
