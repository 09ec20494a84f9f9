"""What the report says of the role's real results: refusals, reboots and the undo command."""

import json
import shlex

import pytest
from ansible_collections.timekeeping.linux.plugins.plugin_utils._report import csv_file, files, json_file, terminal
from ansible_collections.timekeeping.linux.plugins.plugin_utils._report.carried import connection_words
from ansible_collections.timekeeping.linux.plugins.plugin_utils._report.commands import Invocation, Undoing, next_step
from ansible_collections.timekeeping.linux.plugins.plugin_utils._report.reboots_and_hooks import (
    caption_of_actions,
    review_terms,
)
from ansible_collections.timekeeping.linux.plugins.plugin_utils._report.rollout import how_to_continue

from tests.support.planned import KINDS, planned_host
from tests.support.recorded import host_of, registered, report_of
from tests.support.simulator.engine import CHANGE_HOOKS, plan, run_role
from tests.support.simulator.host import SimulatedHost
from tests.support.simulator.modules import run_module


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
    assert shlex.split(Invocation("out", ["my hosts.ini"]).undo(["db1"], {})) == [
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


def test_the_undo_command_has_the_runs_user_key_hooks_and_batches_and_no_secret():
    options = {"remote_user": "sre", "private_key_file": "/keys/my key", "become": True}
    connection = connection_words(options, {"ansible_port": 2222, "ansible_password": "hunter2"})
    usual = {"before_change": "drain.yml", "after_change": "up.yml", "batches": ["1"], "persist": True, "soak": 30}
    rollout = {
        "variables": {f"clocksource_{name}": value for name, value in usual.items()},
        "host_variables": {"db1": {"clocksource_before_change": "fail over.yml"}},
        "overrides": ["clocksource_before_change", "clocksource_batches", "clocksource_persist"],
    }
    web, db = Undoing(Invocation("out", ["hosts.ini"], (), connection), rollout).commands(["web1", "db1", "web2"])
    assert (web.hosts, db.hosts) == (["web1", "web2"], ["db1"])
    assert shlex.split(db.command)[5:] == [
        *("db1", "--user", "sre", "--private-key", "/keys/my key", "-e", "ansible_port=2222", "--become"),
        *("-e", "clocksource_after_change=up.yml", "-e", '{"clocksource_before_change": "fail over.yml"}'),
        *("-e", '{"clocksource_batches": ["1"]}', "-e", "clocksource_report_dir=out/undo"),
    ]
    assert "-e clocksource_before_change=drain.yml" in web.command


def after_failed_hook(host, failing, **settings):
    """A host's variables after a run in which the hook that drains it, or the one that brings it back, fails."""

    def call(module, options, check_mode):
        if module == "simulated_hook" and options["drained"] == (failing == "drain"):
            return {"msg": "The hook failed."}
        return run_module(host, module, options, check_mode)

    result = run_role(host, call, runtime=True, persist=True, reboot=True, **settings)
    return {"__clocksource_facts": {"clocksource": host.facts()}, "clocksource_result": result}


def real_rollout(fleet, state, stopped_by=()):
    stops = [{"host": name, "code": "hook_failed", "reason": "It failed."} for name in stopped_by]
    rollout = {"kind": "remediate", "check_mode": False, "state": state, "batches": [list(fleet)], "stopped_by": stops}
    return report_of(fleet, rollout=rollout)


def test_a_host_that_was_rebooted_and_rolled_back_is_counted_and_needs_one_more_reboot(tmp_path):
    variables = after_failed_hook(SimulatedHost.create(tmp_path, current="hpet"), "undrain", **CHANGE_HOOKS)
    report = real_rollout({"a": variables}, "stopped", "a")
    [host] = report.hosts
    assert (host.outcome, host.reboots, report.summary["awaiting_reboot"]) == ("rolled_back", True, 1)
    assert review_terms(host)["Reboot"].startswith("The rollout rebooted the host. It needs one more reboot")
    assert caption_of_actions(host) == "Planned, and rolled back:"


@pytest.mark.parametrize("persisted_earlier", [False, True])
def test_a_host_that_was_rolled_back_before_its_reboot_is_not_called_rebooted(tmp_path, persisted_earlier):
    simulated = SimulatedHost.create(tmp_path, current="hpet")
    if persisted_earlier:
        run_role(simulated, runtime=True, persist=True)
    host = host_of("a", after_failed_hook(simulated, "drain", before_reboot="drain.yml"))
    assert (simulated.state["boots"], host.reboots, host.awaits_reboot) == (1, False, persisted_earlier)
    assert "one more" not in review_terms(host).get("Reboot", "")


def test_a_stop_offers_to_opt_out_only_a_host_with_no_unfinished_change(tmp_path):
    settled = after_failed_hook(SimulatedHost.create(tmp_path / "a", current="hpet"), "undrain", **CHANGE_HOOKS)
    pending = after_failed_hook(SimulatedHost.create(tmp_path / "b", current="hpet"), "undrain", after_reboot="up.yml")
    report = real_rollout({"settled": settled, "pending": pending}, "stopped", ["settled", "pending"])
    again, opt_out = how_to_continue(report.hosts, report.rollout)
    assert again.endswith("It verifies or rolls back the unfinished change on pending.")
    assert opt_out.startswith("To go on without settled, set clocksource_opt_out there. No hook then runs there")
    assert caption_of_actions(report.hosts[0]) == "Planned and begun, but not verified to the end:"


def test_an_interim_report_says_what_to_do_if_it_is_the_last(tmp_path):
    planned = plan(SimulatedHost.create(tmp_path, current="hpet"), runtime=True).result
    results = {"a": planned.interrupted(), "b": planned.not_started()}
    fleet = {name: registered("xen", clocksource_result=result._asdict()) for name, result in results.items()}
    text = " ".join(terminal.render(real_rollout(fleet, "running")).split())
    assert text.startswith("Rollout not finished: 0 of 2 hosts changed, 1 in an unknown state.")
    assert "If it was interrupted, run the same command again." in text
    assert "To undo 1 host: ansible-playbook timekeeping.linux.revert -i hosts.ini --limit a " in text
