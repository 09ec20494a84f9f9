"""remediate and revert through ansible-playbook, on simulated hosts."""

import json
import shlex

import pytest

from tests.support.simulator.fleet import Fleet, outcomes
from tests.support.simulator.host import JINJA

REBOOTING = {"name": "tsc", "runtime": "false", "persist": "true", "reboot": "true"}


@pytest.fixture
def fleet(each_ansible):
    return Fleet(each_ansible)


def test_plan_remediate_and_revert(fleet):
    odd = "web 1,*"
    hosts = {
        "web2": fleet.add("web2", current="hpet"),
        "fast": fleet.add("fast"),
        odd: fleet.add(odd, current="hpet"),
        "old": fleet.add("old", current="hpet", kernel="5.4.0"),
        "warped": fleet.add("warped", current="hpet", tsc_test="fail"),
        "own": fleet.add("own", {"clocksource_runtime": False}, current="hpet"),
        "out": fleet.add("out", {"clocksource_opt_out": True}, current="hpet"),
        "127.0.0.1": fleet.add("127.0.0.1", lost=True),  # Ansible takes this name for localhost
    }
    before = [host.files() for host in hosts.values()]
    left_alone = {
        "fast": "unchanged already_fast",
        "warped": "refused tsc_out_of_sync",
        "own": "unchanged only_looked",
        "out": "unchanged opted_out",
        "127.0.0.1": "failed unreachable",
    }
    changed = dict.fromkeys(["web2", odd, "old"], "changed switched")

    fleet.ansible.environment["ANSIBLE_SHOW_CUSTOM_STATS"] = "1"
    run, report = fleet.rollout("remediate", "--check", batches="2")
    assert run.code == 0, run.output
    published = json.loads(run.output.partition("CUSTOM STATS")[2].partition("RUN:")[2])["clocksource_summary"]["plan"]
    kept = fleet.ansible.directory / "clock-report/history" / report["run"] / "report.json"
    assert (published, kept.exists()) == ({"path": str(kept), "command": report["rollout"]["command"]}, True)
    assert (report["rollout"]["state"], report["rollout"]["batches"]) == ("planned", [["web2", "old"], [odd]])
    assert outcomes(report) == {**left_alone, **changed}
    assert [host.files() for host in hosts.values()] == before

    run, report = fleet.rollout("remediate", batches="2", report_baseline="clock-report/report.json")
    assert run.code == 0, run.output
    assert (report["rollout"]["state"], outcomes(report)) == ("finished", {**left_alone, **changed})
    assert {change["host"] for change in report["changes"] if change["kind"] == "fixed"} == changed.keys()
    assert "Batch 1 of 2: 2 changed. 1 to go." in run.output
    assert (report["hosts"]["127.0.0.1"]["status"], report["hosts"]["old"]["facts"]["current"]) == (
        "unreachable",
        "tsc",
    )

    run, report = fleet.rollout("revert", batches="100%")
    assert run.code == 0, run.output
    assert {name for name, outcome in outcomes(report).items() if outcome == "changed reverted"} == changed.keys()
    assert [host.files() for host in hosts.values()] == before


@pytest.mark.parametrize(
    ("trait", "variables", "expected", "status"),
    [
        ({"never_returns": True}, REBOOTING, "failed unreachable", "unreachable"),
        ({"demote_on": 1}, {}, "rolled_back tsc_demoted", "ok"),
        ({"lost_at": "boot_edit"}, REBOOTING, "failed unreachable", "unreachable"),
    ],
    ids=["never returns", "demoted in the soak", "lost before its edit"],
)
def test_a_harmed_canary_stops_the_rollout(fleet, trait, variables, expected, status):
    fleet.add("canary", current="hpet", **trait)
    later = fleet.add("later", current="hpet")
    before = later.files()
    run, report = fleet.rollout("remediate", **variables)
    assert run.code != 0
    assert "The rollout stopped at batch 1 of 2" in run.output, run.output
    assert outcomes(report) == {"canary": expected, "later": "unchanged not_started"}
    assert (report["rollout"]["state"], report["hosts"]["canary"]["status"]) == ("stopped", status)
    assert [stop["host"] for stop in report["rollout"]["stopped_by"]] == ["canary"]
    assert later.files() == before
    assert "To continue, fix the cause on canary" in run.output
    # Only a host that was lost may have something to undo, and nobody knows that it still needs a reboot.
    assert ("To undo 1 host:" in run.output, "still to be rebooted" in run.output) == (status != "ok", False)
    assert "watchdog 42" not in run.output
    reason = report["rollout"]["stopped_by"][0]["reason"]
    assert JINJA not in reason, "only the words about clocks leave a host's log"
    assert ("watchdog <hidden>" in reason, "The error: Failed to connect" in reason) == (
        "demote_on" in trait,
        status != "ok",
    )


def test_a_host_that_is_opted_out_while_drained_fails_the_run_and_the_undo_runs_the_hooks(ansible):
    fleet = Fleet(ansible)
    host = fleet.add("web1", current="hpet", lost_after="switch")
    hooks = {"before_change": fleet.hook("drain"), "after_change": fleet.hook("undrain")}
    stopped, __ = fleet.rollout("remediate", **hooks)
    assert (stopped.code, "clocksource_opt_out" in stopped.output) == (2, False), stopped.output

    host.reconnect()
    fleet.add("other")
    fleet.variables["web1"]["clocksource_opt_out"] = True
    run, __ = fleet.rollout("remediate", **hooks)
    assert (run.code, "An unfinished change stays on 1 host" in run.output) == (2, True), run.output

    del fleet.variables["web1"]["clocksource_opt_out"]
    ansible.inventory(fleet.variables)
    undo = stopped.output.partition("To undo 1 host: ")[2].splitlines()[0]
    run = ansible.command(*shlex.split(undo))
    assert (run.code, host.current(), fleet.hooks_run[-1]) == (0, "hpet", "undrain web1"), run.output


