"""Judges whether the clock runs at the right rate, and whether a wrong rate is a reason to leave tsc."""

from typing import NamedTuple, Optional

from .._host.records import ClockChecks, Frequency, MeasuredRate
from .._limits import RATE_DOUBT_PPM, RATE_EXACT_PPM, RATE_LIMIT_PPM, is_beyond_limit

BEYOND_SLEWING_PPM = 100_000  # chrony slews by at most 83,333 ppm
CLAMP_PPM = 510  # the kernel clamps a frequency at 500 ppm, and our formula may round that in either direction
CLOCK_NAMES = {"rtc": "the RTC", "ptp": "the hypervisor's PTP clock", "controller": "the controller's clock"}

# Why a host stays on a TSC whose rate is wrong.
CORRECTED = "corrected"
MAY_BE_SLEWING = "may_be_slewing"
RUNS_GUESTS = "runs_guests"
SOURCES_AGREE = "sources_agree"
WHY_HELD_BACK = {
    CORRECTED: "The time daemon corrects that, and would miscorrect any other clocksource, so the host stays on tsc.",
    MAY_BE_SLEWING: (
        "A hypervisor that slews its own clock looks the same, and no other reference confirms the fault, so the host "
        "stays on tsc."
    ),
    RUNS_GUESTS: "Leaving tsc would slow the clock reads of every KVM guest here, so the host stays on it.",
    SOURCES_AGREE: "Another clocksource has the same rate, so leaving tsc would mend nothing.",
}


class Rate(NamedTuple):
    verdict: str
    evidence: str
    ppm: Optional[float] = None
    error_ppm: Optional[float] = None
    source: Optional[str] = None


def judge_rate(checks: ClockChecks, is_guest: bool, sources_agree: bool, how_to_measure: str) -> Rate:
    """Returns the verdict on the rate, by our own measurement or else by the time daemon's.

    `sources_agree` says that a second clocksource has shown the same rate as the running one.
    """
    by_daemon = checks.references.daemon_rate if checks.references else None
    reading = checks.rate or by_daemon
    problem = (checks.rate_problem or "").rstrip(".")
    if reading is None:
        unmeasured = how_to_measure
        if problem:
            unmeasured = f"The rate could not be measured: {problem}. chrony would show it."
        ntp = checks.ntp
        if ntp is None or not (ntp.synchronized or ntp.rate_ppm):
            return Rate("unknown", unmeasured)
        hint = f"The time daemon corrects the clock by {abs(ntp.rate_ppm):,.0f} ppm, which does not show its rate."
        return Rate("unknown", f"{hint} {unmeasured}", ntp.rate_ppm, error_ppm=None, source="adjtimex")
    description = describe_rate(*reading, measured=checks.rate is not None)
    if is_beyond_limit(reading.ppm, reading.error_ppm):
        if by_daemon and _daemon_refutes(by_daemon, reading):
            return _judge_by_daemon(checks, by_daemon, Rate("unknown", description, *reading), is_guest)
        if sources_agree and not is_guest:  # in a guest, every clocksource may follow one hypervisor
            doubt = "A second clocksource has the same rate, so the RTC itself is in doubt. chrony would settle it."
            return Rate("unknown", f"{description}. {doubt}", *reading)
        return Rate("wrong", f"{description}.", *reading)
    if reading.error_ppm > RATE_EXACT_PPM or _fits_clamped_correction(checks, reading):
        inexact = f"which is not exact enough to say whether it is within {RATE_LIMIT_PPM} ppm"
        return Rate("unknown", f"{description}, {inexact}. Check again when the host is less busy.", *reading)
    return Rate("ok", f"{description}.", *reading)


def is_same_rate(first_ppm: float, second: MeasuredRate) -> bool:
    """Whether two measured rates agree.

    The first rate has no error of its own here: it was measured as the second was, and so has about the same.
    """
    return not is_beyond_limit(first_ppm - second.ppm, second.error_ppm)


def _daemon_refutes(by_daemon: MeasuredRate, measured: MeasuredRate) -> bool:
    """Whether the time daemon finds the rate right, although our measurement finds it wrong.

    A daemon cannot refute a very large error, since it shows its old figures until its next sample, also after a
    migration.
    """
    finds_it_right = by_daemon.error_ppm <= RATE_EXACT_PPM and abs(by_daemon.ppm) <= RATE_LIMIT_PPM
    return finds_it_right and abs(measured.ppm) <= BEYOND_SLEWING_PPM


def _judge_by_daemon(checks: ClockChecks, by_daemon: MeasuredRate, measured: Rate, is_guest: bool) -> Rate:
    """Returns the verdict where the time daemon and our measurement disagree.

    The daemon decides once it has a sample from after the disagreement began. Until then the rate is unknown.
    """
    both_rates = f"{measured.evidence}. {describe_rate(*by_daemon, measured=False)}."
    suspect = "The hypervisor may be slewing" if is_guest else "The RTC may be the one that drifts"
    report = checks.references.report if checks.references else None
    has_sampled_since = (
        report and report.sample_age_s is not None and 0 <= report.sample_age_s < checks.rate_wrong_for_s
    )
    if has_sampled_since:
        return Rate("ok", f"{both_rates} {suspect}, since the daemon has measured again.", *by_daemon)
    return measured._replace(evidence=f"{both_rates} {suspect}: check again later.")


