"""Gathers every reader's record for one host."""

from typing import Optional, Tuple

from .._errors import TimekeepingError
from .._root import Root
from .._storage.places import LASTING_STATE
from .boot_args import read_boot_args
from .boot_service import read_boot_service
from .managers import read_managers
from .records import ClockProbe, KernelLog, Machine, Observation, Persisted
from .sources import read_sources


def observe(root: Root, machine: Machine, log: KernelLog, probe: Optional[ClockProbe]) -> Observation:
    persisted, record_error = _persisted(root)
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
    )


def _persisted(root: Root) -> Tuple[Optional[Persisted], Optional[str]]:
    """The role's record, or why it cannot be read."""
    if not root.exists(LASTING_STATE):
        return None, None
    from .undo_records import read_persisted  # only now: a target compiles every import on every run

    try:
        return read_persisted(root), None
    except (TimekeepingError, OSError) as error:
        return None, str(error)
