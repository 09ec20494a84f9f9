"""The engine is interrupted at every call to a host, and one rerun leaves the host verified or as it was."""

import contextlib
import itertools
import random
import shutil

import pytest

from tests.support.simulator.engine import CHANGE_HOOKS, HOOKS, outcome, run_role
from tests.support.simulator.host import SimulatedHost
from tests.support.simulator.modules import UNREACHABLE, run_module

SEED = 9
NOW = {"runtime": True}
FIX = {"runtime": True, "persist": True}
REBOOT = {"persist": True, "reboot": True, **HOOKS}
UNDO = {"state": "absent"}
TSC, ACPI_PM = {"name": "tsc"}, {"name": "acpi_pm"}
SERVICE = {"persist_method": "service"}

# The runs that came before, and the one that is interrupted. Each host boots with clocksource=hpet.
SCENARIOS = {
    "switch": ([], NOW | TSC),
    "persist": ([], FIX | TSC),
    "persist with a service": ([], FIX | TSC | SERVICE),
    "reboot": ([], REBOOT | TSC),
    "drain and switch": ([], NOW | TSC | CHANGE_HOOKS),
    "drain and reboot": ([], REBOOT | TSC | CHANGE_HOOKS),
    "guard": ([], {"guard": True}),
    "undo with nothing to undo": ([], UNDO),
    "fixed: switch": ([REBOOT | TSC], NOW | ACPI_PM),
    "fixed: persist": ([REBOOT | TSC], FIX | ACPI_PM),
    "fixed: another method": ([FIX | TSC | SERVICE], FIX | TSC),
    "fixed: back to tsc": ([REBOOT | ACPI_PM], FIX | TSC),
    "fixed: reboot": ([REBOOT | TSC], REBOOT | ACPI_PM),
    "fixed: undo a switch": ([NOW | TSC], UNDO),
    "fixed: undo": ([FIX | TSC], UNDO),
    "fixed: drain and undo": ([FIX | TSC], UNDO | CHANGE_HOOKS),
    "fixed: undo and reboot": ([REBOOT | TSC], REBOOT | UNDO),
}


class Killed(BaseException):
    pass


class Interruption:
    """At one call the controller dies, or loses that connection, before or after the call takes effect."""

    def __init__(self, host, at, fatal, takes_effect):
        self.host, self.at, self.fatal, self.takes_effect = host, at, fatal, takes_effect
        self.calls = itertools.count()

    def __call__(self, *call):
        if next(self.calls) != self.at:
            return run_module(self.host, *call)
        if self.takes_effect:
            run_module(self.host, *call)
        if self.fatal:
            raise Killed
        return dict(UNREACHABLE)


def configuration(host):
    facts = host.facts()
    persisted = facts["persisted"] and {**facts["persisted"], "this_boot": None}
    return host.current(), host.boot_line, facts["boot_service"], persisted, facts["guard"]


def copy_of(host, directory):
    shutil.rmtree(directory, ignore_errors=True)
    copy = SimulatedHost(shutil.copytree(host.directory, directory, symlinks=True))
    copy.update(calls=[])
    return copy


def require_true(result, host):
    """A result that claims to know the host's state is right."""
    if result["outcome"] != "failed" or result["after"]:
        assert result["after"]["current"] == host.current()
        assert result["pending"] == bool(host.facts()["pending"]) or result["outcome"] == "failed"


def prepare(new_host, scenario):
    earlier, request = SCENARIOS[scenario]
    host = new_host(args="clocksource=hpet")
    for settings in earlier:
        assert run_role(host, **settings)["outcome"] == "changed"
    return host, request


