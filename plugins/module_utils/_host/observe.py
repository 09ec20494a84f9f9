"""Gathers every reader's record for one host."""

from typing import Any, Dict, Optional, Tuple

from .._errors import TimekeepingError
from .._root import Root
from .._storage.places import BOOT_PENDING, LASTING_PENDING, LASTING_STATE
from .boot_args import read_boot_args
from .boot_service import read_boot_service
from .machine import read_boot_id
from .managers import read_managers
from .records import ClockProbe, KernelLog, Machine, Observation, Persisted
from .sources import read_sources


def observe(root: Root, machine: Machine, log: KernelLog, probe: Optional[ClockProbe]) -> Observation:
    persisted, pending, record_error = _role_records(root)
    return Observation(
        sources=read_sources(root),
        machine=machine,
        boot_args=read_boot_args(root),
        log=log,
        managers=read_managers(root),
        boot_service=read_boot_service(root),
        persisted=persisted,
        record_error=record_error,
        probe=probe,
        boot_id=read_boot_id(root),
        pending=pending,
    )


def _role_records(root: Root) -> Tuple[Optional[Persisted], Optional[Dict[str, Any]], Optional[str]]:
    """What the role persisted, what it has not yet verified, and why either record cannot be read."""
    persisted = pending = None
    # Imported only where a record can exist: a target compiles every import on every run.
    try:
        if root.exists(BOOT_PENDING) or root.exists(LASTING_PENDING):
            from .pending import load_pending

            pending = load_pending(root)
        if root.exists(LASTING_STATE):
            from .undo_records import read_persisted

            persisted = read_persisted(root)
    except (TimekeepingError, OSError) as error:
        return None, pending, str(error)
    return persisted, pending, None
