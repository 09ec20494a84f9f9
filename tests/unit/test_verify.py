"""Whether a host is well after a change."""

import pytest
from ansible_collections.timekeeping.linux.plugins.plugin_utils._role.plan import Plan
from ansible_collections.timekeeping.linux.plugins.plugin_utils._role.verify import find_problem

from tests.support.hosts import GUESS, WATCHDOG, facts, probe

SLOW = facts("hpet", "tsc hpet", live="syscall")
FAST = facts("tsc", "tsc hpet", live="vdso")
SWITCH = {"target": "tsc", "steps": {"switch": {"name": "tsc"}}}
PERSIST = {"target": "tsc", "boot_edit": {"add": ["clocksource=tsc"], "remove": ["notsc"]}}
UNDO = {"state": "absent", "target": "hpet", "test_clock": False}


def problem(stage, plan, after, before=SLOW, clock="pass", rebooted=False):
    plan = Plan("changed", "", "", **{"facts": before, "test_clock": True, **plan})
    progress = {
        "reboot": {"rebooted": True} if rebooted or stage == "rebooted" else {},
        "facts": {"ansible_facts": {"ansible_clocksource": after}} if after else {"failed": True, "msg": "crashed"},
        "clock_test": {"verdict": clock, "reason": ""},
    }
    found = find_problem(plan, progress, stage)
    return found and found.code


@pytest.mark.parametrize(
    ("found", "expected"),
    [
        (problem("switched", SWITCH, FAST), None),
        (problem("switched", SWITCH, None), "module_failed"),
        (problem("switched", SWITCH, SLOW), "not_held"),
        (problem("switched", SWITCH, facts("hpet", "hpet", log=[WATCHDOG])), "tsc_demoted"),
        (problem("switched", SWITCH, facts("tsc", "tsc", live="syscall")), "not_fast"),
        (problem("switched", SWITCH, facts("tsc", "tsc")), "not_fast"),  # presumed, not proved
        (problem("switched", SWITCH, facts("tsc", "tsc", live=probe("vdso", 900.0))), None),
        (problem("switched", SWITCH, facts("tsc", "tsc", live=probe("vdso", 1000.0))), "dearer"),
        (problem("switched", SWITCH, FAST, clock="fail"), "time_ran_backwards"),
        (problem("switched", SWITCH | {"accept_inconclusive": True}, FAST, clock="fail"), "time_ran_backwards"),
        (problem("switched", SWITCH, FAST, clock="inconclusive"), "clock_unproven"),
        (problem("switched", SWITCH | {"accept_inconclusive": True}, FAST, clock="inconclusive"), None),
        (problem("switched", {"target": "hpet", "steps": {"switch": {}}}, SLOW, before=FAST), None),
        (problem("rebooted", PERSIST, facts("tsc", "tsc", args="clocksource=tsc", live="vdso")), None),
        (problem("rebooted", PERSIST, FAST), "boot_args_not_applied"),
        (problem("rebooted", PERSIST, facts("tsc", "tsc", args="clocksource=tsc notsc")), "boot_args_not_applied"),
        (problem("rebooted", PERSIST, facts("hpet", "hpet", args="clocksource=tsc")), "not_held"),
        (problem("soaked", PERSIST, SLOW), None),
        (problem("soaked", SWITCH, facts("tsc", "tsc", live="vdso", log=[WATCHDOG])), "tsc_demoted"),
        (problem("soaked", SWITCH, facts("tsc", "tsc", live="vdso", log=["skipping watchdog check"])), None),
        (problem("soaked", SWITCH, FAST | {"kernel_log": {"readable": False, "events": []}}), "log_unreadable"),
        (problem("soaked", PERSIST, facts("hpet", "hpet", log=[GUESS]), facts("hpet", "hpet", log=[GUESS])), None),
        (problem("soaked", UNDO, SLOW, before=FAST), None),
        (problem("soaked", UNDO, FAST, before=FAST), "not_held"),
    ],
)
def test_problems(found, expected):
    assert found == expected
