"""Finds what an undo would leave of our edits, because a file or the record is no longer as we left it."""

from typing import AbstractSet, List, Optional, Sequence

from .._errors import Refusal
from . import overlay
from .files import Files
from .history import RECORD, Run
from .words import canonical, key

_SCRIPTS = ("etc/default/grub", "etc/default/grub.d")


def words_stay(what: str) -> Refusal:
    return Refusal(
        f"The undo would not be complete: {what}. That file is not as this module left it, so nothing was changed and "
        f"the record was kept. Take it out there and revert again. If it is meant to stay, delete /{RECORD}.",
        "undo_incomplete",
    )


def check_blocks(files: Files, undone: Sequence[Run], kept: Sequence[Run]) -> None:
    """With the undo staged, refuse if a block of ours that no run accounts for still edits the keys."""
    keys = {name for run in undone for name in run.edit.touched_keys()}
    for name in _scripts(files):
        script = files.read(name) or ""
        for block in (overlay.read(script), overlay.read_unmarked(script)):
            lists = []
            for kind, words in (("add", block.add), ("drop", block.drop)):
                place = f"{name}:{kind}"
                known = [run.places[place].before for run in undone if place in run.places]
                known += [run.places[place].after for run in kept if place in run.places]
                lists.append([word for word in words if key(word) in keys and not any(word in each for each in known)])
            # A later run may have replaced the word for which an undone one added the filter.
            taken_over = {name for run in kept for name in run.edit.touched_keys()}
            stray = overlay.Overlay(lists[0], [word for word in lists[1] if key(word) not in taken_over])
            if stray.add or stray.drop:
                raise words_stay(f"/{name} still {stray.describe()}")


def check_no_block(files: Files, keys: Optional[AbstractSet[str]]) -> None:
    """For keys of which the record says nothing; None stands for all."""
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


def notes(undone: Sequence[Run], after: Optional[List[str]]) -> List[str]:
    """Our copy of a word is gone, but somebody else has set it too."""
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
    main, drop_ins = _SCRIPTS
    return [main, *files.names(drop_ins, ".cfg")]
