"""`timekeeping fix` and `undo` on simulated hosts. tests/lab runs the one-file tool in a guest."""

import pytest

from tests.support.hosts import WATCHDOG
from tests.support.simulator.engine import outcome, run_role, run_tool
from tests.support.simulator.writes import configuration


@pytest.mark.parametrize(
    ("traits", "options", "status", "source", "words"),
    [
        ({}, [], 0, "tsc", "unchanged (already_fast)"),
        ({"current": "hpet"}, [], 0, "tsc", "changed (switched)"),
        ({"current": "hpet"}, ["--check"], 0, "hpet", "would change (switched)"),
        ({"current": "hpet"}, ["--name", "acpi_pm"], 0, "acpi_pm", "is a slow clocksource"),
        ({"current": "hpet", "tsc_test": "inconclusive"}, [], 1, "hpet", "use --accept-inconclusive"),
        ({"current": "hpet", "tsc_test": "inconclusive"}, ["--accept-inconclusive"], 0, "tsc", "accepted"),
        ({"current": "hpet", "skewed": True}, ["--accept-inconclusive"], 1, "hpet", "(tsc_out_of_sync)"),
        ({"current": "hpet"}, ["--no-native-code"], 1, "hpet", "--no-native-code"),
        ({"current": "hpet", "clock_test": "fail"}, [], 2, "hpet", "rolled_back (time_ran_backwards)"),
        ({"args": "clocksource=hpet"}, [], 1, "hpet", "timekeeping fix --name tsc"),
        ({"args": "notsc"}, ["--name", "tsc"], 1, "hpet", "Use --persist"),
        ({"demoted_by": WATCHDOG}, [], 1, "hpet", "(tsc_demoted)"),
        ({"skewed": True}, [], 0, "hpet", "changed (fell_back)"),
    ],
)
def test_fix(new_host, monkeypatch, traits, options, status, source, words):
    monkeypatch.setattr("sys.argv", ["/opt/timekeeping"])
    host = new_host(**traits)
    exited, text = run_tool(host, "fix", *options)
    text = " ".join(text.split())
    assert (exited, host.current(), words in text) == (status, source, True), text
    assert "timekeeping.linux." not in text


def test_the_tool_and_the_role_make_and_undo_the_same_change(new_host):
    one, other = new_host(current="hpet"), new_host(current="hpet")
    original = configuration(one)
    status, result = run_tool(one, "fix", "--persist", "--json")
    run_role(other, runtime=True, persist=True)
    assert (status, result["reboot_required"], one.state["boots"]) == (0, True, 1)
    assert configuration(one) == configuration(other) != original
    assert (run_tool(other, "undo", "--check")[0], configuration(other)) == (0, configuration(one))
    assert (outcome(run_role(one, state="absent")), run_tool(other, "undo")[0]) == ("changed reverted", 0)
    assert configuration(one) == configuration(other) == original


@pytest.mark.parametrize("name", ["", "tsc;reboot", "x" * 40])
def test_a_bad_name_is_unusable_input(new_host, capsys, name):
    host = new_host(current="hpet")
    assert (run_tool(host, "fix", "--name", name)[0], host.state["events"]) == (3, [])
    assert "is not a clocksource name" in capsys.readouterr().err
