"""Hosts live through fixes, faults, reboots and nightly runs. tests/support/simulator/life.py judges each step.

LIVES and LIFE_SEED in the environment make the search longer, or another one.
"""

import collections
import os
import shutil

import pytest
from hypothesis import HealthCheck, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test

from tests.support.hosts import ADJUSTABLE, INVARIANT
from tests.support.simulator.engine import CHANGE_HOOKS, HOOKS, outcome
from tests.support.simulator.life import EXPORTER, METRICS, NONE, Life, Mishap
from tests.support.simulator.releases import FIXTURES, left_by_release, states_of, untouched_traits

NOW = {"runtime": True}
FIX = {"runtime": True, "persist": True}
README = FIX | {"name": "tsc", "tsc_reliable": True}
UNDO = {"state": "absent"}
CLEAR = {"clear_fallback": True}
ALL_CPUS = {"warp_test": {"include_isolated": True}}
ISOLATED = {"online": "0-3", "files": {"sys/devices/system/cpu/isolated": "2-3"}}
NO_WATCHDOG = {"flags": ADJUSTABLE}
KVM = {"sources": ["kvm-clock", "tsc", "hpet"], "read_ns": {"kvm-clock": 30.0, "tsc": 25.0}}
SOURCES = ["tsc", "hpet", "acpi_pm"]


def born(new_host, **traits):
    traits["files"] = EXPORTER | traits.get("files", {})
    return Life(new_host(**traits), new_host(**traits))


def inherited(new_host, release, state):
    traits = untouched_traits(release, state)
    files = EXPORTER | traits.get("files", {})
    return Life(left_by_release(new_host, release, state, files=files), new_host(**traits | {"files": files}))


def merged(*choices):
    """One of each list of settings."""
    parts = st.tuples(*map(st.sampled_from, choices))
    return parts.map(lambda chosen: {name: value for part in chosen for name, value in part.items()})


def sometimes(*choices, one_in=4):
    return [{}] * ((one_in - 1) * len(choices)) + list(choices)


def is_valid(asked):
    return not asked.get("tsc_reliable") or (asked.get("name", "tsc") == "tsc" and "persist_method" not in asked)


NEW_HOSTS = merged(
    [{"flags": INVARIANT}, NO_WATCHDOG],
    [{"current": "hpet"}, {}, {"args": "clocksource=hpet"}, {"sources": ["hpet", "tsc", "acpi_pm"]}],
    sometimes(ISOLATED),
    sometimes({"derived_from_tsc": ["hpet"]}, one_in=8),
)
OLD_HOSTS = st.sampled_from([(release, state) for release in FIXTURES for state in states_of(release)])
NAMES = [{}, {}, {}, {"name": "tsc"}, {"name": "tsc"}, {"name": "hpet"}, {"name": "acpi_pm"}]
ROLE = merged(
    [NOW, NOW, FIX, FIX, {"persist": True}, {"guard": True}, UNDO, {}],
    NAMES,
    sometimes({"tsc_reliable": True}, {"tsc_reliable": False}, {"persist_method": "service"}),
    sometimes({"guard": True}, {"guard": False}),
    sometimes({"guard_action": "report"}, {"guard_action": "fall_back"}, {"guard_interval": 30}, {"guard_interval": 5}),
    sometimes({"reboot": True}, {"reboot": True, **HOOKS}, one_in=3),
    sometimes(CHANGE_HOOKS, {"soaks": True}),
    sometimes(ALL_CPUS, one_in=2),
    sometimes({"native_code": False}, one_in=12),
    sometimes(CLEAR, one_in=6),
).filter(is_valid)
TOOL = merged([{}, {"persist": True}, {"guard": False}, UNDO], NAMES, sometimes(CLEAR))
MODULES = st.sampled_from(
    [
        *(("switch", {"name": name}) for name in SOURCES),
        ("switch", {"revert": True}),
        *(("service", {"name": name}) for name in SOURCES),
        ("service", UNDO),
        *(("guard", options) for options in ({}, {"action": "report"}, {"native_code": False}, UNDO)),
    ]
)
MISHAPS = st.sampled_from(
    [
        *(Mishap("kill", number, count) for number in (*range(12), *range(12, 30, 3)) for count in (1, 2)),
        *(Mishap("writes", number, count) for number in (*range(8), *range(8, 26, 3)) for count in (1, 99)),
        *(Mishap("hook", number) for number in (0, 1, 2, 3) * 3),
        *(Mishap("full", place=place) for place in ("/var/", "/run/", "/etc/", "/boot/") * 2),
    ]
)
MAYBE_MISHAPS = st.one_of(st.just(NONE), MISHAPS)


