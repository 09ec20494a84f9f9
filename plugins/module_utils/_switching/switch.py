"""Switches the running clocksource, and undoes such a switch."""

from typing import Callable, List, NamedTuple, Optional

from .._diagnosis.facts import Facts
from .._diagnosis.terms import usable
from .._diagnosis.unavailable import refuse_unavailable
from .._errors import TimekeepingError
from .._host.boot_args import read_boot_args
from .._host.undo_records import (
    PERSIST_RECORD,
    SWITCH_RECORD,
    UNDONE_MARK,
    VERSION,
    Origin,
    load_persist_record,
    load_switch_record,
)
from .._storage.atomic import remove_durably
from .._storage.record import save_record
from .kernel import Kernel


class SwitchResult(NamedTuple):
    before: Optional[str]
    after: Optional[str]
    changed: bool  # also true if only the override or a record changed
    warning: Optional[str] = None


def switch(
    kernel: Kernel, name: str, settle_s: float, dry_run: bool, gather_facts: Callable[[], Facts]
) -> SwitchResult:
    before = kernel.current()
    # The kernel takes any name, and answers a bad one by moving to its best-rated source.
    if name != before and name not in _usable(kernel):
        raise refuse_unavailable(name, gather_facts())
    first_origin = load_switch_record(kernel.root)
    if first_origin and first_origin.source == name:
        return revert(kernel, settle_s, dry_run, across_reboots=False)
    if name == before:
        return SwitchResult(before, before, False)
    kernel.require_writable()
    if dry_run:
        return SwitchResult(before, name, True)

    origin = present_origin(kernel)
    record = kernel.root.path(SWITCH_RECORD)
    if first_origin is None:
        save_record(record, VERSION, origin._asdict())
    kernel.write_override(name)
    if kernel.holds(name, settle_s):
        return SwitchResult(before, name, True)

    fell_to = kernel.current()
    why = "" if name in _usable(kernel) else f" {refuse_unavailable(name, gather_facts())}"
    _restore(kernel, origin, 0.0, f"The kernel did not keep {name} and moved to {fell_to}.{why} ")
    if first_origin is None:
        remove_durably(record)
    raise TimekeepingError(f"The kernel did not keep {name}, so {before} was put back.{why}", "not_held")


def revert(kernel: Kernel, settle_s: float, dry_run: bool, across_reboots: bool) -> SwitchResult:
    switched = load_switch_record(kernel.root)
    persisted = load_persist_record(kernel.root) if across_reboots else None
    origin = persisted.origin if persisted else switched
    if origin is None:
        current = kernel.sources().current
        return SwitchResult(current, current, False)
    before = kernel.current()
    kernel.require_writable()
    warning = None
    if origin.source not in _usable(kernel):
        gone, origin = origin.source, _boot_origin(kernel)
        warning = f"The kernel no longer offers {gone}, so the host gets its boot's own choice, {origin.source}."
    if not dry_run:
        _restore(kernel, origin, settle_s if origin.source != before else 0.0)
        remove_durably(kernel.root.path(SWITCH_RECORD))
        if persisted:
            save_record(kernel.root.path(UNDONE_MARK), VERSION, {})
            remove_durably(kernel.root.path(PERSIST_RECORD))
    return SwitchResult(before, origin.source, True, warning)


def present_origin(kernel: Kernel) -> Origin:
    """The override cannot be read. But if neither the rating nor an argument chose the source, the override did."""
    current, boot = kernel.current(), _boot_origin(kernel)
    return boot if boot.source == current else Origin(current, current)


def _boot_origin(kernel: Kernel) -> Origin:
    args, offered = read_boot_args(kernel.root), _usable(kernel)
    if args and args.source is not None and args.source in offered:
        return Origin(args.source, args.source)
    return Origin(offered[0] if offered else kernel.current(), "")


def _restore(kernel: Kernel, origin: Origin, settle_s: float, context: str = "") -> None:
    offered = _usable(kernel)
    # Ratings may have changed since, and clearing the override must not select some other source.
    kernel.write_override(origin.override if offered[:1] == [origin.source] else origin.source)
    if not kernel.holds(origin.source, settle_s):
        raise TimekeepingError(
            f"{context}Going back to {origin.source} failed: the host is on {kernel.current()}. "
            "Read the kernel's log; a reboot resets the choice.",
            "restore_failed",
        )


def _usable(kernel: Kernel) -> List[str]:
    return usable(kernel.sources().available or [])
