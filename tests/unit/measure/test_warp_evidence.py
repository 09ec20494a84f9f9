"""From visits to a verdict."""

import itertools
import random

import pytest
from ansible_collections.timekeeping.linux.plugins.module_utils._measure.warp.evidence import Tally, Visit, judge
from ansible_collections.timekeeping.linux.plugins.module_utils._measure.warp.source import Scale

NANOSECONDS = Scale(1.0, 0)


def visit(at, cpu=1, offset=0, latency=50, handoffs=5000, read=20, stayed=True):
    """What two sides see when `cpu` is `offset` ahead of the hub."""
    leads = (latency - offset, latency + offset)
    return Visit(cpu, at, [Tally(handoffs, handoffs * (lead < 0), lead, 0, read) for lead in leads], stayed)


def twice(**how):
    return [visit(0, **how), visit(1, **how)]


NEVER = 2**63 - 1  # the C loops start each minimum at this
STARVED = Visit(1, 0, [Tally(0, 0, NEVER, 0, 20), Tally(0, 0, NEVER, 0, NEVER)], False)


@pytest.mark.parametrize(
    ("visits", "verdict"),
    [
        pytest.param(twice(), "pass", id="healthy"),
        pytest.param(twice(offset=50), "pass", id="an offset that no program can see"),
        pytest.param(twice(offset=51), "fail", id="ahead"),
        pytest.param(twice(offset=-51), "fail", id="behind"),
        pytest.param([], "inconclusive", id="never reached"),
        pytest.param([STARVED, STARVED], "inconclusive", id="starved"),
        pytest.param([STARVED, *twice()], "pass", id="starved at first"),
        pytest.param([visit(0)], "inconclusive", id="one visit shows no drift"),
        pytest.param([visit(0), visit(0.01)], "inconclusive", id="nor do two at once"),
        pytest.param(twice(handoffs=400), "inconclusive", id="few hand-offs"),
        pytest.param(twice(latency=4_000_000), "inconclusive", id="taking turns on one CPU"),
        pytest.param(twice(latency=20_000), "inconclusive", id="slow hand-offs"),
        pytest.param(twice(latency=20_000, read=19_000), "pass", id="slow reads"),
        pytest.param(twice(stayed=False), "inconclusive", id="moved off its CPU"),
        pytest.param([visit(0, offset=900, handoffs=1, stayed=False)], "fail", id="one warp is enough"),
    ],
)
def test_verdict(visits, verdict):
    result = judge(0, {1: visits}, {}, NANOSECONDS)
    assert result.verdict == verdict
    assert result.cpus_untested == ([0, 1] if verdict == "inconclusive" else [])


@pytest.mark.parametrize(
    ("cause", "way_out"),
    [("not_chosen", "cpus option"), ("reserved", "include_isolated"), ("forbidden", "cpuset")],
)
def test_an_untested_cpu_rules_out_a_pass_but_not_a_fail(cause, way_out):
    result = judge(0, {1: twice()}, {2: cause, 3: cause}, NANOSECONDS)
    assert (result.verdict, result.cpus_tested, result.cpus_untested) == ("inconclusive", [0, 1], [2, 3])
    assert "CPUs 2-3" in result.reason
    assert way_out in result.reason
    assert judge(0, {1: twice(offset=999)}, {2: cause}, NANOSECONDS).verdict == "fail"


def test_ticks_become_nanoseconds():
    result = judge(0, {1: twice(offset=-1000, latency=100)}, {}, Scale(0.5, 0))
    assert (result.max_warp_ns, result.offset_bound_ns, result.warped_pairs[0].offset_ns) == (450, 550, -500)
    assert "CPU 1 is about 500 ns behind CPU 0" in result.reason


def test_a_coarse_clock_bounds_nothing_below_its_step():
    assert judge(0, {1: twice(latency=0, read=0)}, {}, Scale(1.0, 4_000_000)).offset_bound_ns == 4_000_000


@pytest.mark.parametrize(("later_offset", "drifting"), [(520, False), (700, True)])
def test_drift_is_an_offset_that_moved_beyond_its_bounds(later_offset, drifting):
    result = judge(0, {1: [visit(0, offset=500), visit(1, offset=later_offset)]}, {}, NANOSECONDS)
    assert result.warped_pairs[0].drifting is drifting


@pytest.mark.parametrize(("own_warps", "least_step", "verdict"), [(0, 20, "pass"), (1, -70, "fail")])
def test_a_lone_cpu_is_judged_against_itself(own_warps, least_step, verdict):
    visits = [Visit(3, at, [Tally(10_000, 0, NEVER, own_warps, least_step)], True) for at in (0, 1)]
    result = judge(3, {3: visits}, {}, NANOSECONDS)
    assert (result.verdict, result.cpus_tested, result.max_warp_ns) == (verdict, [3], max(0, -least_step))


def test_the_bound_is_the_worst_case_of_any_two_cpus():
    chance = random.Random(2)
    for __ in range(200):
        truth = {cpu: (chance.randint(-90, 90), chance.randint(30, 300)) for cpu in range(1, chance.randint(2, 7))}
        visits = {cpu: twice(cpu=cpu, offset=offset, latency=latency) for cpu, (offset, latency) in truth.items()}
        pairs = itertools.permutations([(0, 0), *truth.values()], 2)
        worst = max(one - other + latency + other_latency for (one, latency), (other, other_latency) in pairs)
        assert judge(0, visits, {}, NANOSECONDS).offset_bound_ns == worst
