"""Finds what an undo would leave of our edits, because a file or the record is no longer as we left it."""

import re
from typing import AbstractSet, Dict, List, Optional, Sequence

from .._codes import Code
from .._errors import Refusal
from . import overlay
from .bootloader import Bootloader
from .files import Files
from .history import RECORD, EditRun, incomplete_undo, keys_of
from .system import DROP_INS, GRUB_DEFAULTS
from .words import Edit, WordChange, key

_MAX_NAMED = 10


def check_blocks(files: Files, undone: Sequence[EditRun], kept: Sequence[EditRun]) -> None:
    """Refuses if, with the undo staged, a block of ours still edits the undone keys and no run explains that."""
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
            add = unknown(f"{name}:add", block.add, keys)
            drop = unknown(f"{name}:drop", block.drop, filtered_keys)
            stray = overlay.Overlay(add, drop)
            if stray.add or stray.drop:
                raise incomplete_undo(f"/{name} still {stray.describe()}")


def check_no_block(files: Files, keys: Optional[AbstractSet[str]]) -> None:
    """Refuses if a block of ours edits `keys`, which the record does not mention. None stands for all keys."""
    for name in _scripts(files):
        block = overlay.read(files.read(name) or "")
        stray = overlay.Overlay(*([word for word in words if keys is None or key(word) in keys] for words in block))
        if stray.add or stray.drop:
            raise Refusal(
                f"/{name} still {stray.describe()}. This module wrote that, but /{RECORD} has no record of it, so it "
                "cannot be undone. Restore the record; or delete the lines from BEGIN to END and regenerate GRUB's "
                "menu. If it is meant to stay, delete only those two marks.",
                Code.UNDO_INCOMPLETE,
            )


def notes(loader: Bootloader, undone: Sequence[EditRun], after: Optional[List[str]]) -> List[str]:
    """Returns warnings about arguments that stay after an undo, but are no reason to refuse it."""
    if not undone:
        return []
    return [
        *_notes_on_default_entry(undone, after),
        *_notes_on_other_entries(loader, undone, after),
        *_notes_on_unused_files(loader.files, undone),
    ]


def _notes_on_unused_files(files: Files, undone: Sequence[EditRun]) -> List[str]:
    """Returns a note for each file of a bootloader that is no longer used and that keeps our arguments."""
    file_notes = []
    for run in undone:
        for name, change in run.places.items():
            # The undo has read every file that is still in use. A place without a slash, such as `ostree`, is no file.
            if "/" in name and name not in files.found:
                present = re.split(r"""[\s"']+""", files.root.text(name) or "")
                words = [word for word in run.edit.missing(change.before) if word in present]
                if words:
                    file_notes.append(f"/{name} keeps {' '.join(words)}. It no longer decides how this host boots.")
    return file_notes


def _notes_on_default_entry(undone: Sequence[EditRun], after: Optional[List[str]]) -> List[str]:
    staying = _remaining_added_words(undone, "", after or [])
    if not staying:
        return []
    return [f"The default entry keeps {' '.join(staying)}, which somebody else has also set since this module did."]


def _notes_on_other_entries(loader: Bootloader, undone: Sequence[EditRun], after: Optional[List[str]]) -> List[str]:
    """Returns notes that name the entries, other than the default, that keep an undone argument."""
    entries = loader.bootable()
    default = next((entry for entry in entries if entry.words == after), None)
    titles: Dict[str, List[str]] = {}
    for entry in entries:
        staying = _remaining_added_words(undone, entry.place, entry.words)
        if staying and entry != default:
            titles.setdefault(" ".join(staying), []).append(entry.title)
    return [
        f"These entries keep {words}: {_abridged(list(dict.fromkeys(keeping)))}. They are snapshots or other systems, "
        "which are not edited, or somebody else has also set that."
        for words, keeping in titles.items()
    ]


def _remaining_added_words(undone: Sequence[EditRun], place: str, words: List[str]) -> List[str]:
    """Returns those of an entry's `words` that the runs added.

    A word does not count if the first run that asked for it found it there already.
    """
    staying = []
    for word in dict.fromkeys(word for run in undone for word in run.edit.add):
        first_run = next(run for run in reversed(undone) if run.edit.wants(word))
        changes = [first_run.places[place]] if place in first_run.places else []
        # An entry that is not on record, or that uses $kernelopts, got its words from another place.
        if not changes or any("kernelopts" in each for each in changes[0].before):
            changes += _source_changes(first_run)
        added = Edit([word], [])
        if not added.missing(words) and all(added.missing(change.before) for change in changes):
            staying.append(word)
    return staying


def _source_changes(run: EditRun) -> List[WordChange]:
    """Returns the run's changes to the places from which an entry that is not on record can have got its words."""
    whole = {place: change for place, change in run.places.items() if not place.endswith((":add", ":drop"))}
    sources = [change for place, change in whole.items() if place.startswith("etc/") or place.endswith("/grubenv")]
    return sources or list(whole.values())


def _abridged(titles: List[str]) -> str:
    """Joins the first few titles and counts the rest, because a host can have hundreds of snapshots."""
    rest = len(titles) - _MAX_NAMED
    return "; ".join(titles[:_MAX_NAMED]) + (f"; and {rest} more" if rest > 0 else "")


def _scripts(files: Files) -> List[str]:
    return [GRUB_DEFAULTS, *files.names(DROP_INS, ".cfg")]
