"""The checks before and after a switch. The role makes them through modules, and the guard directly."""

from typing import Any, List, Mapping, NamedTuple, Optional

from .._diagnosis.facts import Facts
from .._diagnosis.terms import TSC_SOURCES

# Two timings of 5 ms on a busy host differ by tens of percent; an emulated TSC costs several times more.
SLOWER_FACTOR = 1.5
SLOWER_MARGIN_NS = 20.0

_STAYS_ON_TSC = "so the host stays on tsc, where its time is wrong. Take it out of service."
NONE_OFFERED = f"The kernel offers no other high-resolution clocksource, {_STAYS_ON_TSC}"
NONE_PASSES = f"No other high-resolution clocksource passes, {_STAYS_ON_TSC}"


class WarpTest(NamedTuple):
    verdict: str
    reason: str
    warps: Optional[int]
    max_warp_ns: Optional[float]
    offset_bound_ns: Optional[float]
    handoffs: Optional[int]
    cpus_tested: Optional[List[int]]
    cpus_untested: Optional[List[int]]
    tsc_khz: Optional[float] = None
    tsc_khz_error_ppm: Optional[float] = None

    @classmethod
    def of(cls, result: Mapping[str, Any]) -> "WarpTest":
        return cls._make(result.get(name) for name in cls._fields)


class Examiner:
    def facts(self, *, rate: bool = False) -> Facts:
        raise NotImplementedError

    def warp_test(self, source: str) -> WarpTest:
        raise NotImplementedError


def tsc_is_proved_wrong(facts: Facts) -> bool:
    return facts.current in TSC_SOURCES and facts.correctness.proved


def slower_reads(old_source: Optional[str], old_ns: Optional[float], after: Facts) -> Optional[str]:
    """Returns the evidence if a switch has made reads clearly slower."""
    if after.current == old_source or old_ns is None or after.read_ns is None:
        return None
    if after.read_ns <= old_ns * SLOWER_FACTOR + SLOWER_MARGIN_NS:
        return None
    return (
        f"A read costs {after.read_ns:,.0f} ns on {after.current}, against {old_ns:,.0f} ns on {old_source}. "
        "The hypervisor may be emulating the counter."
    )
