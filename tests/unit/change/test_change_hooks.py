"""clocksource_before_change and clocksource_after_change, as part of the transaction."""

import contextlib

import pytest

from tests.support.simulator.engine import CHANGE_HOOKS, HOOKS, outcome, plan, run_role
from tests.support.simulator.host import Killed
from tests.support.simulator.modules import UNREACHABLE, run_module

NOW = {"runtime": True, **CHANGE_HOOKS}
REBOOT = {"persist": True, "reboot": True, **HOOKS, **CHANGE_HOOKS}
UNDO = {"state": "absent", **CHANGE_HOOKS}
BEFORE, AFTER = True, False  # what each hook sets `drained` to


def hook_that(ends, host, which):
    """A caller for `run_role`, with one hook that "fails" or "kills" the controller."""

    def call(name, options, check_mode):
        if (name, options.get("drained")) != ("simulated_hook", which):
            return run_module(host, name, options, check_mode)
        if ends == "kills":
            raise Killed
        return dict(UNREACHABLE)

    return call


def changes_and_hooks(host):
    return [call for call in host.state["events"] if call.startswith("simulated") or call == "switch"]


@pytest.mark.parametrize(
    ("current", "settings", "hooks"),
    [
        (None, REBOOT, []),
        ("hpet", NOW | HOOKS, ["before_change", "after_change"]),
        ("hpet", REBOOT, ["before_change", "before_reboot", "after_reboot", "after_change"]),
        ("hpet", {"runtime": True, "after_change": "check.yml"}, ["after_change"]),
    ],
)
def test_the_result_names_the_hooks_that_run(new_host, current, settings, hooks):
    host = new_host(current=current)
    predicted = plan(host, check_mode=True, **settings).result.hooks
    assert list(predicted.items()) == [(name, settings[name]) for name in hooks]
    assert run_role(host, **settings)["hooks"] == predicted
    assert host.state["calls"].count("simulated_hook") == len(hooks)


def test_nothing_changes_if_the_first_hook_fails(new_host):
    host = new_host(current="hpet")
    before = host.files()
    result = run_role(host, hook_that("fails", host, BEFORE), persist=True, **NOW)
    assert (outcome(result), result["pending"], result["reboot_required"]) == ("failed hook_failed", False, False)
    assert (host.files(), changes_and_hooks(host)) == (before, [])


@pytest.mark.parametrize("settings", [NOW, {"persist": True, "reboot": True, **CHANGE_HOOKS}], ids=["switch", "reboot"])
def test_a_failed_health_check_rolls_back_and_leaves_the_host_drained(new_host, settings):
    host = new_host(args="clocksource=hpet")
    line = host.boot_line
    result = run_role(host, hook_that("fails", host, AFTER), name="tsc", **settings)
    assert (outcome(result), host.current(), host.boot_line) == ("rolled_back hook_failed", "hpet", line)
    assert (host.state["drained"], "still drained" in result["reason"], host.facts()["pending"]) == (True, True, None)


@pytest.mark.parametrize("wrong", [False, True], ids=["undo", "fallback"])
def test_a_failed_health_check_takes_back_neither_an_undo_nor_a_fallback(new_host, wrong):
    host = new_host(skewed=True) if wrong else new_host(current="hpet")
    if not wrong:
        run_role(host, **NOW)
    settings = NOW if wrong else UNDO
    result = run_role(host, hook_that("fails", host, AFTER), **settings)
    assert (outcome(result), host.current(), host.state["drained"]) == ("failed hook_failed", "hpet", True)
    assert (run_role(host, **settings)["outcome"], host.current(), host.state["drained"]) == ("changed", "hpet", False)


def test_a_fallback_that_tries_two_sources_drains_once(new_host):
    host = new_host(skewed=True, derived_from_tsc=["hpet"])
    assert (outcome(run_role(host, **NOW)), host.current()) == ("changed fell_back", "acpi_pm")
    assert changes_and_hooks(host) == ["simulated_hook", "switch", "switch", "simulated_hook"]


def test_a_rerun_that_only_verifies_does_not_drain_again(new_host):
    host = new_host(current="hpet")
    with contextlib.suppress(Killed):
        run_role(host, hook_that("kills", host, AFTER), **NOW)
    host.update(events=[])
    result = run_role(host, **NOW)
    assert (list(result["hooks"]), changes_and_hooks(host)) == (["after_change"], ["simulated_hook"])
    assert (outcome(result), host.state["drained"]) == ("changed switched", False)


def test_a_rerun_without_the_hook_warns_that_the_host_is_drained(new_host):
    host = new_host(current="hpet")
    with contextlib.suppress(Killed):
        run_role(host, hook_that("kills", host, AFTER), **NOW)
    assert any("clocksource_after_change is not set" in text for text in run_role(host, runtime=True)["warnings"])


def test_a_drained_host_stays_on_record_across_a_reboot(new_host):
    host = new_host(current="hpet")
    with contextlib.suppress(Killed):
        run_role(host, hook_that("kills", host, AFTER), **NOW)
    host.boot()
    assert (run_role(host, **NOW)["resumed"], host.state["drained"]) == (True, False)


def test_a_half_made_change_is_rolled_back_before_the_first_hook(new_host):
    host = new_host(current="hpet", lost_at="boot_edit")
    before = host.files()
    run_role(host, persist=True, **NOW)
    host.reconnect()
    result = run_role(host, hook_that("fails", host, BEFORE), persist=True, **NOW)
    assert (outcome(result), result["pending"], host.current()) == ("failed hook_failed", False, "hpet")
    assert {path for path in host.files() if "/run/" not in str(path)} == set(before)
    assert outcome(run_role(host, persist=True, **NOW)) == "changed persisted"


def test_a_failing_first_hook_keeps_an_interrupted_change_on_record(new_host):
    host = new_host(current="hpet", lost_at="boot_edit")
    run_role(host, persist=True, **NOW)
    host.reconnect()
    result = run_role(host, hook_that("fails", host, BEFORE), **UNDO)
    assert (outcome(result), result["pending"], bool(host.facts()["pending"])) == ("failed hook_failed", True, True)
    assert (outcome(run_role(host, **UNDO)), host.current()) == ("changed reverted", "hpet")