def test_any_life(new_host, tmp_path):
    steps, states = collections.Counter(), collections.Counter()

    class Lives(RuleBasedStateMachine):
        @initialize(origin=st.one_of(NEW_HOSTS, OLD_HOSTS))
        def begin(self, origin):
            self.life = born(new_host, **origin) if isinstance(origin, dict) else inherited(new_host, *origin)
            steps["lives"] += 1

        @rule(asked=ROLE)
        def role(self, asked):
            self.count("role", self.life.role(**asked))

        @rule(asked=ROLE, mishap=MISHAPS)
        def role_with_a_mishap(self, asked, mishap):
            hooks = CHANGE_HOOKS | HOOKS if mishap.kind == "hook" else {}
            self.count("role", self.life.role(mishap, **{**NOW, **asked, **hooks}))

        @rule(asked=TOOL, mishap=MAYBE_MISHAPS)
        def tool(self, asked, mishap):
            self.count("tool", self.life.tool(mishap, **asked))

        @rule(call=MODULES)
        def module(self, call):
            self.life.module(call[0], **call[1])
            steps["module"] += 1

        @rule(mishap=MAYBE_MISHAPS)
        def guard_round(self, mishap):
            self.life.guard_round(mishap)
            steps["guard round"] += 1

        @rule(event=st.sampled_from(["skew", "skew", "skew an isolated CPU", "repair", "reboot", "reboot", *SOURCES]))
        def meanwhile(self, event):
            if event in SOURCES:
                self.life.switch_by_hand(event)
            elif event == "skew an isolated CPU":
                self.life.skew(cpu=3)
            else:
                getattr(self.life, event)()
            steps["switch by hand" if event in SOURCES else event] += 1

        @rule(mishap=MAYBE_MISHAPS, lasts=st.booleans())
        def skew_before_a_round(self, mishap, lasts):
            self.life.skew()
            self.life.guard_round(mishap)
            self.life.host.update(skewed=lasts)
            steps["skew and guard round"] += 1

        @invariant()
        def note_a_fallback(self):
            states["fallen back"] += bool(self.life.host.record().fallback)
            states["in mid-change"] += bool(self.life.host.record().pending)

        def count(self, front_end, result):
            steps[f"{front_end}: {result['outcome'] if result else 'killed'}"] += 1

        def teardown(self):
            for directory in tmp_path.iterdir():
                shutil.rmtree(directory)

    search = settings(
        max_examples=int(os.environ.get("LIVES", "25")),
        stateful_step_count=20,
        deadline=None,
        database=None,
        suppress_health_check=list(HealthCheck),
        report_multiple_bugs=False,
    )
    run_state_machine_as_test(seed(int(os.environ.get("LIFE_SEED", "1")))(Lives), settings=search)
    print(f"{steps.total() - steps['lives']} steps: {dict(sorted(steps.items()))}. After them: {dict(states)}")
    assert steps["role: changed"]
    assert all(states.values())


def fallen_back(new_host, fix, **traits):
    life = born(new_host, current="hpet", **traits)
    life.role(**fix)
    life.guard_round()
    life.skew()
    life.guard_round()
    assert life.host.current() == "hpet"
    return life


def test_a_live_fix_stays_off_a_wrong_tsc_after_a_reboot(new_host):
    life = fallen_back(new_host, NOW, **NO_WATCHDOG)
    life.reboot()
    assert life.host.current() == "hpet"
    life.role(**UNDO)
    assert not life.host.root.exists(METRICS)


@pytest.mark.parametrize("nightly", [README, README | {"name": "auto"}, NOW], ids=["tsc", "auto", "live"])
def test_a_nightly_run_after_a_fallback_is_a_warning(new_host, nightly):
    life = fallen_back(new_host, README)
    life.repair()  # the fault comes and goes
    result = life.role(**nightly)
    assert (outcome(result), life.host.current()) == ("unchanged tsc_fallback", "hpet")
    assert "clocksource_clear_fallback=true" in " ".join(result["warnings"])


def test_an_undo_after_a_fallback_keeps_the_next_boot_off_tsc(new_host):
    life = fallen_back(new_host, FIX | {"reboot": True})
    result = life.role(**UNDO)
    assert "boot service" in " ".join(result["warnings"])
    life.reboot()
    assert life.host.current() == "hpet"


def test_a_guard_variable_that_equals_its_default_is_applied(new_host):
    life = born(new_host, current="hpet")
    life.role(guard=True, guard_action="report", guard_interval=30)
    life.role(guard_action="fall_back", **FIX)
    assert life.host.facts()["guard"]["interval"] == 30
    life.role(guard_interval=5, **FIX)


