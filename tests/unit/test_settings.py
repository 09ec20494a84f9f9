import dataclasses

import pytest
import yaml
from ansible_collections.timekeeping.linux.plugins.module_utils._errors import TimekeepingError
from ansible_collections.timekeeping.linux.plugins.plugin_utils._role.settings import Settings, read_settings

from tests.support.ansible import REPOSITORY

ROLE = REPOSITORY / "roles/clocksource"
DEFAULTS = yaml.safe_load((ROLE / "defaults/main.yml").read_text())


def settings(defined=(), directory="/nonexistent", **variables):
    given = {f"clocksource_{name}": value for name, value in variables.items()}
    return read_settings({**DEFAULTS, **given}, defined, str(directory))


def test_the_defaults_the_spec_and_the_code_agree():
    options = yaml.safe_load((ROLE / "meta/argument_specs.yml").read_text())["argument_specs"]["main"]["options"]
    passed_on = yaml.safe_load((ROLE / "vars/main.yml").read_text())["__clocksource_variables"]
    assert {name: option["default"] for name, option in options.items()} == DEFAULTS
    assert passed_on == {name: f"{{{{ {name} }}}}" for name in DEFAULTS}
    assert settings() == Settings()


def test_strings_are_converted():
    given = settings(runtime="false", persist="yes", tsc_reliable="False", settle="0.5", warp_test='{"duration": "3"}')
    assert given == dataclasses.replace(
        Settings(), persist=True, tsc_reliable=False, settle=0.5, warp_test={"duration": 3.0}
    )


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"runtime": "maybe"}, "clocksource_runtime"),
        ({"runtime": None}, "clocksource_runtime"),
        ({"state": "gone"}, "present, absent"),
        ({"name": "tsc; reboot"}, "a source's name"),
        ({"name": ""}, "a source's name"),
        ({"tsc_reliable": "sometimes"}, "auto, true or false"),
        ({"warp_test": {"source": "clock"}}, "tsc"),
        ({"warp_test": {"duraton": 3}}, "duraton"),
        ({"settle": -1}, "from 0 to 600"),
        ({"reboot_timeout": 0}, "at least 1"),
        ({"name": "hpet", "trust_demoted_tsc": True}, "is about tsc"),
        ({"persist_method": "service", "tsc_reliable": True}, "cannot write"),
        ({"trust_demoted_tsc": True, "tsc_reliable": False}, "forbids"),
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


def test_a_hook_is_found_beside_the_playbook(tmp_path):
    (tmp_path / "drain.yml").write_text("- debug: {msg: !unsafe x}\n")
    assert settings(before_reboot="drain.yml", directory=tmp_path).before_reboot == str(tmp_path / "drain.yml")


def test_a_misspelt_variable_is_noticed_and_an_unrelated_one_is_not():
    defined = ["clocksource_persit", "clocksource_soak", "clocksource_team", "clocksource_report_baseline"]
    assert settings(defined).warnings == [
        "clocksource_persit is no variable of this role. Did you mean clocksource_persist?"
    ]
