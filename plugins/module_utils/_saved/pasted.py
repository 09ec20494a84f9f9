"""Reads the commands that people paste around a log, and what those commands printed."""

import re
from typing import Dict, Iterable, Iterator, List, Optional, Set

from .._daemons.reports import PASTED, REPORT_LINE
from .._host.source_names import KNOWN_SOURCES, SOURCE_NAME
from .._host.sources import AVAILABLE, CURRENT
from .._logs.log_lines import LONGEST_LINE
from .._logs.log_prefix import clean, date_of, short_name, uptime_of, without_formatting

CHARACTERS_AT_EACH_END = 1 << 16  # commands stand before or after a long log, and not inside it
_LONGEST_PASTED_LINE = 4 * LONGEST_LINE  # a kernel command line can be longer than a line of the log

CMDLINE = "proc/cmdline"
CPUINFO = "proc/cpuinfo"
UPTIME = "proc/uptime"
UNAME = "sos_commands/kernel/uname_-a"
# As `grep -H` prints a file: its path, a colon and a line.
_QUOTED_FILE = re.compile(
    r"""(?: \S*?\b(current|available)_clocksource
          | /(proc/(?:cmdline|cpuinfo|uptime|sys/kernel/osrelease) | sys/hypervisor/\w*type | sys/class/dmi/id/\w+)
        ):(?!\ )(.*)""",
    re.VERBOSE,
)
# What a command prints for each way of naming a file. The first match wins.
_OPERANDS = (
    (r"\{current,available\}_clocksource", [CURRENT, AVAILABLE]),
    (r"\{available,current\}_clocksource|\*_?clocksource\b(?!/)|clocksource0/\*", [AVAILABLE, CURRENT]),
    (r"current_clocksource|clocksource[0*]/cur\w*\*", [CURRENT]),
    (r"available_clocksource|clocksource[0*]/av\w*\*", [AVAILABLE]),
    (r"/proc/cmdline", [CMDLINE]),
)
_OPERAND = re.compile("|".join(f"({pattern})" for pattern, __ in _OPERANDS))
_REPORT_LINE = re.compile(REPORT_LINE)
_UNAME = re.compile(r"Linux \S+ \d+\.\d+\S* #\d")
_COMMENT = re.compile(r"# *(?:(?i:output|result|returns|prints):? *|=> *)?")  # a bug report's template asks for this
_PROMPT = re.compile(r"(?:\[?[\w.-]+@([\w.-]+)[^$#%>]{0,200}|([\w.-]+):[~/]\S* ?)[$#%>] ")
_ANSIBLE_HEADER = re.compile(r"([\w.-]+) \| (?:CHANGED|SUCCESS)\b.*>>$")
_LOG_COMMAND = r"\b(?:dmesg|journalctl)\b|/var/log/"
_ABOUT_THE_CLOCK = re.compile(rf"{_LOG_COMMAND}|clocksource|/proc/cmdline|chronyc|ntpq|timedatectl")
_FILTER = re.compile(
    rf"(?:{_LOG_COMMAND}).*(?:\| *(?:sudo )?(?:\w?grep|rg|sed|awk)\b| -g | --grep| -p )|grep .*/var/log/"
)
_HEAD = re.compile(rf"(?:{_LOG_COMMAND}).*\| *head\b")
_OMISSION = re.compile(r"[\[(<-]* ?(?:\.\.\.+|\u2026|(?i:snip)) ?[\])>-]*")
_DENIED = re.compile(r"(?:Operation not permitted|Permission denied)\.?$|insufficient permissions|not seeing messages")


