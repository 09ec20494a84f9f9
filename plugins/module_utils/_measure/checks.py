"""The live checks of whether a host's time is right. None of them changes the clocksource."""

import os
import struct
from statistics import median
from typing import Mapping, Optional

from .._daemons.ask import ask_daemon
from .._daemons.processes import find_setters
from .._host.records import (
    ClockChecks,
    Frequency,
    MeasuredRate,
    NtpStatus,
    Observation,
    OffsetReading,
    References,
    WarpResult,
)
from .._limits import OFFSET_LIMIT_S, RATE_EXACT_PPM, RATE_LIMIT_PPM
from .._root import Root
from .bindings import Unmeasurable
from .calls import Call
from .discipline import read_discipline
from .libc import Libc
from .native import NativeLoader
from .rate import Moment, measure_rate, read_moment, read_offset
from .warp.source import Source

TSC_TIMING_S = 0.05
COMPARED_CLOCKS = ("CLOCK_MONOTONIC", "CLOCK_REALTIME", "CLOCK_MONOTONIC_RAW")
COMPARISONS = 15
ROUNDING_NS = 1000  # far more than any difference in rounding between the vDSO and the kernel
_TIMESPEC = struct.Struct("=qq")


class Checker:
    """The running host's measurements. Tests put a simulated host's in their place."""

    def __init__(self, loader: NativeLoader) -> None:
        self.loader = loader

    def run(self, seen: Observation, warp_test: Optional[WarpResult], rate: bool) -> ClockChecks:
        """A warp test, on CLOCK_MONOTONIC, brings all other checks with it. `rate` insists on a measurement."""
        if warp_test is None:
            return self.with_rate(self.discipline()) if rate else self.discipline()
        found = self.without_wait(seen, warp_test)
        return self.with_rate(found) if rate or not daemon_shows_rate(found) else found

    def without_wait(self, seen: Observation, warp_test: WarpResult) -> ClockChecks:
        found = self.discipline()
        may_move = seen.sources.current != "tsc" and "tsc" in (seen.sources.available or [])
        return found._replace(
            warp_test=warp_test,
            vdso_error_ns=self.vdso_error_ns(seen),
            references=self.references(found.ntp),
            tsc_frequency=self.tsc_frequency() if may_move else None,
        )

    def discipline(self) -> ClockChecks:
        return read_discipline(Root())

    def vdso_error_ns(self, seen: Observation) -> Optional[int]:
        return compare_vdso(seen.probe.vdso.paths if seen.probe else {})

    def asked_again(self, found: ClockChecks) -> ClockChecks:
        """Returns the checks with the time daemon's present word. It seeks another only if that one has ended."""
        ntp = self.discipline().ntp
        return found._replace(ntp=ntp, references=self.references(ntp, found.references))

    def references(self, ntp: Optional[NtpStatus], earlier: Optional[References] = None) -> References:
        setters = earlier.setters if earlier else None
        if earlier is None or earlier.daemon:
            setters = find_setters(Root(), setters)
        return ask_daemon(setters, ntp)._replace(by_hypervisor=read_offset(Root()))

    def tsc_frequency(self) -> Optional[Frequency]:
        try:
            scale = Source(self.loader.load(Libc()), "tsc").measure_scale(TSC_TIMING_S)
        except (Unmeasurable, OSError):
            return None
        return Frequency(1e6 / scale.ns_per_tick, scale.error_ppm or 0.0)

    def with_rate(self, found: ClockChecks) -> ClockChecks:
        try:
            rate, offset = measure_rate(Root())
        except Unmeasurable as error:
            return found._replace(rate_problem=str(error))
        return with_hypervisor_offset(found, offset)._replace(rate=rate)

    def moment(self, before: Optional[Moment], rate: Optional[MeasuredRate], samples: bool) -> Moment:
        return read_moment(Root(), before, rate, samples)


def with_hypervisor_offset(found: ClockChecks, offset: OffsetReading) -> ClockChecks:
    """An RTC's tick is more exact than its whole seconds, and still ranks below a PTP clock."""
    known = found.references
    if known and (known.by_hypervisor is None or known.by_hypervisor.source == offset.source):
        return found._replace(references=known._replace(by_hypervisor=offset))
    return found


def daemon_shows_rate(found: ClockChecks) -> bool:
    """Whether chrony's frequency spares a measurement. After a migration it can be confident and wrong."""
    known = found.references
    if known is None or known.daemon_rate is None or known.by_daemon is None:
        return False
    rate = known.daemon_rate
    own = known.by_daemon
    other = known.by_hypervisor or known.by_daemon
    agrees = abs(own.seconds - other.seconds) <= own.error_s + other.error_s + OFFSET_LIMIT_S
    return agrees and abs(rate.ppm) <= RATE_LIMIT_PPM and rate.error_ppm <= RATE_EXACT_PPM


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
