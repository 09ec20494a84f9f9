"""Picks the lines about clocks out of a log of any size, in constant memory and in the file's order."""

import re
from typing import Dict, Iterable, Iterator, List, NamedTuple, Optional, Tuple

from .._host.records import DEMOTIONS
from .log_lines import KEYWORDS, LONGEST_LINE, lines_with_keywords, meaning_of
from .log_prefix import (
    clean,
    date_of,
    host_of,
    is_from_a_program,
    seconds_between,
    shape_of,
    uptime_of,
    without_formatting,
)

# Until the order is known, either end may be the newest, so both are kept.
BOOTS_AT_EACH_END = 12
LINES_AT_EACH_END = 12  # of each kind, in each boot
MAX_LINES = 200_000  # with a keyword; a stalling guest logs some thousands
MAX_HOSTS = 20  # the most hosts that a message names

TIME_WAS_SET = "Time has been changed"  # systemd logs this for a step in either direction
LEAST_STEP_BACK_S = 2  # syslog may write lines a second out of order

_KEYWORDS = (*KEYWORDS, "-- Boot ", "-- Reboot --", TIME_WAS_SET)
_BY_SYSTEMD = re.compile(rf" systemd(?:\[1\])?: {TIME_WAS_SET}$")
_BOOT_MARKER = re.compile(r"-- (?:Reboot|Boot \w+) --")


class LogEntry(NamedTuple):
    """One line of a log that is about clocks, or that shows where a boot or the log begins or ends."""

    position: int
    kind: str  # as meaning_of has it; or marker, odd_release (inside other text), or edge (first or last line)
    value: str
    uptime: Optional[float]
    date: Optional[str]
    shape: str  # of the line's start; for a release, of what stands before 'Linux version'

    @property
    def has_time(self) -> bool:
        return self.uptime is not None or self.date is not None


