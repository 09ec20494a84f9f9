"""The advice names the fix that fits the evidence, and earlier boots count only where they should."""

import pytest
from ansible_collections.timekeeping.linux.plugins.module_utils._diagnosis.facts import parse_facts
from ansible_collections.timekeeping.linux.plugins.module_utils._diagnosis.unavailable import why_tsc_is_missing
from ansible_collections.timekeeping.linux.plugins.module_utils._front_end import TOOL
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
        (demoted(*NEW_SKEW), "reboot", "503.848 ms while hpet counted 504.269 ms", "newer kernel"),
        (demoted(READ_BACK), "reboot", "false alarm", "tsc=nowatchdog"),
        (demoted(KVM, *compared("kvm-clock", 500000000, 9 * 10**10)), "reboot", "hypervisor stalled", "stalls"),
        (demoted(KVM, *OLD_STALL), "reboot", "4,294.967 ms", "stalls"),
        (demoted(*compared("acpi_pm", 0, 3 * 10**9)), "reboot", "machine stalled", "newer kernel"),
        (demoted(*compared("hpet", 500000000, 9 * 10**10)), "reboot", "really wrong", "firmware"),
        (demoted(*compared("jiffies", 4, 5), args="acpi=off"), "boot_args", "jiffies", "Remove the boot argument"),
        (demoted(compared("hpet", 0, 503000000)[1]), "reboot", "TSC counted 503.000 ms between", "firmware"),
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
        ({"log": [JUMP] * 3}, "time_jumped_backwards"),
        ({"log": [JUMP] * 3, "checks": PASSED}, None),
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


def counters(reference, cycles, mask, tsc_ms):
    """In the older wording, with a TSC of 1 GHz."""
    last = mask - 5  # so that the counter passes zero
    return [
        calibrated("1000.000"),
        f"clocksource:   '{reference}' wd_now: {(last + cycles) & mask:x} wd_last: {last:x} mask: {mask:x}",
        f"clocksource:   'tsc' cs_now: {tsc_ms * 10**6:x} cs_last: 0 mask: ffffffffffffffff",
    ]


HPET = "hpet0: 8 comparators, 64-bit 24.000000 MHz counter"


@pytest.mark.parametrize(
    ("record", "cause"),
    [
        (demoted(HPET, *counters("hpet", 24_000_000 * 400, 2**32 - 1, 400_000)), "stall"),
        (demoted(*counters("hpet", 24_000_000 * 400, 2**32 - 1, 400_000)), "stall"),
        (demoted(HPET, *counters("hpet", 12_000_000, 2**32 - 1, 400_000)), "fault"),
        (demoted(HPET, *counters("hpet", 12_000_000, 2**32 - 1, 620)), "fault"),
        (demoted(*counters("hpet", 12_000_000, 2**32 - 1, 7000)), "unknown"),
        (demoted(*counters("acpi_pm", 3_579_545 * 5, 2**24 - 1, 5000)), "stall"),
        (demoted(*counters("acpi_pm", 3_579_545 // 2, 2**24 - 1, 8000)), "fault"),
        (facts("acpi_pm", "acpi_pm", log=["Clocksource tsc unstable (delta = 4686848392 ns)"]), "stall"),
        (facts("acpi_pm", "acpi_pm", log=["Clocksource tsc unstable (delta = -250010022 ns)"]), "unknown"),
        (demoted(*counters("acpi_pm", 3_579_545 // 2, 2**24 - 1, 17_000)[1:]), "stall"),
        (demoted(*counters("acpi_pm", 3_579_545 // 2, 2**24 - 1, 2000)[1:]), "unknown"),
        (demoted(READ_BACK), "false_alarm"),
        (demoted(calibrated("2100.000"), BANNER, calibrated("2230.000")), "wrong_frequency"),
        (facts("hpet", "hpet", log=[WARP]), "fault"),
        (facts("hpet", "hpet", log=[GUESS]), "unknown"),
        (facts("tsc", "tsc"), None),
    ],
)
def test_the_cause_of_a_demotion(record, cause):
    assert record["tsc"]["demotion_cause"] == cause


@pytest.mark.parametrize(
    ("kernel", "fix", "is_ignored"),
    [
        ("5.2.0", "or boot with tsc=nowatchdog, which", False),
        ("4.15.0-213-generic", "update to kernel 5.2 or newer and boot with tsc=nowatchdog", True),
        ("4.18.0-553.el8_10.x86_64", "tsc=nowatchdog (it needs kernel 5.2 or newer)", False),
    ],
)
def test_one_table_of_kernels_serves_the_advice_and_the_warning(kernel, fix, is_ignored):
    assert fix in demoted(READ_BACK, kernel=kernel)["advice"]["summary"]
    assert ("boot_arg_ignored" in codes(facts("tsc", "tsc", args="tsc=nowatchdog", kernel=kernel))) == is_ignored


@pytest.mark.parametrize(("kernel", "is_ignored"), [("5.7.0", True), ("5.8.0", False)])
def test_an_argument_with_a_value_may_be_too_new(kernel, is_ignored):
    assert ("boot_arg_ignored" in codes(facts("tsc", "tsc", args="tsc_early_khz=2100000", kernel=kernel))) == is_ignored


def test_an_old_kernel_is_trusted_with_an_argument_that_it_knows():
    facts_of_old = parse_facts(demoted(kernel="4.15.0"))
    assert "boot with tsc=reliable" in str(why_tsc_is_missing(facts_of_old, TOOL))


@pytest.mark.parametrize(("resumed_at", "is_named"), [(499.2, True), (100.0, False)])
def test_a_resume_is_named_as_the_trigger(resumed_at, is_named):
    resumes = [f"[ {at}] PM: suspend exit" for at in (*(2.0 + n for n in range(40)), resumed_at)]
    later = [f"[ {900.0 + n}] PM: suspend exit" for n in range(40)]
    record = facts("hpet", "hpet", log=[*resumes, f"[ 500.0] {WATCHDOG}", *later])
    assert ("resumed from sleep" in record["findings"][0]["message"]) == is_named


def test_a_tsc_that_an_earlier_boot_kept_calls_for_a_power_cycle():
    assert "off and on" in facts("hpet", "hpet", log=["Switched to clocksource tsc", BANNER, WARP])["advice"]["summary"]
    assert "off and on" not in facts("hpet", "hpet", log=[WARP, BANNER, WARP])["advice"]["summary"]
