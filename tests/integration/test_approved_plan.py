"""An approved plan, the spread and the hooks around a change: through ansible-playbook, on simulated hosts."""

import json
import shlex
import shutil

import pytest
from ansible_collections.timekeeping.linux.plugins.module_utils._version import VERSION

from tests.support.controller import REPOSITORY
from tests.support.simulator.fleet import Fleet, outcomes
from tests.support.simulator.host import JINJA

PLAN = "plan/report.json"


@pytest.fixture
def fleet(ansible):
    return Fleet(ansible)


def make_plan(fleet, *options, playbook="remediate", directory="plan", **variables):
    """The plan's `rollout`."""
    run, __ = fleet.rollout(playbook, "--check", *options, report_dir=directory, **variables)
    assert run.code == 0, run.output
    rollout = json.loads((fleet.ansible.directory / directory / "report.json").read_text())["rollout"]
    assert f"To carry out this plan: {rollout['command']}\n" in run.output
    return rollout


def carry_out(fleet, rollout, *options, directory="clock-report"):
    """Runs the command that the plan printed, with the inventory as it is now."""
    fleet.ansible.inventory(fleet.variables)
    run = fleet.ansible.command(*shlex.split(rollout["command"]), *options)
    assert "Traceback" not in run.output
    path = fleet.ansible.directory / directory / "report.json"
    return run, json.loads(path.read_text()) if path.exists() else None


def unnamed(plan):
    """As release 1.1.0 wrote plans, so that an edit of it is not refused."""
    return json.dumps({key: value for key, value in json.loads(plan).items() if key != "run"})


def done(report):
    return {row["host"]: row["done"] for row in report["rollout"]["planned_against_done"]}


def test_only_the_plan_is_carried_out(each_ansible):
    fleet, secret = Fleet(each_ansible), "correct horse"
    hosts = {
        "canary": fleet.add("canary", current="hpet"),
        "web1": fleet.add("web1", {"clocksource_persist": False, "password": secret}, current="hpet", args=JINJA),
        "web2": fleet.add("web2", {"clocksource_persist_method": "{{ 'serv' ~ 'ice' }}"}, current="hpet"),
        "web3": fleet.add("web3", current="hpet"),
        "warped": fleet.add("warped", current="hpet", tsc_test="fail"),
        "fast": fleet.add("fast"),
    }
    rollout = make_plan(fleet, "-e", json.dumps({"token": secret}), persist="true", batches="100%")
    plan = (fleet.ansible.directory / PLAN).read_text()
    assert (secret in plan, "clocksource_report_dir" in plan) == (False, False)
    assert rollout["host_variables"] == {"web2": {"clocksource_persist_method": "service"}}
    assert (rollout["collection_version"], rollout["batches"]) == (VERSION, [["canary", "web2"], ["web1", "web3"]])

    hosts["canary"].write_override("acpi_pm")
    hosts["warped"].update(tsc_test="pass")
    new = fleet.add("new", current="hpet")
    run, report = carry_out(fleet, rollout)
    assert outcomes(report) == {
        **dict.fromkeys(["web1", "web2", "web3"], "changed persisted"),
        "canary": "refused changed_since_plan",
        "warped": "refused not_approved",
        "fast": "unchanged already_fast",
    }, run.output
    assert [host.current() for host in hosts.values()] == ["acpi_pm", "tsc", "tsc", "tsc", "hpet", "tsc"]
    assert (run.code, new.state["calls"], hosts["web2"].facts()["boot_service"]) == (2, [], "tsc")
    assert report["rollout"]["batches"] == [["web2"], ["web1"], ["web3"]]  # web1 takes the canary's place
    assert "Planned against done: 2 left alone, 3 changed.\ncanary: left alone\n" in run.output
    assert "The plan was not carried out on 2 hosts: canary, warped." in run.output
    assert (JINJA in hosts["web1"].boot_line, (fleet.ansible.directory / PLAN).read_text()) == (True, plan)


def test_a_half_done_plan_is_finished_with_its_hooks(fleet):
    first = fleet.add("first", {"cluster": "a"}, current="hpet")
    second = fleet.add("second", {"cluster": "a"}, current="hpet")
    third = fleet.add("third", {"cluster": "a"}, current="hpet")
    hooks = {"before_change": fleet.hook("drain"), "after_change": fleet.hook("undrain")}
    rollout = make_plan(fleet, directory="clock-report", batches="100%", spread_by="cluster", **hooks)
    assert (rollout["batches"], fleet.hooks_run) == ([["first"], ["second"], ["third"]], [])

    second.update(lost_after="switch")
    run, report = carry_out(fleet, rollout, directory="clock-report/run")
    assert (run.code, done(report)) == (2, {"first": "changed", "second": "failed", "third": "not started"}), run.output
    second.reconnect()
    run, report = carry_out(fleet, rollout, directory="clock-report/run")
    assert (run.code, done(report)) == (0, {"first": "already done", "second": "changed", "third": "changed"}), (
        run.output
    )
    assert fleet.hooks_run == [f"{hook} {host}" for host in fleet.variables for hook in ("drain", "undrain")]
    assert [host.current() for host in (first, second, third)] == ["tsc"] * 3
    assert list(report["hosts"]["third"]["result"]["hooks"]) == ["before_change", "after_change"]


