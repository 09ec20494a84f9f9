"""The live checks of whether a host's time is right. None of them changes the clocksource."""

import os
import struct
from statistics import median
from typing import Mapping, Optional

from .._host.records import ClockChecks, ClockProbe, WarpResult
from .._limits import RATE_LIMIT_PPM
from .._root import Root
from .bindings import Unmeasurable
from .calls import Call
from .libc import Libc
from .rate import measure_rate

COMPARED_CLOCKS = ("CLOCK_MONOTONIC", "CLOCK_REALTIME", "CLOCK_MONOTONIC_RAW")
COMPARISONS = 15
ROUNDING_NS = 1000  # far more than any difference in rounding between the vDSO and the kernel
_TIMESPEC = struct.Struct("=qq")


def run_checks(
    seen: ClockChecks, probe: Optional[ClockProbe], warp_test: Optional[WarpResult], rate: bool
) -> ClockChecks:
    """After a warp test, also compares the vDSO. Measures the rate on request, or if it then looks wrong."""
    if warp_test:
        seen = with_warp_test(seen, probe, warp_test)
    return with_rate(seen) if rate or (warp_test and rate_looks_wrong(seen)) else seen


def with_warp_test(seen: ClockChecks, probe: Optional[ClockProbe], warp_test: WarpResult) -> ClockChecks:
    return seen._replace(warp_test=warp_test, vdso_error_ns=compare_vdso(probe.vdso.paths if probe else {}))


def rate_looks_wrong(seen: ClockChecks) -> bool:
    """This is only a reason to measure the rate, since a time daemon that is slewing looks the same."""
    return seen.ntp is not None and abs(seen.ntp.rate_ppm) > RATE_LIMIT_PPM


def with_rate(seen: ClockChecks) -> ClockChecks:
    try:
        return seen._replace(rate=measure_rate(Root()))
    except Unmeasurable as error:
        return seen._replace(rate_problem=str(error))


def compare_vdso(paths: Mapping[str, Optional[str]]) -> Optional[int]:
    """Returns how far a vDSO reading lies outside the system calls before and after it, or None if unknown."""
    names = [name for name in COMPARED_CLOCKS if paths.get(name) == "vdso"]
    # A preloaded library may fake this one process's time, which says nothing about the host.
    if not names or "faketime" in os.environ.get("LD_PRELOAD", ""):
        return None
    try:
        libc = Libc()
        with libc.staying_on_this_cpu():
            # With the median, setting the clock meanwhile spoils one comparison and not the verdict.
            worst = max(
                median([_error_ns(call) for __ in range(COMPARISONS)]) for call in (Call(libc, n) for n in names)
            )
    except (Unmeasurable, OSError):
        return None
    return round(worst) if worst > ROUNDING_NS else 0


def _error_ns(call: Call) -> int:
    readings = []
    for make in (call.make_raw, call.make, call.make_raw):
        if not make():
            raise Unmeasurable(f"{call.name} cannot be read.")
        seconds, nanoseconds = _TIMESPEC.unpack_from(call.output.memory)
        readings.append(seconds * 10**9 + nanoseconds)
    before, through_vdso, after = readings
    return int(max(before - through_vdso, through_vdso - after, 0))