class Excerpt:
    """The entries of one log, with its first and last times and the hosts that it names."""

    def __init__(self, chunks: Iterable[str]) -> None:
        self.has_joined_lines = False
        self.is_flooded = False  # whether reading stopped at MAX_LINES
        self.hosts: Dict[str, bool] = {}  # each host that a line names, and whether it marked the TSC unstable
        # For each boot, its entries by their kind and by whether the TSC was marked unstable by then.
        self._boots: List[Dict[Tuple[str, bool], List[LogEntry]]] = [{}]
        self._boot_is_demoted = False
        self._last_position = 0
        first_line = last_line = last_timed_line = ""
        lines_read = 0
        for text in whole_lines(chunks):
            stripped = "" if text == "\0" * len(text) else text.strip("\0\n \t")  # quick on a hole in the file
            if not stripped:
                continue
            if not first_line:
                first_line = stripped.partition("\n")[0]
                self._add_edge(first_line)
            end_of_previous_piece = last_line
            last_line = stripped.rpartition("\n")[2]
            lines_from_end = reversed(stripped[-LONGEST_LINE:].split("\n"))
            last_timed_line = next((line for line in lines_from_end if _entry_of(line).has_time), last_timed_line)
            for line_above, line in lines_with_keywords(text, _KEYWORDS):
                self._read(clean(line), line_above or end_of_previous_piece)
                lines_read += 1
            if lines_read > MAX_LINES:
                self.is_flooded = True
                break
        self._add_edge(last_line)
        self.is_empty = not first_line
        self.has_kernel_line = uptime_of(last_timed_line) is not None or " kernel: " in last_timed_line
        # Between these two lies the time that the log covers.
        self.ends = (_entry_of(first_line), _entry_of(last_timed_line))
        entries = sorted(entry for boot in self._boots for entries in boot.values() for entry in entries)
        if (seconds_between(self.ends[0].date, self.ends[1].date) or 0) <= 0:
            # The newest line may come first. Then each date is earlier than the one above it, so systemd's
            # TIME_WAS_SET does not show a step back, as `_read` took it to.
            entries = [entry for entry in entries if TIME_WAS_SET not in entry.value]
        # A 'Linux version' inside other text may be only a quotation, and so is no sure start of a boot.
        self.entries = [
            entry._replace(kind="odd_release")
            if entry.kind == "release" and not _has_log_prefix(entry, entries)
            else entry
            for entry in entries
        ]

    def _add_edge(self, raw: str) -> None:
        """Adds the log's first or last line, which shows what precedes or follows the other entries, and when."""
        line = clean(raw[-LONGEST_LINE:])
        gets_own_entry = meaning_of(line) and not is_from_a_program(line)  # from `_read`
        if line and not gets_own_entry:
            self._add("edge", "", line)

    def _read(self, line: str, before: str) -> None:
        """Adds an entry for the line if it has a meaning. It may set `has_joined_lines`. `before` is the line above."""
        if _BY_SYSTEMD.search(line) and _is_earlier(line, before):
            self._add("time_jumped", line, line)
            return
        if _BOOT_MARKER.match(line.lstrip("> ")):
            self._add("marker", "", line)
            return
        if is_from_a_program(line):
            return
        # Three signs show that a paste has lost its line breaks. First: the kernel writes no line this long.
        self.has_joined_lines |= len(line) > LONGEST_LINE
        line = line[:LONGEST_LINE]
        meaning = meaning_of(line)
        if meaning is None:
            return
        kind, value = meaning
        if kind == "release":
            line, __, rest = line.partition("Linux version")
            # Second: another message follows the kernel's version.
            self.has_joined_lines |= meaning_of(rest) is not None
        elif kind != "cmdline" and value != line:  # only a field has a value that is not its whole line
            # Third: the line of a field also says "unstable" or "Unstable", so the field may hide a demotion.
            self.has_joined_lines |= "nstable" in line
        self._add(kind, value, line)

    def _add(self, kind: str, value: str, line: str) -> None:
        """Stores an entry. To bound memory, it drops boots and lines from the middle."""
        if kind in ("release", "marker"):
            self._boots.append({})
            self._boot_is_demoted = False
            if len(self._boots) > 4 * BOOTS_AT_EACH_END:  # a boot may have both a marker and a release
                del self._boots[2 * BOOTS_AT_EACH_END]
        self._boot_is_demoted |= kind in DEMOTIONS
        host = host_of(line)
        if host and (host in self.hosts or len(self.hosts) < MAX_HOSTS):
            self.hosts[host] = self.hosts.get(host, False) or kind in DEMOTIONS
        self._last_position += 1
        # The lines on both sides of a demotion are kept too, since they can show its trigger.
        entries = self._boots[-1].setdefault((kind, self._boot_is_demoted), [])
        entries.append(_entry_of(line, self._last_position, kind, value))
        if len(entries) > 2 * LINES_AT_EACH_END:
            del entries[LINES_AT_EACH_END]


def _is_earlier(line: str, before: str) -> bool:
    """Returns whether the line's date is clearly earlier than that of the line above it."""
    return (seconds_between(date_of(line), date_of(before)) or 0) >= LEAST_STEP_BACK_S


def _entry_of(line: str, position: int = 0, kind: str = "edge", value: str = "") -> LogEntry:
    return LogEntry(position, kind, value, uptime_of(line), date_of(line), shape_of(line))


def _has_log_prefix(release: LogEntry, entries: List[LogEntry]) -> bool:
    """Returns whether the text before 'Linux version' is a log's prefix: it has no words, or other lines have it."""
    shape = release.shape
    if shape.endswith('"'):  # in CSV and in the journal's JSON, other fields follow the message
        return False
    if not re.search("[A-Za-z]", shape) or shape.endswith("kernel:"):
        return True
    return any(entry.kind != "release" and entry.shape.startswith(shape) for entry in entries)


def whole_lines(chunks: Iterable[str]) -> Iterator[str]:
    """Yields the text in pieces that end at a line's end. Only a line far longer than any of the kernel's is split."""
    unfinished = ""
    for chunk in chunks:
        whole, newline, unfinished = (unfinished + chunk).rpartition("\n")
        yield without_formatting(whole + newline)
        if len(unfinished) > 4 * LONGEST_LINE:
            yield unfinished[:-100]
            unfinished = unfinished[-LONGEST_LINE - 100 :]  # they overlap, so that no keyword is cut
    yield without_formatting(unfinished)
