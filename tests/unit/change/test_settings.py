import re

import pytest
import yaml
from ansible.parsing.dataloader import DataLoader
from ansible_collections.timekeeping.linux.plugins.module_utils._change.settings import Settings
from ansible_collections.timekeeping.linux.plugins.module_utils._errors import TimekeepingError
from ansible_collections.timekeeping.linux.plugins.plugin_utils._role.hooks import find_hook
from ansible_collections.timekeeping.linux.plugins.plugin_utils._role.settings import read_settings
from ansible_collections.timekeeping.linux.plugins.plugin_utils._variables import misspelling_warnings, near_misses

from tests.support.controller import REPOSITORY

ROLE = REPOSITORY / "roles/clocksource"
DEFAULTS = yaml.safe_load((ROLE / "defaults/main.yml").read_text())


def settings(defined=(), directory="/nonexistent", **variables):
    given = {f"clocksource_{name}": value for name, value in variables.items()}
    return read_settings(given, defined, lambda *hook: find_hook(DataLoader(), str(directory), *hook).path)


def test_the_defaults_the_spec_and_the_code_agree():
    options = yaml.safe_load((ROLE / "meta/argument_specs.yml").read_text())["argument_specs"]["main"]["options"]
    assert {name: option["default"] for name, option in options.items() if "default" in option} == DEFAULTS
    assert settings() == Settings()


def test_strings_are_converted():
    given = settings(runtime="false", persist="yes", tsc_reliable="False", settle="0.5", warp_test='{"duration": "3"}')
    assert given == Settings(persist=True, tsc_reliable=False, settle=0.5, warp_test={"duration": 3.0})


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"runtime": "maybe"}, "clocksource_runtime"),
        ({"runtime": None}, "clocksource_runtime"),
        ({"state": "gone"}, "present, absent"),
        ({"name": "tsc; reboot"}, "a clocksource's name"),
        ({"name": ""}, "a clocksource's name"),
        ({"tsc_reliable": "sometimes"}, "auto, true or false"),
        ({"warp_test": {"source": "clock"}}, "tsc"),
        ({"warp_test": {"duraton": 3}}, "duraton"),
        ({"settle": -1}, "from 0 to 600"),
        ({"reboot_timeout": 0}, "at least 1"),
        ({"name": "hpet", "trust_demoted_tsc": True}, "is about tsc"),
        ({"persist_method": "service", "tsc_reliable": True}, "cannot write"),
        ({"warp_test": 30}, "as in {duration: 30}"),
        ({"warp_test": False}, "cannot be turned off"),
        ({"warp_test": "30"}, "as in {duration: 30}"),
        ({"warp_test": {"duration": 0}}, "from 0.1 to 3,600"),
        ({"warp_test": {"cpus": ["all"]}}, "CPU numbers or ranges"),
        ({"warp_test": {"cpus": []}}, "CPU numbers or ranges"),
    ],
)
def test_bad_variables(variables, message):
    with pytest.raises(TimekeepingError, match=message):
        settings(**variables)


@pytest.mark.parametrize("text", ["", "name: drain\n", "- hosts: all\n", "- name: [\n"])
def test_a_hook_must_be_a_list_of_tasks(text, tmp_path):
    (tmp_path / "drain.yml").write_text(text)
    with pytest.raises(TimekeepingError, match=r"drain\.yml"):
        settings(before_reboot="drain.yml", directory=tmp_path)


@pytest.mark.parametrize(
    ("name", "meant"),
    [
        ("clocksource_persit", "clocksource_persist"),
        ("clocksource_optout", "clocksource_opt_out"),
        ("clocksource_opted_out", "clocksource_opt_out"),
        ("clocksouce_opt_out", "clocksource_opt_out"),
        ("clock_source_opt_out", "clocksource_opt_out"),
        ("CLOCKSOURCE_OPT_OUT", "clocksource_opt_out"),
        ("clocksource_audit_caller", "clocksource_audit_callers"),
        ("clocksource_soak", None),
        ("clocksource_team", None),
        ("clocksource", None),
        ("cloud_opt_out", None),
    ],
)
def test_near_misses(name, meant):
    given = settings([name, "inventory_hostname"])
    assert [meant in warning for warning in misspelling_warnings({name: True})] == [True] * bool(meant)
    assert given.opt_out == (meant == "clocksource_opt_out")


def test_no_variable_of_the_playbooks_or_the_manual_is_a_near_miss():
    texts = [path.read_text() for path in (*REPOSITORY.glob("playbooks/**/*.yml"), REPOSITORY / "docs/audit.md")]
    names = {name for text in texts for name in re.findall(r"(?<![\w.])clocksource_\w+", text)}
    modules = {path.stem for path in REPOSITORY.glob("plugins/modules/*.py")}
    assert len(names) > 8
    assert near_misses(names - modules) == {}
