"""Checks that time would run at the right rate on tsc, by comparing the TSC with the source that the host leaves."""

from typing import Any, Mapping, Optional

from .._codes import Code
from .._diagnosis.facts import Facts
from .._diagnosis.rate import describe_rate_on_tsc, rate_on_tsc
from .._errors import Refusal
from .._host.records import Frequency, MeasuredRate, WarpResult
from .._host.sources import JIFFIES
from .._limits import is_beyond_limit
from .host import Host


def frequency_from(test: WarpResult, facts: Facts) -> Optional[Frequency]:
    """Returns the TSC's frequency as the warp test measured it, or None.

    Timer ticks get lost, so a measurement against jiffies does not count.
    """
    if test.tsc_khz is None or test.tsc_khz_error_ppm is None or facts.current in JIFFIES:
        return None
    return Frequency(test.tsc_khz, test.tsc_khz_error_ppm)


def require_rate_before_move(host: Host, facts: Facts, measured: Optional[Frequency]) -> bool:
    """Refuses a move to tsc if its rate would be wrong. Returns whether the rate could be checked.

    From another source, the check needs the TSC frequency that the kernel assumes, which only its log gives.
    """
    if facts.current == "tsc":
        return require_running_rate(host)
    if measured is None or facts.tsc.khz is None:
        return False
    correctness = facts.correctness
    running_rate = None
    if correctness.rate_ppm is not None and correctness.rate_error_ppm is not None:
        running_rate = MeasuredRate(correctness.rate_ppm, correctness.rate_error_ppm, str(correctness.rate_source))
    _require_within_limit(rate_on_tsc(measured, facts.tsc.khz, str(facts.current), running_rate))
    return True


def require_rate_after_switch(
    host: Host, before: Frequency, old_source: Optional[str], options: Mapping[str, Any]
) -> None:
    """Refuses if the rate is wrong after a switch to tsc. `before` is the TSC's frequency by the old source.

    On tsc, measuring the TSC against the running clock gives the frequency that the kernel assumes.
    """
    test = host.warp_test("tsc", options)
    if test.tsc_khz is None or test.tsc_khz_error_ppm is None:
        return
    measured = Frequency(before.khz, before.error_ppm + test.tsc_khz_error_ppm)
    rate = rate_on_tsc(measured, test.tsc_khz, str(old_source), running=None)
    # The old source may be the wrong one of the two. So an RTC or a PTP clock decides, if the host has one.
    if is_beyond_limit(rate.ppm, rate.error_ppm) and not require_running_rate(host):
        _require_within_limit(rate)


def require_running_rate(host: Host) -> bool:
    """Refuses if the rate is wrong by the host's RTC or PTP clock. Returns whether the host has such a clock."""
    running = host.facts(rate=True).correctness
    if running.proved and running.code == Code.CLOCK_RATE_WRONG:
        raise Refusal(running.evidence, Code.CLOCK_RATE_WRONG)
    return running.rate_error_ppm is not None


def _require_within_limit(rate: MeasuredRate) -> None:
    if is_beyond_limit(rate.ppm, rate.error_ppm):
        raise Refusal(
            f"{describe_rate_on_tsc(rate)} No variable overrides that: correct any tsc_early_khz= argument, or update "
            "the firmware or the hypervisor.",
            Code.CLOCK_RATE_WRONG,
        )
