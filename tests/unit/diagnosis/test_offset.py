"""The offset: its references, their vote, and the controller's clock."""

import pytest
from ansible_collections.timekeeping.linux.plugins.module_utils._diagnosis.offset import Offset
from ansible_collections.timekeeping.linux.plugins.module_utils._host.records import (
    ClockChecks,
    MeasuredRate,
    OffsetReading,
    References,
)
from ansible_collections.timekeeping.linux.plugins.module_utils._measure.checks import Checker, daemon_shows_rate
from ansible_collections.timekeeping.linux.plugins.plugin_utils import _controller_clock

from tests.support.hosts import INVARIANT, codes, facts, warp_test

GUEST = {"flags": f"{INVARIANT} hypervisor"}
MEASURED = MeasuredRate(12.0, 400.0, "rtc")
CHRONY = References("chronyd", OffsetReading("chronyc", 0.00001, 0.0004), MeasuredRate(-9.0, 0.02, "chronyc"))
TIMESYNCD = References("systemd-timesyncd", OffsetReading("adjtimex", 0.0, 0.4))
NO_DAEMON = References("")


def rtc(known, seconds, error_s=0.001):
    return known._replace(by_hypervisor=OffsetReading("rtc", seconds, error_s))


def ptp(known, seconds):
    return known._replace(by_hypervisor=OffsetReading("ptp", seconds, 0.00001))


def checked(known, current="tsc", rate=MEASURED, **traits):
    checks = ClockChecks(warp_test=warp_test("pass"), references=known)
    checks = checks if daemon_shows_rate(checks) else checks._replace(rate=rate)
    return facts(current, "tsc hpet", live="vdso" if current == "tsc" else "syscall", checks=checks, **traits)


@pytest.mark.parametrize(
    ("known", "traits", "offset", "rate_source", "findings"),
    [
        (ptp(CHRONY, 0.00002), GUEST, "ok", "chronyc", []),
        (rtc(CHRONY, 0.3, 0.5), GUEST, "ok", "chronyc", []),
        (rtc(TIMESYNCD, 240), {}, "ok", "rtc", []),
        (ptp(NO_DAEMON, 0.01), GUEST, "ok", "rtc", ["no_time_daemon"]),
        (rtc(NO_DAEMON, 0.7), GUEST, "unknown", "rtc", ["no_time_daemon"]),
        (rtc(NO_DAEMON, 240), {}, "unknown", "rtc", ["no_time_daemon"]),
        (rtc(TIMESYNCD._replace(daemon=None), 0.2), GUEST | {"container": True}, "ok", "rtc", []),
    ],
    ids=["ec2 as root", "ec2", "metal with timesyncd", "guest", "guest with an rtc", "metal", "pod"],
)
def test_healthy_hosts(known, traits, offset, rate_source, findings):
    record = checked(known, **traits)
    found = record["correctness"]
    assert (found["order"], found["rate"], found["offset"], found["verdict"]) == ("ok", "ok", offset, offset)
    assert (found["rate_source"], codes(record)) == (rate_source, findings)


@pytest.mark.parametrize(
    ("known", "traits", "verdict", "words"),
    [
        (rtc(NO_DAEMON, -20), {}, "wrong", "20.000 s behind the RTC"),
        (rtc(NO_DAEMON, 600), {}, "wrong", "600.000 s ahead of the RTC"),
        (rtc(NO_DAEMON, -20), {"max_offset_s": 30}, "unknown", "set from the other"),
        (rtc(NO_DAEMON, 1.6), {}, "unknown", "does not show"),
        (rtc(NO_DAEMON, 0.7, 0.5), {}, "unknown", "does not show"),
        (rtc(NO_DAEMON, -19800.4), {}, "unknown", "local time"),
        (rtc(NO_DAEMON, 86400), {}, "wrong", "86,400.000 s"),
        (rtc(NO_DAEMON, -20), {"xen_guest_type": "PV"}, "unknown", "Nothing here"),
        (ptp(NO_DAEMON, -37), {}, "unknown", "TAI"),
        (ptp(NO_DAEMON, 1.6), {}, "wrong", "PTP clock"),
        (rtc(CHRONY, -20), {}, "unknown", "references disagree"),
        (ptp(CHRONY, -20), {}, "unknown", "chrony's time sources"),
        (rtc(TIMESYNCD._replace(by_daemon=OffsetReading("adjtimex", 0, 9)), 0.1), {}, "unknown", "set from the other"),
        (rtc(CHRONY._replace(by_daemon=OffsetReading("chronyc", 600, 0.01)), 0), {}, "wrong", "chrony's time"),
        (TIMESYNCD, {"rate": MeasuredRate(-7000.0, 300.0, "rtc")}, "unknown", "only at the right rate"),
    ],
)
def test_the_vote_in_a_guest(known, traits, verdict, words):
    found = checked(known, **GUEST, **traits)["correctness"]
    assert (found["offset"], words in found["offset_evidence"]) == (verdict, True), found["offset_evidence"]


