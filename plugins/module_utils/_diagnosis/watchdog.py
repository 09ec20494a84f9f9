"""What the kernel's watchdog compared, from its own lines, in the wordings of kernels 3.x to 7.x."""

import re
from typing import NamedTuple, Optional, Sequence

from .._host.records import KernelLog

FASTEST_TSC_GHZ = 6.0
_TSC = r"tsc(?:-early)?"
_COUNTER = r"([0-9a-f]{1,16})"
_HZ = {"acpi_pm": 3_579_545, "kvm-clock": 1e9, "xen": 1e9, "hyperv_clocksource_tsc_page": 1e7}
_COMMON_HPET_HZ = (14_318_180, 19.2e6, 24e6, 25e6, 1e8)
_MASKS = {"acpi_pm": 0xFFFFFF, "hpet": 0xFFFFFFFF}
_AGREEMENT_NS = 62.5e6  # the older watchdog's own margin
_AGREEMENT = 0.001  # what two crystals and a calibration can differ by, in a long interval


class WatchdogComparison(NamedTuple):
    reference: Optional[str] = None  # the clock that the TSC was compared with
    reference_ns: Optional[float] = None  # how much time passed by that clock
    tsc_ns: Optional[float] = None
    read_back: bool = False  # it compared nothing: reading the clocks took too long
    wraps: Optional[int] = None  # how often the reference's counter ran over, where its raw values show that
    tsc_cycles: Optional[int] = None

    @property
    def least_tsc_ns(self) -> float:
        """An excerpt often lacks the TSC's frequency, but its cycles still bound the interval."""
        return (self.tsc_cycles or 0) / FASTEST_TSC_GHZ if self.tsc_ns is None else self.tsc_ns


class _Counted(NamedTuple):
    cycles: int
    mask: int


def read_comparison(log: KernelLog) -> WatchdogComparison:
    seen = WatchdogComparison()
    counted = None
    for line in log.watchdog_details:
        summary = re.search(rf"'{_TSC}' skewed (-?\d{{1,20}}) ns .* watchdog '(\S+)' interval of (\d{{1,20}}) ns", line)
        if summary:  # the lines of the counters were left out, or only the first of them is there
            return seen._replace(
                reference=summary[2], reference_ns=float(summary[3]), tsc_ns=float(summary[3]) + float(summary[1])
            )
        theirs = re.search(r"'(\S+)' (?:wd_nsec: (-?\d{1,20}) )?wd_now|Watchdog +(\S+) interval: +(\d{1,20})", line)
        if theirs:
            figure = theirs.group(2) or theirs.group(4)
            seen = seen._replace(
                reference=theirs.group(1) or theirs.group(3), reference_ns=float(figure) if figure else None
            )
            raw = re.search(rf"' wd_now: {_COUNTER} wd_last: {_COUNTER} mask: {_COUNTER}", line)
            counted = _Counted((int(raw[1], 16) - int(raw[2], 16)) & int(raw[3], 16), int(raw[3], 16)) if raw else None
        ours = re.search(rf"'{_TSC}' cs_nsec: (-?\d{{1,20}})|Clocksource +{_TSC} interval: +(\d{{1,20}})", line)
        cycles = re.search(rf"'{_TSC}' cs_now: {_COUNTER} cs_last: {_COUNTER}", line)
        if ours:
            seen = seen._replace(tsc_ns=float(ours.group(1) or ours.group(2)))
        elif cycles:  # older kernels log only the counters
            count = int(cycles.group(1), 16) - int(cycles.group(2), 16)
            seen = seen._replace(tsc_cycles=count, tsc_ns=count * 1e6 / log.tsc_khz if log.tsc_khz else None)
        seen = seen._replace(read_back=(seen.read_back or "read-back delay" in line) and not (ours or cycles))
        if ours or cycles:  # later lines are about another clocksource
            break
    return _with_counter(seen, counted, _frequencies(log, seen.reference)) if counted else seen


def _frequencies(log: KernelLog, reference: Optional[str]) -> Sequence[float]:
    """The reference's frequency, or those that it is likely to have."""
    if reference == "hpet":
        return [log.hpet_hz] if log.hpet_hz else _COMMON_HPET_HZ
    return [_HZ[reference]] if reference in _HZ else []


def _with_counter(seen: WatchdogComparison, counted: _Counted, frequencies: Sequence[float]) -> WatchdogComparison:
    """A counter of few bits shows the interval only modulo its mask. Whole turns count if the TSC then agrees."""
    for hz in frequencies:
        shown_ns = counted.cycles * 1e9 / hz
        turn_ns = (counted.mask + 1) * 1e9 / hz
        wraps = max(0, round(((seen.tsc_ns or 0) - shown_ns) / turn_ns))
        if seen.tsc_ns is not None and _agree(seen.tsc_ns, shown_ns + wraps * turn_ns):
            return seen._replace(reference_ns=shown_ns + wraps * turn_ns, wraps=wraps)
    if len(frequencies) != 1:
        return seen
    return seen._replace(reference_ns=counted.cycles * 1e9 / frequencies[0], wraps=None if seen.tsc_ns is None else 0)


def missed_turn_ns(log: KernelLog, reference: Optional[str]) -> Optional[float]:
    """The oldest wording gives only the difference. One whole turn of the reference's counter means a stall."""
    lines = (event.line for event in log.events if event.kind == "watchdog")
    delta = next(filter(None, (re.search(r"unstable \(delta = (-?\d{1,20}) ns", line) for line in lines)), None)
    if delta is None or reference not in _MASKS:
        return None
    turns = ((_MASKS[reference] + 1) * 1e9 / hz for hz in _frequencies(log, reference))
    return next((turn_ns for turn_ns in turns if _agree(float(delta[1]), turn_ns)), None)


def _agree(tsc_ns: float, reference_ns: float) -> bool:
    return abs(tsc_ns - reference_ns) <= _AGREEMENT_NS + _AGREEMENT * reference_ns
