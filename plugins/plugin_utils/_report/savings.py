"""Compares the CPU cores that clock reads took before with those that they take now."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from ...module_utils._display.text import cores, cores_figure, count
from .host import ReportHost
from .records import Record


class CoresChange(NamedTuple):
    before: float | None
    after: float | None
    estimated: bool = False


UNKNOWN = CoresChange(None, None)


def cores_change(earlier: ReportHost, host: ReportHost) -> CoresChange:
    """Returns the CPU cores that a host's clock reads took earlier, and take now.

    If the host was fast at one of the two times and its callers were not counted then, that figure is estimated from
    its rate of calls while it was slow.
    """
    before = earlier.slow_cores
    after = host.slow_cores
    was_or_is_slow = before is not None or after is not None
    if was_or_is_slow and earlier.cores is not None and host.cores is not None:
        return CoresChange(earlier.cores, host.cores)
    if before is not None and host.speed == "fast":
        return CoresChange(before, _at_cost_of_read(earlier, host), estimated=True)
    if after is not None and earlier.speed == "fast":
        return CoresChange(_at_cost_of_read(host, earlier), after, estimated=True)
    return CoresChange(before, after)


def total_change(changes: Iterable[CoresChange]) -> Record | None:
    """Returns the sums of the cores before and after, or None if no host has both figures.

    Only hosts with both figures count, so that a host that was not counted does not look like a saving.
    """
    known = [change for change in changes if change.before is not None and change.after is not None]
    if not known:
        return None
    return {
        "before": round(sum(change.before or 0 for change in known), 6),
        "after": round(sum(change.after or 0 for change in known), 6),
        "hosts": len(known),
        "estimated": sum(change.estimated for change in known),
    }


def change_sentence(total: Record | None) -> str:
    if total is None:
        return ""
    what = "reads" if total["estimated"] else "system calls"
    text = (
        f"CPU cores spent on clock {what}: {cores_figure(total['before'])} before and {cores_figure(total['after'])} "
        f"now, on the {count(total['hosts'])} where both are known."
    )
    if total["estimated"]:
        text += f" For {count(total['estimated'])}, the cost of fast reads is estimated from the rate of the slow ones."
    return text


def plan_sentence(hosts: Iterable[ReportHost], changes: Mapping[str, CoresChange]) -> str:
    """Returns a sentence on the cores that the hosts of a plan spend now, or '' if none was counted.

    It names no saving, since a plan cannot know the cost of a read after its change.
    """
    planned = [changes.get(host.name, UNKNOWN).before for host in hosts if host.outcome == "would_change"]
    counted = [before for before in planned if before is not None]
    if not counted:
        return ""
    return (
        f"The hosts that would change spend {cores(sum(counted))} on clock system calls. "
        f"Callers were counted on {len(counted):,} of the {len(planned):,}."
    )


def _at_cost_of_read(slow: ReportHost, fast: ReportHost) -> float | None:
    """Returns the cores that the `slow` host's calls would take at the `fast` host's cost of a read, or None."""
    if not (slow.callers and fast.read_ns):
        return None
    rate = slow.callers.calls_per_second - (slow.callers.cpu_time_calls_per_second or 0)
    return round(rate * fast.read_ns / 1e9, 6)
