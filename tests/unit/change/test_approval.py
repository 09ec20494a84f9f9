"""Under an approved plan the engine makes the listed change, finishes it, or leaves the host alone."""

import random
import re

import pytest
from ansible_collections.timekeeping.linux.plugins.module_utils._change.approval import Approval

from tests.support.boot import replace
from tests.support.simulator.engine import CHANGE_HOOKS, outcome, run_role
from tests.support.simulator.host import ENTRY
from tests.support.simulator.writes import configuration, copy_of, killed_at

SEED = 13
NOW = {"runtime": True}
FIX = {"runtime": True, "persist": True}
UNDO = {"state": "absent"}

# The host, the run that came before the plan, and the plan's variables.
SCENARIOS = {
    "switch": ({"current": "hpet"}, None, NOW | CHANGE_HOOKS),
    "persist": ({"current": "hpet"}, None, FIX),
    "persist for the next boot": ({"current": "hpet"}, None, {"persist": True}),
    "service": ({"current": "hpet"}, None, FIX | {"persist_method": "service"}),
    "reboot": ({"args": "clocksource=hpet"}, None, {"name": "tsc", "persist": True, "reboot": True}),
    "fall back": ({"skewed": True}, None, NOW),
    "fall back to the second source": ({"skewed": True, "derived_from_tsc": ["hpet"]}, None, NOW),
    "undo": ({"current": "hpet"}, FIX, UNDO),
}


def approve(host, **settings):
    return Approval.of(run_role(host, check_mode=True, **settings))


def prepare(new_host, scenario):
    traits, earlier, settings = SCENARIOS[scenario]
    host = new_host(**traits)
    if earlier:
        run_role(host, **earlier)
    return host, {**settings, "soaks": True, "approval": approve(host, **settings)}


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_a_plan_is_carried_out_once_wherever_its_first_run_dies(new_host, tmp_path, scenario):
    start, request = prepare(new_host, scenario)
    done = copy_of(start, tmp_path / "done")
    with killed_at() as writes:
        assert run_role(done, **request)["outcome"] == "changed"
    files = done.files()
    assert (outcome(run_role(done, **request)), done.files()) == ("unchanged already_done", files)

    chance = random.Random(f"{SEED} {scenario}")
    for at in range(len(writes)):
        host = copy_of(start, tmp_path / "host")
        with killed_at(at, takes_effect=chance.random() < 0.7):
            run_role(host, **request)
        result = run_role(host, **request)
        assert result["outcome"] == "changed" or result["code"] == "already_done", (at, result)
        assert (configuration(host), host.facts()["pending"]) == (configuration(done), None), (at, result)
        assert not host.state["drained"], (at, result)


@pytest.mark.parametrize(
    ("settings", "since", "words"),
    [
        (NOW, lambda host: host.write_override("acpi_pm"), "was on hpet when the plan was made, and is now on acpi_pm"),
        (NOW, lambda host: host.write_override("tsc"), "is now on tsc"),
        (FIX, lambda host: replace(host.directory / ENTRY, " ro", " ro nohpet"), f"The diff of .*{ENTRY} is no"),
        (FIX, lambda host: (host.directory / "sys/devices/system/cpu/online").write_text("0"), "other actions"),
    ],
    ids=["source", "switched by hand", "diff", "actions"],
)
def test_a_host_that_has_changed_is_left_alone(new_host, settings, since, words):
    host = new_host(current="hpet")
    approval = approve(host, **settings)
    since(host)
    files = host.files()
    result = run_role(host, approval=approval, **settings, **CHANGE_HOOKS)
    assert (outcome(result), host.files()) == ("refused changed_since_plan", files)
    assert re.search(words, result["reason"]), result["reason"]
    assert (result["actions"], result["hooks"], result["reboot_required"], result["cohort"]) == ([], {}, False, None)


@pytest.mark.parametrize(
    ("then", "expected"),
    [({"tsc_test": "fail"}, "refused not_approved"), ({"lost": True}, "refused not_approved")],
    ids=["refused", "unreachable"],
)
def test_a_host_that_the_plan_could_not_change_stays_as_it_is(new_host, then, expected):
    host = new_host(current="hpet", **then)
    approval = approve(host, **NOW)
    host.update(tsc_test="pass", lost=False)
    assert (outcome(run_role(host, approval=approval, **NOW)), host.current()) == (expected, "hpet")


def test_a_host_that_has_turned_slow_is_not_fixed(new_host):
    host = new_host()
    approval = approve(host, **NOW)
    assert outcome(run_role(host, approval=approval, **NOW)) == "unchanged already_fast"
    host.write_override("hpet")
    assert (outcome(run_role(host, approval=approval, **NOW)), host.current()) == ("refused changed_since_plan", "hpet")


def test_an_approval_never_outranks_the_warp_test(new_host):
    host = new_host(current="hpet")
    approval = approve(host, **NOW)
    host.update(skewed=True)
    assert (outcome(run_role(host, approval=approval, **NOW)), host.current()) == ("refused tsc_out_of_sync", "hpet")


def test_another_runs_interrupted_change_is_not_taken_up(new_host):
    host = new_host(current="hpet")
    approval = approve(host, **NOW)
    host.update(lost_after="switch")
    run_role(host, name="acpi_pm", **NOW)
    host.reconnect()
    files = host.files()
    result = run_role(host, approval=approval, **NOW)
    assert (outcome(result), result["pending"], host.files()) == ("refused changed_since_plan", True, files)


def test_a_plan_to_verify_an_interrupted_change_goes_no_further(new_host):
    host, settings = new_host(args="clocksource=hpet", lost_after="switch"), FIX | {"name": "tsc"}
    run_role(host, name="tsc", **NOW)
    host.reconnect()
    approval, line = approve(host, **settings), host.boot_line
    assert approval.actions == ["Verify the change that an interrupted run began."]
    result = run_role(host, approval=approval, **settings)
    assert (outcome(result), host.boot_line, host.facts()["pending"]) == ("refused changed_since_plan", line, None)
    assert "was verified, and stays" in result["reason"]
