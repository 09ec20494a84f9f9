"""Whether a host is healthy after a change."""

import types

import pytest
from ansible_collections.timekeeping.linux.plugins.module_utils._change import evidence, verify
from ansible_collections.timekeeping.linux.plugins.module_utils._change.settings import Settings
from ansible_collections.timekeeping.linux.plugins.module_utils._diagnosis.facts import parse_facts
from ansible_collections.timekeeping.linux.plugins.module_utils._errors import TimekeepingError
from ansible_collections.timekeeping.linux.plugins.module_utils._measure.warp.evidence import inconclusive_result
from ansible_collections.timekeeping.linux.plugins.module_utils._record.model import BootLine, Change, Setup

from tests.support.hosts import GUESS, WATCHDOG, facts, probe

SLOW = facts("hpet", "tsc hpet", live="syscall")
FAST = facts("tsc", "tsc hpet", live="vdso")
UNREADABLE = {"source": None, "readable": False, "complete": False, "events": []}
SWITCH = {"target": "tsc", "parts": ["source"]}
PERSIST = {"target": "tsc", "boot_line": BootLine(["clocksource=tsc"], ["notsc"])}
UNDO = {"kind": "undo", "target": "hpet", "parts": ["source"]}


def problem(stage, change, after, before=SLOW, clock="pass", **settings):
    usual = {"request": {}, "kind": "move", "parts": [], "boot_id": "first", "boot_line": None}
    start = evidence.starting_point(parse_facts(before))
    change = Change("", "", code="", old=Setup(), new=Setup(), reboot_required=False, before=start, **(usual | change))
    after = parse_facts(after)._replace(boot_id="second" if stage == "rebooted" else "first")
    test = inconclusive_result("", [])._replace(verdict=clock)
    host = types.SimpleNamespace(warp_test=lambda source, options: test, facts=lambda rate: after)
    try:
        if stage == "soaked":
            verify.verify_soak(change, after)
        else:
            verify.verify_move(host, change, after, Settings(**settings))
    except TimekeepingError as error:
        return error.code
    return None


@pytest.mark.parametrize(
    ("found", "expected"),
    [
        (problem("switched", SWITCH, FAST), None),
        (problem("switched", SWITCH, SLOW), "not_held"),
        (problem("switched", SWITCH, facts("hpet", "hpet", log=[WATCHDOG])), "tsc_demoted"),
        (problem("switched", SWITCH, facts("tsc", "tsc", live="syscall")), "not_fast"),
        (problem("switched", SWITCH, facts("tsc", "tsc")), "not_fast"),  # presumed, not proved
        (problem("switched", SWITCH, facts("tsc", "tsc", live=probe("vdso", 900.0))), None),
        (problem("switched", SWITCH, facts("tsc", "tsc", live=probe("vdso", 1000.0))), "dearer"),
        (problem("switched", SWITCH, FAST, clock="fail"), "time_ran_backwards"),
        (problem("switched", SWITCH, FAST, clock="fail", accept_inconclusive=True), "time_ran_backwards"),
        (problem("switched", SWITCH, FAST, clock="inconclusive"), "clock_unproven"),
        (problem("switched", SWITCH, FAST, clock="inconclusive", accept_inconclusive=True), None),
        (problem("switched", {"target": "hpet", "parts": ["source"]}, SLOW, before=FAST), None),
        (problem("rebooted", PERSIST, facts("tsc", "tsc", args="clocksource=tsc", live="vdso")), None),
        (problem("rebooted", PERSIST, FAST), "boot_args_not_applied"),
        (problem("rebooted", PERSIST, facts("tsc", "tsc", args="clocksource=tsc notsc")), "boot_args_not_applied"),
        (problem("rebooted", PERSIST, facts("hpet", "hpet", args="clocksource=tsc")), "not_held"),
        (problem("soaked", PERSIST, SLOW), None),
        (problem("soaked", SWITCH, facts("tsc", "tsc", live="vdso", log=[WATCHDOG])), "tsc_demoted"),
        (problem("soaked", SWITCH, facts("tsc", "tsc", live="vdso", log=["skipping watchdog check"])), None),
        (problem("soaked", SWITCH, FAST | {"kernel_log": UNREADABLE}), "log_unreadable"),
        (problem("soaked", PERSIST, facts("hpet", "hpet", log=[GUESS]), facts("hpet", "hpet", log=[GUESS])), None),
        (problem("soaked", UNDO, SLOW, before=FAST), None),
        (problem("soaked", UNDO, FAST, before=FAST), "not_held"),
    ],
)
def test_problems(found, expected):
    assert found == expected
