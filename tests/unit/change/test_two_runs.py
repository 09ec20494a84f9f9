"""Two controllers, the tool and the guard on one host. A run acts only on its own change, and a choice stands."""

import threading

import pytest
from ansible_collections.timekeeping.linux.plugins.module_utils._change.engine import Engine
from ansible_collections.timekeeping.linux.plugins.module_utils._change.settings import Settings

from tests.support.simulator.engine import CHANGE_HOOKS, HOOKS, outcome, run_role, run_tool
from tests.support.simulator.guard import SimulatedGuard
from tests.support.simulator.host import SimulatedHost
from tests.support.simulator.modules import run_module
from tests.support.simulator.writes import configuration, copy_of

NOW = {"runtime": True}
FIX = {"runtime": True, "persist": True}
SLOW_KVM = {"sources": ["kvm-clock", "tsc", "hpet"]}
EVERY_STOP = FIX | HOOKS | CHANGE_HOOKS | {"reboot": True, "soaks": True, "guard": True}


def module_runs(host):
    return host.state["calls"].count("clocksource_engine")


@pytest.mark.parametrize(
    ("current", "settings", "most"),
    [(None, FIX, 1), ("hpet", FIX, 1), ("hpet", FIX | {"reboot": True, "soaks": True, "guard": True}, 3)],
)
def test_a_module_run_goes_as_far_as_it_can(new_host, current, settings, most):
    host = new_host(current=current)
    assert (run_role(host, **settings)["outcome"], module_runs(host)) == ("changed" if current else "unchanged", most)


@pytest.mark.parametrize("second", [FIX, FIX | {"name": "acpi_pm"}, {"state": "absent"}], ids=["same", "other", "undo"])
@pytest.mark.parametrize("stop", range(1, 6))
def test_a_run_whose_change_was_taken_over_stops_and_touches_nothing(new_host, stop, second):
    host, left = new_host(current="hpet"), []

    def call(name, *arguments):
        if name == "clocksource_engine" and module_runs(host) == stop and not left:
            assert run_role(host, **second)["pending"] is False
            left.append(host.files())
        return run_module(host, name, *arguments)

    result = run_role(host, call, **EVERY_STOP)
    assert (outcome(result), [host.files()]) == ("failed busy", left)
    assert "has replaced this change" in result["reason"]


def test_a_second_run_waits_for_the_first_and_then_plans_again(new_host, tmp_path):
    first, results = new_host(current="hpet"), {}
    alone = copy_of(first, tmp_path / "alone")
    run_role(alone, **FIX)
    second = SimulatedHost(first.directory).for_engine()
    planned, exclusively = threading.Event(), second.exclusively
    second.exclusively = lambda timeout_s: planned.set() or exclusively(timeout_s)
    thread = threading.Thread(target=lambda: results.update(second=Engine(second, Settings(**FIX)).run().plan.result))

    def start_second(event):
        if event == "boot_edit":
            thread.start()
            assert planned.wait(30)

    first.on_event = start_second
    assert outcome(run_role(first, **FIX)) == "changed persisted"
    thread.join()
    assert (results["second"].code, configuration(first)) == ("awaits_reboot", configuration(alone))


def test_the_guard_leaves_a_controllers_change_to_it(new_host):
    host = new_host(**SLOW_KVM)

    def call(name, *arguments):
        if host.record().pending:
            SimulatedGuard(host, switch=True).round()
        return run_module(host, name, *arguments)

    assert outcome(run_role(host, call, soaks=True, **NOW)) == "changed switched"


@pytest.mark.parametrize("method", ["service", "bootloader"])
def test_a_persisted_source_wins_over_the_guard_and_over_auto(new_host, method):
    host = new_host(**SLOW_KVM)
    run_role(host, name="kvm-clock", persist=True, persist_method=method, guard=True, guard_switch=True)
    host.boot()
    assert SimulatedGuard(host, switch=True).round().current == "kvm-clock"
    assert (outcome(run_role(host, **FIX)), host.facts()["advice"]["fixable"]) == ("refused needs_named_source", False)
    assert (outcome(run_role(host, name="tsc", **FIX)), host.current()) == ("changed persisted", "tsc")


def test_a_named_source_wins_over_auto_until_an_undo_or_the_reboot(new_host):
    host = new_host(current="hpet")
    run_role(host, name="acpi_pm", **NOW)
    status, text = run_tool(host, "fix")
    assert (status, "--name tsc" in text, host.current()) == (1, True, "acpi_pm")
    assert (host.facts()["advice"]["fixable"], "clocksource_name=tsc" in host.facts()["advice"]["summary"]) == (
        False,
        True,
    )
    run_tool(host, "undo")
    assert (run_tool(host, "fix")[0], host.current()) == (0, "tsc")
