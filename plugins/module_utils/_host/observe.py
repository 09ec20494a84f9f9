"""Gathers every reader's record for one host."""

from typing import Optional

from .._errors import TimekeepingError
from .._root import Root
from .._storage.places import BOOT_PENDING, GUARD_LINK, LASTING_PENDING, LASTING_STATE
from .boot_args import read_boot_args
from .boot_service import read_boot_service
from .machine import read_boot_id
from .managers import read_managers
from .records import ClockProbe, KernelLog, Machine, Observation
from .sources import read_sources


def observe(root: Root, machine: Machine, log: KernelLog, probe: Optional[ClockProbe]) -> Observation:
    seen = Observation(
        sources=read_sources(root),
        machine=machine,
        boot_args=read_boot_args(root),
        log=log,
        managers=read_managers(root),
        boot_service=read_boot_service(root),
        persisted=None,
        record_error=None,
        probe=probe,
        boot_id=read_boot_id(root),
    )
    if root.exists(GUARD_LINK):
        from .guard_units import read_guard  # only now: a target compiles every import on every run

        seen = seen._replace(guard=read_guard(root))
    return _with_role_records(root, seen)


def _with_role_records(root: Root, seen: Observation) -> Observation:
    """What the role has not yet verified and what it persisted, or why a record cannot be read."""
    # Imported only where a record can exist: a target compiles every import on every run.
    try:
        if root.exists(BOOT_PENDING) or root.exists(LASTING_PENDING):
            from .pending import load_pending

            seen = seen._replace(pending=load_pending(root))
        if root.exists(LASTING_STATE):
            from .undo_records import read_fallback, read_persisted

            seen = seen._replace(fallback=read_fallback(root))
            seen = seen._replace(persisted=read_persisted(root))
    except PermissionError as error:  # the role runs as root, and is not affected
        return seen._replace(records_denied=error.filename)
    except (TimekeepingError, OSError) as error:
        return seen._replace(record_error=str(error))
    return seen
