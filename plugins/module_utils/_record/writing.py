"""Writes the record. The copy under /run wins, so a live switch and a fallback need no writable /var."""

import os
from contextlib import suppress
from typing import Any, Callable

from .._errors import TimekeepingError, system_errors
from .._host.records import Fallback
from .._plain import plain
from .._root import Root
from .._storage.atomic import remove_durably
from .._storage.lock import locked
from .._storage.managed_files import require_writable
from .._storage.places import EARLIER_LASTING_FILES, EARLIER_RUN_FILES, LASTING_STATE, RECORD, RECORD_LOCK, RUN_RECORD
from .._storage.record import save_record
from .model import VERSION, Record
from .reading import read_lasting_record, read_record

TIMEOUT_S = 30.0


def update(root: Root, **fields: Any) -> None:
    rewrite(root, lambda record: record._replace(**fields))


@system_errors()
def rewrite(root: Root, change: Callable[[Record], Record], timeout_s: float = TIMEOUT_S) -> None:
    """Replaces the record with `change(record)` under its lock, and raises if a write fails.

    The disk is written first. It has to be writable only if the part that survives a reboot changes.
    """
    with locked(root.path(RECORD_LOCK), timeout_s):
        old = read_record(root)
        new = change(old)
        if new.lasting() != old.lasting():
            _save_lasting(root, new)
        elif not _is_on_disk(root, new):
            with suppress(TimekeepingError, OSError):  # a live switch needs no disk
                _save_lasting(root, new)
        _save_for_boot(root, new)


@system_errors()
def rewrite_for_boot(root: Root, change: Callable[[Record], Record], timeout_s: float = TIMEOUT_S) -> None:
    """Replaces the record in /run only. Call `make_lasting` afterwards, and again until that succeeds."""
    with locked(root.path(RECORD_LOCK), timeout_s):
        _save_for_boot(root, change(read_record(root)))


@system_errors()
def make_lasting(root: Root) -> None:
    """Writes the part of the record that must survive a reboot to the disk, unless it is there already."""
    if not _is_on_disk(root, read_record(root)):
        with locked(root.path(RECORD_LOCK), TIMEOUT_S):
            record = read_record(root)
            _save_lasting(root, record)
            _save_for_boot(root, record)


@system_errors()
def save_fault_to_disk_only(root: Root, fault: Fallback, timeout_s: float) -> None:
    """Writes a fault to the disk alone, for when /run is full."""
    with locked(root.path(RECORD_LOCK), timeout_s):
        _save_lasting(root, read_record(root)._replace(fallback=fault))
        if read_record(root).fallback != fault:  # the copy in /run has an earlier fault, and would hide this one
            _remove(root, RUN_RECORD)


def require_lasting_writable(root: Root) -> None:
    require_writable(root.path(LASTING_STATE))


def _is_on_disk(root: Root, record: Record) -> bool:
    """Whether the disk has all of `record` that must survive a reboot, and no file of an earlier release."""
    return record.lasting() == read_lasting_record(root) and not any(map(root.exists, EARLIER_LASTING_FILES))


def _save_lasting(root: Root, record: Record) -> None:
    """Writes to the disk what must survive a reboot, and removes the files of earlier releases there."""
    require_lasting_writable(root)
    _save(root, RECORD, record.lasting(), without_file=Record())
    _remove(root, *EARLIER_LASTING_FILES)


def _save_for_boot(root: Root, record: Record) -> None:
    """Writes the whole record to /run, and removes the files of earlier releases there."""
    _save(root, RUN_RECORD, record, without_file=read_lasting_record(root))
    _remove(root, *EARLIER_RUN_FILES)


def _save(root: Root, name: str, record: Record, without_file: Record) -> None:
    """Writes the record to a file. Deletes the file if the record equals `without_file`, which readers then assume."""
    if record == without_file:
        _remove(root, name)
    else:
        save_record(root.path(name), VERSION, plain(record))


def _remove(root: Root, *names: str) -> None:
    for path in filter(os.path.exists, map(root.path, names)):
        remove_durably(path)