def _fits_clamped_correction(checks: ClockChecks, reading: MeasuredRate) -> bool:
    """Whether a daemon's correction is at or beyond the kernel's clamp, and the reading fits that rate too."""
    ppm = checks.ntp.rate_ppm if checks.ntp and checks.rate else 0.0
    return abs(ppm) >= RATE_DOUBT_PPM and abs(ppm - reading.ppm) <= reading.error_ppm


def describe_rate(ppm: float, error_ppm: Optional[float], source: str, measured: bool) -> str:
    """Returns a sentence on the rate, without its full stop."""
    exactness = "" if error_ppm is None else f", to within {max(error_ppm, 1):,.0f} ppm"
    clock = CLOCK_NAMES.get(source, "the kernel" if source == "kernel" else source)
    according_to = "Measured against" if measured else "According to"
    return f"{according_to} {clock}, the clock runs {how_fast(ppm)}{exactness}"


def how_fast(ppm: float) -> str:
    """Returns a phrase such as "1,200 ppm (0.12%) fast"."""
    percent = f" ({abs(ppm) / 1e4:.2g}%)" if abs(ppm) >= 1000 else ""
    return f"{abs(ppm):,.0f} ppm{percent} {'slow' if ppm < 0 else 'fast'}"


def is_corrected(checks: ClockChecks, rate: Rate) -> bool:
    """Whether the frequency that the kernel applies cancels the error. Stepping does not count."""
    if rate.ppm is None or rate.error_ppm is None:
        return False
    # The kernel's figure includes any slewing, and chrony's does not.
    by_daemon = checks.references.daemon_rate if checks.references else None
    by_kernel = checks.ntp.rate_ppm if checks.ntp else 0.0
    if checks.ntp and abs(by_kernel) <= CLAMP_PPM:  # as under chronyd -x, which only reports a frequency
        return False
    if by_daemon and checks.rate is None:
        return abs(by_daemon.ppm) < BEYOND_SLEWING_PPM  # the kernel's `tick` setting can correct no more than that
    corrections = [by_kernel]
    if by_daemon:
        corrections.append(by_daemon.ppm)
    return any(abs(ppm) > CLAMP_PPM and not is_beyond_limit(rate.ppm - ppm, rate.error_ppm) for ppm in corrections)


def held_back(
    checks: ClockChecks, rate: Rate, is_guest: bool, sources_agree: bool, runs_guests: Optional[bool]
) -> Optional[str]:
    """Returns why a wrong rate is no reason to leave the clocksource, as a key of WHY_HELD_BACK, or None."""
    if is_corrected(checks, rate):
        return CORRECTED
    if sources_agree:
        return SOURCES_AGREE
    ppm = rate.ppm or 0.0
    ntp = checks.ntp
    # A daemon that has reached the clamp has measured the same fault against its time servers.
    confirmed = False
    if ntp and ntp.offset:
        has_same_sign = ppm * ntp.rate_ppm > 0
        is_at_clamp = RATE_DOUBT_PPM <= abs(ntp.rate_ppm) <= CLAMP_PPM
        confirmed = has_same_sign and is_at_clamp
    hypervisor_may_be_slewing = is_guest and abs(ppm) <= BEYOND_SLEWING_PPM
    if hypervisor_may_be_slewing and not confirmed:
        return MAY_BE_SLEWING
    return RUNS_GUESTS if runs_guests else None


def rate_on_tsc(measured: Frequency, assumed_khz: float, source: str, running: Optional[MeasuredRate]) -> MeasuredRate:
    """Returns the rate that time would have on tsc, from the TSC's frequency as measured against `source`.

    If the TSC and `source` disagree, `running` tells which of them is wrong. It is the rate of `source` by a third
    clock.
    """
    speed = measured.khz / assumed_khz
    rate = MeasuredRate((speed - 1) * 1e6, measured.error_ppm, source)
    if running is None or not is_beyond_limit(rate.ppm, rate.error_ppm):
        return rate
    third = CLOCK_NAMES.get(running.reference, running.reference)
    ppm = (speed * (1 + running.ppm / 1e6) - 1) * 1e6
    return MeasuredRate(ppm, rate.error_ppm + running.error_ppm, f"{source} and {third}")


def describe_rate_on_tsc(rate: MeasuredRate) -> str:
    return (
        f"On tsc, time runs {how_fast(rate.ppm)}, to within {rate.error_ppm:,.0f} ppm, as measured against "
        f"{rate.reference}. The kernel has the TSC's frequency wrong."
    )
