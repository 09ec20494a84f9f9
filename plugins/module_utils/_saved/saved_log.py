"""Reads the logs of a saved host, and decides which boot each of them shows."""

import itertools
import os
import re
from typing import Any, Dict, Iterator, List, Optional, Tuple

from .._errors import TimekeepingError
from .._host.boot_args import parse_boot_args
from .._host.cmdline import split_words
from .._host.records import DEMOTIONS, KernelLog
from .._logs.log_entries import Excerpt
from .._logs.log_prefix import date_of, uptime_of
from .._logs.log_summary import is_demoted, merge
from .._root import Root
from .log_scan import of_several_hosts, scan_log, summarize_log
from .log_text import Budget, text_chunks, unquoted
from .pasted import Paste
from .rotation import join_rotated
from .supportconfig import is_supportconfig, sections

SOS_DMESG = "sos_commands/kernel/dmesg"
BOOT_DMESG = "var/log/dmesg"
SUPPORTCONFIG = "boot.txt"
SUPPORTCONFIG_FILES = (SUPPORTCONFIG, "ntp.txt", "messages.txt")
_JOURNAL = r"sos_commands/logs/journalctl_--no-pager(?:_--catalog)?"
# What a log can show, by its name. `this` is surely the boot of the report; `last` probably ends with it.
_ROLES = (
    ("this", rf"{SOS_DMESG}|{_JOURNAL}_--boot|boot\.txt"),
    ("earlier", rf"{_JOURNAL}_--boot_-\d|(?:var/log/)?dmesg\.(?:\d(?:\.gz)?|old)"),
    ("last", rf"{_JOURNAL}|(?:dmesg|journal|journalctl|kernel|console|messages|syslog|ntp)\.(?:txt|log)"),
    ("syslog", r"(?:var/log/)?(?:kern\.log|messages|syslog)(?:\.\d\d?|-\d{8})?(?:\.gz|\.xz|\.bz2)?"),
    ("start", r"(?:var/log/)?dmesg"),
)
_WHOLE_CMDLINE = 900  # the kernel cuts a longer one short in its log
_DIRECTORIES = ("sos_commands/kernel", "sos_commands/logs", "var/log", "")


def role_of(name: str) -> Optional[str]:
    """Returns which boot a log of this name can show, as a role of _ROLES, or None if the file is not a log."""
    return next((role for role, pattern in _ROLES if re.fullmatch(pattern, name)), None)


def role_of_named(name: str) -> str:
    """Returns the role of a log that the user named. Such a log is taken to show the boot of the report."""
    return "start" if name == BOOT_DMESG else "this"


def is_loose(name: str) -> bool:
    """Whether a log lies at the top, as in a copy of /var/log, and not where a host or a report keeps it."""
    return "/" not in name and name not in SUPPORTCONFIG_FILES


