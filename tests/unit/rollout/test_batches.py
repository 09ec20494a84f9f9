import random

import pytest
from ansible_collections.timekeeping.linux.plugins.module_utils._change.result import Result
from ansible_collections.timekeeping.linux.plugins.module_utils._errors import TimekeepingError
from ansible_collections.timekeeping.linux.plugins.plugin_utils._rollout import schedule
from ansible_collections.timekeeping.linux.plugins.plugin_utils._rollout.batches import (
    keep_batches,
    make_batches,
    parse_sizes,
)

DEFAULT = ["5%", "25%"]


def result(outcome, cohort=None, code="x", resumed=False):
    return Result(outcome, code, "Because.", cohort=cohort, before={}, resumed=resumed)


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


def require_spread(batches, hosts, spread):
    assert sorted(host for batch in batches for host in batch) == sorted(hosts)
    for batch in batches:
        values = [value for host in batch for value in spread.get(host, ())]
        assert (len(values), bool(batch)) == (len(set(values)), True)


@pytest.mark.parametrize(
    ("hosts", "cohorts", "clusters_of", "sizes", "expected"),
    [
        (3, 1, lambda n: [0], ["100%"], [1, 1, 1]),
        (4, 4, lambda n: [n // 2], ["100%"], [2, 2]),
        (9, 1, lambda n: [n // 3], ["100%"], [1, 3, 3, 2]),
        (9, 1, lambda n: [n % 3], [2], [1, 2, 2, 2, 2]),
        (10, 1, lambda n: [0] if n < 4 else [], ["100%"], [1, 7, 1, 1]),
        (5, 1, lambda n: [n, n + 1], ["100%"], [1, 1, 1, 1, 1]),
        (5000, 1, lambda n: [0], DEFAULT, [1] * 5000),
        (5000, 1, lambda n: [n // 500], DEFAULT, [1, *[10] * 499, 9]),
        (5000, 1, lambda n: [n % 1000], ["100%"], [1, 1000, 1000, 1000, 1000, 999]),
        (5000, 1, lambda n: [n // 5], DEFAULT, [1, 250, 1000, 1000, 1000, 999, 750]),
        (5000, 12, lambda n: [n], DEFAULT, [12, 250, 1250, 1250, 1250, 988]),
        (5000, 5000, lambda n: [n % 100], DEFAULT, [100] * 50),
    ],
)
def test_no_two_hosts_of_a_cluster_share_a_batch(hosts, cohorts, clusters_of, sizes, expected):
    fleet = {f"host{number}": f"cohort{number * cohorts // hosts}" for number in range(hosts)}
    spread = {f"host{number}": [str(cluster) for cluster in clusters_of(number)] for number in range(hosts)}
    batches = make_batches(fleet, parse_sizes(sizes), spread=spread)
    require_spread(batches, fleet, spread)
    assert [len(batch) for batch in batches] == expected
    assert keep_batches(batches, fleet, (), spread) == batches


@pytest.mark.parametrize(
    ("left", "interrupted", "spread", "expected"),
    [
        ("abcdef", "", {}, "a bc def"),
        ("bcdef", "", {}, "b c def"),
        ("def", "", {}, "d ef"),
        ("acf", "f", {}, "f a c"),
        ("abcdef", "", {"d": ["x"], "e": ["x"]}, "a bc df e"),
    ],
    ids=["as planned", "canary left alone", "half done", "interrupted", "a new cluster"],
)
def test_a_plans_batches_are_only_ever_divided(left, interrupted, spread, expected):
    batches = keep_batches(["a", "bc", "def"], dict.fromkeys(left, "xen"), interrupted, spread)
    assert " ".join(map("".join, batches)) == expected


@pytest.mark.parametrize("seed", range(20))
def test_any_fleet_keeps_its_spread_its_sizes_and_its_canaries(seed):
    chance = random.Random(seed)
    fleet = {str(number): str(chance.randrange(4)) for number in range(chance.randrange(1, 300))}
    spread = {host: chance.sample("abcdefghijklmnopqrstuvwxyz", chance.randrange(3)) for host in fleet}
    interrupted, size = {host for host in fleet if chance.random() < 0.05}, chance.randrange(1, 30)
    planned = make_batches(fleet, parse_sizes(size), interrupted, spread)
    left = {host: cohort for host, cohort in fleet.items() if chance.random() < 0.7}
    for hosts, batches in ((fleet, planned), (left, keep_batches(planned, left, interrupted, spread))):
        require_spread(batches, hosts, spread)
        order, proven = [host in interrupted for batch in batches for host in batch], set()
        assert order == sorted(order, reverse=True)
        for batch in batches:
            unproven = [fleet[host] for host in batch if host not in interrupted and fleet[host] not in proven]
            assert (len(batch) <= size, len(unproven)) == (True, len(set(unproven)))
            proven.update(unproven)


def test_a_size_is_recorded_as_it_can_be_read_again():
    sizes = parse_sizes("100,100%,0.00001%,2.50%")
    assert (list(map(str, sizes)), parse_sizes(list(map(str, sizes)))) == (["100", "100%", "0.00001%", "2.5%"], sizes)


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


def test_hosts_of_an_interrupted_undo_go_first_and_wait_for_no_canary():
    planned = {name: result("unchanged", "xen")._replace(pending=name in "bc") for name in "abc"}
    batches, progress = schedule.schedule("revert", False, planned, 3, [2])
    assert (batches, schedule.admit(progress, {name: planned[name] for name in "bc"})) == (
        [["b", "c"], ["a"]],
        ["b", "c"],
    )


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
