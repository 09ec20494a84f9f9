"""The checks of a round. They are brief, look at length only on a suspicion, and diagnose only what has changed."""

from typing import List, Optional, Tuple

from .._change.host import Host
from .._diagnosis.facts import Facts
from .._host.records import ClockChecks, Guard, MeasuredRate, Observation, Sources, WarpResult
from .._host.sources import read_sources
from .._limits import is_beyond_limit
from .._measure.checks import daemon_shows_rate, with_hypervisor_offset
from .._measure.rate import SLOW_READ_S
from .order import NEVER, Order
from .timeline import SHORTEST_PAUSE_S, Interruption, Timeline

ASK_S = 60  # between two questions to the time daemon, and two readings of an RTC that is slow to read
LOOK_S = 300  # between two looks at what seldom changes, such as the cost of a read
LOG_S = 3600  # reading the kernel's log from the journal can take seconds
RATE_S = 600  # for which a rate counts, and between two tries of a reference that gave none


class Checks:
    def __init__(self, host: Host, settings: Guard) -> None:
        self._host = host
        self._settings = settings
        self._checker = host.instruments.checker()
        self.order = Order(host)
        self._timeline = Timeline()
        self.interruptions: List[Interruption] = []  # since the round before
        self.was_brief = False
        self._sources: Optional[Sources] = None
        self._seen: Optional[Observation] = None
        self._facts: Optional[Facts] = None
        self._diagnosed: Tuple[object, ...] = ()  # the gist of what those facts came from
        self._looked_at = self._asked_at = self._log_at = self._measured_at = self._sample_at = NEVER
        self._rate_problem: Optional[str] = None
        self._rate_wrong_since: Optional[float] = None  # an uptime

    def run(self, late_s: float, unrecordable: Optional[str]) -> Facts:
        """Returns the same object as before if nothing has changed. `late_s` is how long this round was overdue."""
        is_new = self._note_sources()
        was_suspect = bool(self.order.suspects)
        test = self.order.test(everywhere=is_new)
        self.interruptions, self.was_brief = [], self.order.was_brief
        is_urgent = test.verdict == "fail" and not was_suspect  # the other checks take seconds
        if not is_urgent:
            self._follow_clocks(late_s)
        if self.interruptions:
            test = self.order.test(everywhere=True)
        seen, found = self._look(test, afresh=is_urgent or bool(self.interruptions))
        found = found if is_urgent else self._with_rate(found)

        untested = self._settings.native_code and self.order.blindness
        seen = seen._replace(guard_untested=untested or None, guard_unrecorded=unrecordable)
        rate = bool(found.rate and is_beyond_limit(found.rate.ppm, found.rate.error_ppm))
        found = found._replace(rate_wrong_for_s=self._time_with_wrong_rate(rate))
        gist = (self._asked_at, test.verdict, test.warps, found.rate is None, rate, untested, unrecordable)
        if self._facts is None or gist != self._diagnosed or not self.was_brief:
            self._facts = self._host.diagnose(seen._replace(checks=found))
            self._diagnosed = gist
        return self._facts

    def _time_with_wrong_rate(self, is_wrong: bool) -> float:
        """Returns for how long the rate has looked wrong, up to the time daemon's latest answer."""
        if not is_wrong or self.interruptions:
            self._rate_wrong_since = None
            return 0.0
        self._rate_wrong_since = self._rate_wrong_since or self._host.uptime()
        return max(0.0, self._asked_at - self._rate_wrong_since)

    def look_again(self) -> None:
        """Makes the next round observe the host, since its records or its clock have changed."""
        self._looked_at = NEVER

    def _note_sources(self) -> bool:
        """Returns whether the host runs on another clocksource than in the round before."""
        earlier = self._sources
        self._sources = read_sources(self._host.root)
        if self._sources != earlier:
            self._looked_at = self._log_at = NEVER
        is_new = earlier is None or self._sources.current != earlier.current
        if is_new:
            self.order.close()
            self.order = Order(self._host)
            self._timeline = Timeline()
            self._measured_at = self._sample_at = NEVER
        return is_new

    def _follow_clocks(self, late_s: float) -> None:
        host = self._host
        timeline = self._timeline
        before = self._timeline.latest
        samples = not 0 < self._sample_at - host.uptime() <= RATE_S  # a faulty clock can run backwards
        now = self._checker.moment(timeline.sampled, timeline.rate, samples)
        if samples and now.sample is None:  # an RTC that stands still takes seconds to show that
            self._sample_at = host.uptime() + RATE_S
            self.was_brief = False
        elif now.read_s >= SLOW_READ_S:
            self._sample_at = host.uptime() + ASK_S
        if before and abs(now.wall_s - before.wall_s) >= SHORTEST_PAUSE_S:  # the clock was set
            self.look_again()
        self.interruptions = timeline.advance(now, host.uptime(), late_s, self._measure_rate)

    def _look(self, test: WarpResult, afresh: bool) -> Tuple[Observation, ClockChecks]:
        host = self._host
        seen = self._seen
        if seen and seen.checks and not afresh and self._is_recent(self._looked_at, LOOK_S):
            found = seen.checks
            if not self._is_recent(self._asked_at, ASK_S):
                found = self._checker.asked_again(found)
                self._seen = seen._replace(checks=found)
                self._asked_at = host.uptime()
            return seen, found._replace(warp_test=test)
        log = seen.log if seen and not self.interruptions and self._is_recent(self._log_at, LOG_S) else None
        seen = host.observe(log)._replace(guard_silent=False, observing_guard=self._settings)
        found = self._checker.without_wait(seen, test)
        self._seen = seen._replace(checks=found)
        self.was_brief = False
        self._looked_at = self._asked_at = host.uptime()
        self._log_at = self._log_at if log else host.uptime()
        return seen, found

    def _with_rate(self, found: ClockChecks) -> ClockChecks:
        timeline = self._timeline
        if timeline.latest and timeline.latest.offset:
            found = with_hypervisor_offset(found, timeline.latest.offset)
        if not self._is_recent(timeline.rate_at, RATE_S):
            if daemon_shows_rate(found):
                return found
            if not self._is_recent(self._measured_at, RATE_S):
                timeline.learn(self._measure_rate(), self._host.uptime())
        if self._is_recent(timeline.rate_at, RATE_S):
            return found._replace(rate=timeline.rate)
        return found._replace(rate_problem=self._rate_problem)

    def _measure_rate(self) -> Optional[MeasuredRate]:
        found = self._checker.with_rate(ClockChecks())
        self._measured_at = self._host.uptime()
        self._rate_problem = found.rate_problem
        self.was_brief = False
        return found.rate

    def _is_recent(self, uptime: float, seconds: float) -> bool:
        return abs(self._host.uptime() - uptime) < seconds  # a faulty clock can run backwards
