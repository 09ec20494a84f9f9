"""The engine is killed before and after each of its writes, and one rerun leaves the host verified or as it was."""

import functools
import itertools
import random

import pytest

from tests.support.simulator.engine import CHANGE_HOOKS, HOOKS, outcome, run_role, run_tool
from tests.support.simulator.guard import SimulatedGuard
from tests.support.simulator.writes import configuration, copy_of, killed_at

SEED = 17
NOW = {"runtime": True}
FIX = {"runtime": True, "persist": True}
REBOOT = {"persist": True, "reboot": True, **HOOKS}
UNDO = {"state": "absent"}
TSC, ACPI_PM = {"name": "tsc"}, {"name": "acpi_pm"}
SERVICE = {"persist_method": "service"}
KVM = {"sources": ["tsc", "kvm-clock", "hpet", "acpi_pm"], "derived_from_tsc": ["kvm-clock"]}
ISOLATED = {"online": "0-3", "files": {"sys/devices/system/cpu/isolated": "2-3"}}

# The runs that came before, and the one that is killed. Each host boots with clocksource=hpet.
SCENARIOS = {
    "switch": ([], NOW | TSC),
    "persist": ([], FIX | TSC),
    "persist with a service": ([], FIX | TSC | SERVICE),
    "reboot": ([], REBOOT | TSC),
    "drain and switch": ([], NOW | TSC | CHANGE_HOOKS),
    "drain, reboot and soak": ([], REBOOT | TSC | CHANGE_HOOKS | {"soaks": True}),
    "guard": ([], {"guard": True}),
    "fixed: switch": ([REBOOT | TSC], NOW | ACPI_PM),
    "fixed: persist": ([REBOOT | TSC], FIX | ACPI_PM),
    "fixed: another method": ([FIX | TSC | SERVICE], FIX | TSC),
    "fixed: back to tsc": ([REBOOT | ACPI_PM], FIX | TSC),
    "fixed: reboot": ([REBOOT | TSC], REBOOT | ACPI_PM),
    "fixed: undo a switch": ([NOW | TSC], UNDO),
    "fixed: undo": ([FIX | TSC | {"guard": True}], UNDO),
    "fixed: drain and undo": ([FIX | TSC], UNDO | CHANGE_HOOKS | {"soaks": True}),
    "fixed: undo and reboot": ([REBOOT | TSC], REBOOT | UNDO),
}


def by_role(host, request):
    return run_role(host, **request)


def by_tool(host, request):
    options = ["--name", request.get("name", "auto"), *["--persist"] * ("persist" in request)]
    status, result = run_tool(host, *(["undo"] if "state" in request else ["fix", *options]), "--json")
    assert status == {"refused": 1, "rolled_back": 2, "failed": 2}.get(result["outcome"], 0)
    return result


def front_ends(request):
    """The tool has no hooks, no reboot, no service and no guard."""
    plain = request.keys() <= {"runtime", "persist", "name", "state"} and {"runtime", "state"} & request.keys()
    return [by_role, by_tool] if plain else [by_role]


def each_kill(start, directory, run):
    """A copy of the host for each moment at which `run` can be killed."""
    with killed_at() as writes:
        run(copy_of(start, directory))
    assert writes
    for at, takes_effect in itertools.product(range(len(writes)), (False, True)):
        host = copy_of(start, directory)
        with killed_at(at, takes_effect):
            run(host)
        yield host, f"{'after' if takes_effect else 'before'} write {at}, to {writes[at]}"


def require_true(result, host, story):
    assert (result["after"]["current"], result["pending"]) == (host.current(), bool(host.record().pending)), story


def prepare(new_host, scenario):
    earlier, request = SCENARIOS[scenario]
    host = new_host(args="clocksource=hpet")
    for settings in earlier:
        assert run_role(host, **settings)["outcome"] == "changed"
    return host, request


@pytest.mark.parametrize(
    ("scenario", "first"), [(name, end) for name, (__, request) in SCENARIOS.items() for end in front_ends(request)]
)
def test_one_rerun_leaves_the_host_verified_or_as_it_was(new_host, tmp_path, scenario, first):
    start, request = prepare(new_host, scenario)
    undisturbed = copy_of(start, tmp_path / "undisturbed")
    assert first(undisturbed, request)["outcome"] == "changed"
    as_it_was, wanted = configuration(start), configuration(undisturbed)
    chance = random.Random(f"{SEED} {scenario} {first.__name__}")

    for host, moment in each_kill(start, tmp_path / "host", lambda host: first(host, request)):
        unverified = bool(host.record().pending)
        assert unverified or configuration(host) in (as_it_was, wanted), moment
        skewed = chance.random() < 0.3 and wanted[0] == "tsc" != as_it_was[0]
        host.update(skewed=skewed, clock_passed=None)

        result = chance.choice(front_ends(request))(host, request)
        story = (moment, f"{skewed=}", result)
        require_true(result, host, story)
        assert host.record().pending is None, story
        assert not (skewed and host.current() == "tsc"), story
        if result["code"] == "fell_back":  # the change was verified before the skew came
            assert (skewed, unverified) == (True, False), story
        elif result["outcome"] in ("changed", "unchanged"):
            assert (configuration(host), host.state["drained"]) == (wanted, False), story
            if wanted[0] != as_it_was[0] and "state" not in request:
                assert host.state["clock_passed"] == [host.state["boots"], host.current()], story
        else:
            assert (result["outcome"] in ("rolled_back", "refused"), skewed) == (True, True), story
            # Where the skew was measured twice on tsc, the boot service keeps later boots on the old source.
            boot_service = as_it_was[0] if host.record().fallback else as_it_was[2]
            assert configuration(host) == (*as_it_was[:2], boot_service, *as_it_was[3:]), story