@pytest.mark.parametrize(
    ("name", "command"),
    [
        ("chronyd", "chronyc makestep"),
        ("systemd-timesyncd", "restart systemd-"),
        ("ntpd", "Restart ntpd"),
        ("", "set-ntp"),
    ],
)
def test_the_advice_is_the_daemons_command_and_leaves_that_for_the_speed(name, command):
    fast, slow = (checked(ptp(References(name), 600), current, **GUEST) for current in ("tsc", "hpet"))
    assert (fast["advice"]["action"], command in fast["advice"]["summary"]) == ("synchronize", True)
    assert "clocksource" not in fast["findings"][0]["message"]
    assert slow["advice"] == checked(ptp(References(name), 0), "hpet", **GUEST)["advice"] | {"also": fast["advice"]}
    assert (slow["advice"]["fixable"], slow["correctness"]["code"]) == (True, "clock_offset_wrong")


def test_steps_that_were_corrected_are_only_a_warning():
    record = checked(CHRONY, log=[f"[ {at}.0] systemd-journald[1]: Time jumped backwards, rotating." for at in "1234"])
    assert (record["correctness"]["verdict"], record["findings"][0]["severity"]) == ("ok", "warning")
    assert codes(record) == ["time_jumped_backwards"]


@pytest.mark.parametrize(
    ("known", "traits", "ahead_s", "round_trip_s", "own", "verdict"),
    [
        (NO_DAEMON, {}, 0, 0.4, "ok", "ok"),
        (NO_DAEMON, {}, 600, 0.4, "ok", "wrong"),
        (rtc(NO_DAEMON, 0.1), GUEST, 7200, 0.4, "ok", "wrong"),
        (rtc(NO_DAEMON, 0.1), GUEST, 0, 0.4, "ok", "ok"),
        (NO_DAEMON, {}, 600, 0.4, "unknown", "unknown"),
        (NO_DAEMON, {}, 0, 5, "ok", "unknown"),
        (CHRONY, {}, 600, 0.4, "ok", "unknown"),
        (CHRONY, {}, 600, 0.4, "wrong", "ok"),
        (rtc(CHRONY, -20), GUEST, -20, 0.4, "ok", "wrong"),
        (ptp(CHRONY, -20), GUEST, 0, 0.4, "ok", "ok"),
        (ptp(NO_DAEMON, -20), GUEST, 0, 0.4, "ok", "unknown"),
    ],
)
def test_the_controller_votes_only_while_its_own_clock_is_right(
    monkeypatch, known, traits, ahead_s, round_trip_s, own, verdict
):
    monkeypatch.setattr(_controller_clock, "own_offset", lambda limit_s: Offset(own, "", 0.0, 0.01))
    record, by_host = checked(known, **traits), 1000 + ahead_s + round_trip_s / 2
    _controller_clock.add_controller_reference(record, (1000, 1002 + round_trip_s), (by_host, by_host + 2))
    assert (record["correctness"]["offset"], record["correctness"]["verdict"]) == (verdict, verdict)
    is_wrong = verdict == "wrong"
    assert ("clock_offset_wrong" in codes(record), record["advice"]["action"] == "synchronize") == (is_wrong, is_wrong)


@pytest.mark.parametrize(
    ("known", "verdict"), [(CHRONY, "ok"), (rtc(CHRONY, -900_000), "unknown"), (ptp(NO_DAEMON, 0), "unknown")]
)
def test_the_controllers_own_clock(monkeypatch, known, verdict):
    monkeypatch.setattr(Checker, "references", lambda self, ntp: known)
    assert _controller_clock.own_offset(1.0).verdict == verdict


@pytest.mark.parametrize(
    ("age_s", "error_ppm", "verdict"), [(2048, 300, "ok"), (2048, 900, "unknown"), (8000, 300, "unknown")]
)
def test_timesyncds_bound_grows_by_the_measured_rate(age_s, error_ppm, verdict):
    known = TIMESYNCD._replace(by_daemon=OffsetReading("adjtimex", 0.0, age_s * 500e-6))
    assert checked(known, rate=MeasuredRate(12.0, error_ppm, "rtc"))["correctness"]["offset"] == verdict
