"""Parses GRUB's script language, as far as a menu and a `linux` line need it."""

import re
from typing import Iterator, List, Mapping, NamedTuple, Optional, Tuple

_VARIABLE = r"\$(?:\{\w+\}|[0-9]+|[A-Za-z_]\w*|[?#*@])"
_PIECE = rf"""\\.|'[^']*'|\$?"(?:\\.|[^"\\])*"|{_VARIABLE}|[^ \t\n;{{}}|&<>$'"\\]"""
_TOKEN = re.compile(rf"(?P<skip>[ \t]+|\\\n|#[^\n]*)|(?P<word>(?:{_PIECE})+)|(?P<mark>.)", re.DOTALL)


class Word(NamedTuple):
    text: str  # still quoted
    span: Tuple[int, int]


def commands(script: str) -> Iterator[List[Word]]:
    """Yields the words of each command. `{` ends the command that it belongs to, and `}` is a command by itself."""
    words: List[Word] = []
    # GRUB ignores a carriage return. A blank in its place keeps the spans right.
    for token in _TOKEN.finditer(script.replace("\\\r\n", " \\\n").replace("\r", " ")):
        word = Word(token.group(), token.span())
        if token.lastgroup == "word" or word.text == "{":
            words.append(word)
        if token.lastgroup == "mark" and word.text in "\n;{}":
            if words:
                yield words
            if word.text == "}":
                yield [word]
            words = []
    if words:
        yield words


def ends_in_backslash(arguments: str) -> bool:
    """Returns whether the text ends in an unescaped backslash, which would join its last word to the next."""
    return (len(arguments) - len(arguments.rstrip("\\"))) % 2 == 1


def illegal_character(arguments: str) -> Optional[str]:
    """Returns the character, such as an open quote, for which GRUB would reject these arguments, or None."""
    marks = (token.group() for token in _TOKEN.finditer(arguments) if token.lastgroup == "mark")
    return next((mark for mark in marks if mark not in ";\n"), None)


def quoted_words(arguments: str) -> List[str]:
    """Splits arguments into words, with their quotes kept.

    If GRUB would end the line early, the rest is not the kernel's. It is returned as one word after a `--`.
    """
    words: List[str] = []
    for token in _TOKEN.finditer(arguments):
        runs_into_end = token.lastgroup == "word" and arguments.startswith(";", token.end())
        if runs_into_end or token.lastgroup == "mark" or token.group().startswith("#"):
            return [*words, "--", arguments[token.start() :].rstrip(" ")]
        if token.lastgroup == "word":
            words.append(token.group())
    return words


def expand(word: str, variables: Mapping[str, str]) -> List[str]:
    """Returns the words that a quoted word becomes. A variable outside quotes may yield several, or none."""

    def value(reference: str) -> str:
        return variables.get(reference.strip("${}"), "")

    text = ""
    for piece in re.findall(_PIECE, word, re.DOTALL):
        if piece.startswith(('"', '$"')):
            inner = piece[piece.index('"') + 1 : -1]
            text += re.sub(rf'\\([$"\\])|{_VARIABLE}', lambda found: found.group(1) or value(found.group()), inner)
        elif piece.startswith("'"):
            text += piece[1:-1]
        elif piece.startswith("\\"):
            text += piece[1:].strip("\n")
        elif piece.startswith("$"):
            text += re.sub(r"\s+", "\0", value(piece))
        else:
            text += piece
    return [part for part in text.split("\0") if part]


def as_kernel_words(words: List[str], variables: Mapping[str, str]) -> List[str]:
    """Returns the words as /proc/cmdline will show them. GRUB puts quotes around a word with blanks."""
    expanded = (part for word in words for part in expand(word, variables))
    return [f'"{word}"' if " " in word else word for word in expanded]


def kernel_words(arguments: str, variables: Mapping[str, str]) -> List[str]:
    """Returns the words that the kernel gets from a `linux` line with these arguments."""
    return as_kernel_words([word.text for word in next(commands(f"linux {arguments}"))[1:]], variables)
