"""What users of other collections expect of this one."""

import pytest
import yaml

from tests.support.controller import REPOSITORY

PRIVATE = {"clocksource_engine", "clocksource_rollout"}


def test_the_action_groups_hold_every_module():
    groups = yaml.safe_load((REPOSITORY / "meta/runtime.yml").read_text())["action_groups"]
    modules = {path.stem: path.read_text() for path in (REPOSITORY / "plugins/modules").glob("*.py")}
    assert {*groups["all"][1:], *groups["native"]} == modules.keys() - PRIVATE
    assert set(groups["native"]) == {name for name, source in modules.items() if '"native_code": {' in source}


@pytest.mark.parametrize("group", ["all", "native"])
def test_module_defaults_reach_a_module(each_ansible, group):
    tasks = [
        {"timekeeping.linux.clocksource_facts": {}},
        {"ansible.builtin.assert": {"that": "ansible_facts.clocksource.read_ns is none"}},
    ]
    defaults = {f"group/timekeeping.linux.{group}": {"native_code": False}}
    run = each_ansible.playbook(
        [{"hosts": "localhost", "gather_facts": False, "module_defaults": defaults, "tasks": tasks}]
    )
    assert run.code == 0, run.output


@pytest.mark.parametrize(
    ("option", "runs"),
    [("--tags=timekeeping", True), ("--tags=timekeeping_audit", True), ("--skip-tags=timekeeping", False)],
)
def test_a_tag_selects_a_whole_playbook(ansible, option, runs):
    run = ansible.playbook("timekeeping.linux.audit", option, "-e", "clocksource_audit_checks=false")
    assert (run.code, (ansible.directory / "clock-report/report.json").exists()) == (0, runs), run.output
