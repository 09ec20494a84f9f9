"""Reads and writes the undo record, which lists what each run found and left, oldest first."""

import contextlib
import os
import re
from typing import Any, Dict, List, NamedTuple, Optional, Sequence, Set

from .._codes import Code
from .._errors import Refusal
from .._plain import plain
from .._root import Root
from .._storage.atomic import remove_durably
from .._storage.places import LASTING_STATE
from .._storage.record import load_record, save_record, typed
from .files import needs_root
from .quoting import QuotingRefusal
from .system import CMDLINE, GRUB_DEFAULTS
from .words import PLAIN_WORD, Edit, WordChange

RECORD = f"{LASTING_STATE}/kernel_args.json"
VERSION = 2
MODE = 0o600  # it copies command lines, which can hold a password
RUN_ID = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.:@+-]{0,127}\Z")


class EditRun(NamedTuple):
    """The record of one edit: what was asked for, and the words before and after it in each place.

    A place is a file, or a part of one, that holds kernel arguments. README.md lists their names.
    """

    edit: Edit
    places: Dict[str, WordChange]
    lines: List[List[str]]  # [old, new] for each piece of /etc/default/grub that was edited in place
    created: List[str]  # places that did not exist; their `before` is what they were copied from
    spellings: Dict[str, List[List[str]]]  # the same as `lines`, for each other file
    finished: bool = False
    ids: Sequence[str] = ()  # of each task that worked on the run, including the retries of a killed one

    def completed_by(self, retry: "EditRun") -> "EditRun":
        """Merges a killed run with its second attempt, so that they are undone together."""
        # A place that is new and already right was copied from one that the killed run had edited.
        places = {name: change for name, change in retry.places.items() if change.before != change.after}
        for name, change in self.places.items():
            places.setdefault(name, change)
        created = sorted({*self.created, *retry.created})
        spellings = {**self.spellings, **retry.spellings}
        ids = sorted({*self.ids, *retry.ids})
        return EditRun(self.edit, places, retry.lines or self.lines, created, spellings, ids=ids)

    def origin(self) -> WordChange:
        """Returns the change to the file from which an entry that was created after this run got its words."""
        names = (CMDLINE, GRUB_DEFAULTS)
        return next((self.places[name] for name in names if name in self.places), WordChange([], []))

    def displaced(self) -> List[str]:
        """Returns the words that this run took from the next kernel. They may not have reached any entry yet."""
        sources = (self.places[name] for name in (GRUB_DEFAULTS, CMDLINE) if name in self.places)
        return [word for change in sources for word in self.edit.unwanted(change.before)]

    def note_spelling(self, name: str, changed_lines: List[List[str]]) -> None:
        """Records the old and new text of a file's changed lines, so that an undo can restore them exactly."""
        if changed_lines:
            self.spellings[name] = changed_lines


def new_run(edit: Edit, run_id: Optional[str] = None) -> EditRun:
    return EditRun(edit, places={}, lines=[], created=[], spellings={}, ids=[run_id] if run_id else [])


def keys_of(runs: Sequence[EditRun]) -> Set[str]:
    return {name for run in runs for name in run.edit.touched_keys()}


def was_killed(run: EditRun, edit: Edit) -> bool:
    """Returns whether `run` is an attempt at `edit` that did not finish."""
    return not run.finished and run.edit == edit


def appended(runs: List[EditRun], run: EditRun) -> List[EditRun]:
    """Returns `runs` with `run` at the end. A retry is joined to the killed attempts at the same edit."""
    if runs and was_killed(runs[-1], run.edit):
        return [*runs[:-1], runs[-1].completed_by(run)]
    # Other runs came between the attempts, so each keeps its place. Shared ids undo them together.
    killed_ids = {name for each in runs if was_killed(each, run.edit) for name in each.ids}
    ids = sorted({*run.ids, *killed_ids})
    earlier = [each._replace(ids=ids, finished=True) if was_killed(each, run.edit) else each for each in runs]
    return [*earlier, run._replace(ids=ids)]


def incomplete_undo(what: str) -> Refusal:
    return Refusal(
        f"The undo would not be complete: {what}. That file is not as this module left it, so nothing was changed and "
        f"the record was kept. Remove the argument there, and revert again. If it is meant to stay, delete /{RECORD}.",
        Code.UNDO_INCOMPLETE,
    )


def load(root: Root) -> List[EditRun]:
    """Returns the recorded runs, oldest first. Refuses a damaged record."""
    path = root.path(RECORD)
    if os.path.exists(path) and not os.path.isfile(path):
        raise Refusal(f"The undo record {path} is not a file. Move it away.", Code.RECORD_DAMAGED)
    try:
        return load_record(path, VERSION, _parse_runs) or []
    except PermissionError:
        raise needs_root(f"read {path}") from None
    except Refusal as refusal:
        if refusal.code != Code.RECORD_DAMAGED:
            raise
        message = (
            f"The undo record {path} is damaged. Restore it from a backup, or delete it and undo the edits by hand."
        )
        raise QuotingRefusal(message, refusal.code, str(refusal)) from None  # the quote shows the damaged value


def save(path: str, runs: List[EditRun]) -> None:
    """Writes the record, or deletes it if there are no runs."""
    if runs:
        save_record(path, VERSION, {"runs": plain(runs)}, MODE)
    else:
        remove_durably(path)


def make_private(root: Root) -> None:
    """Makes the record readable by its owner only.

    Earlier releases let everybody read it, and a file that is replaced keeps its mode.
    """
    with contextlib.suppress(OSError):  # there is none, or the write that may follow will say what is wrong
        if os.path.isfile(root.path(RECORD)):
            os.chmod(root.path(RECORD), MODE)


def _parse_runs(fields: Dict[str, Any]) -> List[EditRun]:
    """Parses the runs of a record. Raises KeyError, TypeError or ValueError if they are damaged."""
    listed = typed(List[Dict[str, Any]], fields["runs"])
    runs = [typed(EditRun, {"spellings": {}, **run}) for run in listed]  # format 1 has no spellings
    for run in runs:
        if not all(PLAIN_WORD.match(word) for word in run.edit.add + run.edit.remove):
            raise ValueError("an argument is malformed")
        if any(len(pair) != 2 for pairs in (run.lines, *run.spellings.values()) for pair in pairs):
            raise ValueError("a changed line is not a pair")
        if not run.places.keys() >= set(run.created):
            raise ValueError("a created place has no words")
    return runs
