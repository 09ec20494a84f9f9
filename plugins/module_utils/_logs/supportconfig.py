"""SUSE supportconfig's boot.txt: several files and commands' outputs in one, which may show one boot three times."""

import itertools
import re
from typing import Dict, Iterable, Iterator, Tuple

from .log_entries import whole_lines

_HEADER = re.compile(rb"^#==\[ [^\n]*\n+# ([^\n]*)\n", re.MULTILINE)
_MAX_FILE_BYTES = 1 << 16
# The first match wins. The roles are those of saved_log.py.
_LOGS = (
    (r"/var/log/(?:boot\.msg|dmesg)\b.*", "start"),
    (r"/var/log/boot\.omsg\b.*|\S*journalctl\b.* (?:--boot|-b)[ =]?-[1-9].*", "earlier"),
    (r"(?:\S*/)?dmesg\b.*|\S*journalctl\b.* (?:--boot|-b)(?:[ =]-?0)?(?: [-|].*)?", "this"),
    (r"\S*journalctl\b.*|/var/log/messages\b.*", "last"),
)
_FILES = (
    (r"(?:\S*/)?uname -a", "sos_commands/kernel/uname_-a"),
    (r"(?:\S*cat )?/proc/cmdline", "proc/cmdline"),
)


def is_supportconfig(head: bytes) -> bool:
    return _HEADER.search(head.replace(b"\r", b"\n")) is not None


def sections(chunks: Iterable[bytes], files: Dict[str, str]) -> Iterator[Tuple[str, str, Iterator[bytes]]]:
    """Yields each log's title, role and text, which must be read before the next. Puts small files into `files`."""
    for (__, title), pieces in itertools.groupby(_titled(chunks), lambda piece: piece[0]):
        texts = (text for __, text in pieces)
        role = next((role for pattern, role in _LOGS if re.fullmatch(pattern, title)), None)
        name = next((name for pattern, name in _FILES if re.fullmatch(pattern, title)), None)
        if role:
            yield title, role, texts
        elif name:
            content = b"".join(text[:_MAX_FILE_BYTES] for text in itertools.islice(texts, 3))
            files[name] = content.decode("utf-8", "replace").strip()


def _titled(chunks: Iterable[bytes]) -> Iterator[Tuple[Tuple[int, str], bytes]]:
    number, title, held = 0, "", b""
    for text in whole_lines(chunks):
        body, *rest = _HEADER.split(held + text)
        for following, following_body in zip(rest[::2], rest[1::2]):
            yield (number, title), body
            number, title, body = number + 1, following[:200].decode("utf-8", "replace").strip(), following_body
        # A header has two lines, and the second may be in the next piece.
        before, newline, last = body.rstrip(b"\n").rpartition(b"\n")
        held = last[:200] + b"\n" if last.startswith(b"#==[ ") else b""
        yield (number, title), before + newline if held else body
