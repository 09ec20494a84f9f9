"""Picks the lines that matter out of a log of any size, in constant memory and in the file's order."""

import re
from typing import Dict, Iterable, Iterator, List, NamedTuple, Optional

from .log_lines import KEYWORDS, LONGEST_LINE, lines_with_keywords, meaning_of
from .log_prefix import clean, date_of, is_from_a_program, is_known_prefix, uptime_of, without_formatting

# Until the order is known, either end may be the newest, so both are kept.
BOOTS_AT_EACH_END = 12
LINES_AT_EACH_END = 12  # of each kind, in each boot
MAX_LINES = 200_000  # with a keyword; a stalling guest logs some thousands

_KEYWORDS = (*KEYWORDS, b"-- Boot ", b"-- Reboot --")
_BOOT_MARKER = re.compile(r"-- (?:Reboot|Boot \w+) --")


class Entry(NamedTuple):
    position: int
    kind: str  # as meaning_of has it; or marker, odd_release (after an unknown prefix), or edge (first or last line)
    value: str
    uptime: Optional[float]
    date: Optional[str]

    @property
    def has_time(self) -> bool:
        return self.uptime is not None or self.date is not None


class Excerpt:
    def __init__(self, chunks: Iterable[bytes]) -> None:
        self.has_joined_lines = False
        self.is_flooded = False
        self._boots: List[Dict[str, List[Entry]]] = [{}]
        self._count = 0
        first = last = b""
        lines_read = 0
        for text in whole_lines(chunks):
            stripped = b"" if text == bytes(len(text)) else text.strip(b"\0\n \t")  # quick on a hole in the file
            if not stripped:
                continue
            if not first:
                first = stripped.partition(b"\n")[0]
                self._add_edge(first)
            last = stripped.rpartition(b"\n")[2]
            for line in lines_with_keywords(text, _KEYWORDS):
                self._read(clean(line))
                lines_read += 1
            if lines_read > MAX_LINES:
                self.is_flooded = True
                break
        self._add_edge(last)
        self.is_empty = not first
        self.entries = sorted(entry for boot in self._boots for entries in boot.values() for entry in entries)

    def _add_edge(self, raw: bytes) -> None:
        """Tells that something precedes or follows the other entries, and when."""
        line = clean(raw[-LONGEST_LINE:])
        if line and not (meaning_of(line) and not is_from_a_program(line)):
            self._add("edge", "", line)

    def _read(self, line: str) -> None:
        if _BOOT_MARKER.match(line):
            self._add("marker", "", line)
            return
        if is_from_a_program(line):
            return
        self.has_joined_lines |= len(line) > LONGEST_LINE
        line = line[:LONGEST_LINE]
        meaning = meaning_of(line)
        if meaning is None:
            return
        kind, value = meaning
        if kind == "release":
            prefix, __, rest = line.partition("Linux version")
            self.has_joined_lines |= meaning_of(rest) is not None
            kind = kind if is_known_prefix(prefix) else "odd_release"
        elif kind != "cmdline" and value != line:
            self.has_joined_lines |= "nstable" in line
        self._add(kind, value, line)

    def _add(self, kind: str, value: str, line: str) -> None:
        if kind in ("release", "marker"):
            self._boots.append({})
            if len(self._boots) > 4 * BOOTS_AT_EACH_END:  # a boot may have both a marker and a release
                del self._boots[2 * BOOTS_AT_EACH_END]
        self._count += 1
        entries = self._boots[-1].setdefault(kind, [])
        entries.append(Entry(self._count, kind, value, uptime_of(line), date_of(line)))
        if len(entries) > 2 * LINES_AT_EACH_END:
            del entries[LINES_AT_EACH_END]


def whole_lines(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Cuts `chunks` again, at line ends. Only a line far longer than any of the kernel's is split."""
    unfinished = b""
    for chunk in chunks:
        whole, newline, unfinished = (unfinished + chunk.replace(b"\r", b"\n")).rpartition(b"\n")
        yield without_formatting(whole + newline)
        if len(unfinished) > 4 * LONGEST_LINE:
            yield unfinished[:-100]
            unfinished = unfinished[-LONGEST_LINE - 100 :]  # they overlap, so that no keyword is cut
    yield without_formatting(unfinished)
