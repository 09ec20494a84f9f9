"""Checks that time would run at the right rate on tsc. The source that the host is leaving is the second clock."""

from typing import NamedTuple, Optional

from .._diagnosis.facts import Facts
from .._diagnosis.terms import JIFFIES
from .._errors import Refusal
from .._host.records import WarpResult
from .._limits import RATE_LIMIT_PPM
from .codes import Code
from .host import Host


class Frequency(NamedTuple):
    """The TSC's frequency, measured against the clocksource that ran during a warp test."""

    khz: float
    error_ppm: float


def frequency_from(test: WarpResult, facts: Facts) -> Optional[Frequency]:
    """Timer ticks get lost, so jiffies cannot serve to measure a rate."""
    if test.tsc_khz is None or test.tsc_khz_error_ppm is None or facts.current in JIFFIES:
        return None
    return Frequency(test.tsc_khz, test.tsc_khz_error_ppm)


def require_rate_before_move(host: Host, facts: Facts, measured: Optional[Frequency]) -> bool:
    """Returns whether the rate could be checked. That needs the kernel's TSC frequency, which only its log gives."""
    if facts.current == "tsc":
        return require_running_rate(host)
    if measured is None or facts.tsc.khz is None:
        return False
    ppm = _ppm(measured.khz / facts.tsc.khz)
    if abs(ppm) - measured.error_ppm <= RATE_LIMIT_PPM:
        return True
    # The two disagree. A third clock, where there is one, tells which of them is wrong.
    reference, error = str(facts.current), measured.error_ppm
    running = host.facts(rate=True).correctness
    if running.rate_error_ppm is not None and running.rate_ppm is not None:
        ppm = _ppm((1 + ppm / 1e6) * (1 + running.rate_ppm / 1e6))
        reference, error = f"{reference} and the {running.rate_source}", error + running.rate_error_ppm
    _require_within_limit(ppm, error, reference)
    return True


def require_rate_after_switch(host: Host, before: Frequency, old_source: Optional[str]) -> None:
    """On tsc, measuring the TSC against the running clock gives the frequency that the kernel assumes."""
    test = host.warp_test("tsc")
    if test.tsc_khz is None or test.tsc_khz_error_ppm is None:
        return
    ppm, error = _ppm(before.khz / test.tsc_khz), before.error_ppm + test.tsc_khz_error_ppm
    if abs(ppm) - error > RATE_LIMIT_PPM and not require_running_rate(host):
        _require_within_limit(ppm, error, str(old_source))


def require_running_rate(host: Host) -> bool:
    """Checks the running source against the host's RTC or PTP clock. Returns whether the host has such a clock."""
    running = host.facts(rate=True).correctness
    if running.proved and running.code == Code.CLOCK_RATE_WRONG:
        raise Refusal(running.evidence, Code.CLOCK_RATE_WRONG)
    return running.rate_error_ppm is not None


def _ppm(ratio: float) -> float:
    return (ratio - 1) * 1e6


def _require_within_limit(ppm: float, error_ppm: float, reference: str) -> None:
    if abs(ppm) - error_ppm > RATE_LIMIT_PPM:
        raise Refusal(
            f"On tsc, time runs {abs(ppm):,.0f} ppm too {'fast' if ppm > 0 else 'slowly'}, give or take "
            f"{error_ppm:,.0f}, as measured against {reference}. The kernel has the TSC's frequency wrong. No variable "
            "overrides that: correct any tsc_early_khz= argument, or update the firmware or the hypervisor.",
            Code.CLOCK_RATE_WRONG,
        )
