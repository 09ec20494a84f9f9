"""Gathers what the files of one host say, whether it is running or saved."""

from typing import Optional

from .._errors import TimekeepingError
from .._host.boot_args import read_boot_args
from .._host.hiding import log_without_values
from .._host.machine import cpus_kept_from_services, read_boot_id
from .._host.managers import read_managers, tool_that_sets_reliable
from .._host.records import ClockProbe, KernelLog, Machine, Observation, Persisted
from .._host.sources import read_sources
from .._record.model import Record
from .._record.reading import read_record
from .._root import Root
from .._rules import effective_guard
from .._units.installed import is_guard_silent, read_boot_unit, read_guard
from .._units.rounds import Round, read_round


def observe(root: Root, machine: Machine, log: KernelLog, probe: Optional[ClockProbe]) -> Observation:
    """Returns the observation of the host under `root`. `probe` is None for a saved host."""
    record = Record()
    error = None
    denied = None
    try:
        record = read_record(root)
    except PermissionError as problem:  # a change runs as root, and is not affected
        denied = problem.filename
    except (TimekeepingError, OSError) as problem:
        error = str(problem)
    args = read_boot_args(root)
    guard = read_guard(root)
    guard_runs_here = bool(guard and probe and not machine.container)
    is_silent = bool(guard and guard_runs_here and is_guard_silent(root, guard))
    latest_round = read_round(root) if guard_runs_here and not is_silent else Round()
    seen = Observation(
        sources=read_sources(root),
        machine=machine,
        boot_args=args,
        log=log_without_values(log),
        managers=read_managers(root),
        boot_service=None,
        persisted=None,
        record_error=error,
        probe=probe,
        boot_id=read_boot_id(root),
        guard=guard and effective_guard(guard),
        guard_silent=is_silent,
        guard_untested=latest_round.untested,
        guard_unrecorded=latest_round.unrecorded,
        records_denied=denied,
        reliable_by=tool_that_sets_reliable(root) if args and "reliable" in args.tsc_options else None,
        reserved_cpus=cpus_kept_from_services(root),
    )
    return with_record(seen, root, record)


def with_record(seen: Observation, root: Root, record: Record) -> Observation:
    """Returns the observation with the fields that come from this record and from the boot service."""
    unit = read_boot_unit(root)
    persisted = record.persisted
    change = record.pending
    this_boot = bool(persisted and persisted.boot_id and persisted.boot_id == seen.boot_id)
    return seen._replace(
        boot_service=unit.selects(record.fallback) if unit else None,
        persisted=Persisted(persisted.target, persisted.method, persisted.add, persisted.remove, this_boot)
        if persisted
        else None,
        pending={"id": change.id, "target": change.target, "drained": change.drained} if change else None,
        fallback=record.fallback,
        shared_rate_ppm=record.shared_rate_ppm,
        chosen=record.chosen_source(unit.source if unit else None),
    )
