"""What the report says of the role's real results: refusals, reboots and the undo command."""

import json
import shlex

import pytest
from ansible_collections.timekeeping.linux.plugins.plugin_utils._report import csv_file, files, json_file, terminal
from ansible_collections.timekeeping.linux.plugins.plugin_utils._report.commands import Invocation, next_step
from ansible_collections.timekeeping.linux.plugins.plugin_utils._report.review import review_terms

from tests.support.planned import KINDS, planned_host
from tests.support.recorded import host_of, registered, report_of
from tests.support.simulator.engine import run_role
from tests.support.simulator.host import SimulatedHost


@pytest.mark.parametrize(("verdict", "action"), [("fail", "platform"), ("inconclusive", "measure")])
def test_a_host_that_the_warp_test_refused_is_not_offered_the_fix(tmp_path, verdict, action):
    refused = planned_host(tmp_path / "a", {"current": "hpet", "tsc_test": verdict}, {"runtime": True})
    report = report_of({"refused": refused, "healthy": planned_host(tmp_path / "b", *KINDS["live"])})
    files.prepare(str(tmp_path))
    files.write(report, str(tmp_path))

    assert (report.summary["fixable"], (tmp_path / "fixable.txt").read_text()) == (1, "healthy\n")
    assert (tmp_path / "by-cause/faster_source_available-tsc.txt").read_text() == "healthy\n"
    entry = json.loads((tmp_path / "report.json").read_text())["hosts"]["refused"]
    assert [entry["facts"]["advice"][key] for key in ("fixable", "action")] == [False, action]

    alone = report_of({"refused": refused})
    assert "time_warp_test" in next_step(alone.causes[0], alone.invocation).command
    for output in (terminal, csv_file, json_file):
        assert "remediate" not in "".join(output.render(alone))


def test_a_refused_tsc_leaves_the_advice_to_take_another_source(tmp_path):
    traits = {"sources": ["kvm-clock", "tsc", "hpet"], "current": "hpet", "tsc_test": "fail", "flags": "tsc hypervisor"}
    host = host_of("a", planned_host(tmp_path, traits, {"name": "tsc", "runtime": True}))
    assert (host.outcome_code, host.advice.target, host.fixable) == ("tsc_out_of_sync", "kvm-clock", True)


def test_a_refusal_replaces_only_advice_that_leads_to_the_tsc(tmp_path):
    refusal = planned_host(tmp_path, *KINDS["warped"])["clocksource_result"]
    assert host_of("a", registered("unproven", clocksource_result=refusal)).advice.action == "measure"
    assert host_of("a", registered("wrong", clocksource_result=refusal)).advice.action == "fall_back"
    assert "remediate" not in host_of("a", registered("slow_kvm", clocksource_result=refusal)).advice.summary


@pytest.mark.parametrize(
    ("kind", "reboot"),
    [
        ("live", "No reboot is needed."),
        ("later", "No reboot now. The change to the boot files takes effect at the next reboot, which is left to you."),
        ("rebooting", "The rollout reboots the host."),
        ("warped", None),
    ],
)
def test_a_plan_says_when_a_host_reboots(tmp_path, kind, reboot):
    host = host_of("web*", planned_host(tmp_path, *KINDS[kind]))
    assert (review_terms(host).get("Reboot"), host.awaits_reboot) == (reboot, False)
    assert host.can_be_undone == bool(reboot)


def test_the_undo_command_takes_one_host_and_keeps_the_report():
    assert shlex.split(Invocation("out", ["my hosts.ini"]).undo(["db1"])) == [
        *("ansible-playbook", "timekeeping.linux.revert", "-i", "my hosts.ini", "--limit", "db1"),
        *("--become", "-e", "clocksource_report_dir=out/undo"),
    ]


@pytest.mark.parametrize("reboot", [False, True])
def test_a_later_audit_agrees_with_the_role_on_who_awaits_a_reboot(tmp_path, reboot):
    host = SimulatedHost.create(tmp_path, current="hpet")
    result = run_role(host, runtime=True, persist=True, reboot=reboot)
    audited = {"__clocksource_facts": {"clocksource": host.facts()}}
    assert host_of("a", audited).awaits_reboot == (not reboot)
    assert host_of("a", {**audited, "clocksource_result": result}).awaits_reboot == (not reboot)
