"""What the clocks show from one round to the next: the rate, a pause, a migration or a resume. Pure."""

from contextlib import suppress
from typing import Callable, List, NamedTuple, Optional

from .._diagnosis.rate import how_fast
from .._host.records import MeasuredRate, OffsetReading
from .._limits import RATE_EXACT_PPM, is_beyond_limit
from .._measure.bindings import Unmeasurable
from .._measure.rate import Moment, Sample, rate_between

PAUSE, RESUME, RATE_CHANGE = KINDS = ("pause", "resume", "rate_change")

SHORTEST_PAUSE_S = 0.25  # the kernel moves an RTC by less when it writes the time there
SAMPLES = 12  # a longer average would hide a recent change
WIDEST_SAMPLE_S = 0.02
AGREES_S = 0.05
_NOMINAL = MeasuredRate(0.0, RATE_EXACT_PPM, "")


class Interruption(NamedTuple):
    kind: str
    seconds: float
    text: str


class Timeline:
    """Tracks the rate and the pauses of one clocksource. A switch starts a new one."""

    def __init__(self) -> None:
        self.latest: Optional[Moment] = None
        self.sampled: Optional[Moment] = None  # the latest that has a sample of the reference
        self.rate: Optional[MeasuredRate] = None  # the last that was known
        self.rate_at = float("-inf")  # uptime
        self._samples: List[Sample] = []  # the clock ran evenly between them

    def learn(self, rate: Optional[MeasuredRate], uptime: float) -> None:
        if rate:
            self.rate = rate
            self.rate_at = uptime

    def advance(
        self, now: Moment, uptime: float, late_s: float, measure: Callable[[], Optional[MeasuredRate]]
    ) -> List[Interruption]:
        """`late_s` is how long this round was overdue. The rate is measured only if something has happened."""
        asleep_s = now.asleep_s - (self.latest or now).asleep_s
        before = self.sampled or now
        old = self.rate
        self.latest = now
        if now.sample or asleep_s >= SHORTEST_PAUSE_S:  # a later sample would show the same suspension as a pause
            self.sampled = now
        shown = self._extend(now)
        lost_s = _lost_s(before, now, old)
        if max(asleep_s, lost_s, late_s) < SHORTEST_PAUSE_S and not _differ(old, shown):
            self.learn(shown, uptime)
            return []

        # What a slower clock has lost is no pause, and only a measurement tells the two apart.
        new = measure()
        self._samples = self._samples[-1:]
        self.rate_at = float("-inf")
        self.learn(new, uptime)
        lost_s = min(lost_s, _lost_s(before, now, self.rate))
        found = []
        if asleep_s >= SHORTEST_PAUSE_S:
            found.append(Interruption(RESUME, asleep_s, f"The host was suspended for {asleep_s:,.1f} s."))
        elif lost_s >= SHORTEST_PAUSE_S:
            found.append(Interruption(PAUSE, lost_s, f"The host was paused for {lost_s:,.1f} s, and its clock too."))
        elif late_s >= SHORTEST_PAUSE_S:
            found.append(Interruption(PAUSE, late_s, f"The host was paused or stalled for at least {late_s:,.1f} s."))
        if old and new and _differ(old, new):
            change = f"from {how_fast(old.ppm)} to {how_fast(new.ppm)}"
            found.append(Interruption(RATE_CHANGE, 0.0, f"The clock's rate changed {change}, as in a migration."))
        return found

    def _extend(self, now: Moment) -> Optional[MeasuredRate]:
        """Returns the rate, if three or more samples agree on one that decides the verdict."""
        if not (now.sample and now.offset) or now.sample.latest - now.sample.earliest > WIDEST_SAMPLE_S:
            return None
        samples = [*self._samples[1 - SAMPLES :], now.sample]
        source = now.offset.source
        self._samples = samples[-2:]
        if len(samples) < 3:
            return None
        with suppress(Unmeasurable):
            earlier = rate_between(samples[0], samples[-2], source)
            recent = rate_between(samples[-2], samples[-1], source)
            if abs(earlier.ppm - recent.ppm) <= earlier.error_ppm + recent.error_ppm:
                self._samples, rate = samples, rate_between(samples[0], samples[-1], source)
                return rate if rate.error_ppm <= RATE_EXACT_PPM or is_beyond_limit(rate.ppm, rate.error_ppm) else None
        return None


def _differ(old: Optional[MeasuredRate], new: Optional[MeasuredRate]) -> bool:
    return bool(old and new and is_beyond_limit(new.ppm - old.ppm, old.error_ppm + new.error_ppm))


def _lost_s(before: Moment, now: Moment, rate: Optional[MeasuredRate]) -> float:
    """The least by which the reference has gone further than our clock, at that rate."""
    if not (before.sample and now.sample and now.offset):
        return 0.0
    if _was_set_from_wall_clock(now.offset) and abs(now.wall_s - before.wall_s) < AGREES_S:
        return 0.0
    rate = rate or _NOMINAL
    ours_s = (now.sample.latest - before.sample.earliest) / (1 + (rate.ppm - rate.error_ppm) / 1e6)
    return now.sample.seconds - before.sample.seconds - ours_s


def _was_set_from_wall_clock(offset: OffsetReading) -> bool:
    """The kernel's write can leave an RTC a whole second off, as it does on AMD."""
    return any(abs(abs(offset.seconds) - by_s) < AGREES_S for by_s in ((0, 1) if offset.source == "rtc" else (0,)))
