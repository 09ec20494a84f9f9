"""Tests the order of the time in each round: every CPU for a large skew, and a few in turn for a small one."""

from typing import List, Optional, Set

from .._change.host import Host
from .._host.machine import isolated_cpus
from .._host.records import WarpResult
from .._measure.bindings import Unmeasurable
from .._measure.warp.cpus import NOT_CHOSEN, RESERVED, CpuSelection, cpus_kept_from_us, online_cpus
from .._measure.warp.evidence import inconclusive_result
from .._measure.warp.workers import BRIEF, PATIENT
from .coverage import Coverage

LONG_TEST_S = 1.0
PATIENT_S = 60  # for which a host whose brief test showed nothing gets longer bursts
BLIND_AFTER_S = 60  # a busy host may show nothing for a few rounds
NEVER = float("-inf")


class Order:
    """Serves one clocksource. A switch starts a new one."""

    def __init__(self, host: Host) -> None:
        self._host = host
        self._patrol = host.instruments.patrol()
        self._isolated = isolated_cpus(host.root)
        self._coverage = Coverage()
        self._too_brief_at = NEVER
        self._shown_at = host.uptime()
        self._obstacle: Optional[str] = None
        self.uncovered: List[int] = []  # the CPUs on which the latest round could have missed a large skew
        self.was_brief = False

    @property
    def suspects(self) -> List[int]:
        """The CPUs that have warped, and have not passed since."""
        return self._coverage.suspects

    @property
    def blindness(self) -> Optional[str]:
        """Why the rounds show nothing of the order, or None if they do."""
        if self._obstacle is None and abs(self._host.uptime() - self._shown_at) >= BLIND_AFTER_S:
            return "Its tests get too little CPU time to show anything. Look for overload, or a limit on the guard."
        return self._obstacle

    def test(self, everywhere: bool) -> WarpResult:
        """Returns what all tests on this clocksource show so far. `everywhere` runs the warp test on every CPU."""
        host = self._host
        online = online_cpus(host.root)
        reserved = online & (self._isolated | cpus_kept_from_us(host.root, online))
        usable = online - reserved
        try:
            sweep = self._patrol.sweep(sorted(usable))
        except Unmeasurable as error:
            self._obstacle = str(error)
            self.was_brief = True
            self.uncovered = sorted(usable)
            return self._coverage.add(sorted(usable), inconclusive_result(str(error), online), usable)
        self._obstacle = None
        self.was_brief = False
        cpus = sorted(usable) if everywhere else self._coverage.next_cpus(usable, sweep.suspects)
        test = None
        if not (everywhere or sweep.suspects or self.suspects):
            test = self._test_briefly(cpus, online, reserved)
        if test is None:
            test = host.warp_test("clock", {"cpus": cpus or None, "duration": None if everywhere else LONG_TEST_S})
        self.uncovered = sorted(set(sweep.uncovered).difference(test.cpus_tested))
        if test.cpus_tested or len(self.uncovered) < len(usable) - 1:
            self._shown_at = host.uptime()
        return self._coverage.add(cpus, test, usable)

    def close(self) -> None:
        self._patrol.close()

    def _test_briefly(self, cpus: List[int], online: Set[int], reserved: Set[int]) -> Optional[WarpResult]:
        """Returns None if a long test must follow. Where a CPU is slow to wake, the shortest bursts never meet."""
        is_slow = abs(self._host.uptime() - self._too_brief_at) < PATIENT_S
        left_out = {**dict.fromkeys(online.difference(cpus), NOT_CHOSEN), **dict.fromkeys(reserved, RESERVED)}
        try:
            test = self._patrol.test(CpuSelection(cpus, left_out), PATIENT if is_slow else BRIEF)
        except Unmeasurable:
            return None
        if test.verdict == "fail" or test.cpus_tested == cpus or is_slow:
            self.was_brief = True
            return test
        self._too_brief_at = self._host.uptime()
        return None
