"""The order, the rate and the offset in real guests, by the tool and by the audit, with no options."""

import json
import time

import pytest

from tests.lab.daemons import install, start_chrony, start_timesyncd
from tests.lab.downloads import apt_for
from tests.lab.guest import Guest
from tests.lab.packages import SUITE
from tests.lab.playbooks import Operator
from tests.lab.waiting import wait_until
from tests.support.tool import tool_bytes

pytestmark = pytest.mark.system

TRIES = 6
NO_STRAY_FINDINGS = "no-watchdog"  # a watchdog logs a skipped check whenever the emulator stalls
READ_PTP = "python3 -c 'import os, time; print(time.clock_gettime(~os.open(\"/dev/ptp0\", 0) << 3 | 3))'"


def by_tool(guest, expected):
    """On a busy machine the order or the rate can be unknown, which is no wrong answer."""
    guest.put("/usr/local/bin/timekeeping", tool_bytes(), 0o755)
    for __ in range(TRIES):
        *text, status = guest.ssh("timekeeping --json; echo $?").splitlines()
        facts = json.loads("".join(text))
        if is_as(expected, facts):
            assert (status == "2") == ("wrong" in expected)
            return facts
    raise AssertionError(f"never {expected}")


def is_as(expected, facts):
    found = facts["correctness"]
    print(found["order_evidence"], found["rate_evidence"], found["offset_evidence"], sep="\n")
    pairs = list(zip((found[part] for part in ("order", "rate", "offset")), expected.split(), strict=True))
    assert all(seen in ("unknown", wanted) or wanted == "any" for seen, wanted in pairs), pairs
    return all(wanted in ("any", seen) for seen, wanted in pairs)


def by_both(ansible, guest, expected):
    operator = Operator(ansible, guest)
    assert any(is_as(expected, operator.run("audit", "--become")[1]["facts"]) for __ in range(TRIES))
    return by_tool(guest, expected)


def stays_on_tsc(guest):
    """Under both `fix` and the guard."""
    assert "refused (clock_rate_wrong)" in guest.ssh("timekeeping fix", check=False)
    guest.ssh("timekeeping guard --action fall_back", check=False)
    return guest.clocksource == "tsc"


@pytest.mark.alone
def test_a_guest_without_a_daemon_is_unknown_until_it_is_paused(lab):
    guest = lab.start("web1", NO_STRAY_FINDINGS)
    assert [finding["code"] for finding in by_tool(guest, "any any unknown")["findings"]] == ["no_time_daemon"]
    guest.pause(5)
    assert by_tool(guest, "any any wrong")["advice"]["action"] == "synchronize"


@pytest.mark.slow
def test_offsets_in_a_guest_without_a_daemon(lab, ansible):
    guest = lab.start("web1")
    assert by_tool(guest, "ok ok unknown")["correctness"]["verdict"] == "unknown"
    assert json.loads(guest.ssh("taskset -c 0 timekeeping --json"))["correctness"]["warp_test"]["cpus_reserved"] == [1]
    guest.pause(20)
    assert by_both(ansible, guest, "ok ok wrong")["correctness"]["offset_s"] == pytest.approx(-20, abs=2)
    guest.catch_up()
    guest.ssh("date -s '10 minutes'")
    assert by_both(ansible, guest, "ok ok wrong")["correctness"]["offset_s"] == pytest.approx(600, abs=2)
    for __ in range(4):
        guest.ssh("date -s '-1 minute'; logger stepped; sleep 1")
    guest.catch_up()
    by_tool(guest, "ok ok unknown")
    guest.ssh("date -s '-330 minutes'")  # as if the RTC kept India's time
    assert "local time" in by_tool(guest, "ok ok unknown")["correctness"]["offset_evidence"]


@pytest.mark.slow
@pytest.mark.parametrize(("start", "source"), [(start_chrony, "chronyc"), (start_timesyncd, "adjtimex")])
def test_a_healthy_guest_with_a_daemon(lab, ansible, start, source):
    start(guest := lab.start("web1", NO_STRAY_FINDINGS))
    facts = by_both(ansible, guest, "ok ok ok")
    assert (facts["correctness"]["offset_source"], facts["findings"]) == (source, [])


