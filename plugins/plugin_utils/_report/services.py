"""Totals the CPU cores that each service spends on clock system calls, under a name that is the same on every host."""

import re
from collections import defaultdict

from .records import Caller, CountedCalls

NO_UNIT = "(no unit)"
UNATTRIBUTED = "(not attributed)"
ROUNDING_ERROR_CORES = 1e-5  # each figure comes with six decimals

_RANDOM = "[bcdfghjklmnpqrstvwxz2456789]"  # the letters of the names that Kubernetes generates
# What a Deployment, a CronJob, a DaemonSet or a StatefulSet adds to the name of each pod.
_REPLICA = re.compile(rf"-(?:(?:(?:{_RANDOM}{{8,10}}|\d{{8,}})-)?{_RANDOM}{{5}}|\d+)\Z")
# A container's id, or the number of a login session.
_INSTANCE = re.compile(r"(?<=-)(?:[0-9a-f]{32,}|\d+)(?=\.scope\Z)")


def cores_by_service(callers: CountedCalls, host_cores: float) -> dict[str, float]:
    """Returns the CPU cores of each service, the costliest first.

    The figures add up to `host_cores`. Like that figure, they leave out the calls of CPU-time clocks.
    """
    spent: dict[str, float] = defaultdict(float)
    for entry in callers.services or callers.units:
        if cores := avoidable_cores(entry):
            spent[service_name(entry.unit, entry.pod)] += cores
    attributed = sum(spent.values())
    if attributed > host_cores:  # the services are estimated from samples, and the host's total is counted
        spent = {name: value * host_cores / attributed for name, value in spent.items()}
    elif host_cores - attributed > ROUNDING_ERROR_CORES:
        spent[UNATTRIBUTED] = host_cores - attributed
    return dict(sorted(spent.items(), key=lambda item: (item[0] == UNATTRIBUTED, -item[1])))


def avoidable_cores(caller: Caller) -> float | None:
    """Returns a caller's CPU cores without the share of its calls of CPU-time clocks, or None if unknown."""
    if not (caller.cpu_cores and caller.calls_per_second):
        return caller.cpu_cores and 0.0  # None stays None
    return caller.cpu_cores * max(0.0, 1 - (caller.cpu_time_calls_per_second or 0) / caller.calls_per_second)


def service_name(unit: str | None, pod: str | None) -> str:
    """Returns the name of the pod or the unit, with `*` for the part that differs between its instances."""
    if pod:
        # A pod is named namespace/name, or else by its UID, which has no replica's suffix to replace.
        return f"pod {_REPLICA.sub('-*', pod) if '/' in pod else pod}"
    return _INSTANCE.sub("*", unit) if unit else NO_UNIT
