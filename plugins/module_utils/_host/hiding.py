"""Hides all text that is not about time before it leaves the host. Any other word may be a password."""

import re
from typing import Sequence

from .boot_args import parse_boot_args
from .cmdline import HIDDEN
from .log_phrases import PHRASE
from .records import KernelLog

_COUNT_LINE = r"(?m)^# \d+ other arguments? hidden\n\Z"
# A statement from one of these clients needs no hiding: a pattern has cut it from a report, and it is no log line.
_CLIENTS = ("chronyc", "ntpq", "timedatectl")


def shown_arguments(words: Sequence[str]) -> str:
    """Returns one side of a diff: a line with the arguments that bear on time, and a line that counts the others."""
    shown = parse_boot_args(words).words
    others = len(words) - len(shown)
    line = f"{' '.join(shown)}\n" if shown else ""
    return f"{line}# {others} other argument{'' if others == 1 else 's'} hidden\n"


def without_count(text: str) -> str:
    """Returns a text of `shown_arguments` without the line that counts. Any other text stays as it is."""
    return re.sub(_COUNT_LINE, "", text)


def shown_line(line: str) -> str:
    """Returns a log line with all but the known phrases hidden. A console can mix a command line into any line."""
    shown = ""
    position = 0
    for phrase in re.finditer(PHRASE, line):
        shown += _shown_gap(line[position : phrase.start()]) + phrase.group()
        position = phrase.end()
    return shown + _shown_gap(line[position:])


def _shown_gap(text: str) -> str:
    """Returns the text between two phrases as <hidden>, unless it is only blanks and one mark of punctuation."""
    if re.fullmatch(r"\s*[.,:!]?\s*", text):
        return text
    return (" " if text[0].isspace() else "") + HIDDEN + (" " if text[-1].isspace() else "")


def log_without_values(log: KernelLog) -> KernelLog:
    """Returns the log, with `shown_line` applied to each line that the facts may quote."""
    return log._replace(
        events=[event._replace(line=shown_line(event.line)) for event in log.events],
        watchdog_details=[shown_line(line) for line in log.watchdog_details],
        trigger=log.trigger and log.trigger._replace(line=shown_line(log.trigger.line)),
        statements=[
            said if said.source in _CLIENTS else said._replace(line=shown_line(said.line)) for said in log.statements
        ],
        earlier=[log_without_values(boot) for boot in log.earlier],
    )