def test_what_contradicts_a_plan_is_refused_before_any_host_is_contacted(fleet):
    hosts = [fleet.add(name, current="hpet") for name in ("web1", "web2")]
    fleet.hook(
        "inner", {"ansible.builtin.raw": f"echo >>{fleet.ansible.directory}/inner.yml", "delegate_to": "localhost"}
    )
    rollout = make_plan(fleet, before_change=fleet.hook("drain", {"ansible.builtin.include_tasks": "inner.yml"}))
    plan = (fleet.ansible.directory / PLAN).read_text()

    def refusal(*options):
        for host in hosts:
            host.update(calls=[])
        run, report = carry_out(fleet, rollout, *options)
        assert (run.code, report, [host.state["calls"] for host in hosts]) == (2, None, [[], []]), run.output
        return run.output

    assert "would replace the plan" in refusal("-e", "clocksource_report_dir=./plan/", "-e", f"clocksource_plan={PLAN}")
    (fleet.ansible.directory / f"{JINJA}.yml").write_bytes((fleet.ansible.directory / "drain.yml").read_bytes())
    (fleet.ansible.directory / "odd.json").write_text(unnamed(plan.replace("drain.yml", f"{JINJA}.yml")))
    assert f"{JINJA}.yml for a template" in refusal("-e", "clocksource_plan=odd.json")
    assert "It must be the path of a plan" in refusal("-e", "clocksource_plan=")
    fleet.variables["web2"]["clocksource_reboot"] = True
    assert "clocksource_reboot is true, but the plan was made with false" in refusal()
    del fleet.variables["web2"]["clocksource_reboot"]

    # The file that the hook includes edits itself as it runs.
    run, report = carry_out(fleet, rollout, "-e", "clocksource_report_dir=edited", directory="edited")
    assert (done(report), hosts[1].current()) == ({"web1": "changed", "web2": "failed"}, "hpet"), run.output
    assert "is not as it was when the plan was made" in refusal()
    del fleet.variables["web2"]
    assert "names 1 host that the inventory lacks: web2" in refusal()
    assert (fleet.ansible.directory / PLAN).read_text() == plan


def test_text_in_a_plan_stays_text_and_a_host_can_still_opt_out(fleet):
    hosts = [fleet.add(name, current="hpet") for name in ("edited", "out", "later", "kept")]
    rollout = make_plan(fleet)
    path = fleet.ansible.directory / PLAN
    document = json.loads(path.read_text())
    document["hosts"]["edited"]["result"]["actions"] = [JINJA]
    document["rollout"]["collection_version"] = JINJA
    path.write_text(unnamed(json.dumps(document)))
    fleet.variables["out"]["clocksource_opt_out"] = True

    run, report = carry_out(fleet, rollout, "--limit", "!later", "-e", f"clocksource_plan={PLAN}")
    assert done(report) == {
        "edited": "left alone",
        "out": "left alone",
        "later": "outside the limit",
        "kept": "changed",
    }, run.output
    assert (run.code, [host.current() for host in hosts]) == (2, ["hpet", "hpet", "hpet", "tsc"])
    assert report["rollout"]["planned_against_done"][0]["planned"] == JINJA
    assert (f"Planned: {JINJA}" in run.output, f"version {JINJA}" in " ".join(run.output.split())) == (True, True)


def test_a_failed_health_check_is_rolled_back_and_stops_the_rollout(fleet):
    canary, later = fleet.add("canary", current="hpet"), fleet.add("later", current="hpet")
    check = fleet.hook("check", {"ansible.builtin.fail": {"msg": "the broker is not in sync"}})
    run, report = fleet.rollout("remediate", persist="true", reboot="true", after_change=check)
    assert outcomes(report) == {"canary": "rolled_back hook_failed", "later": "unchanged not_started"}, run.output
    assert (run.code, canary.current(), canary.boot_line, canary.state["boots"]) == (2, "hpet", later.boot_line, 2)
    assert "the broker is not in sync" in report["rollout"]["stopped_by"][0]["reason"]


def test_the_role_runs_all_four_hooks_in_order_and_changes_nothing_after_a_failed_first(fleet):
    names = ["before_change", "before_reboot", "after_reboot", "after_change"]
    hooks = {f"clocksource_{name}": fleet.hook(name) for name in names}
    fails = fleet.hook("fails", {"ansible.builtin.fail": {"msg": "a pod cannot be evicted"}})
    fleet.add("web1", hooks, current="hpet")
    busy = fleet.add("busy", {**hooks, "clocksource_before_change": fails}, current="hpet")
    before = busy.files()
    run, results = fleet.role(runtime="true", persist="true", reboot="true")
    assert outcomes(results) == {"web1": "changed persisted", "busy": "failed hook_failed"}, run.output
    assert (fleet.hooks_run, busy.files()) == ([f"{name} web1" for name in names], before)


