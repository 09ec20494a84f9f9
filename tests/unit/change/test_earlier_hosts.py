"""Hosts as each earlier release left them: fixed, guarded, fallen back, or in the middle of a change."""

import pytest

from tests.support.hosts import write_files
from tests.support.simulator.engine import HOOKS, outcome, run_role, run_tool
from tests.support.simulator.guard import SimulatedGuard
from tests.support.simulator.life import BOOT_SERVICE, METRICS, RECORD, lasting_files
from tests.support.simulator.modules import run_module
from tests.support.simulator.releases import FIXTURES, left_by_release, states_of, untouched_traits
from tests.support.simulator.writes import refusing

STATES = [(release, state) for release in FIXTURES for state in states_of(release)]
NOW = {"runtime": True}
FIX = {"runtime": True, "persist": True}
TSC = {"name": "tsc"}
REBOOT = TSC | HOOKS | {"persist": True, "reboot": True}
TOOL = "usr/local/bin/timekeeping"


def untouched_files(new_host, release, state):
    return lasting_files(new_host(**untouched_traits(release, state)))


@pytest.mark.parametrize(("release", "state"), STATES)
@pytest.mark.parametrize("reboots", [False, True])
def test_it_is_understood_and_undone_whole(new_host, release, state, reboots):
    host, fell = left_by_release(new_host, release, state), "fell" in state or "fallback" in state
    facts = host.facts()
    assert (bool(facts["pending"]), bool(facts["fallback"])) == (state.startswith("mid_"), fell)
    assert facts["guard"] is None or facts["guard"]["version"] == release
    if reboots:
        host.boot()
        fell &= (release, state) != ("2.0.0", "mid_fallback")  # it was killed before its fault reached the disk
    status, result = run_tool(host, "undo", "--json")
    assert (status, result["pending"], bool(host.facts()["fallback"])) == (0, False, fell), result
    is_on_hpet = fell or "clocksource=hpet" in untouched_traits(release, state).get("args", "")
    assert host.current() == "hpet" or not is_on_hpet
    kept = {name for name in lasting_files(host) if fell and (name == RECORD or BOOT_SERVICE.search(name))}
    left = {name: text for name, text in lasting_files(host).items() if name not in kept}
    assert left == untouched_files(new_host, release, state)
    host.boot()
    assert host.current() == ("hpet" if is_on_hpet else "tsc")


@pytest.mark.parametrize(
    ("release", "state", "settings", "expected", "source"),
    [
        ("1.1.0", "fixed_and_guarded", FIX, "changed guarded", "tsc"),
        ("1.1.0", "mid_switch", TSC | NOW, "changed switched", "tsc"),
        ("1.1.0", "mid_persist", TSC | FIX | {"guard": True}, "changed persisted", "tsc"),
        ("1.1.0", "mid_persist", NOW, "refused needs_named_source", "hpet"),
        ("1.1.0", "mid_service", TSC | FIX | {"persist_method": "service"}, "changed persisted", "tsc"),
        ("1.1.0", "mid_reboot", REBOOT | {"guard": True}, "changed persisted", "tsc"),
        ("1.1.0", "mid_fallback", FIX, "changed fell_back", "hpet"),
        ("1.1.0", "guard_fell_back", NOW, "changed fell_back", "hpet"),
        ("1.1.0", "fell_back_from_a_service", NOW, "changed fell_back", "hpet"),
        ("2.0.0", "fixed_and_guarded", FIX, "changed guarded", "tsc"),
        ("2.0.0", "guard_in_run_fell_back", NOW, "changed fell_back", "hpet"),
        ("2.0.0", "fell_back_and_rebooted_onto_tsc", NOW, "changed fell_back", "hpet"),
        ("2.0.0", "fell_back_and_undone", NOW, "changed fell_back", "hpet"),
        ("2.0.0", "role_fell_back", FIX | TSC, "unchanged tsc_fallback", "hpet"),
        ("2.0.0", "mid_switch", TSC | NOW, "changed switched", "tsc"),
        ("2.0.0", "mid_persist", TSC | FIX, "changed persisted", "tsc"),
        ("2.0.0", "mid_reboot", REBOOT, "changed persisted", "tsc"),
        ("2.0.0", "mid_guard", {"guard": True}, "changed guarded", "hpet"),
        ("2.0.0", "mid_fallback", FIX, "changed fell_back", "hpet"),
        ("2.0.0", "mid_rollback", TSC | FIX, "rolled_back time_ran_backwards", "hpet"),
        ("2.0.0", "mid_comparison", NOW | {"name": "hpet"}, "changed reverted", "hpet"),
    ],
)
def test_the_next_run_takes_it_up(new_host, release, state, settings, expected, source):
    host = left_by_release(new_host, release, state)
    result = run_role(host, **settings)
    assert (outcome(result), host.current(), host.record().pending) == (expected, source, None), result
    assert not host.state["drained"]
    if "persist" in settings or result["code"] == "fell_back":
        host.boot()
        assert host.current() == source


