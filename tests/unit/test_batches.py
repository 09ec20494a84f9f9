import pytest
from ansible_collections.timekeeping.linux.plugins.module_utils._errors import TimekeepingError
from ansible_collections.timekeeping.linux.plugins.plugin_utils._role.codes import Outcome
from ansible_collections.timekeeping.linux.plugins.plugin_utils._role.result import RoleResult
from ansible_collections.timekeeping.linux.plugins.plugin_utils._rollout import schedule
from ansible_collections.timekeeping.linux.plugins.plugin_utils._rollout.batches import make_batches, parse_sizes

DEFAULT = ["5%", "25%"]


def result(outcome, cohort=None, code="x", resumed=False):
    return RoleResult(Outcome(outcome), code, "Because.", cohort=cohort, before={}, resumed=resumed)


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
    batches, rollout = schedule.schedule("remediate", False, planned, 5, [2])
    assert batches == [["a"], ["b", "c"], ["d", "e"]]
    rollout = schedule.advance(rollout, {"a": result("refused")})
    assert (rollout.state, schedule.admit(rollout, {name: planned[name] for name in "bc"})) == ("running", ["b"])
    rollout = schedule.advance(rollout, {"b": result("changed", "xen"), "c": result("unchanged", "xen")})
    assert schedule.admit(rollout, {name: planned[name] for name in "de"}) == ["d", "e"]


@pytest.mark.parametrize(("code", "fails"), [("needs_root", True), ("unreachable", False), ("no_python", False)])
def test_which_failures_to_plan_fail_the_playbook(code, fails):
    results = {"good": result("unchanged"), "bad": result("failed", code=code)}
    assert bool(schedule.failure(schedule.schedule("remediate", False, results, 2, DEFAULT)[1])) == fails


def test_interrupted_hosts_go_first_since_they_may_be_drained():
    planned = {name: result("unchanged", "xen", resumed=name in "ce") for name in "abcde"}
    assert schedule.schedule("remediate", False, planned, 5, [1])[0] == [["c"], ["e"], ["a"], ["b"], ["d"]]


@pytest.mark.parametrize(("fleet_size", "changing", "reports"), [(5, 5, 5), (1000, 1000, 10), (5000, 20, 1)])
def test_every_batch_is_in_a_report_before_it_starts_and_reports_are_few(fleet_size, changing, reports):
    planned = {str(number): result("unchanged", "xen") for number in range(changing)}
    batches, progress = schedule.schedule("remediate", False, planned, fleet_size, [1])
    written = []
    for batch in batches:
        covered = schedule.next_to_report(progress, batches)
        written += [covered] if covered else []
        assert batch in written[-1]
        progress = schedule.advance(progress, {batch[0]: result("changed", "xen")}, len(covered))
    assert (len(written), progress.state, progress.hosts_left) == (reports, "finished", 0)
