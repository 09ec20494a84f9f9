"""Removes from a stored report the boot arguments that hosts no longer send.

Releases up to 2.0.0 sent more of the kernel command line. A report of this release is left unchanged.
"""

import re
from typing import Any

from ...module_utils._host.cmdline import HIDDEN, LONGEST_LINE, split_words
from ...module_utils._host.hiding import shown_arguments, shown_line, without_count
from .host import ReportHost
from .records import Record

_BOOT_FILE = re.compile(
    r"/(?:boot|efi|etc/default/grub|etc/kernel)\b|.*(?:/loader/entries/|/grubenv$|default entry\)$)"
)
_PROGRAM_FAILED = r"(?:exited with \d+|was killed, or ran over \d+ s): "
# The messages of those releases that quote a command line, a boot file or a program's output: what stands before the
# quote, and what follows it. A quote whose end is not found goes on to the end of the message.
_QUOTING_MESSAGES = (
    ("(?:to judge by|no entry gives) its command line, ", r"\n[A-Z]"),
    (r"GRUB would reject the . in the arguments that \S+ gives it: ", r"\nClose the quote"),
    (f"since the shell {_PROGRAM_FAILED}", r"\n(?:Fix|Repair) /"),
    (f"(?:(?:set-kargs`|refresh`|mkconfig) failed|wrote no menu)\\. It {_PROGRAM_FAILED}", r"\nFix that"),
    (r"The default entry (?:of|in) /\S+ has (?!a quote)", ", which (?:differs in other arguments|/\\S+ does not give)"),
    ("ostree was (?:given|to give the next deployment) ", r"\. Look at `ostree"),
    ("""The entry (?=['"])""", r" of /\S+ would "),
    (r"snapshot entries in \S+ the first of them ", ", keep "),
)
_ANY_QUOTE = "|".join(start for start, __ in _QUOTING_MESSAGES)


class Cleaner:
    """Cleans one report: first its hosts, then its rollout."""

    def __init__(self) -> None:
        self.has_hidden = False  # whether there was anything to take out of a host
        self._lines: dict[str, str] = {}  # what to show of the hosts' log lines, which the rollout may quote too

    def clean_host(self, host: ReportHost) -> None:
        """Cleans `host` in place, and remembers its log lines for `clean_rollout`, which must be called later."""
        records = host.records()
        events = host.facts.events if host.facts else ()
        lines = {event.line: shown_line(event.line) for event in events}
        lines = {line: shown for line, shown in lines.items() if shown != line}
        self._lines.update(lines)
        reason = _cleaned(host.reason, lines)
        self.has_hidden |= reason != host.reason
        host.reason = reason
        cleaned = {
            "facts": _cleaned(records["facts"], lines) if lines else records["facts"],
            "result": records["result"] and _clean_result(records["result"], lines),
        }
        for key, record in cleaned.items():
            if record != records[key]:
                host.take(key, record)
                self.has_hidden = True

    def clean_rollout(self, rollout: Record) -> Record:
        """Returns the rollout with its quotes hidden and without its command.

        The command is removed because it can carry out only the plan as it was first written.
        """
        keys = [key for key in ("stopped_by", "planned_against_done") if rollout.get(key)]
        return rollout | {key: _cleaned(rollout[key], self._lines) for key in keys} | {"command": None}


def _clean_result(result: Record, lines: dict[str, str]) -> Record:
    texts = {key: _cleaned(result[key], lines) for key in ("reason", "actions", "warnings") if key in result}
    diff = {"diff": list(map(_clean_diff, result["diff"]))} if result.get("diff") else {}
    return result | texts | diff


def _clean_diff(file: Record) -> Record:
    """Returns a boot file's diff with only the kernel arguments that may be shown. Other diffs are unchanged."""
    if not _BOOT_FILE.match(file["path"]):
        return file
    sides = {key: _arguments_in(file[key]) for key in ("before", "after") if file.get(key)}
    # The digest that release 2.0.0 stored was made from the whole text, with its secrets.
    return {key: value for key, value in file.items() if key != "digest"} | sides


def _arguments_in(text: str) -> str:
    """Returns the kernel arguments in a boot file's stored text, as a host would show them today.

    The text cannot be sourced or parsed as it was on its host, so each of its words counts as an argument.
    """
    is_cleaned = without_count(text) != text  # only a cleaned text has the line that counts the hidden arguments
    if is_cleaned:
        return text
    code = re.sub(r"(?ms)^timekeeping_edit\(\) \{$.*?^\}$|^[ \t]*#[^\n]*", "", text)
    values = re.sub(r"""(?m)^(?:export )?(?:GRUB_CMDLINE_\w+|timekeeping_add)\+?=(["']?)(.*)\1$""", r"\2", code)
    return shown_arguments([word for line in values.splitlines() for word in split_words(line[:LONGEST_LINE])])


def _cleaned(value: Any, lines: dict[str, str]) -> Any:
    """Returns `value` with the quoted boot lines hidden in each of its strings.

    `lines` maps each line of the host's log to the form in which it may be shown.
    """
    if isinstance(value, dict):
        return {key: _cleaned(item, lines) for key, item in value.items()}
    if isinstance(value, list):
        return [_cleaned(item, lines) for item in value]
    if not isinstance(value, str):
        return value
    for line in sorted(lines, key=len, reverse=True):
        value = value.replace(line, lines[line])
    if not re.search(_ANY_QUOTE, value):
        return value
    for start, end in _QUOTING_MESSAGES:
        value = re.sub(f"(?s)({start}).*?(?={end}|\\Z)", f"\\1{HIDDEN}", value)
    return value
