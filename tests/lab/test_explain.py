"""The shell line that `explain` prints, run on real kernels, against the live audit of the same guest."""

import json

import pytest

from tests.lab.waiting import wait_until
from tests.support.hosts import event_kinds
from tests.support.tool import run_tool, write_tool

pytestmark = pytest.mark.system

# Programs' lines push the start of the boot out of the ring buffer. Each open has a rate limit of its own.
WRAP_THE_RING = (
    """python3 -c "for _ in range(400): open('/dev/kmsg', 'w').write('<15>' + 'x' * 900)"; journalctl --sync"""
)


@pytest.fixture
def compare(ansible, tmp_path):
    tool = write_tool(tmp_path)
    line = run_tool(tool, "explain", "-")[1].splitlines()[-1]

    def summary(facts):
        advice = facts["advice"]
        cause = (advice["code"], advice["action"], advice["target"], facts["tsc"]["demotion_cause"])
        return facts["current"], facts["verdict"], *cause, facts["tsc"]["state"], event_kinds(facts)

    def cause_of(guest):
        output = guest.ssh(f"exec 2>&1; {line}")
        explained = json.loads(run_tool(tool, "explain", "-", "--json", stdin=output.encode())[1])
        live = ansible.module("clocksource_facts", host=guest.variables)["ansible_facts"]["ansible_clocksource"]
        assert summary(explained) == summary(live)
        assert explained["advice"]["command"] is None
        return explained["advice"]["code"]

    return cause_of


@pytest.mark.alone
def test_on_hpet_and_on_tsc(lab, compare):
    guest = lab.start("pasted", clocksource="hpet")
    assert compare(guest) == "faster_source_available"
    guest.switch("tsc")
    assert compare(guest) is None


@pytest.mark.slow
def test_with_a_tsc_that_was_demoted_at_boot_also_after_the_ring_has_wrapped(lab, compare):
    guest = lab.start("pasted", profile="demoted")
    assert compare(guest) == "tsc_demoted"
    guest.ssh(WRAP_THE_RING)
    assert "Linux version" not in guest.ssh("dmesg")
    assert compare(guest) == "tsc_demoted"


@pytest.mark.slow
def test_with_a_tsc_that_the_watchdog_demoted(lab, compare):
    guest = lab.start("pasted")
    guest.sabotage()
    wait_until(lambda: guest.clocksource != "tsc", "the watchdog to demote the TSC", 60)
    assert compare(guest) == "tsc_demoted"
