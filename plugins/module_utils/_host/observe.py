"""Gathers every reader's record for one host."""

from typing import Optional

from .._errors import TimekeepingError
from .boot_args import read_boot_args
from .boot_service import read_boot_service
from .managers import read_managers
from .records import ClockProbe, KernelLog, Machine, Observation
from .root import Root
from .sources import read_sources
from .undo_records import read_persisted


def observe(root: Root, machine: Machine, log: KernelLog, probe: Optional[ClockProbe]) -> Observation:
    persisted, record_error = None, None
    try:
        persisted = read_persisted(root)
    except (TimekeepingError, OSError) as error:
        record_error = str(error)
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
