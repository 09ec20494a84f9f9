"""An RTC whose own crystal drifts by 0.5% harms no host, and excuses no TSC that warps."""

import pytest

from tests.support.hosts import INVARIANT
from tests.support.simulator.engine import CHANGE_HOOKS, outcome, run_role
from tests.support.simulator.guard import SimulatedGuard

TWO_HOURS = 24  # rounds, five minutes apart


def drifting(new_host, **traits):
    return new_host(rtc_ppm=5000.0, **traits)


def watched(host):
    guard = SimulatedGuard(host, interval=300)
    for __ in range(TWO_HOURS):
        facts = guard.round()
    return guard, facts


def test_a_host_with_chrony_never_switches(new_host):
    host = drifting(new_host, daemon="chronyd")
    __, facts = watched(host)
    assert (facts.correctness.rate, "switch" in host.state["events"]) == ("ok", False)


@pytest.mark.parametrize("daemon", [None, "systemd-timesyncd"])
def test_any_other_host_tries_one_source_once_and_records_no_fault(new_host, daemon):
    host = drifting(new_host, daemon=daemon)
    guard, facts = watched(host)
    assert (host.current(), host.state["override"], host.state["events"].count("switch")) == ("tsc", "", 2)
    assert (host.record().fallback, guard.metric("guard_fallbacks_total")) == (None, 0)
    assert (facts.correctness.rate, "RTC itself is in doubt" in facts.correctness.rate_evidence) == ("unknown", True)
    host.boot()
    assert (host.current(), host.record().fallback) == ("tsc", None)


def test_a_tsc_that_goes_wrong_later_in_that_boot_is_still_left(new_host):
    guard, __ = watched(host := drifting(new_host, daemon=None))
    host.update(ppm={"tsc": 200_000.0})
    for __ in range(3):
        guard.round()
    assert (host.current() != "tsc", host.record().fallback.code) == (True, "clock_rate_wrong")


@pytest.mark.parametrize("daemon", [None, "chronyd"])
def test_a_tsc_that_warps_is_left_at_once(new_host, daemon):
    guard, __ = watched(host := drifting(new_host, daemon=daemon))
    host.update(skewed=True)
    for __ in range(3):
        guard.round()
    assert (host.current(), host.record().wrong) == ("hpet", ["tsc"])


@pytest.mark.parametrize(
    ("settings", "expected"),
    [({"runtime": True}, "unchanged already_fast"), ({"runtime": True, "guard": True}, "changed guarded")],
)
@pytest.mark.parametrize("hooks", [{}, CHANGE_HOOKS])
def test_the_role_goes_on_as_on_a_healthy_host(new_host, settings, expected, hooks):
    result = run_role(host := drifting(new_host, daemon=None), **settings, **hooks)
    assert (outcome(result), "is in doubt" in str(result["warnings"])) == (expected, True)
    assert (host.current(), host.record().fallback, host.record().pending) == ("tsc", None, None)
    assert not host.state["drained"]
    assert run_role(host, **settings)["outcome"] == "unchanged"
    assert host.state["events"].count("switch") == 2


def test_a_slow_host_still_moves_to_tsc(new_host):
    host = drifting(new_host, daemon=None, current="hpet")
    assert (outcome(run_role(host, runtime=True)), host.current()) == ("changed switched", "tsc")


def test_in_a_guest_the_rate_stays_wrong(new_host):
    host = new_host(rtc_ppm=200_000.0, daemon=None, flags=f"{INVARIANT} hypervisor")
    __, facts = watched(host)
    assert (facts.correctness.rate, facts.correctness.held_back) == ("wrong", "sources_agree")
    assert (host.current(), host.record().fallback, host.state["events"].count("switch")) == ("tsc", None, 2)
