"""The logs of a saved host, and which boot each of them shows."""

import itertools
import os
import re
from typing import Any, Dict, List, Optional, Tuple

from .._errors import TimekeepingError
from .._host.boot_args import parse_boot_args
from .._host.cmdline import split_words
from .._host.records import DEMOTIONS, KernelLog
from .._root import Root
from .log_lines import merge
from .log_scan import scan_log
from .log_text import Budget, is_quoted_in_json, text_chunks, unquoted
from .supportconfig import is_supportconfig, sections

SOS_DMESG = "sos_commands/kernel/dmesg"
BOOT_DMESG = "var/log/dmesg"
SUPPORTCONFIG = "boot.txt"
_JOURNAL = r"sos_commands/logs/journalctl_--no-pager(?:_--catalog)?"
# What a log can show, by its name. `this` is surely the boot of the report; `last` probably ends with it.
_ROLES = (
    ("this", rf"{SOS_DMESG}|{_JOURNAL}_--boot|boot\.txt"),
    ("earlier", rf"{_JOURNAL}_--boot_-\d|{BOOT_DMESG}\.(?:\d(?:\.gz)?|old)"),
    ("last", _JOURNAL),
    ("syslog", r"var/log/(?:kern\.log|messages|syslog)(?:\.\d\d?|-\d{8})?(?:\.gz|\.xz|\.bz2)?"),
    ("start", BOOT_DMESG),
)
_WHOLE_CMDLINE = 900  # the kernel cuts a longer one short in its log
_DIRECTORIES = ("sos_commands/kernel", "sos_commands/logs", "var/log", "")


def role_of(name: str) -> Optional[str]:
    return next((role for role, pattern in _ROLES if re.fullmatch(pattern, name)), None)


def role_of_named(name: str) -> str:
    """The user says that this log shows the boot of the report."""
    return "start" if name == BOOT_DMESG else "this"


class SavedLogs:
    """Every log that was read, each as its role and what it says."""

    def __init__(self) -> None:
        self.logs: List[Tuple[str, KernelLog]] = []
        self.files: Dict[str, str] = {}  # those that a supportconfig quotes
        self.unread: List[str] = []
        self._budget, self._syslog_budget = Budget(), Budget()

    def read_directory(self, root: Root) -> None:
        for name in (f"{directory}/{name}".lstrip("/") for directory in _DIRECTORIES for name in root.names(directory)):
            role = role_of(name)
            if role is None:
                continue
            try:
                with root.open(name) as file:
                    self.read_if_possible(file, os.fstat(file.fileno()).st_size, name, role)
            except OSError as error:
                self.unread.append(f"{name} cannot be read: {error.strerror or error}")

    def read_if_possible(self, file: Any, size: int, name: str, role: str) -> None:
        try:
            self.read(file, size, name, role)
        except OSError as error:
            self.unread.append(f"{name} cannot be read: {error.strerror or error}")
        except TimekeepingError:
            if role != "syslog":  # a mounted host's syslog may be huge, and the other logs still serve
                raise
            self.unread.append(f"{name} is past the limit for logs")

    def read(self, file: Any, size: int, name: str, role: str) -> None:
        budget = self._syslog_budget if role == "syslog" else self._budget
        budget.require(size, name)
        rest = text_chunks(file, name, budget)
        head = next(rest, b"")
        chunks = itertools.chain([head], rest)
        if is_supportconfig(head):
            for title, section_role, section in sections(chunks, self.files):
                self.logs.append((section_role, scan_log(section, f"{name} ({title})")))
        elif is_quoted_in_json(head):
            log = scan_log(unquoted(chunks), name)
            # Ansible's results hold the text twice, as stdout and as stdout_lines.
            self.logs.append((role, log._replace(earlier=[boot for boot in log.earlier if boot.events != log.events])))
        else:
            self.logs.append((role, scan_log(chunks, name)))

    def this_boot(self, release: Optional[str], cmdline: Optional[str], rates_tsc_first: bool) -> KernelLog:
        """The arguments are what the host's other files say of its boot."""
        found: List[KernelLog] = []
        earlier: List[KernelLog] = []
        foreign: List[str] = []
        for role, log in self._in_order_of_trust():
            release = release or (log.release if role != "earlier" else None)
            other_kernel = log.release not in (None, release)
            if other_kernel and role != "earlier":
                foreign.append(f"{log.source} is from a boot of {log.release}, not {release}")
            stale = role != "this" and _contradicts(log, found, cmdline, rates_tsc_first)
            if role == "earlier" or other_kernel or stale:
                earlier += [*log.earlier, log._replace(earlier=())]
            else:
                found.append(log._replace(ends_early=role == "start"))
        log = _merged(found) if found else KernelLog(None, False, False, [])
        problems = [log.problem if found or foreign else "no saved log holds this boot", *foreign, *self.unread]
        problem = "; ".join(filter(None, problems)) + ("" if found else ": name this boot's log with kernel_log")
        return log._replace(
            earlier=[*earlier, *log.earlier], problem=None if log.complete else problem, foreign=foreign
        )

    def _in_order_of_trust(self) -> List[Tuple[str, KernelLog]]:
        readable = [(role, log) for role, log in self.logs if log.readable]
        rotated = sorted((log for role, log in readable if role == "syslog"), key=_age)
        syslogs = [("syslog", _joined(list(logs))) for __, logs in itertools.groupby(rotated, lambda log: _age(log)[0])]
        roles = [role for role, __ in _ROLES]
        others = [(role, log) for role, log in readable if role != "syslog"]
        return sorted([*others, *syslogs], key=lambda pair: (roles.index(pair[0]), pair[1].source))


def _contradicts(log: KernelLog, found: List[KernelLog], cmdline: Optional[str], rates_tsc_first: bool) -> bool:
    """Whether a log that may have stopped before this boot shows something that this boot cannot have logged."""
    if cmdline and log.cmdline and len(log.cmdline) < _WHOLE_CMDLINE:
        logged, running = (parse_boot_args(split_words(text)).words for text in (log.cmdline, cmdline))
        if logged != running:
            return True
    demotions = {event.kind for event in log.events} & set(DEMOTIONS)
    whole = next((other for other in found if other.complete), None)
    return bool(demotions) and (rates_tsc_first or bool(whole and demotions - {event.kind for event in whole.events}))


def _merged(logs: List[KernelLog]) -> KernelLog:
    whole = next((log for log in logs if log.complete and not log.ends_early), None)
    merged = logs[0]
    for log in logs[1:]:
        merged = merge(merged, log._replace(current=None) if log.ends_early else log)
    if whole:
        return merged._replace(source=whole.source, complete=True)
    return merged._replace(source=", ".join(str(log.source) for log in logs))


def _age(log: KernelLog) -> Tuple[str, int]:
    """Sorts the rotated files of one log together, oldest first."""
    match = re.match(r"(\D+?)(?:\.(\d+)|-(\d+))?(?:\.gz|\.xz|\.bz2)?$", log.source or "")
    name, number, date = match.groups() if match else (log.source or "", None, None)
    return name, -int(number) if number else int(date or 99999999)


def _joined(files: List[KernelLog]) -> KernelLog:
    """A boot that is running when the log is rotated goes on in the next file."""
    boots: List[KernelLog] = []
    for file in files:
        first, *rest = (*file.earlier, file._replace(earlier=()))
        if boots and first.release is None:
            older = boots.pop()
            first = merge(first, older)._replace(complete=older.complete, problem=older.problem)
        boots += [first, *rest]
    return boots[-1]._replace(earlier=boots[:-1])
