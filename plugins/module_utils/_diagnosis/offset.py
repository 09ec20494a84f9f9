"""Judges whether the wall clock is right. Each time reference gives its own verdict, and the majority decides."""

from typing import List, NamedTuple, Optional, Sequence

from .._host.records import MeasuredRate, OffsetReading, References
from .._host.time_daemons import TIMESYNCD
from .._limits import KERNEL_TOLERANCE_PPM
from .rate import CLOCK_NAMES

DOUBT = "doubt"  # the reference shows a wrong offset, but alone it is no proof

TAI_AHEAD_S = 37
TIME_ZONE_STEP_S = 900  # an RTC in local time is off by a whole number of quarter hours
TIME_ZONE_MARGIN_S = 10
WIDEST_TIME_ZONE_S = 14 * 3600
RTC_SETTING_S = 1.0  # a hypervisor starts the RTC on a whole second

_REFERENCE_NAMES = {
    **CLOCK_NAMES,
    "chronyc": "chrony's time sources",
    "ntpq": "ntpd's time sources",
    "adjtimex": "the time daemon's sources, by the bound that it gave the kernel",
}
_SET_THE_CLOCK = {
    "chronyd": "Run chronyc makestep",
    "systemd-timesyncd": "Run systemctl restart systemd-timesyncd",
}


class Reference(NamedTuple):
    """The offset of the wall clock from one time reference, with that reference's verdict."""

    source: str
    offset_s: float
    error_s: float
    verdict: str  # ok, wrong, doubt, or unknown if it abstains
    why: str = ""  # why the reference abstains; empty if it is only too coarse


class Offset(NamedTuple):
    """The verdict of all references together. The figures are those of the most exact one that decided it."""

    verdict: str
    evidence: str
    seconds: Optional[float] = None
    error_s: Optional[float] = None
    source: Optional[str] = None
    references: Sequence[Reference] = ()


def against_limit(value: float, error: float, limit: float) -> str:
    """Returns "wrong" if `value` is surely beyond the limit, "ok" if it is surely within, and else "unknown"."""
    if abs(value) - error > limit:
        return "wrong"
    return "ok" if abs(value) + error <= limit else "unknown"


def may_be_local_time(seconds: float) -> bool:
    """Whether this offset is close to that of a time zone, as it is for an RTC that keeps local time."""
    zone = round(seconds / TIME_ZONE_STEP_S) * TIME_ZONE_STEP_S
    return 0 < abs(zone) <= WIDEST_TIME_ZONE_S and abs(seconds - zone) <= TIME_ZONE_MARGIN_S


def weigh(reading: OffsetReading, limit_s: float, under_daemon: bool = False) -> Reference:
    """Returns one reference's verdict on the offset. `under_daemon` says that a time daemon gives a reading too."""
    source, seconds, error_s = reading
    verdict = against_limit(seconds, error_s, limit_s)
    is_off_by_tai = abs(seconds + TAI_AHEAD_S) <= limit_s + error_s
    if source == "ptp" and verdict == "wrong" and is_off_by_tai:
        return Reference(*reading, "unknown", "it may count TAI")
    if source != "rtc":
        return Reference(*reading, verdict)
    if may_be_local_time(seconds):
        return Reference(*reading, "unknown", "it may keep local time")
    if verdict == "wrong" and against_limit(seconds, error_s + RTC_SETTING_S, limit_s) == "wrong":
        return Reference(*reading, DOUBT if under_daemon else "wrong")
    # The clock is set from the RTC at boot, and the RTC from the clock later. So they can be wrong together.
    return Reference(*reading, "unknown", "one may have been set from the other" if verdict == "ok" else "")


def with_measured_drift(readings: References, rate: Optional[MeasuredRate], corrected_ppm: float) -> References:
    """Returns the references, with timesyncd's error bound narrowed to the drift that was measured.

    That bound is 0 at each poll and then grows at the kernel's fixed tolerance, so it shows only the sample's age.
    """
    bound = readings.by_daemon
    if readings.daemon != TIMESYNCD or bound is None or rate is None:
        return readings
    drift_ppm = min(abs(rate.ppm - corrected_ppm) + rate.error_ppm, KERNEL_TOLERANCE_PPM)
    return readings._replace(
        by_daemon=bound._replace(error_s=round(bound.error_s * drift_ppm / KERNEL_TOLERANCE_PPM, 6))
    )


def weigh_all(readings: References, limit_s: float, rtc_is_virtual: bool, rate_is_uncorrected: bool) -> List[Reference]:
    """Returns the verdicts of the time daemon and of the hypervisor's clock, where the host has them.

    `rate_is_uncorrected` says that the clock's rate is wrong, and that nothing corrects it.
    """
    references = []
    by_daemon = readings.by_daemon
    by_hypervisor = readings.by_hypervisor
    if by_daemon:
        reference = weigh(by_daemon, limit_s)
        if rate_is_uncorrected and reference.verdict == "ok":
            reference = Reference(*by_daemon, "unknown", "that bound holds only at the right rate")
        references.append(reference)
    # Only a virtual RTC follows a better clock, the hypervisor's. A physical one is no reference for the offset.
    if by_hypervisor and (rtc_is_virtual or by_hypervisor.source == "ptp"):
        references.append(weigh(by_hypervisor, limit_s, under_daemon=by_daemon is not None))
    return references


def vote(references: Sequence[Reference], limit_s: float, problems: Sequence[str] = ()) -> Offset:
    """Returns the verdict of the majority of the references. `problems` say why others could not be read."""
    right = [each for each in references if each.verdict == "ok"]
    wrong = [each for each in references if each.verdict == "wrong"]
    against = wrong + [each for each in references if each.verdict == DOUBT]
    if wrong and len(against) > len(right):
        verdict = "wrong"
        deciding = wrong
    elif len(right) > len(against):
        verdict = "ok"
        deciding = right
    else:
        verdict = "unknown"
        deciding = against or list(references)
    if not deciding:
        nothing = "Nothing here shows the offset: that needs a time daemon, or an audit from a synchronized controller."
        return Offset(verdict, " ".join([*problems, nothing]))
    leading = min(deciding, key=lambda each: each.error_s)
    if verdict == "wrong":
        evidence = f"{_describe(leading)} The limit is {limit_s:g} s."
    elif verdict == "ok":
        evidence = _describe(leading)
    else:
        ending = f"That does not show whether it is within {limit_s:g} s. A synchronized time daemon would."
        if against:
            ending = "The time references disagree, so the offset is unknown. Compare with a clock that you trust."
        evidence = " ".join([*problems, *map(_describe, references), ending])
    return Offset(verdict, evidence, leading.offset_s, leading.error_s, leading.source, references)


def _describe(reference: Reference) -> str:
    seconds = reference.offset_s
    why = f", but {reference.why}" if reference.why else ""
    return (
        f"The clock is {abs(seconds):,.3f} s {'behind' if seconds < 0 else 'ahead of'} "
        f"{_REFERENCE_NAMES.get(reference.source, reference.source)}, "
        f"to within {max(reference.error_s, 0.001):,.3f} s{why}."
    )


def set_the_clock(daemon: Optional[str]) -> str:
    """Returns the advice on how to set the clock with this time daemon.

    The name ntpd gets no command of its own, since openntpd and BusyBox's daemon are called ntpd too.
    """
    step = f"Restart {daemon}" if daemon else "Start a time daemon, as with timedatectl set-ntp true"
    step = _SET_THE_CLOCK.get(daemon or "", step)
    return f"{step}. If it happens again, find what pauses the host or sets its clock."
