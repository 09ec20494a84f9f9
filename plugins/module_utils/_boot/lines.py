"""Edits command lines that a file holds without shell quoting: a boot entry, kernelopts and /etc/kernel/cmdline."""

import re
from difflib import SequenceMatcher
from typing import List, NamedTuple, Optional, Sequence, Tuple

from .._host.cmdline import split_words
from .in_place import restore_lines

OPTIONS = r"(?m)^[ \t]*options(?:[ \t]+|(?=\r?$))([^\r\n]*)"
KERNELOPTS = r"(?m)^kernelopts=((?:\\.|[^\\\n])*)"
MENU_KERNELOPTS = r'(?m)^[ \t]*set kernelopts="((?:\\.|[^"\\\n])*)"'
FIRST_LINE = r"\A([^\r\n]*)"
UNCOMMENTED = r"(?m)^(?![ \t]*#)([^\r\n]*)"


class Line(NamedTuple):
    """The command line in a file's text."""

    text: str  # the whole file
    pattern: str  # its first group finds each stretch of words

    def words(self) -> List[str]:
        return [self.text[start:end] for start, end in self._spans()]

    def rewritten(self, wanted: List[str]) -> str:
        """Returns the file's text with the `wanted` words."""
        spans = self._spans()
        if not spans:
            return self._filled(" ".join(wanted)) if wanted else self.text
        return rewritten(self.text, spans, wanted)

    def restored(self, wanted: List[str], changed_lines: Sequence[Sequence[str]]) -> str:
        """Returns the file's text with the `wanted` words, spelled as before an edit if that gives the same words."""
        earlier = self._replace(text=restore_lines(self.text, changed_lines))
        return earlier.text if earlier.words() == wanted else self.rewritten(wanted)

    def _spans(self) -> List[Tuple[int, int]]:
        """Returns the start and the end of each word in the text."""
        spans = []
        for stretch in re.finditer(self.pattern, self.text):
            end = stretch.start(1)
            for word in split_words(stretch.group(1)):
                start = self.text.index(word, end)
                end = start + len(word)
                spans.append((start, end))
        return spans

    def _filled(self, words: str) -> str:
        """Returns the text of a file that had no words, with `words` added."""
        stretch = re.search(self.pattern, self.text)
        if stretch is not None:
            gap = " " if self.text.endswith("options", 0, stretch.start(1)) else ""
            return _splice(self.text, stretch.start(1), end=None, new=gap + words)
        lead = "" if self.text.endswith("\n") else "\n"
        return f"{self.text}{lead}{'options ' if self.pattern == OPTIONS else ''}{words}\n"


def words_in(name: str, text: Optional[str]) -> List[str]:
    """Returns the arguments in an entry file, an environment block or a cmdline file."""
    if name.endswith(".conf"):
        pattern = OPTIONS
    elif name.endswith("grubenv"):
        pattern = KERNELOPTS
    else:
        pattern = UNCOMMENTED
    return Line(text or "", pattern).words()


def rewritten(text: str, spans: Sequence[Tuple[int, int]], wanted: List[str]) -> str:
    """Returns the text with these words in place of those at `spans`. It keeps all else, even the blanks."""
    steps = SequenceMatcher(None, [text[start:end] for start, end in spans], wanted, autojunk=False).get_opcodes()
    for kind, first, last, new_first, new_last in reversed(steps):
        new = " ".join(wanted[new_first:new_last])
        if kind == "insert" and first:
            text = _splice(text, spans[first - 1][1], end=None, new=f" {new}")
        elif kind == "insert":
            text = _splice(text, spans[0][0], end=None, new=f"{new} ")
        elif kind != "equal":
            first_deleted = first + 1 if new else first  # the new words take the place of the first old one
            for start, end in reversed(spans[first_deleted:last]):
                text = _delete(text, start, end)
            if new:
                text = _splice(text, *spans[first], new)
    return text


def _splice(text: str, start: int, end: Optional[int], new: str) -> str:
    """Replaces the text from `start` to `end` with `new`. If `end` is None, it only inserts."""
    return text[:start] + new + text[start if end is None else end :]


def _delete(text: str, start: int, end: int) -> str:
    """Returns the text without the word from `start` to `end`, and without one blank beside that word."""
    if text[start - 1 : start] in (" ", "\t") and not text[:start].rstrip(" \t").endswith("\noptions"):
        return _splice(text, start - 1, end, "")
    if text.startswith((" ", "\t"), end):
        end += 1
    return _splice(text, start, end, "")
