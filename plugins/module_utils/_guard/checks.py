"""Runs the checks of one round of the guard.

The checks are brief unless something looks wrong, and the host is diagnosed again only if a result has changed.
"""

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
OBSERVE_EVERY_S = 300  # between two observations of what seldom changes, such as the cost of a read
READ_LOG_EVERY_S = 3600  # between two readings of the kernel's log, which can take seconds from the journal
RATE_S = 600  # how long a measured rate is valid, and the time between two tries of a reference that gave none


class Checks:
    def __init__(self, host: Host, settings: Guard) -> None:
        self._host = host
        self._settings = settings
        self._checker = host.instruments.checker()
        self.order = Order(host)
        self._timeline = Timeline()
        self.interruptions: List[Interruption] = []  # since the round before
        self.was_brief = False  # whether the latest round ran no slow check; each slow check clears it
        self._sources: Optional[Sources] = None
        self._seen: Optional[Observation] = None
        self._facts: Optional[Facts] = None
        self._diagnosed_inputs: Tuple[object, ...] = ()  # the results that `_facts` was diagnosed from
        # The next five times are uptimes.
        self._observed_at = NEVER
        self._daemon_asked_at = NEVER
        self._log_read_at = NEVER
        self._rate_measured_at = NEVER
        self._next_sample_at = NEVER
        self._rate_problem: Optional[str] = None
        self._rate_wrong_since: Optional[float] = None  # an uptime

    def run(self, late_s: float, unrecordable: Optional[str]) -> Facts:
        """Checks the host and returns its facts. If nothing has changed, it returns the same object as before.

        `late_s` is how long this round was overdue. `unrecordable` is why a fallback could not be recorded, or None.
        """
        is_new_source = self._refresh_sources()
        was_suspect = bool(self.order.suspects)
        test = self.order.test(everywhere=is_new_source)
        self.interruptions = []
        self.was_brief = self.order.was_brief
        is_urgent = test.verdict == "fail" and not was_suspect  # a new warp skips the slow checks
        if not is_urgent:
            self._follow_clocks(late_s)
        if self.interruptions:
            test = self.order.test(everywhere=True)
        seen, checks = self._observe(test, afresh=is_urgent or bool(self.interruptions))
        if not is_urgent:
            checks = self._with_rate(checks)

        why_untested = self._settings.native_code and self.order.blindness
        seen = seen._replace(guard_untested=why_untested or None, guard_unrecorded=unrecordable)
        is_rate_wrong = bool(checks.rate and is_beyond_limit(checks.rate.ppm, checks.rate.error_ppm))
        checks = checks._replace(rate_wrong_for_s=self._time_with_wrong_rate(is_rate_wrong))
        inputs = (
            self._daemon_asked_at,
            test.verdict,
            test.warps,
            checks.rate is None,
            is_rate_wrong,
            why_untested,
            unrecordable,
        )
        if self._facts is None or inputs != self._diagnosed_inputs or not self.was_brief:
            self._facts = self._host.diagnose(seen._replace(checks=checks))
            self._diagnosed_inputs = inputs
        return self._facts

    def _time_with_wrong_rate(self, is_wrong: bool) -> float:
        """Returns for how long the rate has looked wrong, up to the time daemon's latest answer.

        It also notes when the rate began to look wrong, so it must be called in each round.
        """
        if not is_wrong or self.interruptions:
            self._rate_wrong_since = None
            return 0.0
        self._rate_wrong_since = self._rate_wrong_since or self._host.uptime()
        return max(0.0, self._daemon_asked_at - self._rate_wrong_since)

    def look_again(self) -> None:
        """Makes the next round observe the host, since its records or its clock have changed."""
        self._observed_at = NEVER

    def _refresh_sources(self) -> bool:
        """Reads the clocksources, and returns whether the current one has changed. A change resets the tests."""
        earlier = self._sources
        self._sources = read_sources(self._host.root)
        if self._sources != earlier:
            self._observed_at = self._log_read_at = NEVER
        is_new_source = earlier is None or self._sources.current != earlier.current
        if is_new_source:
            self.order.close()
            self.order = Order(self._host)
            self._timeline = Timeline()
            self._rate_measured_at = self._next_sample_at = NEVER
        return is_new_source

    def _follow_clocks(self, late_s: float) -> None:
        """Reads the clocks, and sets `interruptions` to the pauses, resumes and rate changes since the last round."""
        host = self._host
        timeline = self._timeline
        before = self._timeline.latest
        # The wait has an upper bound, since a faulty clock can run backwards.
        is_sample_due = not 0 < self._next_sample_at - host.uptime() <= RATE_S
        now = self._checker.moment(timeline.sampled, timeline.rate, is_sample_due)
        if is_sample_due and now.sample is None:  # it takes seconds to find that an RTC stands still
            self._next_sample_at = host.uptime() + RATE_S
            self.was_brief = False
        elif now.read_s >= SLOW_READ_S:
            self._next_sample_at = host.uptime() + ASK_S
        if before and abs(now.wall_s - before.wall_s) >= SHORTEST_PAUSE_S:  # the clock was set
            self.look_again()
        self.interruptions = timeline.advance(now, host.uptime(), late_s, self._measure_rate)

    def _observe(self, test: WarpResult, afresh: bool) -> Tuple[Observation, ClockChecks]:
        """Returns the host's observation and its checks. Recent ones are reused unless `afresh` is set."""
        host = self._host
        seen = self._seen
        if seen and seen.checks and not afresh and self._is_recent(self._observed_at, OBSERVE_EVERY_S):
            checks = seen.checks
            if not self._is_recent(self._daemon_asked_at, ASK_S):
                checks = self._checker.asked_again(checks)
                self._seen = seen._replace(checks=checks)
                self._daemon_asked_at = host.uptime()
            return seen, checks._replace(warp_test=test)
        if not afresh:
            # The workers hold the old copy of each page that this process has written since it forked them. An
            # observation writes megabytes, so the next round starts new ones.
            self.order.close()
        log = None
        if seen and not self.interruptions and self._is_recent(self._log_read_at, READ_LOG_EVERY_S):
            log = seen.log
        seen = host.observe(log)._replace(guard_silent=False, observing_guard=self._settings)
        checks = self._checker.without_wait(seen, test)
        self._seen = seen._replace(checks=checks)
        self.was_brief = False
        self._observed_at = self._daemon_asked_at = host.uptime()
        if not log:
            self._log_read_at = host.uptime()
        return seen, checks

    def _with_rate(self, checks: ClockChecks) -> ClockChecks:
        """Returns the checks with the clock's rate. It measures only if no recent round and no daemon shows it."""
        timeline = self._timeline
        if timeline.latest and timeline.latest.offset:
            checks = with_hypervisor_offset(checks, timeline.latest.offset)
        if not self._is_recent(timeline.rate_at, RATE_S):
            if daemon_shows_rate(checks):
                return checks
            if not self._is_recent(self._rate_measured_at, RATE_S):
                timeline.learn(self._measure_rate(), self._host.uptime())
        if self._is_recent(timeline.rate_at, RATE_S):
            return checks._replace(rate=timeline.rate)
        return checks._replace(rate_problem=self._rate_problem)

    def _measure_rate(self) -> Optional[MeasuredRate]:
        """Measures the rate now, which is slow. It notes when it did, and the problem if there is no result."""
        checks = self._checker.with_rate(ClockChecks())
        self._rate_measured_at = self._host.uptime()
        self._rate_problem = checks.rate_problem
        self.was_brief = False
        return checks.rate

    def _is_recent(self, uptime: float, seconds: float) -> bool:
        """Whether the moment `uptime` is less than `seconds` away from now."""
        return abs(self._host.uptime() - uptime) < seconds  # a faulty clock can run backwards
