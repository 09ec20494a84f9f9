"""The role takes a host off a TSC that is proved wrong, and never moves one onto it."""

import pytest

from tests.support.hosts import INVARIANT
from tests.support.simulator.engine import outcome, run_role
from tests.support.simulator.guard import SimulatedGuard
from tests.support.simulator.life import lasting_files
from tests.support.simulator.modules import run_module

NOW = {"runtime": True}
FIX = {"runtime": True, "persist": True}
FAST_TSC = {"ppm": {"tsc": 220_000.0}}
GUEST = {"flags": f"{INVARIANT} hypervisor"}
KVM_HOST = {"files": {"sys/module/kvm_intel/refcnt": "2\n"}}
KVM = {"sources": ["tsc", "kvm-clock", "hpet"], "derived_from_tsc": ["kvm-clock"]}


@pytest.mark.parametrize(
    ("traits", "settings", "expected", "source"),
    [
        ({"skewed": True}, NOW, "changed fell_back", "hpet"),
        ({"skewed": True}, NOW | {"name": "tsc"}, "changed fell_back", "hpet"),
        ({"skewed": True}, NOW | {"name": "acpi_pm"}, "changed switched", "acpi_pm"),
        ({"skewed": True}, NOW | {"soaks": True}, "changed fell_back", "hpet"),
        ({"skewed": True}, NOW | {"check_mode": True}, "changed fell_back", "tsc"),
        ({"skewed": True}, {}, "unchanged only_looked", "tsc"),
        ({"skewed": True}, {"persist": True}, "refused needs_runtime", "tsc"),
        ({"skewed": True, **KVM}, NOW, "changed fell_back", "hpet"),
        ({"skewed": True, **KVM, "sources": ["tsc", "kvm-clock"]}, NOW, "failed no_healthy_source", "tsc"),
        ({"skewed": True, "sources": ["tsc", "refined-jiffies", "jiffies"]}, NOW, "refused no_healthy_source", "tsc"),
        (FAST_TSC, NOW, "changed fell_back", "hpet"),
        (FAST_TSC | {"daemon": False}, NOW, "changed fell_back", "hpet"),
        (KVM | {"ppm": {"tsc": 60_000.0, "kvm-clock": 60_000.0}}, NOW, "changed fell_back", "hpet"),
        (FAST_TSC | {"rtc": False}, NOW, "unchanged already_fast", "tsc"),
        ({"slewing_ppm": 83_333.0}, NOW, "unchanged already_fast", "tsc"),
    ],
)
def test_a_host_on_tsc(new_host, traits, settings, expected, source):
    host = new_host(**traits)
    result = run_role(host, **settings)
    assert (outcome(result), host.current()) == (expected, source), result["reason"]
    assert host.facts()["pending"] is None
    assert bool(host.facts()["fallback"]) == (host.state["skewed"] or "ppm" in traits) * (
        result["code"] in ("fell_back", "switched", "no_healthy_source") and not result["check_mode"]
    )


@pytest.mark.parametrize(
    ("traits", "expected"),
    [
        (FAST_TSC, "refused clock_rate_wrong"),
        (FAST_TSC | {"rtc": False}, "refused clock_rate_wrong"),
        ({"ppm": {"tsc": -6000.0}}, "refused clock_rate_wrong"),
        (FAST_TSC | {"calibration": []}, "rolled_back clock_rate_wrong"),
        (FAST_TSC | {"calibration": [], "rtc": False}, "rolled_back clock_rate_wrong"),
        ({"ppm": {"tsc": 300.0}}, "changed switched"),
        ({"calibration": []}, "changed switched"),
        ({"ppm": {"hpet": 9000.0}, "daemon": False}, "changed switched"),
        ({"ppm": {"hpet": 9000.0}, "daemon": False, "calibration": []}, "changed switched"),
    ],
)
def test_a_move_to_tsc_needs_the_right_rate(new_host, traits, expected):
    host = new_host(current="hpet", **traits)
    result = run_role(host, **NOW)
    assert (outcome(result), host.current() == "tsc") == (expected, expected.startswith("changed")), result["reason"]


def test_a_rate_that_a_new_boot_gets_wrong_is_rolled_back(new_host):
    host = new_host(args="clocksource=hpet")

    def call(name, *arguments):
        host.update(**FAST_TSC if name == "simulated_reboot" else {})
        return run_module(host, name, *arguments)

    result = run_role(host, call, name="tsc", persist=True, reboot=True)
    assert (outcome(result), host.current()) == ("rolled_back clock_rate_wrong", "hpet")


def test_one_failed_test_is_no_proof(new_host):
    host = new_host(verdicts=["fail", "pass"])
    assert (outcome(run_role(host, **NOW)), host.current()) == ("refused warp_unconfirmed", "tsc")


def test_one_wrong_rate_is_no_proof(new_host):
    host = new_host(**FAST_TSC)
    host.on_event = lambda name: host.rates_measured and host.update(ppm={})
    assert (outcome(run_role(host, **NOW)), host.current()) == ("refused warp_unconfirmed", "tsc")


