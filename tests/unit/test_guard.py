"""The guard's rounds, on simulated hosts. tests/lab/test_guard.py has the real kernel and the real timer."""

import json
import random

import pytest
from ansible_collections.timekeeping.linux.plugins.module_utils._errors import TimekeepingError
from ansible_collections.timekeeping.linux.plugins.module_utils._guard.coverage import CPUS_PER_ROUND

from tests.support.hosts import VARIABLE, codes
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
    assert (outcome(run_role(host, runtime=True)), host.current()) == ("refused tsc_fallback", "hpet")
    assert (outcome(run_role(host, runtime=True, name="tsc")), host.state["override"]) == ("changed switched", "")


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
    host.now += 3600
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
    assert verdicts == ["unknown"] * (rounds - 1) + ["ok", "ok"]
    assert max(map(len, guard.host.tested)) <= CPUS_PER_ROUND + 1


def test_any_skew_on_a_large_host_is_found_within_one_tour_and_stays_found(new_host):
    chance = random.Random(12)
    for skewed in ({chance.randrange(64)}, {0}, set(range(1, 64, 2)), set(range(32, 64))):
        guard = SimulatedGuard(new_host(online="0-63", skewed=True), action="report")
        guard.host.update(skewed_cpus=sorted(skewed))
        verdicts = [guard.round().correctness.verdict for __ in range(8)]
        assert verdicts[3:] == ["wrong"] * 5, skewed
        assert "ok" not in verdicts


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
    for __ in range(5):
        late.round()
    host.update(tsc_test="pass")
    assert late.round().current == "xen"

    host.boot()
    host.update(verdicts=["pass", "pass", "inconclusive"])
    assert [late.round().current for __ in range(2)] == ["xen", "tsc"]
    host.write_override("")
    assert late.round().current == "xen"


def test_a_fallback_keeps_later_boots_off_tsc(new_host):
    guard = SimulatedGuard(host := new_host(**XEN_HVM), switch=True)
    guard.round()
    host.update(skewed=True)
    assert guard.round().current == "xen"
    host.update(skewed=False)
    host.boot()
    assert guard.round().current == "xen"
    assert "tsc_fallback" in codes(host.facts())


def damaged_states(text):
    fields = json.loads(text)
    yield from ("", text[:200], "[]", "\0" * 100, "[" * 5000, json.dumps({**fields, "version": 2}))
    for name in fields.keys() - {"boot_id", "version"}:
        yield json.dumps({**fields, name: [None]})
    yield json.dumps({**fields, "log": {"at": 1.0, "log": {**fields["log"]["log"], "events": [{"kind": 1}]}}})


def test_a_damaged_state_is_named_and_replaced_and_stops_no_fallback(new_host):
    (healthy := SimulatedGuard(new_host())).round()
    for text in damaged_states(healthy.state.read_text()):
        guard = SimulatedGuard(host := new_host(skewed=True, files={"run/timekeeping/guard.json": text}))
        with pytest.raises(TimekeepingError, match=r"guard\.json was damaged"):
            guard.round()
        assert (host.current(), guard.metric("guard_fallbacks_total"), guard.round().current) == ("hpet", 1, "hpet")


@pytest.mark.parametrize("name", ["guard.json", "timekeeping.prom", "lib/timekeeping/record.json"])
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
