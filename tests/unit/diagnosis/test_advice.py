"""The advice promises only what a run or the guard will do, in the words of the front end that gives it."""

import re

import pytest
from ansible_collections.timekeeping.linux.plugins.module_utils._diagnosis.facts import diagnose, parse_facts, published
from ansible_collections.timekeeping.linux.plugins.module_utils._diagnosis.unavailable import refuse_unavailable
from ansible_collections.timekeeping.linux.plugins.module_utils._front_end import TOOL
from ansible_collections.timekeeping.linux.plugins.module_utils._host.records import (
    ClockChecks,
    Fallback,
    Guard,
    Persisted,
    Statement,
)
from ansible_collections.timekeeping.linux.plugins.module_utils._saved.observe import observe_saved

from tests.support.hosts import (
    ADJUSTABLE,
    CASES,
    GUESS,
    NO_PROOF,
    WATCHDOG,
    load_case,
    observed,
    warp_test,
    write_files,
)

FALLBACK = Fallback("time_runs_backwards", "Time ran backwards by 2 ms.", "2026-01-15T09:30:00Z")
SLOW_XEN = {"log": ["Hypervisor detected: Xen HVM"], "bios_version": "4.2.amazon"}
PERSISTED = Persisted("tsc", "bootloader", ["clocksource=tsc"], [], True)
ANSIBLES_WORDS = re.compile(r"timekeeping\.linux|playbook|clocksource_\w+=|become|ansible_")


@pytest.mark.parametrize(
    ("current", "available", "traits", "switches"),
    [
        ("tsc", "xen tsc", SLOW_XEN, True),
        ("tsc", "kvm-clock tsc", {"log": ["Unstable clock detected"]}, True),
        ("tsc", "kvm-clock tsc", {}, False),
        ("kvm-clock", "tsc kvm-clock", {"fallback": FALLBACK}, False),
        ("tsc", "xen tsc", {**SLOW_XEN, "boot_service": "xen"}, False),
        ("tsc", "xen tsc", {**SLOW_XEN, "persisted": PERSISTED}, False),
        ("tsc", "xen tsc", {**SLOW_XEN, "args": "clocksource=xen"}, False),
        ("tsc", "xen tsc", {**SLOW_XEN, "container": True}, False),
        ("tsc", "xen tsc", {**SLOW_XEN, "live": NO_PROOF}, False),
    ],
)
def test_a_switch_at_boot_is_predicted_only_where_the_guard_makes_it(current, available, traits, switches):
    seen = observed(current, available, **{"live": "vdso", "guard": Guard(switch=True), **traits})
    assert diagnose(seen).advice.code == (None if switches else "not_persistent")
    assert diagnose(seen._replace(guard=Guard())).advice.code == "not_persistent"


@pytest.mark.parametrize(("live", "fixable"), [("syscall", True), (NO_PROOF, False), (None, True)])
def test_a_switch_that_could_not_be_verified_is_not_fixable(live, fixable):
    advice = diagnose(observed("hpet", "tsc hpet", live=live)).advice
    assert (advice.action, advice.fixable, "64-bit Python" in advice.summary) == ("switch", fixable, not fixable)


def test_persisting_and_leaving_a_wrong_tsc_need_no_proof_of_the_path():
    failed = ClockChecks(warp_test=warp_test("fail"))
    assert diagnose(observed("tsc", "xen tsc", live=NO_PROOF, **SLOW_XEN)).advice[1:4] == ("persist", "tsc", True)
    assert diagnose(observed("tsc", "tsc hpet", live=NO_PROOF, checks=failed)).advice[1:4] == ("fall_back", None, True)


@pytest.mark.parametrize(
    ("service", "outlook"), [("hpet", "The boot service selects hpet"), (None, "The next boot may use tsc")]
)
def test_a_fallback_says_what_the_next_boot_selects(service, outlook):
    facts = diagnose(observed("hpet", "tsc hpet", fallback=FALLBACK, boot_service=service))
    assert outlook in facts.message_of("tsc_fallback")


@pytest.mark.parametrize(
    ("seen", "command"),
    [
        (observed("hpet", "tsc hpet"), "Run timekeeping fix: it tests"),
        (observed("hpet", "tsc hpet", live=NO_PROOF), "Then run timekeeping fix."),
        (observed("hpet", "tsc hpet", args="clocksource=hpet"), "run timekeeping fix --name tsc --persist."),
        (observed("tsc", "xen tsc", **SLOW_XEN), "run timekeeping fix --persist."),
        (observed("tsc", "xen tsc", persisted=PERSISTED, **SLOW_XEN), "Reboot, and then run timekeeping check."),
        (observed("tsc", "tsc", flags=ADJUSTABLE, args="tsc=reliable", sockets=2), "bootloader's configuration"),
        (observed("tsc", "tsc", pending={"id": "a"}), "timekeeping undo"),
        (observed("tsc", "tsc", records_denied="/var/lib/timekeeping"), "sudo"),
        (
            observed("tsc", "tsc", statements=[Statement("rate", 9000.0, 1.0, "chronyc", "")]),
            "Run timekeeping check --rate",
        ),
        (
            observed("tsc", "tsc hpet", checks=ClockChecks(warp_test=warp_test("fail"))),
            "Run timekeeping fix: it confirms",
        ),
        (observed("hpet", "tsc hpet", fallback=FALLBACK), "run timekeeping fix --clear-fallback:"),
        (observed("hpet", "hpet", complete=False), "run timekeeping warp."),
        (observed("hpet", "hpet", log=[GUESS]), "run timekeeping warp, and if that passes, boot with tsc=reliable"),
        (observed("hpet", "hpet", log=[WATCHDOG]), "boot with tsc=nowatchdog"),
        (observed("hpet", "hpet", args="notsc"), "run timekeeping fix --name tsc --persist"),
        (observed("hpet", "hpet", args="vdso=0"), "Remove vdso=0 from the bootloader's configuration"),
    ],
)
def test_the_tool_names_its_own_commands(seen, command):
    facts = diagnose(seen, TOOL)
    assert command in facts.findings[0].message
    assert not ANSIBLES_WORDS.search(f"{facts} {refuse_unavailable('tsc', facts, TOOL)}")


@pytest.mark.parametrize("path", CASES, ids=lambda path: path.stem)
def test_a_front_end_changes_only_the_words_and_publishing_loses_no_fact(path, tmp_path):
    seen = observe_saved(str(write_files(tmp_path, load_case(path)["files"])), None)
    facts, by_tool = diagnose(seen), diagnose(seen, TOOL)
    assert by_tool.advice[:4] == facts.advice[:4]
    assert not ANSIBLES_WORDS.search(str(by_tool))
    also = facts.advice.also and facts.advice.also._replace(reason=None)
    assert parse_facts(published(facts)) == facts._replace(advice=facts.advice._replace(reason=None, also=also))
