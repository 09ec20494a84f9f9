"""The guard's rounds, on simulated hosts. tests/lab/test_guard.py has the real kernel and the real service."""

import random

import pytest
from ansible_collections.timekeeping.linux.plugins.module_utils._errors import TimekeepingError
from ansible_collections.timekeeping.linux.plugins.module_utils._guard.order import CPUS_PER_ROUND

from tests.support.hosts import INVARIANT, VARIABLE, codes
from tests.support.simulator.engine import outcome, run_role
from tests.support.simulator.guard import SimulatedGuard
from tests.support.simulator.writes import refusing

XEN_HVM = {
    "sources": ["xen", "tsc", "hpet"],
    "files": {"sys/hypervisor/type": "xen", "sys/hypervisor/guest_type": "HVM"},
}


def test_a_healthy_host_is_logged_once_and_left_alone(new_host):
    guard = SimulatedGuard(new_host())
    for __ in range(3):
        assert guard.round().correctness.verdict == "ok"
    assert (guard.host.current(), len(guard.lines), guard.host.logs_read, guard.host.rates_measured) == ("tsc", 1, 1, 1)
    assert (guard.metric('time_verdict{verdict="ok"}'), guard.metric("guard_fallbacks_total")) == (1, 0)
    assert (guard.metric("read_duration_seconds"), guard.metric("warp_bound_seconds")) == (25e-9, 50e-9)


def test_a_confirmed_warp_moves_the_host_for_good_and_the_audit_says_why(new_host):
    guard = SimulatedGuard(host := new_host(), switch=True)
    guard.round()
    host.update(skewed=True)
    assert guard.round().current == host.current() == "hpet"
    assert "ran backwards" in guard.lines[1]
    assert "Switched from tsc to hpet" in guard.lines[2]
    assert (guard.metric("guard_fallbacks_total"), guard.metric('time_verdict{verdict="ok"}')) == (1, 1)
    assert guard.metric("fallback_timestamp_seconds") == pytest.approx(guard.metrics.stat().st_mtime, abs=60)
    facts = host.facts()
    assert (facts["fallback"]["code"], facts["advice"]["code"]) == ("time_runs_backwards", "tsc_fallback")

    host.update(skewed=False)
    for __ in range(3):
        guard.round()
    run_role(host, runtime=True)  # it installs the boot unit, which this guard came without
    assert (outcome(run_role(host, runtime=True)), host.current()) == ("unchanged tsc_fallback", "hpet")
    assert (outcome(run_role(host, runtime=True, clear_fallback=True)), host.state["override"]) == (
        "changed switched",
        "",
    )


@pytest.mark.parametrize(
    ("settings", "verdicts"),
    [
        ({}, ["inconclusive"]),
        ({}, ["fail", "pass"]),
        ({}, ["fail", "inconclusive"]),
        ({"action": "report"}, ["fail", "fail"]),
    ],
)
def test_nothing_less_than_two_failed_tests_moves_it(new_host, settings, verdicts):
    guard = SimulatedGuard(host := new_host(), **settings)
    host.update(verdicts=verdicts)
    guard.round()
    assert (host.state["override"], host.facts()["fallback"]) == ("", None)


def test_it_takes_the_best_source_that_passes(new_host):
    host = new_host(sources=["tsc", "kvm-clock", "hpet", "acpi_pm"], skewed=True, derived_from_tsc=["kvm-clock"])
    assert SimulatedGuard(host).round().current == "hpet"


def test_with_no_source_that_passes_it_stays_says_so_and_tries_again_later(new_host):
    guard = SimulatedGuard(host := new_host(skewed=True, derived_from_tsc=["hpet", "acpi_pm"]))
    assert guard.round().correctness.verdict == "wrong"
    assert (host.current(), host.record().wrong) == ("tsc", ["acpi_pm", "hpet", "tsc"])
    assert "Take it out of service" in guard.lines[-1]
    host.update(derived_from_tsc=[])
    assert guard.round().current == "tsc"
    assert SimulatedGuard(host).round().current == "tsc", "a restart does not cut the pause short"
    host.pass_time(3600)
    assert guard.round().current == "hpet"


