"""Parses the log lines in which the kernel's clocksource watchdog says what it compared, for kernels 3.x to 7.x."""

import re
from typing import NamedTuple, Optional, Sequence

from .._host.records import KernelLog

FASTEST_TSC_GHZ = 6.0
_TSC = r"tsc(?:-early)?"
_COUNTER = r"([0-9a-f]{1,16})"
_HZ = {"acpi_pm": 3_579_545, "kvm-clock": 1e9, "xen": 1e9, "hyperv_clocksource_tsc_page": 1e7}
_COMMON_HPET_HZ = (14_318_180, 19.2e6, 24e6, 25e6, 1e8)
_MASKS = {"acpi_pm": 0xFFFFFF, "hpet": 0xFFFFFFFF}
_AGREEMENT_NS = 62.5e6  # the margin that the watchdog of older kernels allows
_AGREEMENT_FRACTION = 0.001  # the fraction of a long interval by which two crystals and a calibration can differ


class WatchdogComparison(NamedTuple):
    """What the TSC and the watchdog's reference clock each counted between two checks."""

    reference: Optional[str] = None  # the clock that the TSC was compared with
    reference_ns: Optional[float] = None  # how much time passed by that clock
    tsc_ns: Optional[float] = None
    read_back: bool = False  # the watchdog compared nothing, since reading the clocks took too long
    wraps: Optional[int] = None  # how often the reference's counter ran over, where its raw values show that
    tsc_cycles: Optional[int] = None

    @property
    def least_tsc_ns(self) -> float:
        """Returns the shortest time that can have passed by the TSC.

        An excerpt of a log often lacks the TSC's frequency, but the TSC's cycles still bound the interval.
        """
        if self.tsc_ns is not None:
            return self.tsc_ns
        return (self.tsc_cycles or 0) / FASTEST_TSC_GHZ


class _Counted(NamedTuple):
    cycles: int
    mask: int


def read_comparison(log: KernelLog) -> WatchdogComparison:
    """Returns the comparison for which the watchdog demoted the TSC, as far as the log shows it."""
    comparison = WatchdogComparison()
    reference_count = None
    for line in log.watchdog_details:
        summary_match = re.search(
            rf"'{_TSC}' skewed (-?\d{{1,20}}) ns .* watchdog '(\S+)' interval of (\d{{1,20}}) ns", line
        )
        # The summary follows the TSC's own line, at which this loop ends. So it is reached only if that is missing.
        if summary_match:
            skew_ns = float(summary_match[1])
            interval_ns = float(summary_match[3])
            return comparison._replace(
                reference=summary_match[2], reference_ns=interval_ns, tsc_ns=interval_ns + skew_ns
            )
        reference_match = re.search(
            r"'(\S+)' (?:wd_nsec: (-?\d{1,20}) )?wd_now|Watchdog +(\S+) interval: +(\d{1,20})", line
        )
        if reference_match:
            reference_ns_text = reference_match.group(2) or reference_match.group(4)
            reference_name = reference_match.group(1) or reference_match.group(3)
            comparison = comparison._replace(
                reference=reference_name, reference_ns=float(reference_ns_text) if reference_ns_text else None
            )
            reference_count = _reference_cycles(line)
        tsc_interval_match = re.search(
            rf"'{_TSC}' cs_nsec: (-?\d{{1,20}})|Clocksource +{_TSC} interval: +(\d{{1,20}})", line
        )
        tsc_counters_match = re.search(rf"'{_TSC}' cs_now: {_COUNTER} cs_last: {_COUNTER}", line)
        if tsc_interval_match:
            comparison = comparison._replace(tsc_ns=float(tsc_interval_match.group(1) or tsc_interval_match.group(2)))
        elif tsc_counters_match:  # older kernels log only the counters
            tsc_cycles = int(tsc_counters_match.group(1), 16) - int(tsc_counters_match.group(2), 16)
            comparison = comparison._replace(
                tsc_cycles=tsc_cycles, tsc_ns=tsc_cycles * 1e6 / log.tsc_khz if log.tsc_khz else None
            )
        if tsc_interval_match or tsc_counters_match:  # the later lines are about another clocksource
            # The TSC's count shows that the clocks were compared, whatever delay an earlier line reported.
            comparison = comparison._replace(read_back=False)
            break
        if "read-back delay" in line:
            comparison = comparison._replace(read_back=True)
    return (
        _with_reference_interval(comparison, reference_count, _frequencies(log, comparison.reference))
        if reference_count
        else comparison
    )


def _reference_cycles(line: str) -> Optional[_Counted]:
    """Returns how far the reference's counter advanced, or None if the line lacks its raw values."""
    raw = re.search(rf"' wd_now: {_COUNTER} wd_last: {_COUNTER} mask: {_COUNTER}", line)
    if not raw:
        return None
    now, last, mask = (int(value, 16) for value in raw.groups())
    return _Counted((now - last) & mask, mask)


def _frequencies(log: KernelLog, reference: Optional[str]) -> Sequence[float]:
    """Returns the reference's frequency in Hz, or the frequencies that it is likely to have."""
    if reference == "hpet":
        return [log.hpet_hz] if log.hpet_hz else _COMMON_HPET_HZ
    return [_HZ[reference]] if reference in _HZ else []


def _with_reference_interval(
    comparison: WatchdogComparison, counted: _Counted, frequencies: Sequence[float]
) -> WatchdogComparison:
    """Returns the comparison with the reference's interval worked out from its raw counter.

    A counter of few bits shows the interval only modulo its mask. Whole turns of the counter are added if the result
    then agrees with the TSC.
    """
    for hz in frequencies:
        shown_ns = counted.cycles * 1e9 / hz
        turn_ns = (counted.mask + 1) * 1e9 / hz
        wraps = max(0, round(((comparison.tsc_ns or 0) - shown_ns) / turn_ns))
        if comparison.tsc_ns is not None and _agree(comparison.tsc_ns, shown_ns + wraps * turn_ns):
            return comparison._replace(reference_ns=shown_ns + wraps * turn_ns, wraps=wraps)
    # No frequency makes the clocks agree. The raw count then gives an interval only if the frequency is certain.
    if len(frequencies) != 1:
        return comparison
    return comparison._replace(
        reference_ns=counted.cycles * 1e9 / frequencies[0], wraps=None if comparison.tsc_ns is None else 0
    )


def missed_turn_ns(log: KernelLog, reference: Optional[str]) -> Optional[float]:
    """Returns the length of one turn of the reference's counter if the clocks differed by just that, or None.

    Such a difference means a stall. The oldest kernels log only the difference.
    """
    lines = (event.line for event in log.events if event.kind == "watchdog")
    delta = next(filter(None, (re.search(r"unstable \(delta = (-?\d{1,20}) ns", line) for line in lines)), None)
    if delta is None or reference not in _MASKS:
        return None
    turns = ((_MASKS[reference] + 1) * 1e9 / hz for hz in _frequencies(log, reference))
    return next((turn_ns for turn_ns in turns if _agree(float(delta[1]), turn_ns)), None)


def _agree(tsc_ns: float, reference_ns: float) -> bool:
    """Whether the two clocks counted the same interval, within what healthy clocks can differ by."""
    return abs(tsc_ns - reference_ns) <= _AGREEMENT_NS + _AGREEMENT_FRACTION * reference_ns
