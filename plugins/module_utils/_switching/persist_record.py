"""Writes the records that survive a reboot: what the role persisted, the source before that, and a fallback."""

from typing import Any, Dict, List, NamedTuple, Optional

from .._host.machine import read_boot_id
from .._host.records import Fallback
from .._host.undo_records import (
    FALLBACK_RECORD,
    PERSIST_RECORD,
    VERSION,
    PersistRecord,
    load_persist_record,
    load_switch_record,
    read_fallback,
    require_source_name,
)
from .._plain import plain
from .._root import Root
from .._storage.atomic import remove_durably
from .._storage.record import save_record
from .kernel import Kernel
from .switch import present_origin


class RecordChange(NamedTuple):
    before: Optional[Dict[str, Any]]
    after: Optional[Dict[str, Any]]


def remember(
    kernel: Kernel,
    target: str,
    method: str,
    add: List[str],
    remove: List[str],
    dry_run: bool,
    boot_id: Optional[str] = None,
) -> RecordChange:
    root = kernel.root
    old = load_persist_record(root)
    origin = old.origin if old else load_switch_record(root) or present_origin(kernel)
    new = PersistRecord(origin, require_source_name(target), method, add, remove, boot_id or read_boot_id(root))
    if new != old and not dry_run:
        save_record(root.path(PERSIST_RECORD), VERSION, plain(new))
    return RecordChange(plain(old), plain(new))


def forget(kernel: Kernel, dry_run: bool) -> RecordChange:
    old = load_persist_record(kernel.root)
    if old and not dry_run:
        remove_durably(kernel.root.path(PERSIST_RECORD))
    return RecordChange(plain(old), None)


def set_fallback(root: Root, fallback: Optional[Fallback], dry_run: bool) -> RecordChange:
    old = read_fallback(root)
    if fallback != old and not dry_run:
        if fallback:
            save_record(root.path(FALLBACK_RECORD), VERSION, plain(fallback))
        else:
            remove_durably(root.path(FALLBACK_RECORD))
    return RecordChange(plain(old), plain(fallback))
