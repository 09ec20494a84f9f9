"""The checks of a round. They are brief, and look at length only on a suspicion."""

from typing import List, Optional, Tuple

from .._change.host import Host
from .._diagnosis.facts import Facts
from .._host.records import ClockChecks, Guard, MeasuredRate, Observation, WarpResult
from .._host.sources import read_sources
from .._measure.checks import daemon_shows_rate, with_hypervisor_offset
from .._measure.warp.cpus import online_cpus, reserved_cpus
from .._measure.warp.workers import BRIEF
from .coverage import Coverage
from .timeline import SHORTEST_PAUSE_S, Interruption, Timeline

BRIEF_TEST_S = 0.25
LONG_TEST_S = 1.0
LOOK_S = 60  # between two looks at what seldom changes, and two long tests of a busy host
LOG_S = 3600  # reading the kernel's log from the journal can take seconds
RATE_S = 600  # for which a rate counts, and between two tries of a reference that gave none
NEVER = float("-inf")


class Checks:
    def __init__(self, host: Host, settings: Guard) -> None:
        self._host, self._settings = host, settings
        self._checker = host.instruments.checker()
        self.coverage, self._timeline = Coverage(), Timeline()
        self.interruptions: List[Interruption] = []  # since the round before
        self.was_brief = False
        self._seen: Optional[Observation] = None
        self._looked_at = self._log_at = self._too_brief_at = self._measured_at = self._sampled_in_vain_at = NEVER
        self._rate_problem: Optional[str] = None

    def run(self, late_s: float = 0.0) -> Facts:
        """`late_s` is how long this round was overdue."""
        host, sources = self._host, read_sources(self._host.root)
        is_new = self._seen is None or sources.current != self._seen.sources.current
        if is_new:
            self.coverage, self._timeline, self._measured_at = Coverage(), Timeline(), NEVER
        if self._seen is None or sources != self._seen.sources:
            self._looked_at = self._log_at = NEVER
        self.interruptions, self.was_brief, was_suspect = [], True, bool(self.coverage.suspects)
        test = self._test_order(everywhere=is_new)
        is_urgent = test.verdict == "fail" and not was_suspect  # the other checks take seconds
        if not is_urgent:
            self._follow_clocks(late_s)
        if self.interruptions:
            test = self._test_order(everywhere=True)
        seen, found = self._look(test, is_urgent or bool(self.interruptions))
        found = found if is_urgent else self._with_rate(found)
        return host.diagnose(seen._replace(checks=found, guard_silent=False, observing_guard=self._settings))

    def look_again(self) -> None:
        """In the next round, since the host's records have changed."""
        self._looked_at = NEVER

    def _test_order(self, everywhere: bool) -> WarpResult:
        host, coverage = self._host, self.coverage
        usable = online_cpus(host.root) - reserved_cpus(host.root)
        cpus = sorted(usable) if everywhere else coverage.next_cpus(usable)
        if not (everywhere or coverage.suspects):
            # Where a CPU is slow to wake, the two sides never meet in the shortest bursts.
            is_slow = self._is_recent(self._too_brief_at, LOOK_S)
            test = host.warp_test("clock", {"cpus": cpus or None, "duration": BRIEF_TEST_S}, None if is_slow else BRIEF)
            if test.verdict == "fail" or test.cpus_tested == cpus or is_slow:
                return coverage.add(cpus, test, usable)
            self._too_brief_at = host.uptime()
        self.was_brief = False
        test = host.warp_test("clock", {"cpus": cpus or None, "duration": None if everywhere else LONG_TEST_S})
        return coverage.add(cpus, test, usable)

    def _follow_clocks(self, late_s: float) -> None:
        host, timeline, before = self._host, self._timeline, self._timeline.latest
        samples = not self._is_recent(self._sampled_in_vain_at, RATE_S)
        now = self._checker.moment(before, timeline.rate, samples)
        if samples and now.sample is None:  # an RTC that stands still takes seconds to show that
            self._sampled_in_vain_at, self.was_brief = host.uptime(), False
        if before and abs(now.wall_s - before.wall_s) >= SHORTEST_PAUSE_S:  # the clock was set
            self.look_again()
        self.interruptions = timeline.advance(now, host.uptime(), late_s, self._measure_rate)

    def _look(self, test: WarpResult, afresh: bool) -> Tuple[Observation, ClockChecks]:
        host, seen = self._host, self._seen
        if seen and seen.checks and not afresh and self._is_recent(self._looked_at, LOOK_S):
            return seen, seen.checks._replace(warp_test=test)
        log = seen.log if seen and not self.interruptions and self._is_recent(self._log_at, LOG_S) else None
        seen = host.observe(log)
        found = self._checker.without_wait(seen, test)
        self._seen, self._looked_at, self.was_brief = seen._replace(checks=found), host.uptime(), False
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
        self._measured_at, self._rate_problem, self.was_brief = self._host.uptime(), found.rate_problem, False
        return found.rate

    def _is_recent(self, uptime: float, seconds: float) -> bool:
        return abs(self._host.uptime() - uptime) < seconds  # a faulty clock can run backwards