def test_it_never_moves_to_a_coarse_source(new_host):
    coarse = SimulatedGuard(new_host(sources=["tsc", "refined-jiffies", "jiffies"], skewed=True))
    assert coarse.round().current == "tsc"


@pytest.mark.parametrize(
    ("traits", "source", "measured"),
    [
        ({"ppm": {"tsc": 7000.0}}, "hpet", None),
        ({"ppm": {"tsc": 7000.0}, "daemon": False}, "hpet", None),
        ({"ppm": {"tsc": 7000.0}, "rtc": False}, "tsc", 1),
        ({"slewing_ppm": 7000.0}, "tsc", 1),
        ({"daemon": False}, "tsc", 1),
    ],
)
def test_a_rate_moves_it_only_against_a_second_clock_and_is_measured_seldom(new_host, traits, source, measured):
    guard = SimulatedGuard(new_host(**traits))
    assert [guard.round().current for __ in range(3)] == [source] * 3
    assert measured in (None, guard.host.rates_measured)


@pytest.mark.parametrize("count", [2, 17, 64, 255])
def test_a_large_host_is_covered_over_several_rounds(new_host, count):
    guard = SimulatedGuard(new_host(online=f"0-{count - 1}"))
    rounds = -(-count // CPUS_PER_ROUND)
    verdicts = [guard.round().correctness.verdict for __ in range(rounds + 1)]
    first, *later = guard.host.tested
    assert (set(verdicts), len(first), len({cpu for cpus in later for cpu in cpus})) == ({"ok"}, count, count)
    assert max(map(len, later)) <= CPUS_PER_ROUND + 1


def test_a_small_skew_on_a_large_host_is_found_within_one_tour_and_stays_found(new_host):
    chance = random.Random(12)
    for skewed in ({chance.randrange(64)}, {0}, set(range(1, 64, 2)), set(range(32, 64))):
        (guard := SimulatedGuard(new_host(online="0-63"), action="report")).round()
        guard.host.update(skewed=True, skewed_cpus=sorted(skewed))
        verdicts = [guard.round().correctness.verdict for __ in range(64 // CPUS_PER_ROUND + 4)]
        assert verdicts[64 // CPUS_PER_ROUND - 1 :] == ["wrong"] * 5, skewed


def test_the_workers_are_kept_until_the_next_observation(new_host):
    (guard := SimulatedGuard(host := new_host())).round()
    after_start, endings = host.workers_ended, []
    for __ in range(70):
        guard.round()
        endings.append(host.workers_ended - after_start)
    assert (endings[50], endings[-1]) == (0, 1)


def test_a_cpu_that_has_warped_stays_suspect_until_a_long_test_clears_it(new_host):
    (guard := SimulatedGuard(host := new_host(), action="report")).round()
    host.update(verdicts=["fail", "inconclusive", "inconclusive", "pass"])
    assert [guard.round().correctness.order for __ in range(4)] == ["wrong", "wrong", "wrong", "ok"]
    assert (host.brief_tests, guard.round().correctness.order, host.brief_tests) == (1, "ok", 2)


def test_a_warp_that_a_busy_host_could_not_confirm_is_tried_again(new_host):
    guard = SimulatedGuard(host := new_host(verdicts=["fail", *["inconclusive"] * 4, "fail"]))
    assert [guard.round().current for __ in range(3)] == ["tsc", "tsc", "hpet"]
    assert (sum("did not confirm" in line for line in guard.lines), host.record().wrong) == (1, ["tsc"])


def test_a_busy_host_gets_one_long_test_a_minute(new_host):
    guard = SimulatedGuard(host := new_host(starved_on=["tsc"]))
    assert {guard.round(may_fail=True).correctness.order for __ in range(25)} == {"unknown"}
    assert (host.brief_tests, len(host.tested)) == (2, 27)


@pytest.mark.parametrize("rounds", [1, 2, 7])
def test_a_host_whose_cpus_are_slow_to_wake_is_tested_in_every_round(new_host, rounds):
    guard = SimulatedGuard(host := new_host(slow_to_wake=True))
    assert {guard.round().correctness.order for __ in range(rounds)} == {"ok"}
    host.update(skewed=True)
    assert guard.round().current == "hpet"


def pause(host):
    host.pause(20)


def stall(host):
    host.pass_time(20)


def suspend(host):
    host.asleep_s, host.rtc_s, host.set_by_s = 20, host.rtc_s + 20, 20


@pytest.mark.parametrize(
    ("interrupt", "kind", "offset"),
    [(pause, "pause", "wrong"), (stall, "pause", "unknown"), (suspend, "resume", "unknown")],
)
def test_an_interruption_is_logged_counted_and_tested_at_once(new_host, interrupt, kind, offset):
    guard = SimulatedGuard(host := new_host(online="0-31", daemon=False, flags=f"{INVARIANT} hypervisor"))
    for __ in range(4):
        guard.round()
    interrupt(host)
    assert (guard.round().correctness.offset, len(host.tested[-1]), host.rates_measured) == (offset, 32, 2)
    for __ in range(4):
        guard.round()
    assert ("20.0 s" in guard.lines[1], len(guard.lines)) == (True, 3)
    assert guard.metric(f'guard_interruptions_total{{kind="{kind}"}}') == 1
    assert guard.metric(f'guard_interrupted_seconds_total{{kind="{kind}"}}') == pytest.approx(20, abs=0.1)


@pytest.mark.parametrize("daemon", [False, "systemd-timesyncd"])
@pytest.mark.parametrize("ppm", [-80_000.0, -20_000.0, 2000.0, 20_000.0])
def test_a_migration_to_another_frequency_is_seen_within_three_rounds_and_is_no_pause(new_host, daemon, ppm):
    guard = SimulatedGuard(host := new_host(daemon=daemon), action="report")
    for __ in range(20):
        guard.round()
    host.update(ppm={"tsc": ppm})
    assert [guard.round().correctness.rate for __ in range(20)][2:] == ["wrong"] * 18
    counts = [guard.metric(f'guard_interruptions_total{{kind="{kind}"}}') for kind in ("rate_change", "pause")]
    assert (counts, host.rates_measured) == ([1, 0], 2)


@pytest.mark.parametrize(("rtc_moves_s", "wall_moves_s"), [(0.013, 0), (300, 0), (-300, 0), (0, 300), (0, -300)])
def test_setting_a_clock_is_no_pause_and_spoils_no_rate(new_host, rtc_moves_s, wall_moves_s):
    guard = SimulatedGuard(host := new_host(ahead_s=rtc_moves_s))
    for __ in range(4):
        guard.round()
    host.rtc_s, host.set_by_s = host.rtc_s + rtc_moves_s, wall_moves_s
    host.update(ahead_s=wall_moves_s)
    assert {guard.round().correctness.rate for __ in range(5)} == {"ok"}
    assert (guard.metric('guard_interruptions_total{kind="pause"}'), host.rates_measured) == (0, 1)


def test_its_own_history_gives_the_rate_for_hours(new_host):
    guard = SimulatedGuard(host := new_host(ppm={"tsc": 40.0}), interval=60)
    found = [guard.round().correctness for __ in range(130)][-1]
    assert (found.rate_ppm, found.rate_error_ppm < 110, host.rates_measured, host.logs_read) == (40, True, 1, 3)


def test_isolated_cpus_are_left_alone_and_do_not_prevent_a_fallback(new_host):
    guard = SimulatedGuard(host := new_host(online="0-3", files={"sys/devices/system/cpu/isolated": "2-3"}))
    assert guard.round().correctness.order == "ok"
    host.update(skewed=True)
    assert guard.round().current == "hpet"
    assert {cpu for cpus in guard.host.tested for cpu in cpus} == {0, 1}


def test_a_demotion_is_read_from_the_log_at_once(new_host):
    guard = SimulatedGuard(host := new_host())
    guard.round()
    host.demote()
    assert "watchdog" in guard.round().message_of("tsc_demoted")


@pytest.mark.parametrize(
    ("traits", "source"),
    [
        (XEN_HVM, "tsc"),
        (XEN_HVM | {"skewed": True}, "xen"),
        (XEN_HVM | {"tsc_test": "inconclusive"}, "xen"),
        (XEN_HVM | {"clock_test": "fail"}, "xen"),
        (XEN_HVM | {"ppm": {"tsc": 7000.0}}, "xen"),
        (XEN_HVM | {"ppm": {"tsc": 7000.0}, "calibration": []}, "xen"),
        (XEN_HVM | {"read_ns": {"tsc": 2400.0}}, "xen"),
        (XEN_HVM | {"read_ns": {}}, "xen"),
        (XEN_HVM | {"demote_on": "switch"}, "xen"),
        (XEN_HVM | {"provable": False}, "xen"),
        (XEN_HVM | {"args": "clocksource=xen"}, "xen"),
        ({"sources": ["xen", "tsc"], "files": {"sys/hypervisor/type": "xen"}}, "xen"),
        ({"sources": ["kvm-clock", "tsc"], "flags": VARIABLE}, "kvm-clock"),
        ({"sources": ["kvm-clock", "tsc"], "read_ns": {"kvm-clock": 25.0, "tsc": 20.0}}, "kvm-clock"),
        ({"sources": ["kvm-clock", "tsc"]}, "tsc"),
    ],
)
def test_at_boot_it_ends_where_auto_would(new_host, traits, source):
    guard, twin = SimulatedGuard(new_host(**traits), switch=True), new_host(**traits)
    guard.round()
    run_role(twin, runtime=True)
    assert (guard.host.current(), twin.current()) == (source, source)


def test_the_switch_is_for_the_start_of_a_boot_and_only_on_request(new_host):
    assert SimulatedGuard(new_host(**XEN_HVM)).round().current == "xen"
    assert SimulatedGuard(new_host(current="hpet"), switch=True).round().current == "hpet"
    late = SimulatedGuard(host := new_host(**XEN_HVM, tsc_test="inconclusive"), switch=True)
    for __ in range(60):
        late.round()
    host.update(tsc_test="pass")
    assert late.round().current == "xen"

    host.boot()
    host.update(verdicts=["pass", "pass", "inconclusive"])
    assert [late.round().current for __ in range(13)] == ["xen"] * 12 + ["tsc"]
    host.write_override("")
    assert late.round().current == "xen"


@pytest.mark.parametrize(("later_ppm", "source"), [(0, "tsc"), (20_000, "xen")])
def test_one_measurement_at_boot_does_not_decide_against_the_switch(new_host, later_ppm, source):
    guard = SimulatedGuard(host := new_host(**XEN_HVM, ppm={"tsc": 20_000}), switch=True)
    assert guard.round().current == "xen"
    host.update(ppm={"tsc": later_ppm})
    assert [guard.round().current for __ in range(70)][-1] == source
    declined = [line for line in guard.lines if "sees no clocksource to switch to" in line]
    assert ["20,000 ppm (2%) fast" in line for line in declined] == [True]


def test_a_fallback_keeps_later_boots_off_tsc(new_host):
    guard = SimulatedGuard(host := new_host(**XEN_HVM), switch=True)
    guard.round()
    host.update(skewed=True)
    assert guard.round().current == "xen"
    host.update(skewed=False)
    host.boot()
    assert guard.round().current == "xen"
    assert "tsc_fallback" in codes(host.facts())


@pytest.mark.parametrize("name", ["guard-round", "timekeeping.prom", "lib/timekeeping/record.json"])
def test_a_full_disk_is_named_after_the_fallback(new_host, name):
    guard = SimulatedGuard(host := new_host(skewed=True))
    with refusing(name), pytest.raises(TimekeepingError, match="No space left") as raised:
        guard.round()
    assert (name in str(raised.value), host.current(), host.record().wrong) == (True, "hpet", ["tsc"])
    assert list(host.directory.rglob(".timekeeping-*")) == []


def test_a_symlink_in_the_place_of_the_metrics_is_neither_written_nor_deleted_through(new_host):
    host = new_host(files={"etc/precious": "mine", "var/textfile/other.prom": ""})
    run_role(host, guard=True, guard_metrics="/var/textfile/a.prom")
    (link := host.directory / "var/textfile/a.prom").symlink_to("../../etc/precious")
    with pytest.raises(TimekeepingError, match="not a regular file"):
        SimulatedGuard(host, metrics=str(link)).round()
    run_role(host, state="absent")
    assert (link.is_symlink(), (host.directory / "etc/precious").read_text()) == (False, "mine")