@pytest.mark.parametrize(
    ("release", "state"),
    [pair for pair in STATES if pair[1] in ("mid_switch", "mid_persist", "mid_service", "mid_reboot")],
)
def test_its_unverified_change_is_rolled_back_whole_if_it_fails(new_host, release, state):
    host = left_by_release(new_host, release, state, clock_test="inconclusive", tsc_test="inconclusive")
    assert (run_role(host, **TSC, **FIX)["outcome"] in ("rolled_back", "refused"), host.current()) == (True, "hpet")
    assert lasting_files(host) == untouched_files(new_host, release, state)


@pytest.mark.parametrize(
    ("settings", "interval"), [(NOW, 5), ({"guard": True}, 5), (FIX | {"name": "hpet", "guard": False}, 60)]
)
def test_one_run_replaces_its_timer_with_the_service(new_host, settings, interval):
    host = left_by_release(new_host, "1.1.0", "fixed_and_guarded")
    guard, old = host.facts()["guard"], host.root.text(TOOL)
    assert run_role(host, **settings)["outcome"] == "changed"
    assert host.facts()["guard"] | {"version": "1.1.0"} == guard | {"interval": interval}
    assert ("record.json" in old, "record.json" in host.root.text(TOOL)) == (False, True)
    assert [
        name for name, text in lasting_files(host).items() if "guard.timer" in f"{name}{text}" and name != TOOL
    ] == []
    assert outcome(run_role(host, state="absent")) == "changed reverted"
    assert lasting_files(host) == untouched_files(new_host, "1.1.0", "fixed_and_guarded")


def test_the_state_of_its_guard_opens(new_host):
    guard = SimulatedGuard(left_by_release(new_host, "1.1.0", "guard_fell_back"))
    guard.round()
    assert guard.metric("guard_fallbacks_total") == 1


def test_a_guard_in_run_is_replaced_by_one_that_lasts(new_host):
    host = left_by_release(new_host, "2.0.0", "switched_with_a_guard_in_run")
    assert outcome(run_role(host, **NOW)) == "changed guarded"
    assert (host.root.names("run/systemd/system"), host.root.exists("run/timekeeping/timekeeping")) == ([], False)
    host.boot()
    assert (host.facts()["guard"]["lasting"], host.root.exists(METRICS)) == (True, True)


def test_a_guard_in_run_stays_if_its_replacement_fails(new_host):
    host = left_by_release(new_host, "2.0.0", "switched_with_a_guard_in_run")
    before = host.files()
    with refusing("sysinit.target.wants/timekeeping-guard"):
        assert run_role(host, **NOW)["outcome"] != "changed"
    assert (host.facts()["guard"]["lasting"], set(host.files()) >= set(before)) == (False, True)


def test_a_run_removes_the_metrics_that_a_guard_in_run_has_left(new_host):
    host = left_by_release(new_host, "2.0.0", "fell_back_and_rebooted_onto_tsc")
    assert host.root.exists(METRICS)
    run_role(host, **NOW)
    assert not host.root.exists(METRICS)


def test_a_guard_leaves_the_tsc_that_a_host_was_left_on(new_host):
    host = left_by_release(new_host, "2.0.0", "fell_back_and_rebooted_onto_tsc")
    assert SimulatedGuard(host).round().current == "hpet"


def test_its_tsc_reliable_beside_isolated_cpus_stays_with_a_warning(new_host):
    host = left_by_release(new_host, "2.0.0", "reliable_beside_isolated_cpus")
    for __ in range(2):
        assert "does not test the reserved CPUs" in " ".join(run_role(host, **FIX)["warnings"])
    SimulatedGuard(host).round()
    assert ("tsc=reliable" in host.boot_line, host.facts()["tsc"]["watched_by"]) == (True, "nobody")


def test_its_guard_without_native_code_is_armed(new_host):
    host = left_by_release(new_host, "2.0.0", "guard_without_native_code")
    run_role(host, guard=True)
    assert host.facts()["guard"]["action"] == "fall_back"


def test_the_fault_that_a_bad_rtc_gave_every_source_is_dropped(new_host):
    host = left_by_release(new_host, "2.0.0", "every_rate_wrong_by_a_bad_rtc")
    assert "acpi_pm" in host.root.text(RECORD)
    assert (run_role(host, **NOW)["outcome"], host.root.exists(RECORD)) == ("changed", False)


def test_the_guard_of_a_later_release_is_left_in_place(new_host):
    host = left_by_release(new_host, "2.0.0", "fixed_and_guarded")
    write_files(host.directory, {TOOL: host.root.text(TOOL).replace("# Version 2.0.0.", "# Version 10.0.0.")})
    before = lasting_files(host)
    for result in (run_role(host, guard=True, guard_interval=9, **FIX), run_module(host, "clocksource_guard", {})):
        assert ("release 10.0.0" in " ".join(result["warnings"]), lasting_files(host)) == (True, before)
