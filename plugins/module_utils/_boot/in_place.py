"""Edits words inside a script's own assignments: proposes small changes, and checks each in a real shell."""

import re
from difflib import SequenceMatcher
from typing import Callable, Dict, Iterator, List, Optional, Sequence

from .shell_text import Piece, escaped, pieces

Values = Dict[str, List[str]]
# Whether a script gives the variables exactly these words, and leaves all else equal.
Checker = Callable[[str, Values], bool]

# Stands in for new words until their place is proved. Outside quotes it is an assignment, so it cannot run.
_PROBE = "timekeeping_probe=1"


def rewrite(script: str, current: Values, wanted: Values, is_correct: Checker) -> Optional[str]:
    """Returns the script with the wanted words, or None if no proposed edit passes `is_correct`.

    For each stretch of words that differs, it inserts the new words and then deletes the old ones, one at a time. It
    works from the end of a value, so that the indexes of the earlier stretches stay valid.
    """
    values = dict(current)  # what the script must give after the edits so far
    for variable, target in wanted.items():
        steps = SequenceMatcher(None, current[variable], target, autojunk=False).get_opcodes()
        for __, start, end, new_start, new_end in reversed([step for step in steps if step[0] != "equal"]):
            new = target[new_start:new_end]
            edited = _insert(script, values, variable, end, new, is_correct) if new else script
            values[variable] = values[variable][:end] + new + values[variable][end:]
            for index in reversed(range(start, end)):
                word = values[variable].pop(index)
                proposals = _deletions(edited, word) if edited is not None else iter(())
                edited = next((proposal for proposal in proposals if is_correct(proposal, values)), None)
            if edited is None:
                return None
            script = edited
    return script


def _insert(script: str, values: Values, variable: str, at: int, new: List[str], is_correct: Checker) -> Optional[str]:
    """Returns the script with the words `new` at index `at` of the variable, or None if no proposal works."""

    def with_words(words: List[str]) -> Values:
        return {**values, variable: values[variable][:at] + words + values[variable][at:]}

    previous = values[variable][at - 1] if at else ""
    probes = _insertions(script, variable, previous, _PROBE)
    for probe, proposal in zip(probes, _insertions(script, variable, previous, " ".join(new))):
        if is_correct(probe, with_words([_PROBE])) and is_correct(proposal, with_words(new)):
            return proposal
    return None


def _insertions(script: str, variable: str, previous: str, words: str) -> Iterator[str]:
    """Yields versions of the script with `words` inserted.

    The likeliest comes first: next to the `previous` word, in the variable's last assignment.
    """
    all_pieces = pieces(script)[::-1]
    pieces_of_variable = [piece for piece in all_pieces if piece.variable == variable]
    pieces_with_previous = [
        piece for piece in all_pieces if piece not in pieces_of_variable and previous and previous in piece.text
    ]
    for piece in pieces_of_variable + pieces_with_previous:
        if not piece.quote:
            yield _extend_unquoted(script, piece, words)
            continue
        text = escaped(words, piece.quote)
        ends = [piece.start + word.end() for word in re.finditer(r"[^ \t\n]+", piece.text) if word.group() != "\\"]
        for end in sorted(ends, key=lambda end: (script.endswith(previous, 0, end), end), reverse=True):
            yield f"{script[:end]} {text}{script[end:]}"
        if not ends:
            yield script[: piece.start] + text + script[piece.start :]
        yield f"{script[: piece.start]}{text} {script[piece.start :]}"
        yield f"{script[: piece.end]} {text} {script[piece.end :]}"
    lines = script + ("\n" if script and not script.endswith("\n") else "")
    text = escaped(words, '"')
    if variable + "=" not in script:
        yield f'{lines}{variable}="{text}"\n'
    yield f'{lines}{variable}="${variable} {text}"\n'


def _extend_unquoted(script: str, piece: Piece, words: str) -> str:
    """Returns the script with `words` appended, in quotes, to an unquoted piece of a value."""
    text = escaped(words, '"')
    if re.search(r"[\\~\r]", piece.text):  # these mean something else in quotes
        return f'{script[: piece.end]}" {text}"{script[piece.end :]}'
    old = script[piece.start : piece.end]
    gap = "" if script.endswith("=", 0, piece.start) and not old else " "
    return f'{script[: piece.start]}"{old}{gap}{text}"{script[piece.end :]}'


def _deletions(script: str, word: str) -> Iterator[str]:
    """Yields versions of the script with one occurrence of `word` deleted, the last occurrence first."""
    for piece in reversed(pieces(script)):
        spellings = [re.escape(word), re.escape(escaped(word, piece.quote))]
        if "=" in word:  # its value may come from a variable
            spellings.append(re.escape(word.partition("=")[0]) + r"=\S*")
        for found in reversed(list(re.finditer(rf"(?<![^\s\0])(?:{'|'.join(spellings)})(?![^\s\\\0])", piece.text))):
            start = piece.start + found.start()
            end = piece.start + found.end()
            if script[start - 1] in " \t":
                yield script[: start - 1] + script[end:]
            elif script.startswith(" ", end) and end < piece.end:
                yield script[:start] + script[end + 1 :]
            yield script[:start] + script[end:]


def changed_lines(before: str, after: str) -> List[List[str]]:
    """Returns [old text, new text] for each stretch of lines that differs."""
    old = before.splitlines(keepends=True)
    new = after.splitlines(keepends=True)
    steps = SequenceMatcher(None, old, new, autojunk=False).get_opcodes()
    return [
        ["".join(old[old_start:old_end]), "".join(new[new_start:new_end])]
        for kind, old_start, old_end, new_start, new_end in steps
        if kind != "equal"
    ]


def with_equal_lines_changed(before: str, after: str) -> str:
    """Returns `after`, in which every copy of a changed line is changed in the same way."""
    replaced = {old: new for old, new in changed_lines(before, after) if old and new}
    return "".join(replaced.get(line, line) for line in after.splitlines(keepends=True))


def restore_lines(script: str, lines: Sequence[Sequence[str]]) -> str:
    """Returns the script with the old text of each pair from `changed_lines` whose new text is still there."""
    for old, new in reversed(lines):  # from the end, so that equal lines each get their own
        head, found, tail = f"\n{script}".rpartition(f"\n{new}") if new else ("", "", "")
        ends_at_line_end = new.endswith("\n") or not tail
        if found and ends_at_line_end:
            ending = "\n" if tail and old and not old.endswith("\n") else ""
            script = f"{head}\n{old}{ending}{tail}"[1:]
    return script
