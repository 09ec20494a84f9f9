"""Hosts as release 1.1.0 left them. The fixtures are the files that it wrote on a host with clocksource=hpet."""

import json
import lzma

import pytest

from tests.support.controller import REPOSITORY
from tests.support.hosts import write_files
from tests.support.simulator.engine import HOOKS, outcome, run_role, run_tool
from tests.support.simulator.guard import SimulatedGuard

FIXTURES = REPOSITORY / "tests/fixtures/second_release/role"
NAMES = sorted(path.stem for path in FIXTURES.glob("*.json"))
FIX = {"runtime": True, "persist": True}
TSC = {"name": "tsc"}
TOOL = "usr/local/bin/timekeeping"


def left_by_release(new_host, name, **traits):
    host, saved = new_host(args="clocksource=hpet", **traits), json.loads((FIXTURES / f"{name}.json").read_text())
    for path, content in saved["files"].items():
        if isinstance(content, str):
            write_files(host.directory, {path: content})
        elif "packed" in content:
            write_files(host.directory, {path: lzma.decompress((FIXTURES / content["packed"]).read_bytes()).decode()})
        else:
            (host.directory / path).parent.mkdir(parents=True)
            (host.directory / path).symlink_to(content["link"])
    host.write_override(saved["override"])
    return host


def lasting_files(host):
    files = {str(path.relative_to(host.directory)): content for path, content in host.files().items()}
    return {name: content for name, content in files.items() if not name.startswith(("run/", "sys/"))}


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("reboots", [False, True])
def test_it_is_understood_and_undone_whole(new_host, name, reboots):
    host, fell = left_by_release(new_host, name), "fell" in name or "fallback" in name
    facts = host.facts()
    assert (bool(facts["pending"]), bool(facts["fallback"])) == (name.startswith("mid_"), fell)
    if reboots:
        host.boot()
    source, (status, result) = host.current(), run_tool(host, "undo", "--json")
    assert (status, result["pending"], host.current()) == (0, False, source if fell else "hpet"), result
    left = lasting_files(host)
    assert bool(left.pop("var/lib/timekeeping/record.json", None)) == bool(host.facts()["fallback"]) == fell
    assert left == lasting_files(new_host(args="clocksource=hpet"))


@pytest.mark.parametrize(
    ("name", "settings", "expected", "source"),
    [
        ("fixed_and_guarded", FIX, "changed guarded", "tsc"),
        ("mid_switch", TSC | {"runtime": True}, "changed switched", "tsc"),
        ("mid_persist", TSC | FIX | {"guard": True}, "changed persisted", "tsc"),
        ("mid_persist", {"runtime": True}, "rolled_back abandoned", "hpet"),
        ("mid_service", TSC | FIX | {"persist_method": "service"}, "changed persisted", "tsc"),
        ("mid_reboot", TSC | HOOKS | {"persist": True, "reboot": True, "guard": True}, "changed persisted", "tsc"),
        ("mid_fallback", FIX, "changed fell_back", "hpet"),
        ("guard_fell_back", {"runtime": True}, "changed fell_back", "hpet"),
        ("fell_back_from_a_service", {"runtime": True}, "changed fell_back", "hpet"),
    ],
)
def test_the_next_run_takes_it_up(new_host, name, settings, expected, source):
    host = left_by_release(new_host, name)
    result = run_role(host, **settings)
    assert (outcome(result), host.current(), host.record().pending) == (expected, source, None), result
    if "persist" in settings or result["code"] == "fell_back":
        host.boot()
        assert host.current() == source


@pytest.mark.parametrize("name", ["mid_switch", "mid_persist", "mid_service", "mid_reboot"])
def test_its_unverified_change_is_rolled_back_whole_if_it_fails(new_host, name):
    host = left_by_release(new_host, name, clock_test="fail")
    assert (run_role(host, **TSC, **FIX)["outcome"], host.current()) == ("rolled_back", "hpet")
    assert lasting_files(host) == lasting_files(new_host(args="clocksource=hpet"))


@pytest.mark.parametrize(
    ("settings", "interval"),
    [({"runtime": True}, 5), ({"guard": True}, 5), (FIX | {"name": "hpet", "guard": False}, 60)],
)
def test_one_run_replaces_its_timer_with_the_service(new_host, settings, interval):
    host = left_by_release(new_host, "fixed_and_guarded")
    guard, old = host.facts()["guard"], host.root.text(TOOL)
    assert (run_role(host, **settings)["outcome"], host.facts()["guard"]) == ("changed", guard | {"interval": interval})
    assert ("record.json" in old, "record.json" in host.root.text(TOOL)) == (False, True)
    assert [
        name for name, text in lasting_files(host).items() if "guard.timer" in f"{name}{text}" and name != TOOL
    ] == []
    assert outcome(run_role(host, state="absent")) == "changed reverted"
    assert lasting_files(host) == lasting_files(new_host(args="clocksource=hpet"))


def test_the_state_of_its_guard_opens(new_host):
    guard = SimulatedGuard(left_by_release(new_host, "guard_fell_back"))
    guard.round()
    assert guard.metric("guard_fallbacks_total") == 1
