"""The advice names the fix that fits the evidence, and earlier boots count only where they should."""

import pytest
from ansible_collections.timekeeping.linux.plugins.module_utils._diagnosis.facts import parse_facts
from ansible_collections.timekeeping.linux.plugins.module_utils._diagnosis.unavailable import why_tsc_is_missing
from ansible_collections.timekeeping.linux.plugins.module_utils._host.records import ClockChecks

from tests.support.hosts import BANNER, GUESS, HALTS, REPAIR, VARIABLE, WARP, WATCHDOG, codes, facts, probe, warp_test

KVM = "Hypervisor detected: KVM"
LAPTOP = {"cpu_model": "Intel(R) Core(TM) i7-8750H", "kernel": "5.3.0"}
READ_BACK = "timekeeping watchdog on CPU9: hpet read-back delay of 263750ns, attempt 4, marking unstable"
JUMP = "systemd-journald[412]: Time jumped backwards, rotating."
PASSED = ClockChecks(warp_test=warp_test("pass"))


def compared(reference, reference_ns, tsc_ns):
    return [
        f"clocksource:   '{reference}' wd_nsec: {reference_ns} wd_now: 2 wd_last: 1 mask: ffffffff",
        f"clocksource:   'tsc' cs_nsec: {tsc_ns} cs_now: 2 cs_last: 1 mask: ffffffffffffffff",
    ]


def demoted(*lines, **traits):
    return facts("hpet", "hpet", log=[*lines, WATCHDOG], **traits)


def calibrated(mhz):
    return f"tsc: Detected {mhz} MHz processor"


OLD_STALL = [calibrated("1000.000"), "'xen' wd_now: 2 wd_last: 1 mask: f", "'tsc' cs_now: 100000000 cs_last: 0 mask: f"]
NEW_SKEW = ["Watchdog    hpet interval:  504269467ns", "Clocksource    tsc interval:  503848443ns"]


@pytest.mark.parametrize(
    ("record", "action", "evidence", "fix"),
    [
        (demoted(*compared("hpet", 9, 500000000), **LAPTOP), "reboot", "false alarm", "nohpet"),
        (demoted(*compared("hpet", 496000000, 503000000)), "reboot", "really wrong", "firmware"),
        (demoted(*NEW_SKEW), "reboot", "503.848 ms while hpet counted 504.269 ms", "firmware"),
        (demoted(READ_BACK), "reboot", "false alarm", "tsc=nowatchdog"),
        (demoted(KVM, *compared("kvm-clock", 500000000, 9 * 10**10)), "reboot", "hypervisor stalled", "stalls"),
        (demoted(KVM, *OLD_STALL), "reboot", "4,294.967 ms", "stalls"),
        (demoted(*compared("acpi_pm", 0, 3 * 10**9)), "reboot", "machine stalled", "newer kernel"),
        (demoted(*compared("hpet", 500000000, 9 * 10**10)), "reboot", "really wrong", "firmware"),
        (demoted(*compared("jiffies", 4, 5), args="acpi=off"), "boot_args", "jiffies", "Remove the boot argument"),
        (demoted(), "reboot", "does not show whether", "firmware"),
        (demoted(READ_BACK, WATCHDOG, BANNER, READ_BACK), "platform", "earlier boot", "tsc=nowatchdog"),
        (demoted(calibrated("2100.000"), BANNER, calibrated("2230.000")), "reboot", "2,100,000", "tsc_early_khz="),
        (demoted(calibrated("2100.000"), BANNER, calibrated("2100.400")), "reboot", "does not show", "firmware"),
        (facts("hpet", "hpet", log=[HALTS]), "platform", "halts", "processor.max_cstate=1"),
        (
            facts("hpet", "hpet", log=["Marking TSC unstable due to could not calculate TSC khz"]),
            "platform",
            "khz",
            "tsc_early_khz=",
        ),
        (facts("hyperv_clocksource_tsc_page", "", live="syscall"), "platform", "hypervisor", "guest's kernel"),
        (facts("tod", "tod", architecture="s390x", musl=True, live="syscall"), "platform", "musl", "glibc"),
        (facts("tsc", "tsc", log=[KVM], live=probe("vdso", 2400.0)), "platform", "2,400 ns", "native TSC"),
        (
            facts("tsc", "tsc", live=probe("vdso", 2400.0)._replace(bare_syscall_ns=3e3)),
            "platform",
            "2,400",
            "hardware",
        ),
    ],
)
def test_the_real_fix(record, action, evidence, fix):
    assert record["advice"]["action"] == action
    assert evidence in record["findings"][0]["message"]
    assert fix in record["advice"]["summary"]


@pytest.mark.parametrize("line", [WARP, WATCHDOG, GUESS, HALTS, "Marking TSC unstable due to cpufreq changes"])
@pytest.mark.parametrize("current", ["hpet", "jiffies", "tsc"])
def test_a_guest_is_never_told_to_update_its_firmware(current, line):
    record = facts(current, current, flags=VARIABLE, log=[KVM, line])
    assert "firmware" not in f"{record} {why_tsc_is_missing(parse_facts(record))}"


def test_no_reboot_is_proposed_where_one_has_failed():
    record = demoted(WATCHDOG, BANNER)
    assert (record["advice"]["action"], codes(record)) == ("platform", ["tsc_demoted", "demotion_recurs"])
    assert "reboot" not in record["advice"]["summary"].lower()
    assert "brings it back" not in str(why_tsc_is_missing(parse_facts(record)))
    assert "demotion_recurs" not in codes(facts("hpet", "hpet", log=[GUESS, BANNER, HALTS]))


@pytest.mark.parametrize(
    ("traits", "code"),
    [
        ({"log": [WARP, BANNER, "eth0"], "args": "tsc=reliable"}, "tsc_warp_hidden"),
        ({"log": [REPAIR, BANNER, "eth0"], "args": "tsc=reliable"}, "tsc_warp_hidden"),
        ({"log": [WARP, BANNER, "eth0"], "args": "tsc=reliable", "checks": PASSED}, None),
        ({"log": [WARP, BANNER, "eth0"]}, None),
        ({"log": [WATCHDOG, BANNER, "eth0"], "args": "tsc=reliable"}, None),
        ({"log": [JUMP] * 3, "checks": PASSED}, "time_jumped_backwards"),
        ({"log": [JUMP, JUMP, BANNER, JUMP, JUMP]}, None),
        ({"log": [f"Apr 02 07:00:00 a {JUMP}", f"Apr 02 07:00:00 a kernel: {JUMP}"] * 2}, None),
        ({"log": [WATCHDOG, "Switched to clocksource hpet"]}, None),
    ],
)
def test_what_a_log_says_about_the_time(traits, code):
    assert facts("tsc", "tsc hpet", **traits)["correctness"]["code"] == code


@pytest.mark.parametrize(
    ("traits", "state"),
    [
        ({}, "absent"),
        ({"complete": False}, "demoted"),
        ({"log": ["Switched to clocksource tsc", "Switched to clocksource hpet"]}, "demoted"),
        ({"log": ["Switched to clocksource kvm-clock"]}, "demoted"),
    ],
)
def test_only_a_whole_log_shows_that_tsc_was_never_registered(traits, state):
    assert facts("hpet", "hpet", **traits)["tsc"]["state"] == state
