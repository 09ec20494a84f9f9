"""Tests in each round that time never runs backwards: on every CPU for a large skew, and on a few for a small one."""

import math
from typing import List, Optional, Set

from .._change.host import Host
from .._host.machine import isolated_cpus
from .._host.records import WarpResult
from .._measure.bindings import Unmeasurable
from .._measure.warp.cpus import NOT_CHOSEN, RESERVED, CpuSelection, cpus_kept_from_us, format_cpu_list, online_cpus
from .._measure.warp.evidence import inconclusive_result
from .._measure.warp.workers import BRIEF, PATIENT

CPUS_PER_ROUND = 4
LONG_TEST_S = 1.0
PATIENT_S = 60  # how long the tests use longer bursts after a brief test was inconclusive
BLIND_AFTER_S = 60  # a busy host may show nothing for a few rounds
NEVER = float("-inf")


class Coverage:
    """Spreads a large host's warp test over several rounds, and tracks which CPUs passed and which warped."""

    def __init__(self) -> None:
        self.suspects: List[int] = []  # the CPUs that warped, and have not passed since
        self._failed_test: Optional[WarpResult] = None
        self._passed: Set[int] = set()  # the CPUs whose latest test passed
        self._turn = 0

    def next_cpus(self, usable: Set[int], doubted: List[int]) -> List[int]:
        """Returns the CPUs whose turn it is, with the suspects and some of those that a sweep has `doubted`.

        The first CPU is in every round, so that two sockets are compared even if no other round spans both.
        """
        ordered = sorted(usable)
        rounds_per_cycle = max(1, math.ceil(len(ordered) / CPUS_PER_ROUND))
        self._turn += 1
        in_turn = ordered[self._turn % rounds_per_cycle :: rounds_per_cycle]
        suspected = usable.intersection([*self.suspects, *doubted[:CPUS_PER_ROUND]])
        return sorted({*ordered[:1], *in_turn, *suspected})

    def add(self, cpus: List[int], test: WarpResult, usable: Set[int]) -> WarpResult:
        """Records a test of `cpus`, and returns the combined result of all tests so far.

        An inconclusive test clears no suspect.
        """
        if test.verdict == "fail":
            warped = {cpu for pair in test.warped_pairs[:CPUS_PER_ROUND] for cpu in (pair.cpu, pair.peer)}
            self.suspects = sorted(warped or cpus)
            self._failed_test = test
            self._passed = set()
            return test
        self._passed = self._passed.difference(cpus).union(test.cpus_tested)
        all_suspects_passed = usable.intersection(self.suspects).issubset(test.cpus_tested)
        if self._failed_test and not all_suspects_passed:
            return self._failed_test
        self.suspects = []
        self._failed_test = None
        all_passed_over_rounds = len(usable) >= 2 and usable.issubset(self._passed)
        if test.verdict == "pass" or not all_passed_over_rounds:
            return test
        reason = f"No warp on CPUs {format_cpu_list(usable)}, tested over several rounds."
        return test._replace(
            verdict="pass", reason=reason, cpus_tested=sorted(usable), cpus_untested=list(test.cpus_reserved)
        )


class Order:
    """Runs the sweeps and the warp tests on one clocksource. A switch starts a new one."""

    def __init__(self, host: Host) -> None:
        self._host = host
        self._patrol = host.instruments.patrol()
        self._isolated = isolated_cpus(host.root)
        self._coverage = Coverage()
        self._short_bursts_failed_at = NEVER  # the uptime at which short bursts last left a CPU untested
        self._last_evidence_at = host.uptime()
        self._obstacle: Optional[str] = None
        self.uncovered: List[int] = []  # the CPUs on which the latest round could have missed a large skew
        self.was_brief = False

    @property
    def suspects(self) -> List[int]:
        """The CPUs that have warped, and have not passed since."""
        return self._coverage.suspects

    @property
    def blindness(self) -> Optional[str]:
        """Returns why the tests cannot show whether time runs backwards, or None if they can."""
        if self._obstacle is None and abs(self._host.uptime() - self._last_evidence_at) >= BLIND_AFTER_S:
            return "The guard's tests get too little CPU time. Look for overload, or a CPU limit on the guard."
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
        needs_long_test = everywhere or sweep.suspects or self.suspects
        if not needs_long_test:
            test = self._test_briefly(cpus, online, reserved)
        if test is None:
            test = host.warp_test("clock", {"cpus": cpus or None, "duration": None if everywhere else LONG_TEST_S})
        self.uncovered = sorted(set(sweep.uncovered).difference(test.cpus_tested))
        sweep_compared_two_cpus = len(self.uncovered) < len(usable) - 1
        if test.cpus_tested or sweep_compared_two_cpus:
            self._last_evidence_at = host.uptime()
        return self._coverage.add(cpus, test, usable)

    def close(self) -> None:
        self._patrol.close()

    def _test_briefly(self, cpus: List[int], online: Set[int], reserved: Set[int]) -> Optional[WarpResult]:
        """Runs a brief warp test. Returns its result, or None if a long test must follow.

        Where a CPU is slow to wake, the shortest bursts of the two workers never overlap. So if short bursts
        leave a CPU untested, the tests of the next PATIENT_S use long ones. A result also sets `was_brief`.
        """
        uses_long_bursts = abs(self._host.uptime() - self._short_bursts_failed_at) < PATIENT_S
        left_out = {**dict.fromkeys(online.difference(cpus), NOT_CHOSEN), **dict.fromkeys(reserved, RESERVED)}
        try:
            test = self._patrol.test(CpuSelection(cpus, left_out), PATIENT if uses_long_bursts else BRIEF)
        except Unmeasurable:
            return None
        is_conclusive = test.verdict == "fail" or test.cpus_tested == cpus
        if is_conclusive or uses_long_bursts:
            self.was_brief = True
            return test
        self._short_bursts_failed_at = self._host.uptime()
        return None