class SavedLogs:
    """Holds every log that was read, each as its role and its summary."""

    def __init__(self, sharing: Optional["SavedLogs"] = None) -> None:
        """Starts with no logs. With `sharing`, both objects count against the same size limits."""
        self.logs: List[Tuple[str, KernelLog]] = []
        self.files: Dict[str, str] = {}  # those that a supportconfig or a paste quotes
        self._budget: Budget = sharing._budget if sharing else Budget()
        self._syslog_budget: Budget = sharing._syslog_budget if sharing else Budget()

    def read_directory(self, root: Root) -> None:
        """Reads every log under `root`. Logs at its top count only if it has no other log."""
        names = (f"{directory}/{name}".lstrip("/") for directory in _DIRECTORIES for name in root.names(directory))
        logs = [name for name in names if role_of(name)]
        for name in [name for name in logs if not is_loose(name)] or logs:
            role = str(role_of(name))
            try:
                with root.open(name) as file:
                    size = os.fstat(file.fileno()).st_size
                    is_tail = root.path(name).endswith(".tailed")
                    self.read_if_possible(file, size, name, role, is_tail)
            except OSError as error:
                self._add_unread(name, role, f"cannot be read: {error.strerror or error}")

    def read_if_possible(self, file: Any, size: int, name: str, role: str, is_tail: bool) -> None:
        """Reads a log, or notes why it cannot be read. `is_tail` says that sos kept only the end of the file."""
        try:
            self.read(file, size, name, role)
        except OSError as error:
            self._add_unread(name, role, f"cannot be read: {error.strerror or error}")
        except TimekeepingError:
            if role != "syslog":  # a mounted host's syslog may be huge, and the other logs still serve
                raise
            self._add_unread(name, role, "is past the limit for logs")
        if is_tail and role == "syslog" and self.logs:
            log = self.logs[-1][1]
            if log.readable and log.release is None:
                self.logs[-1] = role, log._replace(damaged=True, problem=f"only the end of {name} was saved")

    def _add_unread(self, name: str, role: str, why: str) -> None:
        self.logs.append(
            (role, KernelLog(name, readable=False, complete=False, events=[], problem=f"{name} {why}", damaged=True))
        )

    def read(self, file: Any, size: int, name: str, role: str) -> None:
        """Adds one file's logs to `logs`, and the files that it quotes to `files`. `role` is one of _ROLES."""
        budget = self._syslog_budget if role == "syslog" else self._budget
        budget.require(size, name)
        rest = text_chunks(file, name, budget)
        head = next(rest, "")
        chunks = itertools.chain([head], rest)
        # A person may have made such a file, with prompts and commands in it. sos writes its journal files itself.
        may_be_paste = role in ("this", "last") and not re.match(_JOURNAL, name)
        if is_supportconfig(head):
            for title, section_role, section in sections(chunks, self.files):
                self.logs.append((section_role, scan_log(section, f"{name} ({title})", one_host=True)))
        elif may_be_paste:
            self.logs.append((role, self._read_paste(unquoted(chunks), name)))
        else:
            log = scan_log(chunks, name, one_host=role != "syslog")
            # An empty file means that nothing was logged. A file with text but no log lines means lost lines.
            has_lost_lines = bool(head.strip() and not log.readable)
            self.logs.append((role, log._replace(damaged=log.damaged or has_lost_lines)))

    def _read_paste(self, chunks: Iterator[str], name: str) -> KernelLog:
        """Returns the summary of a log with pasted commands around it, and keeps the files that those print."""
        paste = Paste()
        excerpt = Excerpt(paste.watch(chunks))  # this also fills `paste`
        log = summarize_log(excerpt, name)
        if len(excerpt.hosts) > 1:  # the summary already says so
            return log
        if len(paste.hosts) > 1:
            is_demoted_by_host = dict.fromkeys(paste.hosts, False)  # a prompt shows only the host's name
            return of_several_hosts(name, is_demoted_by_host)
        if paste.conflicts:
            problem = f"{name} shows several values of {' and '.join(paste.conflicts)}: give those of one host and time"
            return KernelLog(name, readable=True, complete=False, events=[], problem=problem, damaged=True)
        self.files.update(paste.files)
        if paste.denial and not log.readable:
            return log._replace(problem=f"{name} holds the error '{paste.denial}': read the log again as root")
        if paste.is_cut and log.readable:
            # The lines that were cut may hold a later switch of clocksource. So the last switch counts only if no cut
            # follows it, and the TSC was already marked unstable: otherwise the cut may hide just that.
            last_switch_is_final = is_demoted(log) and not paste.hides_the_end
            last_clocksource = log.current if last_switch_is_final else None
            return log._replace(
                complete=False, damaged=True, current=last_clocksource, problem=f"lines were cut from {name}"
            )
        if paste.is_filtered and log.readable and not log.damaged:
            return log._replace(complete=False, problem=f"{name} holds only the lines that a filter let through")
        return log

    def this_boot(self, release: Optional[str], cmdline: Optional[str], rates_tsc_first: bool) -> KernelLog:
        """Returns one log of the report's boot, merged from all logs that show it. The others become earlier boots.

        The arguments are what the host's other files say of that boot. `rates_tsc_first` is whether the kernel lists
        tsc as its best clocksource.
        """
        logs_of_this_boot: List[KernelLog] = []
        earlier_boots: List[KernelLog] = []
        other_kernel_notes: List[str] = []
        for role, log in self._in_order_of_trust():
            if not release:
                release = log.release if role != "earlier" else None
            other_kernel = log.release not in (None, release)
            if other_kernel and role != "earlier":
                other_kernel_notes.append(f"{log.source} is from a boot of {log.release}, not {release}")
            stale = role != "this" and _contradicts(log, logs_of_this_boot, cmdline, rates_tsc_first)
            if role == "earlier" or other_kernel or stale:
                earlier_boots += [*log.earlier, log._replace(earlier=())]
            else:
                logs_of_this_boot.append(log._replace(ends_early=role == "start"))
        log = (
            _merged(logs_of_this_boot)
            if logs_of_this_boot
            else KernelLog(None, readable=False, complete=False, events=[])
        )
        unread_problems = [
            each.problem for __, each in self.logs if not each.readable and (each.damaged or not logs_of_this_boot)
        ]
        problems = [log.problem, *other_kernel_notes, *unread_problems]
        if not (logs_of_this_boot or unread_problems):
            problems.append("no saved log holds this boot: name this boot's log with kernel_log")
        problem = "; ".join(dict.fromkeys(filter(None, problems)))  # each once, in order
        earlier_boots = [boot for boot in (*earlier_boots, *log.earlier) if not _is_copy(boot, log)]
        return log._replace(
            earlier=earlier_boots, problem=None if log.complete else problem, foreign=other_kernel_notes
        )

    def _in_order_of_trust(self) -> List[Tuple[str, KernelLog]]:
        """Returns each readable log with its role, in the order of _ROLES. Rotated files are joined into one log."""
        syslogs = [("syslog", log) for log in join_rotated(log for role, log in self.logs if role == "syslog")]
        others = [(role, log) for role, log in self.logs if role != "syslog"]
        roles = [role for role, __ in _ROLES]
        readable = [(role, log) for role, log in (*others, *syslogs) if log.readable]
        return sorted(readable, key=lambda pair: (roles.index(pair[0]), pair[1].source))


