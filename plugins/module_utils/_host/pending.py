"""The record of a change that the role has begun and not yet verified. docs/role.md gives its format."""

from typing import Any, Dict, Optional

from .._root import Root
from .._storage.places import BOOT_PENDING, LASTING_PENDING
from .._storage.record import load_record

VERSION = 1

Pending = Dict[str, Any]  # the role's engine owns every field but the id


def load_pending(root: Root) -> Optional[Pending]:
    """Both files exist only if a run was killed while it replaced the boot's record with a lasting one."""
    lasting = load_record(root.path(LASTING_PENDING), VERSION, _pending)
    return lasting or load_record(root.path(BOOT_PENDING), VERSION, _pending)


def _pending(fields: Dict[str, Any]) -> Pending:
    if not isinstance(fields["id"], str):
        raise TypeError("its id is not text")
    return {key: value for key, value in fields.items() if key != "version"}