@pytest.mark.parametrize("scenario", ["persist", "reboot", "fixed: back to tsc"])
def test_an_interrupted_rollback_is_finished(new_host, tmp_path, scenario):
    start, request = prepare(new_host, scenario)
    # The watchdog strikes during the soak, when every part has been set. The last look is for the result.
    probe = copy_of(start, tmp_path / "probe")
    run_role(probe, soaks=True, **request)
    start.update(demote_on=probe.state["looks_on_tsc"] - 2)
    assert outcome(run_role(copy_of(start, tmp_path / "host"), soaks=True, **request)) == "rolled_back tsc_demoted"

    for host, moment in each_kill(start, tmp_path / "host", lambda host: run_role(host, soaks=True, **request)):
        if "tsc" not in host.state["listed"]:
            result = run_role(host, soaks=True, **request)
            assert outcome(result) in ("rolled_back tsc_demoted", "refused tsc_demoted"), (moment, result)
            assert (configuration(host), host.record().pending) == (configuration(start), None), (moment, result)


def by_guard(host, request):
    SimulatedGuard(host, **request).round()


@pytest.mark.parametrize("traits", [KVM, KVM | ISOLATED, {"starved_on": ["hpet"]}], ids=["kvm", "isolated", "starved"])
@pytest.mark.parametrize("first", [by_role, by_tool, by_guard])
def test_one_rerun_finishes_a_fallback(new_host, tmp_path, first, traits):
    start = new_host(**traits)
    run_role(start, persist=True, reboot=True, guard=True, warp_test={"include_isolated": True}, **TSC)
    start.update(skewed=True)
    chance, asked = random.Random(f"{SEED} {first.__name__} {traits}"), {by_role: FIX, by_tool: FIX, by_guard: {}}

    for host, moment in each_kill(start, tmp_path / "host", lambda host: first(host, asked[first])):
        second, reboots = chance.choice(list(asked)), chance.random() < 0.3
        if reboots:
            host.boot()
        result = second(host, asked[second])
        story = (moment, second.__name__, f"{reboots=}", result)
        assert (host.current(), host.record().leaving) == ("hpet", False), story
        assert host.record().wrong == ["kvm-clock", "tsc"][-1 - ("sources" in traits) :], story
        if result:
            require_true(result, host, story)
            assert not result["pending"], story
        if result and result["code"] != "tsc_fallback":  # else the fallback had ended before this run
            assert (host.record().persisted, "tsc" in host.boot_line) == (None, False), story
        host.boot()
        assert host.current() == "hpet", story


@pytest.mark.parametrize("skewed", [False, True])
def test_the_next_round_finishes_the_guards_switch_at_boot(new_host, tmp_path, skewed):
    start = new_host(sources=["kvm-clock", "tsc"])
    for host, moment in each_kill(start, tmp_path / "host", lambda host: by_guard(host, {"switch": True})):
        host.update(skewed=skewed)
        by_guard(host, {"switch": True})
        if skewed and host.record().pending:  # that round had a fallback to make
            by_guard(host, {"switch": True})
        assert (host.current(), host.record().pending) == ("kvm-clock" if skewed else "tsc", None), moment


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_undo_restores_a_host_whatever_happened_after_the_kill(new_host, tmp_path, scenario):
    """Also across a reboot, and after a rerun with other settings."""
    original = configuration(new_host(args="clocksource=hpet"))
    start, request = prepare(new_host, scenario)
    chance = random.Random(f"{SEED} {scenario}")
    for host, moment in each_kill(start, tmp_path / "host", functools.partial(run_role, **request)):
        if chance.random() < 0.6:
            continue
        reboots, other = chance.random() < 0.5, chance.choice([NOW, FIX | TSC, request])
        if reboots:
            host.boot()
        story = (moment, f"{reboots=} {other=}")
        require_true(run_role(host, **other), host, story)
        result = chance.choice([by_role, by_tool])(host, UNDO)
        assert (result["outcome"] in ("changed", "unchanged"), host.record().pending) == (True, None), (story, result)
        host.boot()
        assert (configuration(host), host.root.names("var/lib/timekeeping")) == (original, []), (story, result)