class Paste:
    """Collects what the lines around a log say, from the start and the end of a pasted text."""

    def __init__(self) -> None:
        self.files: Dict[str, str] = {}  # by the name that a sosreport has for each
        self.hosts: Set[str] = set()  # those whose prompt ran a command about the clock
        self.is_filtered = False  # lines of some kinds were left out
        self.denial: Optional[str] = None
        self._is_cut_by_head = False
        # None if the text has no mark such as "...". Else whether the last mark follows the last switch of clocksource.
        self._omission_follows_switch: Optional[bool] = None
        self._expected_files: List[str] = []
        self._values: Dict[str, Set[str]] = {}
        self._cpu_fields: Dict[str, str] = {}
        self._report_lines: List[str] = []

    def watch(self, chunks: Iterable[str]) -> Iterator[str]:
        """Yields the chunks unchanged. After the last one, it reads the start and the end of the text."""
        head = ""
        tail = ""
        length = 0
        for chunk in chunks:
            room = CHARACTERS_AT_EACH_END - len(head)
            head += chunk[:room]
            tail = (tail + chunk[room:])[-CHARACTERS_AT_EACH_END:]
            length += len(chunk)
            yield chunk
        if length == len(head) + len(tail):
            self._read_lines(head + tail)
        else:
            # The middle was dropped. The line at each cut is left out, since a part of a line can mean something else.
            self._read_lines(head.rpartition("\n")[0])
            self._read_lines(tail.partition("\n")[2])
        self._fill_files()

    def _read_lines(self, text: str) -> None:
        """Reads one unbroken part of the paste. A command in an earlier part says nothing about its lines."""
        self._expected_files = []
        for line in without_formatting(text).split("\n"):
            self._read(clean(line[:_LONGEST_PASTED_LINE]).lstrip("> ").strip("` "))

    def _fill_files(self) -> None:
        """Adds to `files` each file whose content the lines have shown."""
        lines = {CPUINFO: list(self._cpu_fields.values()), PASTED: self._report_lines}
        self.files.update({name: "\n".join(found) for name, found in lines.items() if found})
        # Two values for one file are from two hosts or two moments, and nothing says which is meant.
        for name, values in self._values.items():
            if len(values) == 1:
                self.files[name] = next(iter(values))

    @property
    def is_cut(self) -> bool:
        """Returns whether `head` or a mark such as "..." shows that lines were left out."""
        return self._is_cut_by_head or self._omission_follows_switch is not None

    @property
    def hides_the_end(self) -> bool:
        """Returns whether lines were left out after the last switch of clocksource."""
        return self._is_cut_by_head or bool(self._omission_follows_switch)

    @property
    def conflicts(self) -> List[str]:
        """Returns the names of the files for which the text shows more than one value."""
        return sorted(name.rpartition("/")[2] for name, values in self._values.items() if len(values) > 1)

    def _read(self, line: str) -> None:
        """Notes what one line shows. Lines must come in order: a command says which files the next lines hold."""
        if not line or self._read_output(line):
            return
        self._expected_files = []
        if self._omission_follows_switch and " to clocksource" in line:
            self._omission_follows_switch = False
        is_log_line = uptime_of(line) is not None or (date_of(line) and not _PROMPT.match(line))
        if is_log_line:
            return
        self._expected_files = _files_printed_by(line)
        # `grep -q`, as in our own collection line, prints nothing and so filters nothing.
        self.is_filtered |= _FILTER.search(line) is not None and "grep -q" not in line
        self._is_cut_by_head |= _HEAD.search(line) is not None
        if _OMISSION.fullmatch(line):
            self._omission_follows_switch = True
        # Nobody may read sysfs's unbind_clocksource, so that error says nothing about the log.
        if not self.denial and _DENIED.search(line) and "unbind_" not in line:
            self.denial = line[:200]
        named = _ANSIBLE_HEADER.match(line)
        if not named and _ABOUT_THE_CLOCK.search(line):
            named = _PROMPT.match(line)
        if not named:
            return
        host = short_name(named.group(named.lastindex or 0))  # only the group with the host's name has matched
        if host:
            self.hosts.add(host)

    def _read_output(self, line: str) -> bool:
        """Keeps the line if it is part of a file or of a time client's output, and returns whether it is."""
        quoted = _QUOTED_FILE.match(line)
        comment = _COMMENT.match(line)
        answer = line[comment.end() :] if comment else line
        # The groups of `quoted`: 1 is "current" or "available", 2 is any other file's path, and 3 is the content.
        if quoted and quoted.group(2) == CPUINFO:
            self._cpu_fields[quoted.group(3).partition(":")[0]] = quoted.group(3)
        elif quoted and quoted.group(2) == UPTIME:  # it differs from one moment to the next
            self.files[UPTIME] = quoted.group(3)
        elif quoted:
            self._keep(quoted.group(2) or (CURRENT if quoted.group(1) == "current" else AVAILABLE), quoted.group(3))
        elif self._expected_files and _looks_like_content(self._expected_files[0], answer):
            self._keep(self._expected_files.pop(0), answer)
        elif line.startswith("BOOT_IMAGE="):
            self._keep(CMDLINE, line)
        elif _UNAME.match(line):
            self._keep(UNAME, line)
        elif _REPORT_LINE.match(line):
            self._report_lines.append(line)
        else:
            return False
        return True

    def _keep(self, name: str, text: str) -> None:
        """Notes `text` as one value of the file `name`. Several different values are a conflict."""
        self._values.setdefault(name, set()).add(" ".join(text.split()))


def _files_printed_by(command: str) -> List[str]:
    """Returns the files that a command prints whole, in their order."""
    if re.search(r"\b(?:echo|tee|grep|ls)\b", command):  # these print something else, or only a part
        return []
    return [name for match in _OPERAND.finditer(command) for name in _OPERANDS[(match.lastindex or 1) - 1][1]]


def _looks_like_content(name: str, line: str) -> bool:
    """Returns whether the line can be the content of the file `name`.

    A command may be followed by an error or by somebody's remark instead of its output.
    """
    words = line.split()
    if name == CMDLINE:
        is_logged = uptime_of(line) is not None or date_of(line) is not None
        if not words or is_logged:
            return False
        assignments = sum("=" in word for word in words)
        is_mostly_assignments = 2 * assignments >= len(words)
        return "root=" in line or is_mostly_assignments
    known = sum(word in KNOWN_SOURCES for word in words)
    is_mostly_known = 2 * known > len(words)
    is_list = all(SOURCE_NAME.match(word) for word in words) and is_mostly_known
    return is_list and (name == AVAILABLE or len(words) == 1)
