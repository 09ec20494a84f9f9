"""Chooses the recorded runs to undo, and updates the record of the others to match."""

from typing import AbstractSet, List, NamedTuple, Optional, Sequence, Set, Tuple

from .history import Run
from .words import REPEATING, WordChange, canonical, with_keys


class UndoSelection(NamedTuple):
    """Which edits to undo. Each field that is set narrows the choice."""

    keys: Optional[AbstractSet[str]] = None
    last: bool = False
    run_id: Optional[str] = None


def split_for_undo(runs: List[Run], selection: UndoSelection) -> Tuple[List[Run], List[Run]]:
    """The runs to undo, newest first and cut down to the selected keys, and the runs that stay on record."""
    undone: List[Run] = []
    kept: List[Run] = []
    for run in reversed(runs):
        touched = run.edit.touched_keys()
        chosen = touched if selection.keys is None else touched & selection.keys
        if (selection.last and undone) or (selection.run_id is not None and selection.run_id not in run.ids):
            chosen = set()
        if touched - chosen:
            kept.insert(0, run._replace(edit=run.edit.without(chosen), places=dict(run.places)))
        if chosen:
            undone.append(
                run._replace(edit=run.edit.without((touched - chosen) | _remove_from_later_runs(run, chosen, kept)))
            )
    return [_without_repaired(run, undone[:index][::-1]) for index, run in enumerate(undone)], kept


def _remove_from_later_runs(run: Run, keys: AbstractSet[str], later: Sequence[Run]) -> Set[str]:
    """Rewrite the later runs as if `run` had not touched `keys`. Returns the keys whose value one of them replaced.

    Those stay as they are in the files, and undoing that later run then restores what `run` found.
    """
    replaced = set()
    for name in keys:
        for each in later:
            replaces = name not in REPEATING and _changes(each, name)
            for place in [place for place in each.places if place in run.places or not place.startswith("etc/")]:
                change = run.places.get(place, run.origin())  # an entry may be younger than `run`
                before, after = (change.undo(words, {name}) for words in each.places[place])
                each.places[place] = WordChange(before, each.places[place].after if replaces else after)
            if replaces:
                replaced.add(name)
                break
    return replaced


def _changes(run: Run, name: str) -> bool:
    differs = (with_keys(before, {name}) != with_keys(after, {name}) for before, after in run.places.values())
    return name in run.edit.touched_keys() and any(differs)


def _without_repaired(run: Run, later: Sequence[Run]) -> Run:
    """Somebody deleted a word of `run`, and a later run put it back. What the word displaced must still return."""

    def repaired(place: str, word: str) -> bool:
        for each in later:
            before, after = ([canonical(w) for w in words] for words in each.places.get(place, ([], [])))
            if (canonical(word) in before) != (canonical(word) in after):
                return canonical(word) in after
        return False

    places = {
        place: WordChange(before, [word for word in after if word in before or not repaired(place, word)])
        for place, (before, after) in run.places.items()
    }
    return run._replace(places=places)
