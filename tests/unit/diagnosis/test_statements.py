"""What the kernel, chronyd, ntpd, chronyc and timedatectl say about the rate, the offset and steps."""

import pytest

from tests.support.hosts import BANNER, codes, facts, message_of

START = [f"May 10 10:00:00 db1 kernel: {text}" for text in (BANNER.partition("] ")[2], "Switched to clocksource tsc")]
RECALIBRATED = ["tsc: Detected 2500.000 MHz processor", "tsc: TSC freq recalibrated by [HPET]:\t 2400.000 MHz"]
PREVIOUSLY = "tsc: Previous calibrated TSC freq:\t 2500.000 MHz"
NTPD_RATE = "ntpd[9]: frequency error -1712 PPM exceeds tolerance 500 PPM"
WRONG_BY = "chronyd[9]: System clock wrong by 75.250000 seconds"
STEPPED = "chronyd[9]: System clock was stepped by 75.250000 seconds"
BACKWARD = "chronyd[9]: Backward time jump detected!"
JOURNALD = "systemd-journald[7]: Time jumped backwards, rotating."


def logged(*texts, at="11:00"):
    return [f"May 10 {at}:{second:02} db1 {text}" for second, text in enumerate(texts)]


def tracking(offset="0.000010000 seconds fast", reference="C0000201 (ntp.example)", dispersion=0.001):
    return [
        "$ chronyc tracking",
        f"Reference ID    : {reference}",
        "Ref time (UTC)  : Fri May 10 11:00:00 2024",
        f"System time     : {offset} of NTP time",
        "Frequency       : 3.120 ppm slow",
        "Skew            : 0.412 ppm",
        f"Root dispersion : {dispersion} seconds",
        "Leap status     : Normal",
    ]


def timedatectl(rtc, synchronized="no"):
    return [
        "           Universal time: Fri 2024-05-10 11:00:00 UTC",
        f"                 RTC time: Fri 2024-05-10 {rtc}",
        f"System clock synchronized: {synchronized}",
    ]


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (logged(NTPD_RATE), ("wrong", 1712, "ntpd")),
        (logged(f"sudo: COMMAND=grep {NTPD_RATE}"), ("unknown", None, None)),
        (logged(NTPD_RATE, "kernel: Switched to clocksource hpet"), ("unknown", None, None)),
        ([*logged(NTPD_RATE), "May 14 09:00:00 db1 cron[3]: later", "$ "], ("unknown", 1712, "ntpd")),
        ([*logged(NTPD_RATE), *tracking()], ("unknown", -3.12, "chronyc")),
        (logged("chronyd[9]: Frequency 9000.000 +/- 0.100 ppm read from /drift"), ("unknown", 9000, "chronyd")),
        (
            [PREVIOUSLY, RECALIBRATED[1]],
            ("wrong", -40000, "kernel"),
        ),
    ],
)
def test_a_stated_rate(lines, expected, explain):
    found = explain(*START, *lines)["correctness"]
    assert (found["verdict"], found["rate_ppm"], found["rate_source"]) == pytest.approx(expected)
    assert not found["proved"]


@pytest.mark.parametrize(("current", "verdict"), [("tsc", "wrong"), ("hpet", "unknown")])
def test_the_kernels_recalibration_is_about_the_tsc_alone(current, verdict):
    assert facts(current, "tsc hpet", log=RECALIBRATED)["correctness"]["verdict"] == verdict


GUEST = logged("kernel: Hypervisor detected: KVM")


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (tracking("912.500000000 seconds slow"), ("wrong", -912.5, "chronyc")),
        (tracking(), ("ok", 0.00001, "chronyc")),
        (tracking("1.500000000 seconds fast", dispersion=2), ("unknown", 1.5, "chronyc")),
        (tracking(reference="7F7F0101 ()"), ("unknown", None, None)),
        (logged(WRONG_BY), ("wrong", -75.25, "chronyd")),
        (logged(WRONG_BY, STEPPED), ("unknown", None, None)),
        ([*logged(WRONG_BY), *logged("cron[3]: later", at="12:00")], ("unknown", -75.25, "chronyd")),
        ([*logged(WRONG_BY), *tracking()], ("ok", 0.00001, "chronyc")),
        (logged("ntpd[9]: time correction of -3700 seconds exceeds sanity limit (1000)"), ("wrong", 3700, "ntpd")),
        ([*GUEST, *timedatectl("11:10:00")], ("wrong", -600, "timedatectl")),
        ([*GUEST, *timedatectl("13:00:01")], ("unknown", -7201, "timedatectl")),
        ([*GUEST, *timedatectl("11:10:00", "yes")], ("unknown", -600, "timedatectl")),
        (timedatectl("11:10:00"), ("unknown", -600, "timedatectl")),
        ([*GUEST, *timedatectl("25:61:00")], ("unknown", None, None)),
    ],
)
def test_a_stated_offset(lines, expected, explain):
    record = explain(*lines)
    found = record["correctness"]
    assert (found["offset"], found["offset_s"], found["offset_source"]) == expected
    assert (
        (record["advice"]["code"] == "clock_offset_wrong") == (found["verdict"] == "wrong") == (expected[0] == "wrong")
    )


def test_an_offset_leaves_the_advice_about_speed_as_it_is(explain):
    files = ["current_clocksource:hpet", "available_clocksource:tsc hpet"]
    record = explain(*files, *tracking("912.500000000 seconds slow"))
    assert (record["advice"]["action"], record["advice"]["fixable"]) == ("switch", True)
    assert "chronyc makestep" in message_of(record, "clock_offset_wrong")


@pytest.mark.parametrize(
    ("texts", "is_wrong"),
    [
        ([BACKWARD] * 3, True),
        (["ntpd[9]: 0.0.0.0 061c 0c clock_step -2.104 s"] * 3, True),
        (["ntpd[9]: time reset +2.104 s"] * 3, False),
        ([BACKWARD, JOURNALD] * 2, False),
    ],
)
def test_each_step_back_counts_once_whoever_saw_it(texts, is_wrong, explain):
    assert ("time_jumped_backwards" in codes(explain(*START, *logged(*texts)))) == is_wrong


@pytest.mark.parametrize(("times", "severity"), [(1, "info"), (2, "warning")])
def test_corrections_are_reported(times, severity, explain):
    record = explain(*START, *logged(*[WRONG_BY, STEPPED] * times))
    assert [(finding["code"], finding["severity"]) for finding in record["findings"]] == [("clock_corrected", severity)]
