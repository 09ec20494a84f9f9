"""What the time daemons say, and why one keeps no time. Each report is read from a client and from a paste."""

import time

import pytest
from ansible_collections.timekeeping.linux.plugins.module_utils._daemons import ask
from ansible_collections.timekeeping.linux.plugins.module_utils._daemons.processes import find_setters, leading_daemon
from ansible_collections.timekeeping.linux.plugins.module_utils._diagnosis.facts import parse_facts, without_offset
from ansible_collections.timekeeping.linux.plugins.module_utils._display.metrics import host_metrics
from ansible_collections.timekeeping.linux.plugins.module_utils._host.records import (
    ClockChecks,
    NtpStatus,
    OffsetReading,
)
from ansible_collections.timekeeping.linux.plugins.module_utils._measure.checks import daemon_shows_rate
from ansible_collections.timekeeping.linux.plugins.module_utils._root import Root

from tests.support.hosts import codes, facts, message_of, warp_test, write_files

FINDING = "time_daemon_unsynchronized"
UPTIME_S = 90_000
CLIENTS = {"chronyd": "chronyc", "ntpd": "ntpq", "systemd-timesyn": "timedatectl"}
TRACKING = """Reference ID    : A9FEA97B (169.254.169.123)
System time     : 0.250000000 seconds slow of NTP time
Frequency       : 9.120 ppm fast
Residual freq   : +0.000 ppm
Skew            : 0.020 ppm
Root delay      : 0.002000000 seconds
Root dispersion : 0.001000000 seconds
Leap status     : Normal
"""
FAR_OFF = TRACKING.replace("0.250000000", "900.000000000")
NOT_TRACKING = "Reference ID    : 00000000 ()\nLeap status     : Not synchronised\n"
SERVER_WITHOUT_TIME = """Remote address  : 192.0.2.1 (C0000201)
Leap status     : Not synchronised
Root dispersion : 1.000000 seconds
Total valid RX  : 9
"""
ZERO_BOUND = NtpStatus(True, 3.0, OffsetReading("adjtimex", 0.0, 0.0005))


def chrony(*rows, unresolved=0):
    """Each row is a source's mark and its reach."""
    table = [
        f"^{mark} 192.0.2.{n}    2   6   {reach}    35   -12us[  -30us] +/- 9ms"
        for n, (mark, reach) in enumerate(rows, 1)
    ]
    activity = [f"{len(rows)} sources online", "0 sources offline", f"{unresolved} sources with unknown address"]
    return "\n".join(["MS Name/IP address  Stratum Poll Reach LastRx Last sample", "=" * 79, *table, *activity, ""])


def peers(*rows):
    return "\n".join(["     remote    refid      st t when poll reach   delay   offset  jitter", *rows, ""])


def timesyncd(servers, answered_s_ago=None):
    lines = [f"SystemNTPServers={servers}", "PollIntervalMinUSec=32s", "PollIntervalMaxUSec=34min 8s"]
    if answered_s_ago is not None:
        lines.append(f"NTPMessage={{ Leap=0, DestinationTimestamp={utc(answered_s_ago)} UTC, PacketCount=3 }}")
    return "\n".join([f"Universal time: {utc(0)}", *lines, ""])


def utc(seconds_ago):
    return time.strftime("%a %F %T", time.gmtime(time.time() - seconds_ago))


def stat(pid, name, age_s):
    return f"{pid} ({name}) S{' 0' * 18} {(UPTIME_S - age_s) * 100} 0 0\n"


def process(pid, name, age_s=5000, **files):
    files = {"comm": f"{name}\n", "stat": stat(pid, name, age_s), **files}
    return {f"proc/{pid}/{file}": text for file, text in files.items()}


def proc(directory, *processes):
    files = {"proc/1/comm": "systemd\n", "proc/uptime": f"{UPTIME_S}.00 1.00\n"}
    return Root(
        str(write_files(directory, {**files, **{name: text for each in processes for name, text in each.items()}}))
    )