@pytest.mark.parametrize("soaks", [False, True], ids=["role", "rollout"])
@pytest.mark.parametrize("scenario", SCENARIOS)
def test_one_rerun_leaves_the_host_verified_or_as_it_was(new_host, tmp_path, scenario, soaks):
    start, request = prepare(new_host, scenario)
    request = request | {"soaks": soaks}
    undisturbed = copy_of(start, tmp_path / "undisturbed")
    assert run_role(undisturbed, **request)["outcome"] in ("changed", "unchanged")
    as_it_was, wanted = configuration(start), configuration(undisturbed)
    chance = random.Random(f"{SEED} {scenario} {soaks}")

    calls = range(len(undisturbed.state["calls"]))
    # A rollout differs from the role only in its last calls.
    for at, takes_effect, fatal in itertools.product(calls[-4:] if soaks else calls, (False, True), (False, True)):
        late_skew = chance.random() < 0.3
        host = copy_of(start, tmp_path / "host")
        story = (undisturbed.state["calls"][at], f"{at=} {takes_effect=} {fatal=} {late_skew=}")
        try:
            first = run_role(host, Interruption(host, at, fatal, takes_effect), **request)
        except Killed:
            pass
        else:
            require_true(first, host)
            assert first["outcome"] != "rolled_back" or configuration(host) == as_it_was, story
        unverified = bool(host.facts()["pending"])
        assert unverified or configuration(host) in (as_it_was, wanted), story
        left_drained = host.state["drained"] and not unverified  # by a rollback, which said so
        moves_to_tsc = wanted[0] == "tsc" != as_it_was[0]
        host.update(skewed=late_skew and moves_to_tsc)

        result = run_role(host, **request)
        story += (result,)
        require_true(result, host)
        assert host.facts()["pending"] is None, story
        if result["code"] == "fell_back":  # the first run had verified its change before the skew came
            assert (host.state["skewed"], unverified) == (True, False), story
        elif result["outcome"] in ("changed", "unchanged"):
            assert configuration(host) == wanted, story
            assert not host.state["drained"] or left_drained, story
            assert not (host.state["skewed"] and unverified and "state" not in request), story
            if wanted[0] != as_it_was[0] and "state" not in request:
                assert host.state["clock_passed"] == [host.state["boots"], host.current()], story
        else:
            assert result["outcome"] in ("rolled_back", "refused"), story
            assert host.state["skewed"] or not fatal, story
            assert configuration(host) == as_it_was, story


@pytest.mark.parametrize("scenario", ["persist", "reboot", "fixed: back to tsc"])
def test_an_interrupted_rollback_is_finished(new_host, tmp_path, scenario):
    start, request = prepare(new_host, scenario)
    # The watchdog strikes during the soak, when every step has been applied.
    probe = copy_of(start, tmp_path / "probe")
    run_role(probe, soaks=True, **request)
    start.update(demote_on=probe.state["looks_on_tsc"] - 1)
    undisturbed = copy_of(start, tmp_path / "undisturbed")
    assert outcome(run_role(undisturbed, soaks=True, **request)) == "rolled_back tsc_demoted"

    for at, fatal in itertools.product(range(len(probe.state["calls"]) - 1, len(undisturbed.state["calls"])), (0, 1)):
        host = copy_of(start, tmp_path / "host")
        with contextlib.suppress(Killed):
            run_role(host, Interruption(host, at, fatal, takes_effect=not fatal), soaks=True, **request)
        result = run_role(host, soaks=True, **request)
        assert outcome(result) in ("rolled_back tsc_demoted", "refused tsc_demoted"), (at, fatal, result)
        assert (configuration(host), host.facts()["pending"]) == (configuration(start), None), (at, fatal)


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_undo_restores_a_host_whatever_happened_after_the_interruption(new_host, tmp_path, scenario):
    """Also across a reboot, and after a rerun with other variables."""
    original = configuration(new_host(args="clocksource=hpet"))
    start, request = prepare(new_host, scenario)
    chance = random.Random(f"{SEED} {scenario}")
    for __ in range(6):
        host = copy_of(start, tmp_path / "host")
        at, reboots, other = chance.randrange(2, 16), chance.random() < 0.5, chance.choice([NOW, FIX | TSC, request])
        with contextlib.suppress(Killed):
            run_role(host, Interruption(host, at, True, chance.random() < 0.5), **request)
        if reboots:
            host.boot()
        require_true(run_role(host, **other), host)
        result = run_role(host, **UNDO)
        story = (f"{at=} {reboots=} {other=}", result)
        assert (result["outcome"] in ("changed", "unchanged"), host.facts()["pending"]) == (True, None), story
        host.boot()
        assert configuration(host) == original, story