def test_a_skew_during_the_soak_is_rolled_back(new_host):
    host = new_host(current="hpet")

    def call(name, *arguments):
        host.update(skewed=host.current() == "tsc")
        return run_module(host, name, *arguments)

    assert (outcome(run_role(host, call, soaks=True, **NOW)), host.current()) == (
        "rolled_back time_ran_backwards",
        "hpet",
    )


def test_a_fallback_takes_back_the_arguments_and_lasts_until_it_is_cleared(new_host):
    host = new_host(sources=["xen", "tsc"], log=["Hypervisor detected: Xen HVM"])
    original = host.boot_line
    run_role(host, reboot=True, **FIX)
    host.update(skewed=True)
    assert outcome(run_role(host, reboot=True, **FIX)) == "changed fell_back"
    assert (host.current(), host.boot_line, host.state["boots"]) == ("xen", original, 2)
    assert outcome(run_role(host, clear_fallback=True, **FIX)) == "refused tsc_out_of_sync"

    host.update(skewed=False)
    host.boot()
    assert (outcome(run_role(host, name="tsc", **FIX)), host.current()) == ("unchanged tsc_fallback", "xen")
    assert outcome(run_role(host, clear_fallback=True, **NOW)) == "changed switched"
    assert (host.current(), host.facts()["fallback"]) == ("tsc", None)


@pytest.mark.parametrize(
    ("traits", "settings", "expected", "source"),
    [
        ({}, {}, "changed reverted", "hpet"),
        ({}, {"state": "absent"}, "changed reverted", "tsc"),
        ({}, NOW | {"check_mode": True}, "changed switched", "hpet"),
        ({"tsc_test": "inconclusive"}, NOW | {"accept_inconclusive": True}, "refused tsc_unproven", "hpet"),
        (FAST_TSC, NOW, "refused clock_rate_wrong", "hpet"),
        ({"clock_test": "fail"}, NOW, "rolled_back time_ran_backwards", "hpet"),
    ],
)
def test_a_fault_is_forgotten_for_every_source_and_only_if_the_tsc_passes(new_host, traits, settings, expected, source):
    host, untouched = new_host(skewed=True, derived_from_tsc=["kvm-clock"], sources=KVM["sources"]), new_host()
    run_role(host, **NOW)
    host.boot()
    host.update(skewed=False, **traits)
    result = run_role(host, clear_fallback=True, **settings)
    is_cleared = result["outcome"] == "changed" and not result["check_mode"]
    assert (outcome(result), host.current()) == (expected, source), result["reason"]
    assert host.record().wrong == ([] if is_cleared else ["kvm-clock", "tsc"])
    assert (lasting_files(host) == lasting_files(untouched)) == is_cleared


@pytest.mark.parametrize(
    ("traits", "words"),
    [
        (GUEST | {"hypervisor_slewing_ppm": 83_333.0}, "hypervisor that slews"),
        ({"daemon": "chronyd", "ppm": {"tsc": 7000.0}}, "daemon corrects"),
        (KVM_HOST | FAST_TSC, "every KVM guest"),
    ],
)
def test_a_wrong_rate_that_is_held_back_moves_no_host(new_host, traits, words):
    host = new_host(**traits)
    result = run_role(host, **NOW)
    assert (outcome(result), words in result["reason"]) == ("refused clock_rate_wrong", True)
    assert (SimulatedGuard(host).round().correctness.rate, host.current(), host.record().wrong) == ("wrong", "tsc", [])


def test_only_a_warp_takes_a_kvm_host_off_tsc(new_host):
    host = new_host(**KVM_HOST)
    assert outcome(run_role(host, name="hpet", **NOW)) == "refused runs_guests"
    assert run_module(host, "clocksource_switch", {"name": "hpet"})["code"] == "runs_guests"
    host.update(skewed=True)
    assert "kvm-clock reads" in str(run_role(host, check_mode=True, **NOW)["warnings"])
    SimulatedGuard(host).round()
    assert host.current() == "hpet"


@pytest.mark.parametrize(("current", "expected"), [("hpet", "changed persisted"), ("tsc", "unchanged already_fast")])
def test_an_offset_is_a_warning_and_decides_nothing(new_host, current, expected):
    host = new_host(current=current, daemon="chronyd", ahead_s=600.0)
    result = run_role(host, reboot=True, soaks=True, **FIX)
    assert (outcome(result), "chronyc makestep" in str(result["warnings"])) == (expected, True)
    assert (SimulatedGuard(host).round().correctness.offset, host.current()) == ("wrong", "tsc")
    assert SimulatedGuard(host, max_offset=700.0).round().correctness.offset == "ok"


def test_a_host_that_somebody_took_off_a_wrong_rate_is_not_sent_back(new_host):
    found = new_host(current="hpet", **FAST_TSC).for_engine().facts({})
    assert (found.advice.code, found.advice.fixable, found.correctness.rate) == ("tsc_rate_wrong", False, "ok")


def test_reserved_cpus_block_only_a_move_to_tsc(new_host):
    host = new_host(current="hpet", online="0-3", files={"sys/devices/system/cpu/isolated": "2-3"})
    assert outcome(run_role(host, **NOW)) == "refused tsc_unproven"
    assert outcome(run_role(host, name="acpi_pm", **NOW)) == "changed switched"
    assert {cpu for cpus in host.tested for cpu in cpus} == {0, 1}
