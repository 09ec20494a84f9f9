"""The undo record: what each run found and left, oldest first."""

import os
import re
from typing import Any, Dict, List, NamedTuple, Optional, Sequence, Set

from .._errors import Refusal
from .._plain import plain
from .._root import Root
from .._storage.atomic import remove_durably
from .._storage.places import LASTING_STATE
from .._storage.record import load_record, save_record
from .files import needs_root
from .words import PLAIN_WORD, Edit, WordChange

RECORD = f"{LASTING_STATE}/kernel_args.json"
VERSION = 2
RUN_ID = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.:@+-]{0,127}\Z")


class Run(NamedTuple):
    edit: Edit
    places: Dict[str, WordChange]
    lines: List[List[str]]  # [old, new] for each piece of /etc/default/grub that was edited in place
    created: List[str]  # places that did not exist; their `before` is what they were copied from
    spellings: Dict[str, List[List[str]]]  # the same as `lines`, for each other file
    finished: bool = False
    ids: Sequence[str] = ()  # of each task that worked on it: a killed run has its retries' too

    def completed_by(self, retry: "Run") -> "Run":
        """Merges a killed run with its second attempt, so that they are undone together."""
        # A place that is new and already right was copied from one that the killed run had edited.
        places = {name: change for name, change in retry.places.items() if change.before != change.after}
        for name, change in self.places.items():
            places.setdefault(name, change)
        created = sorted({*self.created, *retry.created})
        spellings, ids = {**self.spellings, **retry.spellings}, sorted({*self.ids, *retry.ids})
        return Run(self.edit, places, retry.lines or self.lines, created, spellings, ids=ids)

    def note_spelling(self, name: str, changed_lines: List[List[str]]) -> None:
        if changed_lines:
            self.spellings[name] = changed_lines


def new_run(edit: Edit, run_id: Optional[str] = None) -> Run:
    return Run(edit, {}, [], [], {}, ids=[run_id] if run_id else [])


def keys_of(runs: Sequence[Run]) -> Set[str]:
    return {name for run in runs for name in run.edit.touched_keys()}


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
    """Format 1 has neither `spellings` nor `ids`."""
    edit = Edit(_strings(fields["edit"]["add"]), _strings(fields["edit"]["remove"]))
    if not all(PLAIN_WORD.match(word) for word in edit.add + edit.remove):
        raise ValueError("an argument is malformed")
    places = {
        name: WordChange(_strings(change["before"]), _strings(change["after"]))
        for name, change in dict(fields["places"]).items()
    }
    lines = _pairs(fields["lines"])
    spellings = {name: _pairs(pairs) for name, pairs in dict(fields.get("spellings", {})).items()}
    created = _strings(fields["created"])
    if not places.keys() >= set(created):
        raise ValueError("a created place has no words")
    return Run(edit, places, lines, created, spellings, bool(fields["finished"]), _strings(fields.get("ids", [])))


def _pairs(value: Any) -> List[List[str]]:
    return [[old, new] for old, new in map(_strings, _list(value))]


def _list(value: Any) -> List[Any]:
    if not isinstance(value, list):
        raise TypeError(f"{value!r} is not a list")
    return value


def _strings(value: Any) -> List[str]:
    if not all(isinstance(item, str) for item in _list(value)):
        raise TypeError(f"{value!r} is not a list of text")
    return list(value)
