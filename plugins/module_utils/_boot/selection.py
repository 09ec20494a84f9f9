"""Chooses the recorded runs to undo, and updates the record of the others to match."""

from typing import AbstractSet, Dict, List, NamedTuple, Optional, Sequence, Set, Tuple

from .history import EditRun
from .words import REPEATING, WordChange, key, with_keys


class UndoSelection(NamedTuple):
    """Which edits to undo. Each field that is set narrows the choice."""

    keys: Optional[AbstractSet[str]] = None
    last: bool = False
    run_id: Optional[str] = None


def split_for_undo(runs: List[EditRun], selection: UndoSelection) -> Tuple[List[EditRun], List[EditRun]]:
    """Returns the runs to undo, newest first and cut down to the selected keys, and the runs that stay on record."""
    undone: List[EditRun] = []
    kept: List[EditRun] = []
    for run in reversed(runs):
        touched = run.edit.touched_keys()
        chosen_keys = touched if selection.keys is None else touched & selection.keys
        last_is_already_chosen = selection.last and bool(undone)
        has_another_id = selection.run_id is not None and selection.run_id not in run.ids
        if last_is_already_chosen or has_another_id:
            chosen_keys = set()
        places = _without_removed(run, kept)
        if touched - chosen_keys:
            kept.insert(0, run._replace(edit=run.edit.without(chosen_keys), places=dict(run.places)))
        if chosen_keys:
            # This also rewrites the places of the runs in `kept`.
            replaced_keys = _remove_from_later_runs(run, chosen_keys, kept)
            undone.append(run._replace(edit=run.edit.without((touched - chosen_keys) | replaced_keys), places=places))
    adjusted = []
    for index, run in enumerate(undone):
        later_oldest_first = undone[:index][::-1]
        adjusted.append(_with_displaced_restored(run, later_oldest_first))
    return adjusted, kept


def _remove_from_later_runs(run: EditRun, keys: AbstractSet[str], later: Sequence[EditRun]) -> Set[str]:
    """Rewrites the later runs as if `run` had not touched `keys`.

    Returns the keys whose value a later run replaced. Those keys stay as they are in the files, and an undo of that
    later run then restores what `run` found.
    """
    replaced_keys = set()
    for edited_key in keys:
        for later_run in later:
            replaces = edited_key not in REPEATING and _changes_key(later_run, edited_key)
            for place in [place for place in later_run.places if place in run.places or not place.startswith("etc/")]:
                change = run.places.get(place, run.origin())  # an entry may be younger than `run`
                before, after = (change.undo(words, {edited_key}) for words in later_run.places[place])
                later_run.places[place] = WordChange(before, later_run.places[place].after if replaces else after)
            if replaces:
                replaced_keys.add(edited_key)
                break
    return replaced_keys


def _without_removed(run: EditRun, later: Sequence[EditRun]) -> Dict[str, WordChange]:
    """Returns the places of `run`, without the words that it added and a later run removed.

    Otherwise the undo would take the missing words for somebody else's edit.
    """

    def is_removed(place: str, word: str) -> bool:
        changes = [each.places[place] for each in later if place in each.places]
        of_word = [change for change in changes if (word in change.before) != (word in change.after)]
        return key(word) in REPEATING and bool(of_word) and word not in of_word[-1].after

    return {
        place: WordChange(before, [word for word in after if word in before or not is_removed(place, word)])
        for place, (before, after) in run.places.items()
    }


def _changes_key(run: EditRun, name: str) -> bool:
    """Returns whether `run` was about the key `name`, and changed its value in some place."""
    differs = (with_keys(before, {name}) != with_keys(after, {name}) for before, after in run.places.values())
    return name in run.edit.touched_keys() and any(differs)


def _with_displaced_restored(run: EditRun, later: Sequence[EditRun]) -> EditRun:
    """Returns `run`, adjusted for the case that somebody deleted its words and a later run put them back.

    The undo must then still restore the words that `run` displaced. That holds only if the later run found nothing else
    changed. Otherwise a tool has rewritten the arguments, and what the later run found is what the host would have
    without us.
    """
    repairing_run = next((each for each in later if each.edit.touched_keys() & run.edit.touched_keys()), None)
    if repairing_run is None:
        return run
    shared_places = {place: change for place, change in run.places.items() if place in repairing_run.places}
    without_our_words = {
        place: [word for word in after if word in before] for place, (before, after) in shared_places.items()
    }
    # The later run must have found each place with only our words gone, or just as `run` found it: the words that a
    # drop-in displaced come back by themselves once it is deleted.
    if any(
        repairing_run.places[place].before not in (without_our_words[place], shared_places[place].before)
        for place in shared_places
    ):
        return run
    # An undo brings back no displaced word once our own words are gone, and the later run's undo removes them.
    # So `run` is recorded as if it had only removed words, in each place where the later run found ours deleted,
    # `run` had displaced something, and the later run put all of ours back.
    rewritten_places = {
        place: WordChange(change.before, without_our_words[place])
        for place, change in shared_places.items()
        if repairing_run.places[place].before == without_our_words[place]
        and without_our_words[place] != change.before
        and all(word in repairing_run.places[place].after for word in change.after)
    }
    return run._replace(places={**run.places, **rewritten_places})
