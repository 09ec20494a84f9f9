"""The summary, the groups and their commands, the comparison, and a rollout's outcome."""

import shlex

import pytest
from ansible_collections.timekeeping.linux.plugins.plugin_utils._report import terminal
from ansible_collections.timekeeping.linux.plugins.plugin_utils._report.commands import Invocation, next_step
from ansible_collections.timekeeping.linux.plugins.plugin_utils._report.model import Baseline
from ansible_collections.timekeeping.linux.plugins.plugin_utils._report.rollout import group_by_outcome

from tests.support.recorded import (
    KINDS,
    NO_PYTHON,
    NOW,
    UNREACHABLE,
    callers,
    mixed_fleet,
    registered,
    report_of,
    result,
    unchecked,
)
from tests.support.simulator.engine import plan, run_role
from tests.support.simulator.host import SimulatedHost

DOWN = {"__clocksource_facts": UNREACHABLE}
SCREEN_LINES = 45


def rollout(state, batches, stopped_by=(), check_mode=False):
    stops = [{"host": host, "code": "tsc_demoted", "reason": "It was demoted."} for host in stopped_by]
    return {"kind": "remediate", "check_mode": check_mode, "state": state, "batches": batches, "stopped_by": stops}


def test_the_summary_counts_each_host_once():
    fleet = {kind: registered(kind) for kind in ("fast", "hpet", "by_hand", "unproven")}
    fleet |= {f"xen{n}": registered("xen", __clocksource_callers=callers(0.25)) for n in range(2)}
    report = report_of({**fleet, "down": DOWN, "old": {"__clocksource_facts": NO_PYTHON}, "idle": {}})
    assert report.summary == {
        "hosts": 9,
        "slow": 3,
        "fast": 2,
        "unknown": 1,
        "unreachable": 1,
        "failed": 1,
        "skipped": 1,
        "muted": 0,
        "wrong": 0,
        "wrong_unmuted": 0,
        "right": 5,
        "time_unknown": 4,
        "slow_unmuted": 3,
        "fixable": 3,
        "cpu_cores": 0.5,
        "callers_counted": 2,
        "cpu_cores_change": None,
        "awaiting_reboot": 0,
        "causes": {"faster_source_available": 2, "tsc_demoted": 1, "not_persistent": 1, "unproven": 1},
        "outcomes": {},
        "changes": None,
        "watched_by": {"nobody": 0, "unknown": 0, "guard": 0, "kernel": 2},
        "guards": [],
        "plan": None,
    }
    assert [cause.code for cause in report.causes[:3]] == ["faster_source_available", "tsc_demoted", "not_persistent"]


@pytest.mark.parametrize(
    ("fleet", "headline"),
    [
        ({"a": registered("fast")}, "Clock reads are fast on a"),
        ({"a": registered("unproven")}, "No verdict on a"),
        ({"a": registered("fast"), "b": registered("kvm")}, "Clock reads are fast on all 2 hosts"),
        ({"a": registered("fast"), "b": DOWN}, "Clock reads are fast on 1 of 2 hosts, with no verdict on the rest"),
        ({"a": registered("xen"), "b": DOWN}, "Clock reads are slow on 1 of 2 hosts"),
        ({"a": DOWN, "b": DOWN}, "No verdict on any of 2 hosts"),
    ],
)
def test_the_headline_claims_only_what_was_seen(fleet, headline):
    assert report_of(fleet).headline == headline


@pytest.mark.parametrize(
    ("kind", "words"),
    [
        ("xen", {"timekeeping.linux.remediate", "--check"}),
        ("by_hand", {"timekeeping.linux.remediate", "--check", "clocksource_persist=true"}),
        ("forced", {"timekeeping.linux.remediate", "--check", "clocksource_name=tsc", "clocksource_persist=true"}),
        ("no_vdso", {"--check", "clocksource_name=tsc", "clocksource_persist=true"}),
        ("hpet", {"timekeeping.linux.time_warp_test"}),
        ("slow_kvm", {"clocksource_audit_callers=true"}),
        ("unproven", {"timekeeping.linux.audit", "--become"}),
    ],
)
def test_each_cause_has_a_harmless_command_for_its_own_hosts(kind, words):
    [cause] = report_of({"a": registered(kind)}).causes
    command = shlex.split(next_step(cause, Invocation("my out", ["my hosts.ini"])).command)
    assert words | {"my hosts.ini", f"@my out/by-cause/{cause.key}.txt"} <= set(command)
    writes_a_report = command[0] == "ansible-playbook"
    assert (f'{{"clocksource_report_dir": "my out/{cause.key}"}}' in command) == writes_a_report


def test_the_plan_gets_the_audit_as_its_baseline_where_cores_were_counted():
    report = report_of({"a": registered("xen", __clocksource_callers=callers(1))})
    command = next_step(report.causes[0], report.invocation).command
    assert command.endswith("-e clocksource_report_baseline=clock-report/report.json")


def test_the_command_for_the_controller_names_it():
    [cause] = report_of({"localhost": registered("xen")}).causes
    assert "-i localhost, -c local" in next_step(cause, Invocation("out")).command


def test_a_container_is_a_group_of_its_own_with_no_command():
    inside = registered("xen")
    inside["__clocksource_facts"]["ansible_facts"]["ansible_clocksource"]["platform"]["container"] = True
    report = report_of({"host": registered("xen"), "inside": inside})
    steps = {cause.sample.name: bool(next_step(cause, report.invocation)) for cause in report.causes}
    assert steps == {"host": True, "inside": False}


