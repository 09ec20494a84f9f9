"""The offset: its references, their vote, the time daemons' answers, and the controller's clock."""

import time

import pytest
from ansible_collections.timekeeping.linux.plugins.module_utils._daemons import ask as daemon
from ansible_collections.timekeeping.linux.plugins.module_utils._diagnosis.offset import Offset
from ansible_collections.timekeeping.linux.plugins.module_utils._host.records import (
    ClockChecks,
    MeasuredRate,
    NtpStatus,
    OffsetReading,
    References,
)
from ansible_collections.timekeeping.linux.plugins.module_utils._measure.checks import Checker, daemon_shows_rate
from ansible_collections.timekeeping.linux.plugins.module_utils._root import Root
from ansible_collections.timekeeping.linux.plugins.plugin_utils import _controller_clock

from tests.support.hosts import INVARIANT, codes, facts, warp_test, write_files

GUEST = {"flags": f"{INVARIANT} hypervisor"}
MEASURED = MeasuredRate(12.0, 400.0, "rtc")
CHRONY = References("chronyd", OffsetReading("chronyc", 0.00001, 0.0004), MeasuredRate(-9.0, 0.02, "chronyc"))
TIMESYNCD = References("systemd-timesyncd", OffsetReading("adjtimex", 0.0, 0.4))
NO_DAEMON = References("")
TRACKING = """Reference ID    : A9FEA97B (169.254.169.123)
System time     : 0.250000000 seconds slow of NTP time
Frequency       : 9.120 ppm fast
Skew            : 0.020 ppm
Root delay      : 0.002000000 seconds
Root dispersion : 0.001000000 seconds
Leap status     : Normal
"""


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
        (rtc(NO_DAEMON, 0.7), GUEST, "ok", "rtc", ["no_time_daemon"]),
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
        (rtc(NO_DAEMON, -20), {"max_offset_s": 30}, "ok", "the RTC"),
        (rtc(NO_DAEMON, 1.6), {}, "unknown", "does not show"),
        (rtc(NO_DAEMON, 0.7, 0.5), {}, "unknown", "does not show"),
        (rtc(NO_DAEMON, -19800.4), {}, "unknown", "local time"),
        (rtc(NO_DAEMON, 86400), {}, "wrong", "86,400.000 s"),
        (rtc(NO_DAEMON, -20), {"xen_guest_type": "PV"}, "unknown", "Nothing here"),
        (ptp(NO_DAEMON, -37), {}, "unknown", "TAI"),
        (ptp(NO_DAEMON, 1.6), {}, "wrong", "PTP clock"),
        (rtc(CHRONY, -20), {}, "unknown", "One reference is not enough"),
        (ptp(CHRONY, -20), {}, "unknown", "chrony's time sources"),
        (rtc(TIMESYNCD._replace(by_daemon=OffsetReading("adjtimex", 0, 9)), 0.1), {}, "unknown", "may have set it"),
        (rtc(CHRONY._replace(by_daemon=OffsetReading("chronyc", 600, 0.01)), 0), {}, "wrong", "chrony's time"),
        (TIMESYNCD, {"rate": MeasuredRate(-7000.0, 300.0, "rtc")}, "unknown", "only at the right rate"),
    ],
)
def test_the_vote_in_a_guest(known, traits, verdict, words):
    found = checked(known, **GUEST, **traits)["correctness"]
    assert (found["offset"], words in found["offset_evidence"]) == (verdict, True), found["offset_evidence"]


