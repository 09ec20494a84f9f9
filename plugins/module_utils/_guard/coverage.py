"""Spreads the warp test of a large host over several rounds."""

from typing import List, Set

from .._host.records import WarpResult
from .._measure.warp.cpus import format_cpu_list
from .state import Coverage

CPUS_PER_ROUND = 16


def next_cpus(coverage: Coverage, usable: Set[int]) -> List[int]:
    """The first CPU is in every round, so that two sockets are compared even if no other round spans both."""
    ordered = sorted(usable)
    shares = max(1, -(-len(ordered) // CPUS_PER_ROUND))
    return sorted({*ordered[:1], *ordered[coverage.turn % shares :: shares], *usable.intersection(coverage.suspects)})


def after_test(coverage: Coverage, cpus: List[int], test: WarpResult) -> Coverage:
    if test.verdict == "fail":
        warped = {cpu for pair in test.warped_pairs[:CPUS_PER_ROUND] for cpu in (pair.cpu, pair.peer)}
        return Coverage(coverage.turn + 1, [], sorted(warped or cpus))
    tested = set(test.cpus_tested)
    passed = set(coverage.passed).difference(cpus) | tested
    suspects = coverage.suspects if set(cpus).intersection(coverage.suspects) - tested else []
    return Coverage(coverage.turn + 1, sorted(passed), suspects)


def over_rounds(coverage: Coverage, online: Set[int], test: WarpResult) -> WarpResult:
    """A test of some CPUs is inconclusive by itself. It passes once each of `online` has passed its latest test."""
    if test.verdict != "inconclusive" or len(online) < 2 or not online.issubset(coverage.passed):
        return test
    reason = f"No warp on CPUs {format_cpu_list(online)}, tested over several rounds."
    return test._replace(
        verdict="pass", reason=reason, cpus_tested=sorted(online), cpus_untested=list(test.cpus_reserved)
    )
