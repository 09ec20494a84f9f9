"""Finds the literal text of a shell script's assignments. Every edit that is based on it is checked in a real shell."""

import re
from typing import List, NamedTuple

_EXPANSION = r"\$\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\)|`[^`]*`|\$\{[^}]*\}"
_PIECE = (
    rf"""(?:'[^']*'|"(?:\\.|{_EXPANSION}|\$(?![({{])|[^"\\`$])*"|"""
    rf"""(?:\\.|{_EXPANSION}|\$(?![({{])|[^ \t\n;&|<>()"'\\`$])+)"""
)
_TOKEN = re.compile(rf"#[^\n]*|(?P<name>[A-Za-z_]\w*)\+?=(?P<value>{_PIECE}*)|{_PIECE}+|.", re.DOTALL | re.ASCII)
# Expansions that cannot run anything: $NAME, ${NAME}, ${NAME:+text} and the like.
_INERT_EXPANSION = re.compile(r"\\.|\$\w|\$\{\w+(?:\}|:?[-+])", re.DOTALL)
# bash evaluates what is assigned to these as arithmetic, which can run a command.
_EVALUATED_VARIABLE = re.compile(r"BASH\w*|EPOCH\w*|HISTCMD|LINENO|MAILCHECK|OPTIND|S?RANDOM|SECONDS")


class Piece(NamedTuple):
    """A stretch of an assigned value that has one kind of quoting."""

    variable: str
    start: int
    text: str  # without its quotes, and with NULs in place of each expansion's characters
    quote: str

    @property
    def end(self) -> int:
        return self.start + len(self.text)


def pieces(script: str) -> List[Piece]:
    """Returns the pieces of every assigned value in the script, in order."""
    found = []
    for token in _TOKEN.finditer(script):
        if token.group("name") is None:
            continue
        variable = token.group("name")
        start = token.start("value")
        for text in re.findall(_PIECE, token.group("value"), re.DOTALL) or [""]:
            quote = text[:1] if text[:1] in ("'", '"') else ""
            inner = text[1:-1] if quote else text
            found.append(Piece(variable, start + len(quote), inner if quote == "'" else _masked(inner), quote))
            start += len(text)
    return found


def _masked(text: str) -> str:
    """Returns the text with NULs in place of each expansion's characters."""
    return re.sub(rf"(?s)(\\.)|{_EXPANSION}", lambda found: found.group(1) or "\0" * len(found.group()), text)


def escaped(text: str, quote: str) -> str:
    """Returns `text` as it must be written between quotes of the kind `quote`."""
    return text.replace("'", "'\\''") if quote == "'" else re.sub(r'[\\"$`]', r"\\\g<0>", text)


def only_assigns(script: str) -> bool:
    """Returns whether sourcing the script is sure to run no command."""
    for token in _TOKEN.finditer(script):
        if token.group("name") is not None:
            value = _INERT_EXPANSION.sub("", token.group("value"))
            if re.search(r"[$`\[]|[<>]\(", value) or _EVALUATED_VARIABLE.fullmatch(token.group("name")):
                return False
        elif token.group() not in (" ", "\t", "\n", ";", "export") and not token.group().startswith("#"):
            return False
    return True