def test_fail_on_no_change_names_the_hosts_that_stay_slow_or_wrong(fleet):
    fleet.add("warped", current="hpet", tsc_test="fail")
    fleet.add("wrong", skewed=True, sources=["tsc"])
    fleet.add("out", {"clocksource_opt_out": True}, current="hpet")
    fleet.add("fixed", current="hpet")
    run, report = fleet.rollout("remediate", fail_on_no_change="true")
    assert (run.code, report["rollout"]["state"]) == (2, "finished"), run.output
    assert "2 hosts left slow or wrong: warped, wrong." in run.output
    run, __ = fleet.rollout("remediate", "--limit", "out,fixed", fail_on_no_change="true")
    assert run.code == 0, run.output


def test_a_spread_by_a_variable_that_no_host_has_is_refused(fleet):
    host = fleet.add("web1", {"cluster": "a"}, current="hpet")
    run, __ = fleet.rollout("remediate", spread_by="clutser")
    assert (run.code, host.state["calls"], "no host has a variable of that name" in run.output) == (2, [], True)


def test_a_plan_that_was_made_without_native_code_is_carried_out_without(fleet):
    host = fleet.add("web1")
    rollout = make_plan(fleet, native_code="false", guard="true")
    assert rollout["variables"]["clocksource_native_code"] is False
    run, report = carry_out(fleet, rollout)
    assert (outcomes(report), host.facts()["guard"]["native_code"]) == ({"web1": "changed guarded"}, False), run.output


def test_a_plan_of_the_second_release_is_carried_out_where_its_actions_stand(fleet):
    plan = REPOSITORY / "tests/fixtures/second_release/reports/plan.json"
    hosts = [
        fleet.add("live", current="hpet"),
        fleet.add("persisted", {"clocksource_persist": True}, current="hpet", args="quiet rd.iscsi.password=hunter2"),
        fleet.add("warped", current="hpet", tsc_test="fail"),
        fleet.add("fast"),
    ]
    run, report = fleet.rollout("remediate", plan=plan)  # it approved tsc=reliable with no guard
    assert done(report) == {"live": "changed", "persisted": "left alone", "warped": "left alone"}, run.output
    assert report["hosts"]["persisted"]["result"]["code"] == "changed_since_plan"
    assert [host.current() for host in hosts] == ["tsc", "hpet", "hpet", "tsc"]
    assert hosts[1].boot_line.endswith("hunter2")


def test_a_plan_of_the_third_release_is_carried_out_where_it_edits_no_boot_file(fleet):
    persist = {"clocksource_persist": True}
    hosts = [fleet.add("live", current="hpet"), fleet.add("persisted", persist, current="hpet")]
    hosts.append(fleet.add("grub", persist, current="hpet", grub=True))
    for name in ("netboot", "demoted", "fast"):
        fleet.add(name)
    __, report = fleet.rollout("remediate", plan=REPOSITORY / "tests/fixtures/third_release/reports/plan.json")
    assert [outcomes(report)[name] for name in ("persisted", "grub")] == ["refused changed_since_plan"] * 2
    assert [host.current() for host in hosts] == ["tsc", "hpet", "hpet"]


def test_a_plans_command_carries_out_that_plan_whatever_ran_since(fleet):
    host = fleet.add("web1", current="hpet", args="rd.iscsi.password=hunter2")
    reports = fleet.ansible.directory / "clock-report"
    first = make_plan(fleet, directory="clock-report", persist="true")
    [kept] = reports.glob("history/*/report.json")
    make_plan(fleet, directory="clock-report", name="acpi_pm", persist="true", reboot="true")
    run, __ = carry_out(fleet, first, "--diff", directory="clock-report/run")
    assert (run.code, host.current(), host.state["boots"]) == (0, "tsc", 1), run.output
    written = "".join(path.read_text() for path in reports.rglob("*") if path.is_file())
    assert ("hunter2" in written + run.output, "3 other arguments hidden" in run.output) == (False, True)

    shutil.copy(reports / "report.json", kept)
    run, __ = carry_out(fleet, first)
    assert (run.code, host.current(), "has changed since it was made" in run.output) == (2, "tsc", True), run.output


def test_a_huge_file_as_the_plan_is_refused_in_little_memory(fleet):
    fleet.add("web1")
    with open(fleet.ansible.directory / "huge.json", "wb") as file:
        file.truncate(3 << 30)
    playbook = (
        fleet.ansible.bin / "ansible-playbook",
        "timekeeping.linux.remediate",
        "-e",
        "clocksource_plan=huge.json",
    )
    run = fleet.ansible.command(
        shutil.which("prlimit"), f"--as={1 << 30}", *playbook, "-i", fleet.ansible.inventory(fleet.variables)
    )
    assert (run.code, "huge.json has 3,072 MiB, and no plan is that large" in run.output) == (2, True), run.output