@pytest.fixture
def asked(tmp_path, monkeypatch):
    def references(name, script, ntp=None, others=(), **traits):
        if script and name in CLIENTS:
            (tmp_path / CLIENTS[name]).write_text(f"#!/bin/sh\nPATH=/usr/bin:/bin\n{script}\n")
            (tmp_path / CLIENTS[name]).chmod(0o755)
        monkeypatch.setenv("PATH", str(tmp_path))
        monkeypatch.setattr(ask, "CLIENT_TIMEOUT_S", 0.2 if "sleep" in script else 30)
        return ask.ask_daemon(find_setters(proc(tmp_path, process(412, name, **traits), *others)), ntp)

    return references


def printing(text):
    return f"cat <<'END'\n{text}\nEND"


def live(known, current="tsc", **traits):
    checks = ClockChecks(warp_test=warp_test("pass"), references=known)
    return facts(current, "tsc hpet", live="vdso" if current == "tsc" else "syscall", checks=checks, **traits)


SILENT_PEER = " 192.0.2.1   .INIT.   16 u    -   64    0    0.000   0.000   0.000"
REPORTS = [
    ("chronyd", TRACKING + chrony(("*", 377), ("x", 377), ("?", 0)), None, ""),
    ("chronyd", TRACKING + chrony(("*", 377)) + SERVER_WITHOUT_TIME, None, ""),
    ("chronyd", NOT_TRACKING + chrony(("?", 1)), None, ""),
    ("chronyd", NOT_TRACKING + chrony(), "no_source", "chrony.conf"),
    ("chronyd", NOT_TRACKING + chrony(unresolved=8), "no_answer", "no address"),
    ("chronyd", NOT_TRACKING + chrony(("?", 0), ("?", 0)), "no_answer", "192.0.2.1, 192.0.2.2"),
    ("chronyd", TRACKING + chrony(("*", 0)), "no_answer", "UDP port 123"),
    ("chronyd", FAR_OFF + chrony(("x", 377), ("x", 17)), "servers_disagree", "Do not step"),
    ("chronyd", NOT_TRACKING + chrony(("?", 0)) + SERVER_WITHOUT_TIME, "server_without_time", "192.0.2.1"),
    ("chronyd", NOT_TRACKING + chrony(("~", 377)), "unknown", "accepts none"),
    ("chronyd", NOT_TRACKING, "unknown", "chronyc -n sources"),
    ("ntpd", peers("*192.0.2.1   .GPS.   1 u   21   64  377    0.812   0.117   0.104", SILENT_PEER), None, ""),
    ("ntpd", peers(SILENT_PEER.replace("INIT", "STEP")), None, ""),
    ("ntpd", "No association ID's returned\n", "no_source", "ntp.conf"),
    ("ntpd", peers(SILENT_PEER), "no_answer", "192.0.2.1"),
    ("ntpd", peers(" 0.pool.example  .POOL.  16 p    -   64    0    0.000   0.000   0.000"), "no_answer", "no address"),
    ("ntpd", peers(SILENT_PEER.replace(" -", " 9")), "server_without_time", "192.0.2.1"),
    (
        "ntpd",
        peers(*["x192.0.2.1   .GPS.   1 u   21   64  377    0.812  9e5   0.1".replace("9e5", "900000.0")] * 2),
        "servers_disagree",
        "majority",
    ),
    ("systemd-timesyn", timesyncd("ntp.example", answered_s_ago=2000), None, ""),
    ("systemd-timesyn", timesyncd(""), "no_source", "NTP="),
    ("systemd-timesyn", timesyncd("ntp.example"), "no_answer", "ntp.example"),
    ("systemd-timesyn", timesyncd("ntp.example", answered_s_ago=86400), "no_answer", "ntp.example"),
]


