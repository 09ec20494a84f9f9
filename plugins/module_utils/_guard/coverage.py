"""Spreads the warp test of a large host over several rounds, and remembers the CPUs that have warped."""

from typing import List, Optional, Set

from .._host.records import WarpResult
from .._measure.warp.cpus import format_cpu_list

CPUS_PER_ROUND = 4


class Coverage:
    """Tracks which CPUs have passed and which have warped, on one clocksource."""

    def __init__(self) -> None:
        self.suspects: List[int] = []  # they warped, and have not passed since
        self._warp: Optional[WarpResult] = None
        self._passed: Set[int] = set()  # those whose latest test passed
        self._turn = 0

    def next_cpus(self, usable: Set[int], doubted: List[int]) -> List[int]:
        """Returns the CPUs whose turn it is, with the suspects and some of those that a sweep has `doubted`.

        The first CPU is in every round, so that two sockets are compared even if no other round spans both.
        """
        ordered = sorted(usable)
        shares = max(1, -(-len(ordered) // CPUS_PER_ROUND))
        self._turn += 1
        in_turn = ordered[self._turn % shares :: shares]
        return sorted({*ordered[:1], *in_turn, *usable.intersection([*self.suspects, *doubted[:CPUS_PER_ROUND]])})

    def add(self, cpus: List[int], test: WarpResult, usable: Set[int]) -> WarpResult:
        """Returns what all tests so far show. One that is inconclusive clears no suspect."""
        if test.verdict == "fail":
            warped = {cpu for pair in test.warped_pairs[:CPUS_PER_ROUND] for cpu in (pair.cpu, pair.peer)}
            self.suspects = sorted(warped or cpus)
            self._warp = test
            self._passed = set()
            return test
        self._passed = self._passed.difference(cpus).union(test.cpus_tested)
        if self._warp and not usable.intersection(self.suspects).issubset(test.cpus_tested):
            return self._warp
        self.suspects = []
        self._warp = None
        if test.verdict == "pass" or len(usable) < 2 or not usable.issubset(self._passed):
            return test
        reason = f"No warp on CPUs {format_cpu_list(usable)}, tested over several rounds."
        return test._replace(
            verdict="pass", reason=reason, cpus_tested=sorted(usable), cpus_untested=list(test.cpus_reserved)
        )