@pytest.mark.parametrize(
    ("name", "command"),
    [("chronyd", "chronyc makestep"), ("systemd-timesyncd", "restart systemd-"), ("ntpd", "ntpd -gq"), ("", "set-ntp")],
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
    _controller_clock.with_controller(record, (1000, 1002 + round_trip_s), (by_host, by_host + 2))
    assert (record["correctness"]["offset"], record["correctness"]["verdict"]) == (verdict, verdict)
    is_wrong = verdict == "wrong"
    assert ("clock_offset_wrong" in codes(record), record["advice"]["action"] == "synchronize") == (is_wrong, is_wrong)


@pytest.mark.parametrize(
    ("known", "verdict"), [(CHRONY, "ok"), (rtc(CHRONY, -900_000), "unknown"), (ptp(NO_DAEMON, 0), "unknown")]
)
def test_the_controllers_own_clock(monkeypatch, known, verdict):
    monkeypatch.setattr(Checker, "references", lambda self, ntp: known)
    assert _controller_clock.own_offset(1.0).verdict == verdict


def ask(tmp_path, monkeypatch, name, client, script, ntp=None):
    write_files(tmp_path, {"proc/1/comm": "systemd\n", "proc/412/comm": f"{name}\n"})
    if script:
        (tmp_path / client).write_text(f"#!/bin/sh\nPATH=/usr/bin:/bin\n{script}\n")
        (tmp_path / client).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(daemon, "CLIENT_TIMEOUT_S", 0.2 if "sleep" in script else 30)
    return daemon.ask_daemon(daemon.find_daemon(Root(str(tmp_path))), ntp)


def test_what_the_clients_say(tmp_path, monkeypatch):
    known = ask(tmp_path, monkeypatch, "chronyd", "chronyc", f"echo '{TRACKING}'")
    assert known == References("chronyd", ("chronyc", -0.25, 0.002), (9.12, 0.02, "chronyc"))
    answer = "echo 'leap=00, refid=192.0.2.1, offset=+250.000, rootdelay=2.0,\nrootdisp=1.0'"
    assert ask(tmp_path, monkeypatch, "ntpd", "ntpq", answer) == References("ntpd", ("ntpq", -0.25, 0.002))


@pytest.mark.parametrize(
    ("name", "client", "script", "cause"),
    [
        ("chronyd", "chronyc", "", "chronyc could not be run: No such file"),
        ("chronyd", "chronyc", "exec sleep 600", "chronyc gave no answer"),
        ("chronyd", "chronyc", "sleep 20; true", "chronyc gave no answer"),
        ("chronyd", "chronyc", "echo '506 Cannot talk to daemon'; exit 1", "506 Cannot talk"),
        ("chronyd", "chronyc", r"printf 'Systemzeit : 0,25 Sekunden zu langsam \377'", "usual English"),
        ("chronyd", "chronyc", f"echo '{TRACKING.replace('A9FEA97B', '7F7F0101')}'", "not synchronized"),
        ("ntpd", "ntpq", "echo 'leap=11, refid=INIT, offset=0.0, rootdelay=0.0, rootdisp=0.1'", "not synchronized"),
        ("ntpd", "ntpq", "echo 'ntpq: read: Connection refused'", "usual report"),
    ],
)
def test_a_client_that_gives_no_answer_is_named(tmp_path, monkeypatch, name, client, script, cause):
    started = time.monotonic()
    found = checked(ask(tmp_path, monkeypatch, name, client, script))["correctness"]
    assert (found["offset"], cause in found["offset_evidence"]) == ("unknown", True), found["offset_evidence"]
    assert time.monotonic() - started < 19, "it must not wait for a child of the client"


def test_without_a_client_the_kernels_bound_serves(tmp_path, monkeypatch):
    ntp = NtpStatus(False, 3.0, OffsetReading("adjtimex", 0.0, 0.02))
    found = checked(ask(tmp_path, monkeypatch, "chronyd", "chronyc", "", ntp))["correctness"]
    assert (found["offset"], found["offset_source"]) == ("ok", "adjtimex")


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"proc/1/comm": "systemd", "proc/77/comm": "systemd-timesyn"}, "systemd-timesyncd"),
        ({"proc/1/comm": "systemd", "proc/77/status": ""}, ""),
        ({"proc/77/comm": "python3"}, None),
        ({"proc/1/comm": "pause", "run/.containerenv": ""}, None),
    ],
    ids=["found", "none", "hidepid", "container"],
)
def test_no_daemon_is_claimed_only_where_one_could_be_seen(tmp_path, files, expected):
    assert daemon.find_daemon(Root(str(write_files(tmp_path, files)))) == expected