@pytest.mark.parametrize(("name", "report", "cause", "words"), REPORTS, ids=range(len(REPORTS)))
@pytest.mark.parametrize("age_s", [5000, 20])
def test_a_client_and_a_paste_give_the_same_cause(asked, explain, name, report, cause, words, age_s):
    pasted = explain("current_clocksource:tsc", f"/proc/uptime:{UPTIME_S}.00 1.00", stat(412, name, age_s), report)
    cause = cause if age_s == 5000 else None  # a daemon that has just started has had no time
    for record in (live(asked(name, printing(report), age_s=age_s)), pasted):
        assert record["correctness"]["daemon_fault"] == cause
        assert record["correctness"]["verdict"] != "wrong"
        assert (record["advice"]["code"], record["advice"]["action"]) == (
            (FINDING, "synchronize") if cause else (None, "none")
        )
        if cause:
            assert words in message_of(record, FINDING)
            assert "makestep" not in str(record)


def test_the_finding_has_a_metric_and_changes_nothing_that_a_change_goes_by(asked):
    known = asked("chronyd", printing(NOT_TRACKING + chrony()))
    fast, slow = (parse_facts(live(known, current)) for current in ("tsc", "hpet"))
    assert "timekeeping_daemon_unsynchronized 1" in host_metrics(fast)
    assert (slow.advice.action, slow.advice.also.code) == ("switch", FINDING)
    assert (without_offset(fast).advice.code, without_offset(slow).advice.also) == (None, None)


def test_a_wrong_offset_is_not_stepped_by_a_daemon_that_keeps_no_time(asked):
    known = asked("chronyd", printing(FAR_OFF + chrony(("x", 377), ("x", 377))))
    record = live(known._replace(by_hypervisor=OffsetReading("ptp", 60.0, 0.001)))
    assert (record["advice"]["code"], "Do not step" in record["advice"]["summary"]) == ("clock_offset_wrong", True)


JUMPS = [f"[ {at}.0] systemd-journald[1]: Time jumped backwards, rotating." for at in "123"]


@pytest.mark.parametrize(
    ("others", "traits", "log", "words"),
    [
        ([process(500, "systemd-timesyn")], {}, [], "chronyd and systemd-timesyncd"),
        ([process(500, "systemd-timesyn")], {"cmdline": "chronyd\0-x\0"}, [], None),
        ([process(500, "ntpd", status="NSpid:\t500\t1\n")], {}, [], None),
        ([process(500, "phc2sys")], {}, [], None),
        ([process(500, "vmtoolsd")], {}, [], None),
        ([process(500, "vmtoolsd")], {}, JUMPS, "vmtoolsd"),
        ([{"sys/module/hv_utils/refcnt": "0"}], {}, JUMPS, "Hyper-V"),
    ],
)
def test_something_else_sets_the_clock(asked, others, traits, log, words):
    record = live(asked("chronyd", printing(TRACKING), others=others, **traits), log=log)
    assert record["correctness"]["daemon_fault"] == (words and "another_setter")
    assert words is None or words in message_of(record, FINDING)


TIMED_OUT = "systemd-timesyncd[9]: Timed out waiting for reply from 192.0.2.1:123 (ntp.example)."
NO_MAJORITY = "chronyd[9]: Can't synchronise: no majority"


@pytest.mark.parametrize(
    ("texts", "cause"),
    [
        ([NO_MAJORITY], "servers_disagree"),
        ([NO_MAJORITY, "chronyd[9]: Selected source 192.0.2.1"], None),
        (["chronyd[9]: Can't synchronise: no selectable sources"], "no_answer"),
        (["ntpd[9]: no servers reachable"], "no_answer"),
        ([TIMED_OUT], None),
        ([TIMED_OUT] * 3, "no_answer"),
        ([*[TIMED_OUT] * 3, "systemd-timesyncd[9]: Contacted time server 192.0.2.2:123 (ntp.example)."], None),
    ],
)
def test_what_a_daemon_logged(explain, texts, cause):
    record = explain(*(f"May 10 11:00:{second:02} db1 {text}" for second, text in enumerate(texts)))
    assert record["correctness"]["daemon_fault"] == cause


