"""What makes a finished rollout exit with 2, from the engine's own results."""

import pytest
from ansible_collections.timekeeping.linux.plugins.module_utils._change.approval import Approval
from ansible_collections.timekeeping.linux.plugins.module_utils._change.result import Result
from ansible_collections.timekeeping.linux.plugins.plugin_utils._rollout import conclusion

from tests.support.simulator.engine import run_role

NOW = {"runtime": True}
SLOW = {"current": "hpet"}


@pytest.mark.parametrize(
    ("traits", "settings", "runs", "fails"),
    [
        (SLOW, NOW, 1, False),
        (SLOW, NOW | {"check_mode": True}, 1, False),
        (SLOW, {"persist": True}, 2, False),
        (SLOW, NOW | {"name": "hpet"}, 1, False),
        (SLOW, NOW | {"opt_out": True}, 1, False),
        (SLOW | {"lost": True}, NOW, 1, False),
        (SLOW | {"tsc_test": "fail"}, NOW, 1, True),
        (SLOW | {"tsc_test": "fail"}, NOW | {"check_mode": True}, 1, True),
        (SLOW | {"clock_test": "fail"}, NOW, 1, True),
    ],
    ids=["fixed", "would be", "awaits reboot", "slow by name", "out", "down", "refused", "would refuse", "rolled back"],
)
def test_which_hosts_count_as_unfixed(new_host, traits, settings, runs, fails):
    host = new_host(**traits)
    result = [run_role(host, **settings) for __ in range(runs)][-1]
    assert bool(conclusion.unfixed_failure({"web1": Result(**result)}, wrong=())) == fails


@pytest.mark.parametrize(
    ("traits", "since", "done", "fails"),
    [
        ({}, {}, [], False),
        ({"lost": True}, {}, [], False),
        (SLOW, {}, ["changed"], False),
        (SLOW, {"lost": True}, ["failed"], True),
        (SLOW, {"clock_test": "fail"}, ["rolled back"], True),
        (SLOW | {"tsc_test": "fail"}, {}, ["left alone"], True),
        (SLOW | {"tsc_test": "fail"}, {"lost": True}, ["left alone"], True),
    ],
    ids=["fast", "still down", "as planned", "down now", "rolled back", "refused", "refused, and down now"],
)
def test_planned_against_done(new_host, traits, since, done, fails):
    host = new_host(**traits)
    approval = Approval.of(run_role(host, check_mode=True, **NOW))
    host.update(**since)
    results = {"web1": Result(**run_role(host, approval=approval, **NOW))}
    rows = conclusion.planned_against_done({"web1": approval}, ["web1"], results)
    assert ([row.done for row in rows], bool(conclusion.plan_failure(rows))) == (done, fails)
    assert not conclusion.plan_failure(conclusion.planned_against_done({"web1": approval}, [], {}))
