"""Writes the record. The copy under /run wins, so a live switch and a fallback need no writable /var."""

import os
from contextlib import suppress
from typing import Any, Callable

from .._errors import system_errors
from .._host.change_record import VERSION, Record
from .._host.record_files import EARLIER_BOOT_FILES, EARLIER_LASTING_FILES, read_lasting_record, read_record
from .._plain import plain
from .._root import Root
from .._storage.atomic import remove_durably
from .._storage.lock import locked
from .._storage.managed_files import require_writable
from .._storage.places import BOOT_RECORD, LASTING_STATE, RECORD, RECORD_LOCK
from .._storage.record import save_record

PATIENCE_S = 30.0


def update(root: Root, **fields: Any) -> None:
    rewrite(root, lambda record: record._replace(**fields))


@system_errors()
def rewrite(root: Root, change: Callable[[Record], Record], patience_s: float = PATIENCE_S) -> None:
    """If what must outlast the boot cannot be written, it raises, and the record is as it was."""
    with locked(root.path(RECORD_LOCK), patience_s):
        old = read_record(root)
        new = change(old)
        if new.lasting() != old.lasting():
            _save_lasting(root, new)
        _save_for_boot(root, new)


@system_errors()
def rewrite_for_boot(root: Root, change: Callable[[Record], Record], patience_s: float = PATIENCE_S) -> None:
    """Touches no disk. `make_lasting` follows, as often as it takes."""
    with locked(root.path(RECORD_LOCK), patience_s):
        _save_for_boot(root, change(read_record(root)))


@system_errors()
def make_lasting(root: Root) -> None:
    if read_record(root).lasting() != read_lasting_record(root):
        with locked(root.path(RECORD_LOCK), PATIENCE_S):
            record = read_record(root)
            _save_lasting(root, record)
            _save_for_boot(root, record)


def require_lasting_writable(root: Root) -> None:
    require_writable(root.path(LASTING_STATE))


def _save_lasting(root: Root, record: Record) -> None:
    require_lasting_writable(root)
    _save(root, RECORD, record.lasting(), Record())
    _remove(root, *EARLIER_LASTING_FILES)


def _save_for_boot(root: Root, record: Record) -> None:
    lasting = read_lasting_record(root)
    try:
        _save(root, BOOT_RECORD, record, lasting)
    except OSError:
        if record.lasting() == lasting:  # an older copy must not hide what was just written there
            with suppress(OSError):
                _remove(root, BOOT_RECORD)
        raise
    _remove(root, *EARLIER_BOOT_FILES)


def _save(root: Root, name: str, record: Record, without_file: Record) -> None:
    if record == without_file:
        _remove(root, name)
    else:
        save_record(root.path(name), VERSION, plain(record))


def _remove(root: Root, *names: str) -> None:
    for path in filter(os.path.exists, map(root.path, names)):
        remove_durably(path)