def test_what_the_clients_say(asked):
    known = asked("chronyd", printing(TRACKING) + "\necho 501 Not authorised; exit 1")
    assert known[:3] == ("chronyd", ("chronyc", -0.25, 0.002), (9.12, 0.02, "chronyc"))
    known = asked("ntpd", printing("leap=00, refid=192.0.2.1, offset=5.2e-05, rootdelay=2.0,\nrootdisp=1.0"))
    assert known.by_daemon == ("ntpq", pytest.approx(-5.2e-8), 0.002)


@pytest.mark.parametrize(("residual", "shows_rate"), [("+0.002", True), ("+3015.000", False)])
def test_a_large_residual_makes_chronys_frequency_no_reading_of_the_rate(asked, residual, shows_rate):
    known = asked("chronyd", printing(TRACKING.replace("+0.000", residual)))
    assert daemon_shows_rate(ClockChecks(references=known)) == shows_rate


@pytest.mark.parametrize(
    ("name", "script", "cause"),
    [
        ("chronyd", "", "chronyc could not be run: No such file"),
        ("chronyd", "exec sleep 600", "chronyc gave no answer"),
        ("chronyd", "sleep 20; true", "chronyc gave no answer"),
        ("chronyd", "echo '506 Cannot talk to daemon'; exit 1", "506 Cannot talk"),
        ("chronyd", r"printf 'Systemzeit : 0,25 Sekunden zu langsam \377'", "usual English"),
        ("chronyd", printing(TRACKING.replace("A9FEA97B", "7F7F0101")), "not synchronized"),
        ("ntpd", "echo 'leap=11, refid=INIT, offset=0.0, rootdelay=0.0, rootdisp=0.1'", "not synchronized"),
        ("ntpd", "echo 'ntpq: read: Connection refused'", "usual English"),
    ],
)
def test_a_client_that_gives_no_offset_is_named(asked, name, script, cause):
    started = time.monotonic()
    found = live(asked(name, script))["correctness"]
    assert (found["offset"], cause in found["offset_evidence"]) == ("unknown", True), found["offset_evidence"]
    assert time.monotonic() - started < 19, "it must not wait for a child of the client"


@pytest.mark.parametrize(
    ("name", "synchronized", "verdict"),
    [
        ("chronyd", False, "ok"),
        ("systemd-timesyn", True, "ok"),
        ("systemd-timesyn", False, "unknown"),
        ("phc2sys", True, "unknown"),
        ("ptp4l", True, "unknown"),
        ("ntpd", True, "unknown"),
    ],
)
def test_whose_bound_in_the_kernel_shows_the_offset(asked, name, synchronized, verdict):
    record = live(asked(name, "", ZERO_BOUND._replace(synchronized=synchronized)))
    assert (record["correctness"]["offset"], FINDING in codes(record)) == (verdict, False)


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"proc/1/comm": "systemd", **process(77, "systemd-timesyn")}, "systemd-timesyncd"),
        ({"proc/1/comm": "systemd", **process(77, "phc2sys"), **process(78, "chronyd")}, "chronyd"),
        ({"proc/1/comm": "systemd", "proc/77/status": ""}, ""),
        ({"proc/1/comm": "systemd", **process(77, "chronyd", status="NSpid:\t77\t1\n")}, None),
        ({"proc/77/comm": "python3"}, None),
        ({"proc/1/comm": "pause", "run/.containerenv": ""}, None),
    ],
    ids=["found", "two", "none", "in a container", "hidepid", "from a container"],
)
def test_no_daemon_is_claimed_only_where_one_could_be_seen(tmp_path, files, expected):
    assert leading_daemon(find_setters(Root(str(write_files(tmp_path, files))))) == expected
