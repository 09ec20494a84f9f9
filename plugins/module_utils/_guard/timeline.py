"""Compares the clocks from round to round, to find the rate, a pause, a migration or a resume. It reads no clock
itself.
"""

from contextlib import suppress
from typing import Callable, List, NamedTuple, Optional

from .._diagnosis.rate import how_fast
from .._host.records import MeasuredRate, OffsetReading
from .._limits import RATE_EXACT_PPM, is_beyond_limit
from .._measure.bindings import Unmeasurable
from .._measure.rate import ClockSnapshot, Sample, rate_between

PAUSE, RESUME, RATE_CHANGE = KINDS = ("pause", "resume", "rate_change")

SHORTEST_PAUSE_S = 0.25  # the kernel moves an RTC by less when it writes the time there
SAMPLES = 12  # a longer average would hide a recent change
WIDEST_SAMPLE_S = 0.02
CLOCKS_AGREE_WITHIN_S = 0.05
_NOMINAL_RATE = MeasuredRate(0.0, RATE_EXACT_PPM, "")


class Interruption(NamedTuple):
    kind: str
    seconds: float
    text: str


class Timeline:
    """Tracks the rate and the pauses of one clocksource. A switch starts a new one."""

    def __init__(self) -> None:
        self.latest: Optional[ClockSnapshot] = None
        self.sampled: Optional[ClockSnapshot] = None  # the latest that has a sample of the reference
        self.rate: Optional[MeasuredRate] = None  # the last that was known
        self.rate_at = float("-inf")  # uptime
        self._samples: List[Sample] = []  # the clock ran evenly between them

    def learn(self, rate: Optional[MeasuredRate], uptime: float) -> None:
        """Keeps the rate, if there is one, with the uptime at which it was found."""
        if rate:
            self.rate = rate
            self.rate_at = uptime

    def advance(
        self, now: ClockSnapshot, uptime: float, late_s: float, measure: Callable[[], Optional[MeasuredRate]]
    ) -> List[Interruption]:
        """Adds this round's reading of the clocks, and returns the interruptions since the round before.

        `late_s` is how long this round was overdue. `measure` is called only if the clocks suggest an interruption.
        """
        asleep_s = now.asleep_s - (self.latest or now).asleep_s
        before = self.sampled or now
        old_rate = self.rate
        self.latest = now
        if now.sample or asleep_s >= SHORTEST_PAUSE_S:  # a later sample would show the same suspension as a pause
            self.sampled = now
        sampled_rate = self._add_sample(now)
        lost_s = _lost_s(before, now, old_rate)
        if max(asleep_s, lost_s, late_s) < SHORTEST_PAUSE_S and not _rates_differ(old_rate, sampled_rate):
            self.learn(sampled_rate, uptime)
            return []

        # A clock that has slowed down loses time as a pause does. Only measuring the rate tells the two apart.
        new_rate = measure()
        self._samples = self._samples[-1:]
        self.rate_at = float("-inf")
        self.learn(new_rate, uptime)
        lost_s = min(lost_s, _lost_s(before, now, self.rate))
        interruptions = []
        if asleep_s >= SHORTEST_PAUSE_S:
            interruptions.append(Interruption(RESUME, asleep_s, f"The host was suspended for {asleep_s:,.1f} s."))
        elif lost_s >= SHORTEST_PAUSE_S:
            interruptions.append(
                Interruption(PAUSE, lost_s, f"The host was paused for {lost_s:,.1f} s, and its clock too.")
            )
        elif late_s >= SHORTEST_PAUSE_S:
            interruptions.append(
                Interruption(PAUSE, late_s, f"The host was paused or stalled for at least {late_s:,.1f} s.")
            )
        if old_rate and new_rate and _rates_differ(old_rate, new_rate):
            change = f"from {how_fast(old_rate.ppm)} to {how_fast(new_rate.ppm)}"
            interruptions.append(
                Interruption(RATE_CHANGE, 0.0, f"The clock's rate changed {change}, as in a migration.")
            )
        return interruptions

    def _add_sample(self, now: ClockSnapshot) -> Optional[MeasuredRate]:
        """Adds the sample. Returns the rate if three or more samples agree on one that decides the verdict."""
        if not (now.sample and now.offset) or now.sample.latest - now.sample.earliest > WIDEST_SAMPLE_S:
            return None
        samples = [*self._samples[1 - SAMPLES :], now.sample]
        source = now.offset.source
        self._samples = samples[-2:]  # the older ones are kept only if the rate proves even, below
        if len(samples) < 3:
            return None
        with suppress(Unmeasurable):
            earlier = rate_between(samples[0], samples[-2], source)
            recent = rate_between(samples[-2], samples[-1], source)
            rate_was_even = abs(earlier.ppm - recent.ppm) <= earlier.error_ppm + recent.error_ppm
            if rate_was_even:
                self._samples = samples
                rate = rate_between(samples[0], samples[-1], source)
                decides_verdict = rate.error_ppm <= RATE_EXACT_PPM or is_beyond_limit(rate.ppm, rate.error_ppm)
                return rate if decides_verdict else None
        return None


def _rates_differ(old: Optional[MeasuredRate], new: Optional[MeasuredRate]) -> bool:
    return bool(old and new and is_beyond_limit(new.ppm - old.ppm, old.error_ppm + new.error_ppm))


def _lost_s(before: ClockSnapshot, now: ClockSnapshot, rate: Optional[MeasuredRate]) -> float:
    """Returns a lower bound of the seconds that our clock lost against the reference, beyond what `rate` explains."""
    if not (before.sample and now.sample and now.offset):
        return 0.0
    # Nobody set the wall clock, and the reference agrees with it. So the kernel may have written the reference.
    if _was_set_from_wall_clock(now.offset) and abs(now.wall_s - before.wall_s) < CLOCKS_AGREE_WITHIN_S:
        return 0.0
    rate = rate or _NOMINAL_RATE
    ours_s = (now.sample.latest - before.sample.earliest) / (1 + (rate.ppm - rate.error_ppm) / 1e6)
    return now.sample.seconds - before.sample.seconds - ours_s


def _was_set_from_wall_clock(offset: OffsetReading) -> bool:
    """Returns whether the reference agrees with the wall clock, as it does after the kernel has written the time to it.

    That write can leave an RTC a whole second off, as it does on AMD.
    """
    expected_offsets_s = (0, 1) if offset.source == "rtc" else (0,)
    return any(abs(abs(offset.seconds) - expected_s) < CLOCKS_AGREE_WITHIN_S for expected_s in expected_offsets_s)