def test_changes_since_a_baseline():
    moves = {
        "demoted": (registered("fast"), registered("hpet")),
        "repaired": (registered("xen"), registered("fast")),
        "lost": (registered("xen"), DOWN),
        "moved": (registered("fast"), registered("kvm")),
        "noisy": (registered("fast", 20), registered("fast", 31)),
    }
    before = report_of({"gone": DOWN, **{name: pair[0] for name, pair in moves.items()}})
    now = {"added": DOWN, **{name: pair[1] for name, pair in moves.items()}}
    changes = report_of(now, baseline=Baseline("old.json", NOW, before.hosts)).changes
    assert [(change["host"], change["kind"]) for change in changes] == [
        ("demoted", "regressed"),
        ("repaired", "fixed"),
        ("lost", "changed"),
        ("moved", "changed"),
        ("added", "new"),
        ("gone", "missing"),
    ]


def test_a_plan_counts_no_prediction_as_a_change():
    fleet = {name: registered("xen", clocksource_result=result(check_mode=True, reboots=name == "b")) for name in "abc"}
    report = report_of({**fleet, "down": DOWN}, rollout=rollout("planned", [["a"], ["b", "c"]], check_mode=True))
    assert report.headline == "Plan: 3 of 4 hosts would change, in 2 batches, with 1 reboot"
    assert report.summary["outcomes"] == {"would_change": 3}
    assert [group.names for group in group_by_outcome(report.hosts)] == [["b"], ["a", "c"], ["down"]]


def test_a_stopped_rollout_calls_untouched_only_what_it_never_reached(tmp_path):
    done, undone, waiting = (
        SimulatedHost.create(tmp_path / str(number), current="hpet", demote_on=demote_on)
        for number, demote_on in enumerate([None, "switch", None])
    )
    planned = plan(waiting, runtime=True).result
    results = {
        "done": run_role(done, runtime=True),
        "undone": run_role(undone, runtime=True),
        "lost": planned.interrupted()._asdict(),
        "later": planned.not_started()._asdict(),
    }
    fleet = {name: registered("xen", clocksource_result=each) for name, each in results.items()}
    report = report_of(fleet, rollout=rollout("stopped", [["done"], ["undone", "lost"], ["later"]], ["undone"]))
    assert {host.name: (host.batch, host.outcome) for host in report.hosts} == {
        "done": (1, "changed"),
        "undone": (2, "rolled_back"),
        "lost": (2, "interrupted"),
        "later": (3, "not_started"),
    }
    text = terminal.render(report)
    assert text.lstrip().startswith("Rollout stopped: 1 of 4 hosts changed, 1 in an unknown state.")
    assert "Stopped by undone (tsc_demoted). It was demoted." in text


def test_one_host_is_told_whether_why_and_what_to_do():
    text = " ".join(terminal.render(report_of({"a": registered("xen", __clocksource_callers=callers(0.3))})).split())
    for words in ("slow on a.", "enter the kernel", "596 ns", "kafka.service", "What to do:", "remediate -i hosts.ini"):
        assert words in text
    assert text.count("it tests the TSC across CPUs") == 1


def test_the_terminal_stays_a_screenful():
    fleet = mixed_fleet(1000) | {kind: registered(kind) for kind in KINDS}
    baseline = Baseline("old.json", NOW, report_of(mixed_fleet(900)).hosts)
    for group_by in ([], ["zone", "a", "b", "c"]):
        report = report_of(fleet, group_by=group_by, baseline=baseline)
        assert len(terminal.render(report).splitlines()) <= SCREEN_LINES

    for name, variables in fleet.items():
        variables["clocksource_result"] = result(
            "failed", code=name, reason="A long reason. " * 100, warnings=[name * 99], pending=True
        )
    stopped = rollout("stopped", [[name] for name in fleet], fleet)
    assert len(terminal.render(report_of(fleet, rollout=stopped)).splitlines()) <= SCREEN_LINES


def test_wrong_time_comes_first_has_its_own_command_and_keeps_the_counts_by_speed():
    before = report_of({"broke": registered("fast"), "mended": registered("wrong"), "slow": registered("fast")})
    fleet = {"slow": registered("xen"), "broke": registered("wrong"), "mended": registered("hpet")}
    report = report_of(fleet, baseline=Baseline("old.json", NOW, before.hosts))
    assert [report.summary[key] for key in ("hosts", "slow", "fast", "wrong", "right")] == [3, 2, 1, 1, 2]
    assert (report.hosts[0].name, report.causes[0].code) == ("broke", "clock_rate_wrong")
    assert next_step(report.causes[0], report.invocation).purpose == "Plan to switch away from tsc"
    assert [(change["host"], change["kind"]) for change in report.changes] == [
        ("broke", "became_wrong"),
        ("mended", "regressed"),
        ("slow", "regressed"),
        ("mended", "became_right"),
    ]
    assert "2 slow, 1 fast; 2 fixable, 0 muted.\nTime: 1 wrong, 0 unknown, 2 right.\n" in terminal.render(report)


def test_unknown_time_is_counted_and_is_a_change_from_right_time():
    before = report_of({name: registered("fast") for name in "ab"})
    report = report_of({"a": registered("fast"), "b": unchecked()}, baseline=Baseline("old.json", NOW, before.hosts))
    assert report.headline == "Clock reads are fast on all 2 hosts, but whether the time is right is unknown on 1"
    assert [(change["host"], change["kind"]) for change in report.changes] == [("b", "became_unknown")]
    assert "Time: 0 wrong, 1 unknown, 1 right. Evidence is missing for order on 1" in terminal.render(report)
