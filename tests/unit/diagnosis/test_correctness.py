"""The correctness table of docs/reference/findings.md, row for row."""

import pytest
from ansible_collections.timekeeping.linux.plugins.module_utils._diagnosis.facts import parse_facts
from ansible_collections.timekeeping.linux.plugins.module_utils._host.records import (
    ClockChecks,
    Fallback,
    MeasuredRate,
    NtpStatus,
    OffsetReading,
    References,
)

from tests.support.hosts import INVARIANT, WATCHDOG, codes, facts, warp_test

PASS = warp_test("pass")
FAIL = warp_test("fail", "Time stepped backwards.", 2e6)
INCONCLUSIVE = warp_test("inconclusive", "CPU 1 is isolated.")
SLEWING = NtpStatus(True, 83333.0)
FALLBACK = Fallback("time_runs_backwards", "Time ran backwards by 2 ms.", "2026-01-15T09:30:00Z")


def checked(current="tsc", available="tsc hpet", host=None, **checks):
    return facts(current, available, live="vdso", checks=ClockChecks(**checks), **(host or {}))


def reserving(tested, reserved):
    return INCONCLUSIVE._replace(cpus_tested=tested, cpus_untested=reserved, cpus_reserved=reserved)


def rtc(ppm, error_ppm):
    return MeasuredRate(ppm, error_ppm, "rtc")


@pytest.mark.parametrize(
    ("checks", "parts", "grounds"),
    [
        ({}, "unknown unknown", "No warp test"),
        ({"rate": rtc(3, 40)}, "unknown ok", "No warp test"),
        ({"warp_test": INCONCLUSIVE}, "unknown unknown", "CPU 1 is isolated"),
        ({"warp_test": reserving([0, 1], [2, 3])}, "ok unknown", "on 2 of 4 CPUs"),
        ({"warp_test": reserving([0], [1])}, "unknown unknown", "inconclusive"),
        ({"warp_test": reserving([0, 1], [2])._replace(cpus_untested=[2, 3])}, "unknown unknown", "inconclusive"),
        ({"warp_test": PASS, "vdso_error_ns": 0}, "ok unknown", "rate was not measured"),
        ({"warp_test": PASS, "ntp": NtpStatus(True, -12.4)}, "ok unknown", "12 ppm, which does not show its rate"),
        ({"warp_test": PASS, "ntp": SLEWING, "rate_problem": "no RTC"}, "ok unknown", "no RTC"),
        ({"warp_test": PASS, "ntp": SLEWING, "rate": rtc(20, 90)}, "ok ok", "the RTC, the clock runs 20 ppm fast"),
        ({"warp_test": PASS, "ntp": NtpStatus(True, 499.8), "rate": rtc(900, 600)}, "ok unknown", "not exact enough"),
        ({"warp_test": PASS, "rate": rtc(600, 100)}, "ok ok", "to within 100 ppm"),
        ({"warp_test": PASS, "rate": rtc(0, 1001)}, "ok unknown", "to within 1,001 ppm"),
        ({"warp_test": PASS, "rate": rtc(-601, 100)}, "ok wrong", "601 ppm slow"),
        ({"warp_test": FAIL}, "wrong unknown", "2,000,000 ns"),
    ],
)
def test_the_order_and_the_rate(checks, parts, grounds):
    record = checked(**checks)
    found = record["correctness"]
    assert (f"{found['order']} {found['rate']}", grounds in found["evidence"]) == (parts, True), found["evidence"]
    assert found["verdict"] == ("wrong" if "wrong" in parts else "unknown"), "nothing shows the offset"
    assert (record["advice"]["action"] == "none") == ("wrong" not in parts)


GUEST = {"flags": f"{INVARIANT} hypervisor"}
PINNED = NtpStatus(True, -499.8, OffsetReading("adjtimex", 0.0, 0.1))


def chrony(ppm):
    return References("chronyd", OffsetReading("chronyc", 0.0, 0.001), MeasuredRate(ppm, 1.0, "chronyc"))


@pytest.mark.parametrize(
    ("host", "checks", "expected"),
    [
        ({}, {"rate": rtc(-7000, 300)}, "wrong fall_back"),
        ({}, {"rate": rtc(-7000, 300), "ntp": PINNED}, "wrong fall_back"),
        ({}, {"rate": rtc(-900, 300), "ntp": PINNED}, "wrong fall_back"),
        ({}, {"rate": rtc(7000, 300), "ntp": NtpStatus(False, 7100.0)}, "wrong platform corrected"),
        ({}, {"rate": rtc(7000, 300), "ntp": SLEWING, "references": chrony(7050)}, "wrong platform corrected"),
        ({}, {"rate": rtc(250_000, 300), "references": chrony(100_000)}, "wrong fall_back"),
        ({}, {"references": chrony(7000)}, "wrong measure"),
        ({"runs_guests": True}, {"rate": rtc(7000, 300)}, "wrong platform runs_guests"),
        (GUEST, {"rate": rtc(-83_333, 300)}, "wrong platform may_be_slewing"),
        (GUEST, {"rate": rtc(-83_333, 300), "references": chrony(3)}, "unknown none"),
        (GUEST, {"rate": rtc(-7000, 300), "ntp": PINNED}, "wrong fall_back"),
        (GUEST, {"rate": rtc(7000, 300), "ntp": PINNED}, "wrong platform may_be_slewing"),
        (GUEST, {"rate": rtc(250_000, 300), "references": chrony(3)}, "wrong fall_back"),
    ],
)
def test_what_holds_a_fallback_for_the_rate_back(host, checks, expected):
    record = checked(host=host, warp_test=PASS, **checks)
    found = record["correctness"]
    assert " ".join(filter(None, (found["rate"], record["advice"]["action"], found["held_back"]))) == expected
    assert ("stays on" in found["rate_evidence"]) == bool(found["held_back"])