def test_the_summary_has_who_awaits_a_reboot_the_warnings_and_the_hooks(fleet):
    fleet.add("web1", current="hpet")
    fleet.ansible.environment["ANSIBLE_DISPLAY_OK_HOSTS"] = "false"
    unguarded = {"tsc_reliable": "true", "guard": "false"}
    run, __ = fleet.rollout("remediate", persist="true", after_change=fleet.hook("check"), **unguarded)
    assert "1 of 1 host changed, 1 still to be rebooted" in run.output
    before_the_change, __, summary = run.output.partition("Batch 1 of 1: web1")
    assert "[WARNING]: web1: tsc=reliable turns off" in before_the_change
    assert ("Warning for web1: tsc=reliable turns off" in summary, "Hooks for web1: after_change:" in summary) == (
        True,
        True,
    )


def test_hooks_run_around_each_reboot_and_a_second_run_resumes(fleet):
    first, second = fleet.add("first", current="hpet"), fleet.add("second", current="hpet")
    hooks = {"before_reboot": fleet.hook("drain"), "after_reboot": fleet.hook("restore")}
    run, __ = fleet.rollout("remediate", "--limit", "first", "--tags", "timekeeping_remediate", **REBOOTING, **hooks)
    assert run.code == 0, run.output
    run, report = fleet.rollout("remediate", **REBOOTING, **hooks)
    assert (run.code, report["rollout"]["batches"]) == (0, [["second"]]), run.output
    assert fleet.hooks_run == ["drain first", "restore first", "drain second", "restore second"]
    assert (first.state["boots"], second.state["boots"]) == (2, 2)


@pytest.mark.parametrize(
    ("task", "expected"),
    [
        ({"ansible.builtin.fail": {"msg": "a pod cannot be evicted"}}, "rolled_back hook_failed"),
        ({"timekeeping.linux.clocksource_facts": {}}, "failed interrupted"),
    ],
    ids=["fails", "cannot connect"],
)
def test_a_host_that_was_not_drained_is_not_rebooted(fleet, task, expected):
    task = {**task, "vars": {"simulated_root": str(fleet.add("down", lost=True).directory)}}
    canary, later = fleet.add("canary", current="hpet"), fleet.add("later", current="hpet")
    run, report = fleet.rollout("remediate", **REBOOTING, before_reboot=fleet.hook("drain", task))
    assert run.code != 0
    assert (canary.state["boots"], later.state["boots"]) == (1, 1), run.output
    assert report, run.output
    assert outcomes(report) == {"down": "failed unreachable", "canary": expected, "later": "unchanged not_started"}


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"before_reboot": "missing.yml"}, "there is none at"),
        ({"batches": "0"}, "It must list batch sizes"),
        ({"runtime": "false"}, "would change nothing on any host"),
        ({"report_dir": "/proc/report"}, "/proc/report"),
    ],
    ids=["hook", "batches", "nothing to change", "destination"],
)
def test_bad_input_fails_before_any_host_is_asked_anything(fleet, variables, message):
    hosts = [fleet.add(name, current="hpet") for name in ("a", "b")]
    run, report = fleet.rollout("remediate", **variables)
    assert (run.code != 0, report) == (True, None)
    assert message in run.output
    assert "Traceback" not in run.output
    assert [host.state["calls"] for host in hosts] == [[], []]


def test_one_hosts_bad_variable_stops_all(fleet):
    good = fleet.add("good", current="hpet")
    fleet.add("bad", {"clocksource_persist": "maybe"}, current="hpet")
    run, __ = fleet.rollout("remediate")
    assert (run.code != 0, good.state["calls"]) == (True, []), run.output


@pytest.mark.parametrize("name", ["remediate", "revert"])
def test_the_local_machine_is_never_the_default(fleet, name):
    for options, message in (([], "never defaults to the local"), (["-i", "typo.ini", "-l", "web"], "does not exist")):
        run = fleet.ansible.playbook(f"timekeeping.linux.{name}", *options)
        assert run.code != 0
        assert message in run.output


def test_hosts_that_cannot_be_assessed_are_rows(fleet):
    fleet.add("down", lost=True)
    switch = fleet.add("switch", {"ansible_connection": "ansible.netcommon.network_cli"})
    run, report = fleet.rollout("remediate")
    assert run.code != 0
    assert "No host could be assessed" in run.output, run.output
    assert {name: host["status"] for name, host in report["hosts"].items()} == {
        "down": "unreachable",
        "switch": "skipped",
    }
    assert switch.state["calls"] == []


def test_an_importing_playbook_can_set_variables_and_read_the_result(fleet):
    host = fleet.add("web1", {"wanted": True, "clocksource_persist": "outranked"}, current="hpet")
    show = {"ansible.builtin.debug": {"msg": "SEEN {{ clocksource_result.code }}"}}
    plays = [
        {
            "ansible.builtin.import_playbook": "timekeeping.linux.remediate",
            "vars": {"clocksource_persist": "{{ wanted }}"},
        },
        {"hosts": "all", "gather_facts": False, "tasks": [show]},
    ]
    run = fleet.playbook(plays, soak=0)
    assert (run.code, "SEEN persisted" in run.output, "clocksource=tsc" in host.boot_line) == (0, True, True), (
        run.output
    )