@pytest.mark.slow
def test_an_ntpd_without_a_server_is_named(lab):
    install(guest := lab.start("web1"), "ntpsec", "python3-ntp", "netbase", "libbsd0", "libmd0")
    guest.ssh("echo 'restrict 127.0.0.1' >/etc/ntp.conf && ntpd -c /etc/ntp.conf && sleep 3")
    print(guest.ssh("ntpq -n -c rv 127.0.0.1"))  # its first run compiles it, which takes an emulator too long
    guest.ssh("date -s '-330 minutes'")  # so that the RTC abstains
    assert "ntpd is not synchronized" in by_tool(guest, "any any unknown")["correctness"]["offset_evidence"]


@pytest.mark.slow
def test_a_chrony_that_is_slewing_shows_the_offset_and_a_right_rate(lab):
    start_chrony(guest := lab.start("web1"), ahead_s=600)
    assert "chronyc makestep" in by_tool(guest, "ok ok wrong")["advice"]["summary"]
    guest.ssh("chronyc makestep; sleep 10")
    by_tool(guest, "ok ok unknown")  # the RTC now speaks against chrony


@pytest.mark.slow
def test_a_quarter_too_fast_is_left(lab):
    guest = lab.start("web1", "wrong-rate")
    # This machine's interval encloses the guest's, so no delay can make a right clock look fast.
    started, guest_started = time.monotonic(), guest.uptime
    assert by_tool(guest, "ok wrong any")["verdict"] == "fast"
    wait_until(
        lambda: guest.uptime - guest_started > 1.15 * (time.monotonic() - started) + 1,
        "the guest's clock to gain 15% on this machine's",
        interval_s=2,
    )
    assert ("(fell_back)" in guest.ssh("timekeeping fix"), guest.clocksource) == (True, "hpet")


@pytest.mark.slow
def test_timesyncd_hides_no_wrong_rate(lab, ansible):
    start_timesyncd(guest := lab.start("web1", "slightly-wrong-rate"))
    found = by_both(ansible, guest, "ok wrong any")["correctness"]
    assert (found["rate_ppm"], found["offset"] != "ok") == (pytest.approx(20_400, abs=3000), True)


@pytest.mark.slow
def test_a_wrong_rate_that_chrony_corrects_stays_on_tsc(lab):
    start_chrony(guest := lab.start("web1", "slightly-wrong-rate"))
    assert by_tool(guest, "ok wrong any")["correctness"]["held_back"] == "corrected"
    assert stays_on_tsc(guest)


@pytest.mark.slow
def test_a_guest_under_a_slewing_hypervisor_stays_on_tsc(lab):
    guest = lab.boot_with_scaled_clocks("web1", wall=1.083)
    assert by_tool(guest, "ok wrong any")["correctness"]["held_back"] == "may_be_slewing"
    assert stays_on_tsc(guest)


@pytest.mark.slow
def test_a_live_migration_to_another_tsc_frequency(lab, ansible):
    source, target = lab.boot_with_scaled_clocks("web1", monotonic=0.98), Guest(lab.directory / "web2")
    by_tool(source, "ok ok any")
    source.migrate_to(target)
    time.sleep(2)
    assert by_both(ansible, target, "ok wrong any")["correctness"]["rate_ppm"] == pytest.approx(-20_000, abs=3000)


@pytest.mark.slow
def test_an_inner_guest_is_judged_against_ptp_kvm(lab, tmp_path):
    def scenario(guest):
        release = guest.ssh("uname -r")
        with apt_for(SUITE) as apt:
            apt.unpack([f"linux-image-{release}"], tmp_path)
        guest.put("/root/ptp_kvm.ko", next(tmp_path.rglob("ptp_kvm.ko")).read_bytes())
        guest.hypervisor.catch_up()
        guest.ssh(f"insmod /root/ptp_kvm.ko && date -s @$({READ_PTP})")
        facts = by_tool(guest, "any ok any")
        assert facts["correctness"]["rate_source"] == facts["correctness"]["offset_source"] == "ptp"
        guest.ssh("date -s '10 minutes'")
        assert by_tool(guest, "any ok wrong")["correctness"]["offset_s"] == pytest.approx(600, abs=10)
        assert by_tool(guest.hypervisor, "any any any")["platform"]["runs_guests"]

    lab.run_unless_frozen("web1", "kvm-clock", scenario)
