"""Without native code there is no warp test, so the role refuses whatever depends on one."""

import pytest

from tests.support.simulator.engine import outcome, run_role
from tests.support.simulator.modules import run_module

OFF = {"native_code": False}
UNTESTED = {**OFF, "accept_inconclusive": True}
WRONG_RATE = {"ppm": {"tsc": 7000.0}}


def assert_refused(host, code, **settings):
    before = host.files()
    result = run_role(host, **settings)
    assert (outcome(result), host.files()) == (f"refused {code}", before)
    assert "clocksource_native_code" in result["reason"]


def interrupt(host, **settings):
    """The connection is lost just after the switch."""
    host.update(lost_after="switch")
    run_role(host, runtime=True, **settings)
    host.reconnect()
    assert host.facts()["pending"]


@pytest.mark.parametrize(
    ("traits", "settings"),
    [
        ({"current": "hpet"}, {"runtime": True}),
        ({"args": "clocksource=hpet"}, {"name": "tsc", "persist": True}),
        ({"args": "clocksource=hpet"}, {"name": "tsc", "persist": True, "persist_method": "service"}),
        ({}, {"name": "tsc", "persist": True}),
    ],
)
def test_no_variable_selects_or_persists_tsc(new_host, traits, settings):
    assert_refused(new_host(**traits), "tsc_unproven", **UNTESTED, **settings)


def test_a_fast_host_is_left_alone(new_host):
    assert outcome(run_role(new_host(), runtime=True, **OFF)) == "unchanged already_fast"


def test_a_move_to_another_source_needs_accept_inconclusive(new_host):
    assert_refused(host := new_host(), "clock_unproven", runtime=True, name="hpet", **OFF)
    result = run_role(host, runtime=True, name="hpet", soaks=True, **UNTESTED)
    assert (outcome(result), host.current(), "warp_test" in host.state["events"]) == ("changed switched", "hpet", False)


def test_an_untested_source_beats_a_wrong_rate(new_host):
    result = run_role(host := new_host(**WRONG_RATE), runtime=True, **OFF)
    assert (outcome(result), host.current()) == ("changed fell_back", "hpet")


def test_undo_leaves_tsc_but_does_not_return_to_it(new_host):
    run_role(host := new_host(current="hpet"), runtime=True, persist=True, guard=True)
    result = run_role(host, state="absent", **OFF)
    assert (outcome(result), host.current(), host.facts()["guard"]) == ("changed reverted", "hpet", None)
    run_role(host := new_host(), runtime=True, name="hpet")
    assert_refused(host, "tsc_unproven", state="absent", **UNTESTED)


@pytest.mark.parametrize(("name", "settings", "code"), [("tsc", UNTESTED, "tsc"), ("acpi_pm", OFF, "clock")])
def test_an_interrupted_change_is_neither_verified_nor_rolled_back(new_host, name, settings, code):
    interrupt(host := new_host(current="hpet"), name=name)
    assert_refused(host, f"{code}_unproven", runtime=True, name=name, **settings)
    assert outcome(run_role(host, runtime=True, name=name)) == "changed switched"


def test_the_guard_only_reports_and_says_so(new_host):
    run_role(host := new_host(), guard=True)
    assert "still loads native code" in run_role(host, runtime=True, **OFF)["warnings"][0]
    result = run_role(host, guard=True, guard_switch=True, **OFF)
    assert (outcome(result), "only reports" in result["warnings"][0]) == ("changed guarded", True)
    unit = (host.directory / "etc/systemd/system/timekeeping-guard.service").read_text()
    assert (" guard --every=5 --action=report --no-native-code\n" in unit, "/sys/" in unit) == (True, False)
    assert outcome(run_role(host, guard=True, **OFF)) == "unchanged already_guarded"
    assert run_module(host, "clocksource_guard", {"switch": True, **OFF})["changed"] is False
