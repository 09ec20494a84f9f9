"""Checks whether the running host's time is right. No check changes the clocksource."""

import os
import struct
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
from .cheap_checks import read_cheap_checks
from .libc import Libc
from .native import NativeLoader
from .rate import ClockSnapshot, measure_rate, read_moment, read_offset
from .timing import median
from .warp.source import WarpSource

TSC_TIMING_S = 0.05
COMPARED_CLOCKS = ("CLOCK_MONOTONIC", "CLOCK_REALTIME", "CLOCK_MONOTONIC_RAW")
COMPARISONS = 15
ROUNDING_NS = 1000  # far more than any difference in rounding between the vDSO and the kernel
_TIMESPEC = struct.Struct("=qq")


class Checker:
    """Runs the time checks on the running host. Tests replace it with a simulated host's."""

    def __init__(self, loader: NativeLoader) -> None:
        self.loader = loader

    def run(self, seen: Observation, warp_test: Optional[WarpResult], rate: bool) -> ClockChecks:
        """Returns the results of the time checks.

        With a `warp_test` on CLOCK_MONOTONIC, all other checks run too. `rate` forces a measurement of the rate.
        """
        if warp_test is None:
            return self.with_rate(self.cheap_checks()) if rate else self.cheap_checks()
        checks = self.without_wait(seen, warp_test)
        return self.with_rate(checks) if rate or not daemon_shows_rate(checks) else checks

    def without_wait(self, seen: Observation, warp_test: WarpResult) -> ClockChecks:
        """Runs every check except the measurement of the rate, which takes seconds."""
        checks = self.cheap_checks()
        may_switch_to_tsc = seen.sources.current != "tsc" and "tsc" in (seen.sources.available or [])
        return checks._replace(
            warp_test=warp_test,
            vdso_error_ns=self.vdso_error_ns(seen),
            references=self.references(checks.ntp),
            tsc_frequency=self.tsc_frequency() if may_switch_to_tsc else None,
        )

    def cheap_checks(self) -> ClockChecks:
        """Returns the two checks that cost nothing: the time daemon's correction, and the stolen CPU time."""
        return read_cheap_checks(Root())

    def vdso_error_ns(self, seen: Observation) -> Optional[int]:
        return compare_vdso(seen.probe.vdso.paths if seen.probe else {})

    def asked_again(self, checks: ClockChecks) -> ClockChecks:
        """Returns the checks with a new answer from the time daemon. It looks for another daemon only if that one
        ended.
        """
        ntp = self.cheap_checks().ntp
        return checks._replace(ntp=ntp, references=self.references(ntp, checks.references))

    def references(self, ntp: Optional[NtpStatus], earlier: Optional[References] = None) -> References:
        """Returns the clock's offset according to the time daemon and to the hypervisor."""
        setters = earlier.setters if earlier else None
        if earlier is None or earlier.daemon:
            setters = find_setters(Root(), setters)
        return ask_daemon(setters, ntp)._replace(by_hypervisor=read_offset(Root()))

    def tsc_frequency(self) -> Optional[Frequency]:
        try:
            scale = WarpSource(self.loader.load(Libc()), "tsc").measure_scale(TSC_TIMING_S)
        except (Unmeasurable, OSError):
            return None
        return Frequency(1e6 / scale.ns_per_tick, scale.error_ppm or 0.0)

    def with_rate(self, found: ClockChecks) -> ClockChecks:
        """Measures the clock's rate, and returns the checks with that rate or with the reason why it is unknown."""
        try:
            rate, offset = measure_rate(Root())
        except Unmeasurable as error:
            return found._replace(rate_problem=str(error))
        return with_hypervisor_offset(found, offset)._replace(rate=rate)

    def moment(self, before: Optional[ClockSnapshot], rate: Optional[MeasuredRate], samples: bool) -> ClockSnapshot:
        """Reads all clocks, and with `samples` the reference too. `before` and `rate` predict the RTC's tick."""
        return read_moment(Root(), before, rate, samples)


def with_hypervisor_offset(checks: ClockChecks, offset: OffsetReading) -> ClockChecks:
    """Returns the checks with `offset` as the hypervisor's, unless they already have one from another clock.

    So the offset at an RTC's tick replaces the less exact one from its whole seconds, but never that of a PTP clock.
    """
    references = checks.references
    if references is None:
        return checks
    may_replace = references.by_hypervisor is None or references.by_hypervisor.source == offset.source
    if may_replace:
        return checks._replace(references=references._replace(by_hypervisor=offset))
    return checks


def daemon_shows_rate(checks: ClockChecks) -> bool:
    """Returns whether chrony's frequency shows that the rate is right, so that no measurement is needed.

    After a migration chrony can be confident and wrong, so its offset must also agree with the hypervisor's.
    """
    references = checks.references
    if references is None or references.daemon_rate is None or references.by_daemon is None:
        return False
    rate = references.daemon_rate
    daemon_offset = references.by_daemon
    hypervisor_offset = references.by_hypervisor or references.by_daemon  # without one, nothing can disagree
    agrees = (
        abs(daemon_offset.seconds - hypervisor_offset.seconds)
        <= daemon_offset.error_s + hypervisor_offset.error_s + OFFSET_LIMIT_S
    )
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
            calls = (Call(libc, name) for name in names)
            worst = max(median([_error_ns(call) for __ in range(COMPARISONS)]) for call in calls)
    except (Unmeasurable, OSError):
        return None
    return round(worst) if worst > ROUNDING_NS else 0


def _error_ns(call: Call) -> int:
    """Returns how far one vDSO reading lies outside the system calls before and after it."""
    readings = []
    for make in (call.make_raw, call.make, call.make_raw):
        if not make():
            raise Unmeasurable(f"{call.name} cannot be read.")
        seconds, nanoseconds = _TIMESPEC.unpack_from(call.output.memory)
        readings.append(seconds * 10**9 + nanoseconds)
    before, through_vdso, after = readings
    return int(max(before - through_vdso, through_vdso - after, 0))
