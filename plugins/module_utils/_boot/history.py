"""The undo record: what each run found and left, oldest first."""

import os
import re
from typing import AbstractSet, Any, Dict, List, NamedTuple, Optional, Sequence, Tuple

from .._errors import Refusal
from .._plain import plain
from .._root import Root
from .._storage.atomic import remove_durably
from .._storage.places import LASTING_STATE
from .._storage.record import load_record, save_record
from .files import needs_root
from .words import PLAIN_WORD, Change, Edit

RECORD = f"{LASTING_STATE}/kernel_args.json"
VERSION = 2
RUN_ID = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.:@+-]{0,127}\Z")


class Run(NamedTuple):
    edit: Edit
    places: Dict[str, Change]
    lines: List[List[str]]  # [old, new] for each piece of /etc/default/grub that was edited in place
    created: List[str]  # places that did not exist; their `before` is what they were copied from
    finished: bool = False
    ids: Sequence[str] = ()  # of each task that worked on it: a killed run has its retries' too

    def completed_by(self, retry: "Run") -> "Run":
        """One run out of a killed one and its second attempt, so that they are undone together."""
        places = dict(retry.places)
        for name, change in self.places.items():
            if name not in places or places[name].before == places[name].after:
                places[name] = change
        created = sorted({*self.created, *retry.created})
        return Run(self.edit, places, retry.lines or self.lines, created, ids=sorted({*self.ids, *retry.ids}))


class Selection(NamedTuple):
    """Which edits to take back. Each field that is set narrows the choice."""

    keys: Optional[AbstractSet[str]] = None
    last: bool = False
    run_id: Optional[str] = None


def was_killed(run: Run, edit: Edit) -> bool:
    """Whether `run` is an attempt at `edit` that did not finish."""
    return not run.finished and run.edit == edit


def appended(runs: List[Run], run: Run) -> List[Run]:
    if runs and was_killed(runs[-1], run.edit):
        return [*runs[:-1], runs[-1].completed_by(run)]
    # Other runs came between the attempts, so each keeps its place. Shared ids undo them together.
    ids = sorted({*run.ids, *(name for each in runs if was_killed(each, run.edit) for name in each.ids)})
    earlier = [each._replace(ids=ids, finished=True) if was_killed(each, run.edit) else each for each in runs]
    return [*earlier, run._replace(ids=ids)]


def split_for_undo(runs: List[Run], selection: Selection) -> Tuple[List[Run], List[Run]]:
    """The runs to take back, newest first and cut down to the selected keys, and the runs that stay on record."""
    undone: List[Run] = []
    kept: List[Run] = []
    for run in reversed(runs):
        touched = run.edit.touched_keys()
        chosen = touched if selection.keys is None else touched & selection.keys
        if (selection.last and undone) or (selection.run_id is not None and selection.run_id not in run.ids):
            chosen = set()
        if chosen:
            undone.append(run._replace(edit=run.edit.without(touched - chosen)))
        if touched - chosen:
            kept.insert(0, run._replace(edit=run.edit.without(chosen)))
    return undone, kept


def load(root: Root) -> List[Run]:
    path = root.path(RECORD)
    if os.path.exists(path) and not os.path.isfile(path):
        raise Refusal(f"The undo record {path} is not a file. Move it away.", "record_damaged")
    try:
        return load_record(path, VERSION, lambda fields: [_run(run) for run in _list(fields["runs"])]) or []
    except PermissionError:
        raise needs_root(f"read {path}") from None


def save(path: str, runs: List[Run]) -> None:
    if runs:
        save_record(path, VERSION, {"runs": plain(runs)})
    else:
        remove_durably(path)


def _run(fields: Dict[str, Any]) -> Run:
    edit = Edit(_strings(fields["edit"]["add"]), _strings(fields["edit"]["remove"]))
    if not all(PLAIN_WORD.match(word) for word in edit.add + edit.remove):
        raise ValueError("an argument is malformed")
    places = {
        name: Change(_strings(change["before"]), _strings(change["after"]))
        for name, change in dict(fields["places"]).items()
    }
    lines = [[old, new] for old, new in map(_strings, _list(fields["lines"]))]
    created = _strings(fields["created"])
    if not places.keys() >= set(created):
        raise ValueError("a created place has no words")
    return Run(edit, places, lines, created, bool(fields["finished"]), _strings(fields.get("ids", [])))


def _list(value: Any) -> List[Any]:
    if not isinstance(value, list):
        raise TypeError(f"{value!r} is not a list")
    return value


def _strings(value: Any) -> List[str]:
    if not all(isinstance(item, str) for item in _list(value)):
        raise TypeError(f"{value!r} is not a list of text")
    return list(value)
