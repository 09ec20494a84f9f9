"""Writes and deletes the record of a change that is not yet verified."""

import os
from typing import NamedTuple, Optional

from .._errors import Refusal
from .._host.pending import VERSION, Pending, load_pending
from .._root import Root
from .._storage.atomic import remove_durably
from .._storage.managed_files import require_writable
from .._storage.places import BOOT_PENDING, LASTING_PENDING
from .._storage.record import save_record


class PendingUpdate(NamedTuple):
    before: Optional[Pending]
    after: Optional[Pending]


def set_pending(
    root: Root, change: Optional[Pending], lasting: bool, replaces: Optional[str], dry_run: bool
) -> PendingUpdate:
    """With no `change`, deletes the record. It refuses if the record has an id other than `replaces` or its own."""
    old = load_pending(root)
    if old and old["id"] not in (replaces, change and change["id"]):
        raise Refusal(
            f"Another run has begun a change on this host (id {old['id']}). Wait for it to end, then try again.", "busy"
        )
    name = LASTING_PENDING if lasting or root.exists(LASTING_PENDING) else BOOT_PENDING
    if old or change:
        require_writable(os.path.dirname(root.path(name)))
    if change != old and not dry_run:
        if change:
            save_record(root.path(name), VERSION, change)
        for other in (BOOT_PENDING, LASTING_PENDING):
            if not change or other != name:
                remove_durably(root.path(other))
    return PendingUpdate(old, change)
