"""Selects the running clocksource, and keeps on record how to get the first one back. It tests nothing."""

from typing import Dict, Optional

from .._diagnosis.unavailable import refuse_unavailable
from .._errors import Refusal, TimekeepingError
from .._host.boot_args import read_boot_args
from .._host.change_record import Origin, Record, Selection
from .._host.machine import runs_guests
from . import recording
from .codes import Code
from .host import Host
from .target import refuse_for_guests


def present_selection(host: Host, record: Record) -> Selection:
    return Selection(present_origin(host), record.switched_from, record.named)


def present_origin(host: Host) -> Origin:
    """The override cannot be read. But if neither the rating nor an argument chose the source, the override did."""
    current, boot = host.current(), boot_origin(host)
    return boot if boot.source == current else Origin(current, current)


def boot_origin(host: Host) -> Origin:
    args, offered = read_boot_args(host.root), host.offered()
    if args and args.source is not None and args.source in offered:
        return Origin(args.source, args.source)
    return Origin(offered[0] if offered else host.current(), "")


def selection_of(host: Host, record: Record, name: str, named: Optional[str] = None) -> Selection:
    """A return to the source that ran before this boot's first switch leaves no override that was not there."""
    first = record.switched_from or present_origin(host)
    return Selection(first, None, named) if name == first.source else Selection(Origin(name, name), first, named)


def still_offered(host: Host, selection: Selection) -> Selection:
    """For a return to an earlier source. If the kernel no longer offers that, the host gets its boot's own choice."""
    return selection if selection.choice.source in host.offered() else Selection(boot_origin(host))


def gone_warning(wanted: Selection, offered: Selection) -> Optional[str]:
    gone, instead = wanted.choice.source, offered.choice.source
    if gone == instead:
        return None
    return f"The kernel no longer offers {gone}, so the host gets its boot's own choice, {instead}."


def select(host: Host, selection: Selection, settle_s: float, dry_run: bool) -> bool:
    """Returns whether that changes the source or the record. Raises `not_held` if the kernel does not keep it."""
    (name, override), record, before = selection.choice, host.record(), host.current()
    noted = {"switched_from": selection.switched_from, "named": selection.named}
    if name == before and record == record._replace(**noted):  # type: ignore[arg-type]
        return False
    # The kernel takes any name, and answers a bad one by moving to its best-rated source.
    if name != before and name not in host.offered():
        raise refuse_unavailable(name, host.facts(), host.front)
    host.require_switchable()
    if dry_run:
        return True
    if selection.switched_from:
        recording.update(host.root, **noted)
    # Ratings may have changed since, and clearing the override must not select some other source.
    host.write_override(override if host.offered()[:1] == [name] else name)
    if not host.holds(name, settle_s if name != before else 0.0):
        why = "" if name in host.offered() else f" {refuse_unavailable(name, host.facts(), host.front)}"
        raise TimekeepingError(f"The kernel did not keep {name}, and moved to {host.current()}.{why}", Code.NOT_HELD)
    recording.update(host.root, **noted)
    return True


def select_or_restore(host: Host, selection: Selection, settle_s: float, dry_run: bool) -> bool:
    """For a switch that is no part of a change, and so has no rollback."""
    require_no_guests(host, selection.choice.source)
    earlier = present_selection(host, host.record())
    try:
        return select(host, selection, settle_s, dry_run)
    except TimekeepingError as error:
        if error.code != Code.NOT_HELD:
            raise
        try:
            require_not_wrong(host.record(), earlier.choice.source)
            select(host, earlier, 0.0, False)
        except TimekeepingError as second:
            raise TimekeepingError(f"{error} Going back failed too. {second}", "restore_failed") from None
        raise TimekeepingError(f"{error} So {earlier.choice.source} was put back.", Code.NOT_HELD) from None


def switch_diff(before: str, after: str) -> Dict[str, str]:
    header = "current_clocksource"
    return {"before_header": header, "after_header": header, "before": f"{before}\n", "after": f"{after}\n"}


def require_not_wrong(record: Record, name: str) -> None:
    if record.fallback and name in record.wrong:
        raise Refusal(f"The time was proved wrong on {name}. {record.fallback.reason}", Code.TSC_FALLBACK)


def require_no_guests(host: Host, name: Optional[str]) -> None:
    """Only a proved warp takes a KVM host off tsc."""
    if name != "tsc" == host.current() and runs_guests(host.root):
        raise refuse_for_guests()
