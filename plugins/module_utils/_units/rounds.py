"""Reads the file that the guard updates in each round. Its time shows the latest round, and its text the guard."""

import json
import os
import time
from contextlib import suppress
from typing import NamedTuple, Optional

from .._errors import TimekeepingError
from .._root import Root
from .._storage.places import EARLIER_GUARD_STATE, GUARD_ROUND_NAME, RUN_STATE_DIR
from .._storage.record import load_record, typed

SILENT_INTERVALS = 3
ROUND_FILE = f"{RUN_STATE_DIR}/{GUARD_ROUND_NAME}"
_FORMAT = 1


class Round(NamedTuple):
    """What the guard reports about itself. The defaults describe a guard before 3.0.0, whose file is empty."""

    interval: float = 60
    acts: bool = True  # it can fall back
    untested: Optional[str] = None  # why it cannot run the warp test
    unrecorded: Optional[str] = None  # why it cannot record a fallback

    def as_text(self) -> str:
        return json.dumps({**self._asdict(), "version": _FORMAT}) + "\n"


def read_round(root: Root) -> Round:
    with suppress(TimekeepingError, OSError):
        return load_record(root.to_read(ROUND_FILE), _FORMAT, lambda fields: typed(Round, fields)) or Round()
    return Round()


def has_recent_round(root: Root, interval_s: float) -> Optional[bool]:
    """Returns whether the guard made a round in the last few intervals, or None if this user may not look."""
    for name in (ROUND_FILE, EARLIER_GUARD_STATE):
        with suppress(FileNotFoundError):
            try:
                age_s = abs(time.time() - os.stat(root.to_read(name)).st_mtime)
            except PermissionError:
                return None
            if age_s <= SILENT_INTERVALS * interval_s:
                return True
    return False


def has_acting_guard(root: Root) -> bool:
    """Returns whether a guard that can fall back is making its rounds. A single round by hand soon stops counting."""
    latest = read_round(root)
    return latest.acts and bool(has_recent_round(root, latest.interval))
