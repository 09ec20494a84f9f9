"""Finds what an undo would leave of our edits, because a file or the record is no longer as we left it."""

import re
from typing import AbstractSet, List, Optional, Sequence

from .._errors import Refusal
from . import overlay
from .files import Files
from .history import RECORD, Run, keys_of
from .system import DROP_INS, GRUB_DEFAULTS
from .words import canonical, key


def incomplete_undo(what: str) -> Refusal:
    return Refusal(
        f"The undo would not be complete: {what}. That file is not as this module left it, so nothing was changed and "
        f"the record was kept. Remove the argument there, and revert again. If it is meant to stay, delete /{RECORD}.",
        "undo_incomplete",
    )


def check_blocks(files: Files, undone: Sequence[Run], kept: Sequence[Run]) -> None:
    """With the undo staged, refuse if a block of ours that no run accounts for still edits the keys."""
    keys = keys_of(undone)
    # A later run may have replaced the word for which an undone one added the filter.
    filtered_keys = keys - keys_of(kept)

    def unknown(place: str, words: List[str], among: AbstractSet[str]) -> List[str]:
        known = [run.places[place].before for run in undone if place in run.places]
        known += [run.places[place].after for run in kept if place in run.places]
        return [word for word in words if key(word) in among and not any(word in each for each in known)]

    for name in _scripts(files):
        script = files.read(name) or ""
        for block in (overlay.read(script), overlay.read_unmarked(script)):
            add, drop = unknown(f"{name}:add", block.add, keys), unknown(f"{name}:drop", block.drop, filtered_keys)
            stray = overlay.Overlay(add, drop)
            if stray.add or stray.drop:
                raise incomplete_undo(f"/{name} still {stray.describe()}")


def check_no_block(files: Files, keys: Optional[AbstractSet[str]]) -> None:
    """Refuse if a block of ours edits keys that the record does not mention. None stands for all keys."""
    for name in _scripts(files):
        block = overlay.read(files.read(name) or "")
        stray = overlay.Overlay(*([word for word in words if keys is None or key(word) in keys] for words in block))
        if stray.add or stray.drop:
            raise Refusal(
                f"/{name} still {stray.describe()}. This module wrote that, but /{RECORD} has no record of it, so it "
                "cannot be undone. Restore the record; or delete the lines from BEGIN to END and regenerate GRUB's "
                "menu. If it is meant to stay, delete only those two marks.",
                "undo_incomplete",
            )


def notes(files: Files, undone: Sequence[Run], after: Optional[List[str]]) -> List[str]:
    """Warnings about arguments that stay after an undo, but are no reason to refuse it."""
    return [*_set_by_others(undone, after), *_in_unused_files(files, undone)]


def _in_unused_files(files: Files, undone: Sequence[Run]) -> List[str]:
    """Edits that stay in the files of a bootloader that the host no longer uses."""
    found = []
    for run in undone:
        for name, change in run.places.items():
            if "/" in name and name not in files.found:
                present = re.split(r"""[\s"']+""", files.root.text(name) or "")
                words = [word for word in run.edit.missing(change.before) if word in present]
                if words:
                    found.append(f"/{name} keeps {' '.join(words)}. It no longer decides how this host boots.")
    return found


def _set_by_others(undone: Sequence[Run], after: Optional[List[str]]) -> List[str]:
    changes = [change for run in undone for change in run.places.values()]
    there_before = {canonical(word) for change in changes for word in change.before}
    staying = [
        word
        for word in dict.fromkeys(after or [])
        if canonical(word) not in there_before and any(run.edit.wants(word) for run in undone)
    ]
    if not staying:
        return []
    return [f"The default entry keeps {' '.join(staying)}, which somebody else has also set since this module did."]


def _scripts(files: Files) -> List[str]:
    return [GRUB_DEFAULTS, *files.names(DROP_INS, ".cfg")]