def _is_copy(boot: KernelLog, log: KernelLog) -> bool:
    """Whether an earlier boot is really this boot, as when a log was pasted twice or the host booted only once."""
    timed = [event for event in boot.events if uptime_of(event.line) or date_of(event.line)]
    return bool(timed) and all(event in log.events for event in timed)


def _contradicts(
    log: KernelLog, logs_of_this_boot: List[KernelLog], cmdline: Optional[str], rates_tsc_first: bool
) -> bool:
    """Whether a log that may have stopped before this boot shows something that this boot cannot have logged."""
    if cmdline and log.cmdline and len(log.cmdline) < _WHOLE_CMDLINE:
        logged, running = (parse_boot_args(split_words(text)).words for text in (log.cmdline, cmdline))
        if logged != running:
            return True
    demotions = {event.kind for event in log.events} & set(DEMOTIONS)
    if not demotions:
        return False
    # A TSC that was marked unstable in this boot would not be rated first.
    if rates_tsc_first:
        return True
    complete_log = next((other for other in logs_of_this_boot if other.complete), None)
    return bool(complete_log and demotions - {event.kind for event in complete_log.events})


def _merged(logs: List[KernelLog]) -> KernelLog:
    """Merges the logs of one boot. The first is trusted most."""
    complete_log = next((log for log in logs if log.complete and not log.ends_early), None)
    merged = logs[0]
    for log in logs[1:]:
        # A log that stops once the host is up, as var/log/dmesg does, cannot show the present clocksource.
        merged = merge(merged, log._replace(current=None) if log.ends_early else log)
    if complete_log:
        return merged._replace(source=complete_log.source, complete=True)
    return merged._replace(source=", ".join(str(log.source) for log in logs))
