"""Splits a file of SUSE's supportconfig into its files and command outputs, which may show one boot three times."""

import itertools
import re
from typing import Dict, Iterable, Iterator, Tuple

from .._daemons.reports import CHRONY_SOURCES, NTPQ_PEERS, TIMEDATECTL, TRACKING
from .._logs.log_entries import whole_lines

_HEADER = re.compile(r"^#==\[ [^\n]*\n+# ([^\n]*)\n", re.MULTILINE)
_MAX_FILE_CHARACTERS = 1 << 16
# The first match wins. The roles are those of saved_log.py.
_LOGS = (
    (r"/var/log/(?:boot\.msg|dmesg)\b.*", "start"),
    # Boot 0 is this one. Other numbers count back from it, or on from the oldest.
    (r"/var/log/boot\.omsg\b.*|\S*journalctl\b.* (?:--boot|-b)[ =]?[-+]?[1-9].*", "earlier"),
    (r"(?:\S*/)?dmesg\b.*|\S*journalctl\b.* (?:--boot|-b)(?:[ =]-?0)?(?: [-|].*)?", "this"),
    (r"\S*journalctl\b.*|/var/log/messages\b.*", "last"),
)
_FILES = (
    (r"(?:\S*/)?uname -a", "sos_commands/kernel/uname_-a"),
    (r"(?:\S*cat )?/proc/cmdline", "proc/cmdline"),
    (r"(?:\S*/)?chronyc(?: -\w+)* tracking", TRACKING),
    (r"(?:\S*/)?chronyc(?: -\w+)* sources(?: -\w+)*", CHRONY_SOURCES),
    (r"(?:\S*/)?ntpq(?: -n)? -n?pn?", NTPQ_PEERS),
    (r"(?:\S*/)?timedatectl(?: status)?", TIMEDATECTL),
)


def is_supportconfig(head: str) -> bool:
    return _HEADER.search(head) is not None


def sections(chunks: Iterable[str], files: Dict[str, str]) -> Iterator[Tuple[str, str, Iterator[str]]]:
    """Yields each log's title, role and text, which must be read before the next. Puts small files into `files`."""
    for (__, title), pieces in itertools.groupby(_titled(chunks), lambda piece: piece[0]):
        texts = (text for __, text in pieces)
        role = next((role for pattern, role in _LOGS if re.fullmatch(pattern, title)), None)
        name = next((name for pattern, name in _FILES if re.fullmatch(pattern, title)), None)
        if role:
            yield title, role, texts
        elif name:
            content = "".join(text[:_MAX_FILE_CHARACTERS] for text in itertools.islice(texts, 3))
            files[name] = content.strip()


def _titled(chunks: Iterable[str]) -> Iterator[Tuple[Tuple[int, str], str]]:
    """Yields each piece of the text with the number and the title of its section."""
    number = 0
    title = ""
    held = ""
    for text in whole_lines(chunks):
        body, *rest = _HEADER.split(held + text)
        for following, following_body in zip(rest[::2], rest[1::2]):
            yield (number, title), body
            number = number + 1
            title = following[:200].strip()
            body = following_body
        # A header has two lines, and the second may be in the next piece.
        before, newline, last = body.rstrip("\n").rpartition("\n")
        held = last[:200] + "\n" if last.startswith("#==[ ") else ""
        yield (number, title), before + newline if held else body