@pytest.mark.parametrize(
    ("checks", "expected"),
    [
        ({}, (None, None, None, None)),
        ({"ntp": NtpStatus(False, 0.0)}, (None, None, None, False)),
        ({"ntp": NtpStatus(False, 7.0)}, (7.0, None, "adjtimex", False)),
        ({"ntp": NtpStatus(True, 0.0)}, (0.0, None, "adjtimex", True)),
        ({"ntp": SLEWING, "rate": rtc(20, 90)}, (20, 90, "rtc", True)),
    ],
)
def test_where_the_rate_comes_from(checks, expected):
    found = parse_facts(checked(**checks)).correctness
    assert (found.rate_ppm, found.rate_error_ppm, found.rate_source, found.synchronized) == expected


@pytest.mark.parametrize(
    ("record", "expected"),
    [
        (checked(warp_test=FAIL), "time_runs_backwards proved fall_back fixable"),
        (checked(warp_test=FAIL, host={"container": True}), "time_runs_backwards proved fall_back"),
        (checked(warp_test=FAIL, host={"pending": {"id": "a"}}), "time_runs_backwards proved fall_back fixable"),
        (checked(rate=rtc(220000, 300), vdso_error_ns=5), "clock_rate_wrong proved fall_back fixable"),
        (checked("hpet", warp_test=FAIL), "time_runs_backwards proved platform"),
        (checked(warp_test=PASS, vdso_error_ns=900), "vdso_disagrees platform"),
        (checked(warp_test=PASS, host={"log": [WATCHDOG], "args": "clocksource=tsc"}), "tsc_demoted boot_args"),
        (checked("tsc", "hpet jiffies tsc", host={"complete": False}), "tsc_demoted platform"),
    ],
)
def test_wrong_time_gives_the_advice(record, expected):
    correctness, advice, finding = record["correctness"], record["advice"], record["findings"][0]
    words = [advice["code"], correctness["proved"] and "proved", advice["action"], advice["fixable"] and "fixable"]
    assert " ".join(filter(None, words)) == expected
    assert (correctness["verdict"], correctness["code"], advice["target"]) == ("wrong", advice["code"], None)
    assert (finding["code"], finding["severity"]) == (advice["code"], "critical")
    assert finding["message"] == f"{correctness['evidence']} {advice['summary']}"
    assert len(codes(record)) == len(set(codes(record)))


def test_a_wrong_host_keeps_the_finding_about_its_speed():
    assert codes(checked("hpet", warp_test=FAIL)) == ["time_runs_backwards", "faster_source_available"]


@pytest.mark.parametrize(
    ("current", "available", "traits", "expected"),
    [
        ("hpet", "tsc hpet", {}, ("tsc_fallback", "platform", None)),
        ("hpet", "tsc hpet", {"args": "clocksource=hpet"}, ("tsc_fallback", "platform", None)),
        ("hpet", "hpet", {"args": "notsc"}, ("tsc_fallback", "platform", None)),
        ("hpet", "hpet", {"log": [WATCHDOG]}, ("tsc_fallback", "platform", None)),
        ("hpet", "tsc kvm-clock hpet", {}, ("faster_source_available", "switch", "kvm-clock")),
        ("kvm-clock", "tsc kvm-clock", {"live": "vdso"}, ("not_persistent", "persist", "kvm-clock")),
        ("tsc", "tsc jiffies", {}, (None, "none", None)),
        ("tsc", "tsc hpet", {}, ("tsc_fallback", "fall_back", None)),
    ],
)
def test_a_fallback_keeps_the_advice_off_tsc(current, available, traits, expected):
    found = parse_facts(facts(current, available, fallback=FALLBACK, **traits))
    assert (found.advice[:3], found.fallback) == (expected, FALLBACK)
    assert all(
        text in found.message_of("tsc_fallback") for text in ("by 2 ms", "clocksource_clear_fallback=true", "clears")
    )


DETECTED = ["tsc: Detected 2100.000 MHz processor", "tsc: Detected 2112.000 MHz TSC"]


@pytest.mark.parametrize(
    ("log", "khz"),
    [
        ([], None),
        (DETECTED[:1], 2100000),
        (DETECTED, 2112000),
        ([*DETECTED, "tsc: Refined TSC clocksource calibration: 2111.998 MHz"], 2111998),
        (["Refined TSC clocksource calibration: 2111.998 MHz."], 2111998),
        (["hpet0: 8 comparators, 64-bit 24.000000 MHz counter"], None),
    ],
)
def test_the_kernels_frequency_of_the_tsc(log, khz):
    assert facts("tsc", "tsc", log=log)["tsc"]["khz"] == khz


@pytest.mark.parametrize("value", ["0", "off", "on", "00", "0x0", "0x", "", "08", "-1", '"0"'])
def test_the_kernel_reads_vdso_as_a_number(value):
    found = parse_facts(facts("tsc", "tsc", args=f"vdso=1 vdso={value}"))
    assert (found.verdict, found.args.vdso_word) == ("slow", f"vdso={value}")
    assert f"remove vdso={value}," in found.advice.summary


@pytest.mark.parametrize("args", ["vdso=1", "vdso=2", "vdso=01", "vdso=0xa", "vdso=1x", "vdso", "vdso=off vdso=1"])
def test_any_other_number_leaves_the_vdso_on(args):
    assert facts("tsc", "tsc", args=args)["verdict"] == "fast"