@pytest.mark.parametrize("front_end", ["role", "tool"])
def test_the_way_back_to_tsc_leaves_it_guarded(new_host, front_end):
    life = born(new_host, skewed=True, **NO_WATCHDOG)
    life.role(**FIX)
    assert outcome(getattr(life, front_end)(**NOW, **CLEAR)) == "refused tsc_out_of_sync"
    life.repair()
    assert outcome(getattr(life, front_end)(name="tsc", **NOW, **CLEAR)) == "changed switched"
    life.reboot()
    life.guard_round()
    assert (life.host.current(), life.host.facts()["tsc"]["watched_by"]) == ("tsc", "guard")


@pytest.mark.parametrize("options", [UNDO, {"action": "report"}, {"native_code": False}])
def test_the_guards_module_does_not_leave_our_tsc_reliable_unwatched(new_host, options):
    life = born(new_host, current="hpet")
    life.role(**FIX)
    refusal = life.module("guard", **options)
    assert (refusal["code"], "clocksource_tsc_reliable=false" in refusal["msg"]) == ("tsc_unguarded", True)


def test_the_switch_module_selects_no_wrong_tsc(new_host):
    life = fallen_back(new_host, FIX)
    assert life.module("switch", name="tsc")["code"] == "tsc_fallback"


@pytest.mark.parametrize("name", ["acpi_pm", "hpet"], ids=["another", "the running one"])
def test_auto_overrides_no_source_that_the_switch_module_named(new_host, name):
    life = born(new_host, current="hpet")
    life.module("switch", name=name)
    assert outcome(life.role(**NOW)) == "refused needs_named_source"


@pytest.mark.parametrize("guard", [None, False])
def test_a_run_that_changes_nothing_does_not_warn_of_the_kernels_own_tsc(new_host, guard):
    assert born(new_host, **NO_WATCHDOG).role(guard=guard, **NOW)["warnings"] == []


def test_a_guard_that_lacked_native_code_is_armed(new_host):
    life = born(new_host, current="hpet", **NO_WATCHDOG)
    life.role(guard=True, native_code=False)
    life.role(**FIX)
    assert life.host.facts()["guard"]["action"] == "fall_back"


def test_no_tsc_reliable_is_written_beside_isolated_cpus(new_host):
    life = born(new_host, current="hpet", **ISOLATED)
    life.role(**FIX, **ALL_CPUS)
    assert "tsc=reliable" not in life.host.boot_line


def test_a_skew_on_an_isolated_cpu_is_met_where_the_test_may_use_it(new_host):
    life = born(new_host, current="hpet", **ISOLATED)
    life.role(**NOW, **ALL_CPUS)
    life.skew(cpu=3)
    assert outcome(life.role(**NOW, **ALL_CPUS)) == "changed fell_back"


@pytest.mark.parametrize("count", [1, 99], ids=["one write", "all later writes"])
@pytest.mark.parametrize("asked", [NOW, FIX | {"soaks": True}], ids=["switch", "persist"])
def test_whichever_write_fails_the_result_is_true_and_an_undo_works(new_host, asked, count):
    for number in range(60):
        life = born(new_host, current="hpet")
        if life.role(Mishap("writes", number, count), **asked)["outcome"] == "changed" and count > 1:
            break
        assert life.role(**UNDO)["outcome"] in ("changed", "unchanged")
        if count == 1 and number > (30 if "persist" in asked else 8):
            break


@pytest.mark.parametrize("number", range(6, 16))
def test_a_guard_that_a_killed_run_leaves_keeps_the_next_boot_off_a_wrong_tsc(new_host, number):
    life = born(new_host)
    life.role(Mishap("kill", number), persist=True, name="tsc")
    life.host.update(skewed=True)
    life.guard_round()
    assert life.host.current() == ("hpet" if life.host.facts()["guard"] else "tsc")


def test_a_hook_that_fails_after_a_reboot_leaves_an_earlier_change(new_host):
    life = born(new_host, current="hpet")
    life.role(**FIX)
    result = life.role(Mishap("hook", 1), reboot=True, **FIX, **CHANGE_HOOKS)
    assert (result["code"], life.host.current(), "clocksource=tsc" in life.host.boot_line) == (
        "hook_failed",
        "tsc",
        True,
    )


@pytest.mark.parametrize("asked", [FIX, NOW], ids=["persist", "live"])
def test_a_tsc_reliable_that_is_not_written_says_why(new_host, asked):
    result = born(new_host, **KVM).role(tsc_reliable=True, **asked)
    assert (result["tsc_reliable"]["written"], result["warnings"] != []) == (False, True)
