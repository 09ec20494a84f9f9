"""Selects the running clocksource, and keeps on record how to get the first one back. It tests nothing."""

from contextlib import suppress
from typing import Dict, Optional

from .._codes import Code
from .._diagnosis.unavailable import refuse_unavailable
from .._errors import Refusal, TimekeepingError
from .._host.boot_args import read_boot_args
from .._host.machine import runs_guests
from .._record import writing
from .._record.model import Origin, Record, Selection
from .._rules import may_select
from .host import Host
from .target import refuse_for_guests


def present_selection(host: Host, record: Record) -> Selection:
    """Returns the running clocksource, with this boot's first source and any named one, as `record` has them."""
    return Selection(present_origin(host), record.switched_from, record.named)


def present_origin(host: Host) -> Origin:
    """Returns the running source, with the override that would select it again.

    The kernel's override cannot be read. But if neither the rating nor an argument chose the source, the override did.
    """
    current = host.current()
    boot = boot_origin(host)
    return boot if boot.source == current else Origin(current, override=current)


def boot_origin(host: Host) -> Origin:
    """Returns the source that the kernel chooses at boot: that of a boot argument, or else the best rated."""
    args = read_boot_args(host.root)
    offered = host.offered()
    if args and args.source is not None and args.source in offered:
        return Origin(args.source, override=args.source)
    return Origin(offered[0] if offered else host.current(), override="")


def first_origin(host: Host, record: Record) -> Origin:
    """Returns the source that this boot would run on without us."""
    if record.switched_from:
        return record.switched_from
    chosen_by_boot_service = record.fallback is not None and record.fallback.source == host.current()
    return boot_origin(host) if chosen_by_boot_service else present_origin(host)


def selection_of(host: Host, record: Record, name: str, named: Optional[str] = None) -> Selection:
    """Returns the selection of the source `name`, with what the record needs to undo it.

    A return to the source that ran before this boot's first switch leaves no override that was not there.
    """
    first = first_origin(host, record)
    if name == first.source:
        return Selection(first, switched_from=None, named=named)
    return Selection(Origin(name, override=name), switched_from=first, named=named)


def still_offered(host: Host, selection: Selection) -> Selection:
    """Returns `selection` if the kernel still offers its source, and else what the kernel chooses at boot."""
    return selection if selection.choice.source in host.offered() else Selection(boot_origin(host))


def gone_warning(wanted: Selection, offered: Selection) -> Optional[str]:
    """Returns a warning if `still_offered` had to replace the wanted source, or None."""
    wanted_source = wanted.choice.source
    offered_source = offered.choice.source
    if wanted_source == offered_source:
        return None
    return f"The kernel no longer offers {wanted_source}, so the host gets its boot's own choice, {offered_source}."


def select(host: Host, selection: Selection, settle_s: float, dry_run: bool) -> bool:
    """Selects a source and records that. Returns whether the source or the record changes.

    Raises `not_held` if the kernel does not keep the source.
    """
    name, override = selection.choice
    record = host.record()
    before = host.current()
    record_fields = {"switched_from": selection.switched_from, "named": selection.named}
    if name == before and record == record._replace(**record_fields):  # type: ignore[arg-type]
        return False
    # The kernel takes any name, and answers a bad one by moving to its best-rated source.
    if name != before and name not in host.offered():
        raise refuse_unavailable(name, host.facts(), host.front)
    host.require_switchable()
    if dry_run:
        return True
    if selection.switched_from:  # the way back is recorded before the switch, in case the run is killed
        writing.update(host.root, **record_fields)
    # Ratings may have changed since, and clearing the override must not select some other source.
    is_best_rated = host.offered()[:1] == [name]
    host.write_override(override if is_best_rated else name)
    if not host.holds(name, settle_s if name != before else 0.0):
        why = "" if name in host.offered() else f" {refuse_unavailable(name, host.facts(), host.front)}"
        raise TimekeepingError(f"The kernel did not keep {name}, and moved to {host.current()}.{why}", Code.NOT_HELD)
    writing.update(host.root, **record_fields)
    return True


def select_or_restore(host: Host, selection: Selection, settle_s: float, dry_run: bool) -> bool:
    """Selects a source as `select` does, and puts the earlier one back if the kernel does not keep the new one.

    It is for a switch that is no part of a change, and so has no rollback.
    """
    if selection.choice.source != host.current():
        require_selectable(host, selection.choice.source)
    require_no_guests(host, selection.choice.source)
    earlier = present_selection(host, host.record())
    try:
        return select(host, selection, settle_s, dry_run)
    except TimekeepingError as error:
        if error.code != Code.NOT_HELD:
            raise
        try:
            require_selectable(host, earlier.choice.source)
            select(host, earlier, settle_s=0.0, dry_run=False)
        except TimekeepingError as second:
            raise TimekeepingError(f"{error} Going back failed too. {second}", Code.RESTORE_FAILED) from None
        raise TimekeepingError(f"{error} So {earlier.choice.source} was put back.", Code.NOT_HELD) from None


def switch_diff(before: str, after: str) -> Dict[str, str]:
    header = "current_clocksource"
    return {"before_header": header, "after_header": header, "before": f"{before}\n", "after": f"{after}\n"}


def note_named(host: Host, name: str) -> None:
    """Records that somebody named the source that already runs, so that `auto` does not leave it.

    tsc needs no such record, since `auto` never leaves tsc.
    """
    if name != "tsc" and host.readable_record().named != name:
        with suppress(TimekeepingError):  # nothing was switched, so this needs no root
            writing.rewrite_for_boot(host.root, lambda record: record._replace(named=name))


def require_selectable(host: Host, name: str) -> None:
    """Refuses a source that was proved wrong, while another is on offer."""
    fault = host.record().fallback
    if fault and not may_select(fault, name, host.offered()):
        raise Refusal(
            f"The time was proved wrong on {name} at {fault.at}. {fault.reason} Once the platform is repaired, run "
            f"{host.front.fix_here(clear_fallback=True)}.",
            Code.TSC_FALLBACK,
        )


def require_no_guests(host: Host, name: Optional[str]) -> None:
    """Refuses to take a host that runs KVM guests off tsc. Only a fallback from a proved warp may do that."""
    if host.current() == "tsc" and name != "tsc" and runs_guests(host.root):
        raise refuse_for_guests()
