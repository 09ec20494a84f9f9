import pytest
from ansible_collections.timekeeping.linux.plugins.module_utils._errors import TimekeepingError
from ansible_collections.timekeeping.linux.plugins.plugin_utils._rollout import schedule
from ansible_collections.timekeeping.linux.plugins.plugin_utils._rollout.batches import make_batches, parse_sizes

DEFAULT = ["5%", "25%"]


def result(outcome, cohort=None, code="x"):
    return {"outcome": outcome, "code": code, "reason": "Because.", "cohort": cohort, "before": {}}


@pytest.mark.parametrize(
    ("hosts", "cohorts", "sizes", "expected"),
    [
        (0, 1, DEFAULT, []),
        (1, 1, DEFAULT, [1]),
        (3, 3, DEFAULT, [1, 1, 1]),
        (10, 1, DEFAULT, [1, 1, 2, 2, 2, 2]),
        (100, 2, DEFAULT, [2, 5, 25, 25, 25, 18]),
        (100, 7, DEFAULT, [5, 2, 5, 25, 25, 25, 13]),
        (6, 2, [1], [1] * 6),
        (20, 1, [2, 5, "100%"], [1, 2, 5, 12]),
        (20, 1, "2, 50%", [1, 2, 10, 7]),
        (20, 1, '["10", "0.1%"]', [1, 10, *[1] * 9]),
        (5, 1, 100, [1, 4]),
        (5000, 12, DEFAULT, [12, 250, 1250, 1250, 1250, 988]),
        (5000, 5000, DEFAULT, [250] * 20),
        (5000, 1, [1], [1] * 5000),
    ],
)
def test_batches(hosts, cohorts, sizes, expected):
    fleet = {f"host{number}": f"cohort{number * cohorts // hosts}" for number in range(hosts)}
    batches = make_batches(fleet, parse_sizes(sizes))
    order = [host for batch in batches for host in batch]
    assert [len(batch) for batch in batches] == expected
    assert sorted(order) == sorted(fleet)
    assert {fleet[host] for host in order[:cohorts]} == set(fleet.values())


@pytest.mark.parametrize("sizes", [[], "", 0, [-1], ["0%"], ["101%"], [1.5], ["ten"], [True], [None], [[1]], {"a": 1}])
def test_senseless_sizes(sizes):
    with pytest.raises(TimekeepingError, match="clocksource_batches"):
        parse_sizes(sizes)


@pytest.mark.parametrize("soak", [-1, "soon", 1.5, 10**9, None])
def test_senseless_soaks(soak):
    with pytest.raises(TimekeepingError, match="clocksource_soak"):
        schedule.parse_soak(soak)


def test_a_refused_canary_proves_nothing_so_the_next_host_goes_alone():
    planned = {name: result("unchanged", "xen") for name in "abcde"}
    rollout = schedule.schedule("remediate", False, planned, [2])
    assert rollout.batches == [["a"], ["b", "c"], ["d", "e"]]
    rollout = schedule.advance(rollout, {"a": result("refused")})
    assert (rollout.state, schedule.admit(rollout, {name: planned[name] for name in "bc"})) == ("running", ["b"])
    rollout = schedule.advance(rollout, {"b": result("changed", "xen"), "c": result("unchanged", "xen")})
    assert schedule.admit(rollout, {name: planned[name] for name in "de"}) == ["d", "e"]


@pytest.mark.parametrize(("code", "fails"), [("needs_root", True), ("unreachable", False), ("no_python", False)])
def test_which_failures_to_plan_fail_the_playbook(code, fails):
    results = {"good": result("unchanged"), "bad": result("failed", code=code)}
    assert bool(schedule.failure(schedule.schedule("remediate", False, results, DEFAULT))) == fails
