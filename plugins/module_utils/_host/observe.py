"""Gathers every reader's record for one host."""

from typing import Optional

from .._errors import TimekeepingError
from .._root import Root
from .boot_args import read_boot_args
from .change_record import Record
from .hiding import log_without_values
from .machine import read_boot_id
from .managers import read_managers
from .record_files import read_record
from .records import ClockProbe, KernelLog, Machine, Observation, Persisted
from .sources import read_sources
from .units import is_guard_silent, read_boot_unit, read_guard


def observe(root: Root, machine: Machine, log: KernelLog, probe: Optional[ClockProbe]) -> Observation:
    record, error, denied = Record(), None, None
    try:
        record = read_record(root)
    except PermissionError as problem:  # a change runs as root, and is not affected
        denied = problem.filename
    except (TimekeepingError, OSError) as problem:
        error = str(problem)
    unit, boot_id, kept, change = read_boot_unit(root), read_boot_id(root), record.persisted, record.pending
    this_boot, guard = bool(kept and kept.boot_id and kept.boot_id == boot_id), read_guard(root)
    return Observation(
        sources=read_sources(root),
        machine=machine,
        boot_args=read_boot_args(root),
        log=log_without_values(log),
        managers=read_managers(root),
        boot_service=unit.selects(record.fallback) if unit else None,
        persisted=Persisted(kept.target, kept.method, kept.add, kept.remove, this_boot) if kept else None,
        record_error=error,
        probe=probe,
        boot_id=boot_id,
        pending={"id": change.id, "target": change.target, "drained": change.drained} if change else None,
        fallback=record.fallback,
        guard=guard,
        guard_silent=bool(guard and probe and not machine.container and is_guard_silent(root, guard)),
        chosen=record.chosen_source(unit.source if unit else None),
        records_denied=denied,
    )
