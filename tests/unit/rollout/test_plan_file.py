"""Reading a plan that remediate wrote, replaying its variables, and the command that carries it out."""

import copy
import json
import shlex

import pytest
from ansible.parsing.splitter import parse_kv
from ansible_collections.timekeeping.linux.plugins.module_utils._errors import TimekeepingError
from ansible_collections.timekeeping.linux.plugins.plugin_utils._report import json_stream
from ansible_collections.timekeeping.linux.plugins.plugin_utils._report.carried import connection_words
from ansible_collections.timekeeping.linux.plugins.plugin_utils._rollout.command import command_for, require_plan_kept
from ansible_collections.timekeeping.linux.plugins.plugin_utils._rollout.plan_file import load_plan
from ansible_collections.timekeeping.linux.plugins.plugin_utils._rollout.recorded import complete, replay
from ansible_collections.timekeeping.linux.plugins.plugin_utils._variables import ROLE_OPTIONS

from tests.support.controller import Ansible
from tests.support.simulator.fleet import Fleet

HOSTS = ["web1", "fast", "switch"]
GONE = object()


@pytest.fixture(scope="module")
def document(tmp_path_factory):
    fleet = Fleet(Ansible(tmp_path_factory.mktemp("plan")))
    fleet.add("web1", {"clocksource_persist": True}, current="hpet")
    fleet.add("fast")
    fleet.add("switch", {"ansible_connection": "ansible.netcommon.network_cli"})
    run, report = fleet.rollout("remediate", "--check", after_change=fleet.hook("check"))
    assert run.code == 0, run.output
    return report


def load(tmp_path, document, keys=(), value=None):
    """With `value` in the place that `keys` lead to."""
    document = parent = copy.deepcopy(document)
    if keys:
        for key in keys[:-1]:
            parent = parent[key]
        parent[keys[-1]] = value
        if value is GONE:
            del parent[keys[-1]]
    (tmp_path / "report.json").write_text(json.dumps(document))
    return load_plan(str(tmp_path / "report.json"), "remediate", HOSTS)


def test_a_plan_has_every_variable_of_the_role_and_none_of_the_reports(tmp_path, document):
    plan = load(tmp_path, document)
    own = {f"clocksource_{name}" for name in ("batches", "soak", "spread_by", "fail_on_no_change")}
    assert plan.recorded.variables.keys() == ROLE_OPTIONS.keys() | own
    assert [plan.recorded.of_host(host)["clocksource_persist"] for host in HOSTS] == [True, False, False]
    assert [plan.hosts[host].changes for host in HOSTS] == [True, False, False]


@pytest.mark.parametrize(
    ("keys", "value", "message"),
    [
        (["rollout"], None, "is the report of an audit"),
        (["schema"], 2, "has schema 2"),
        (["schema"], GONE, "names no schema"),
        (["rollout", "state"], "finished", "is the report of a real run"),
        (["rollout", "kind"], "revert", "was made by timekeeping.linux.revert"),
        (["rollout", "variables"], GONE, "records no variables"),
        (["rollout", "variables", "ansible_become_exe"], "sh", "does not know: ansible_become_exe"),
        (["rollout", "variables", "clocksource_soak"], -1, "damaged in its variables .*clocksource_soak"),
        (["rollout", "host_variables", "web1", "clocksource_persist"], "maybe", "damaged in its variables"),
        (["rollout", "variables", "clocksource_name"], "{{ 'tsc' }}", "damaged in its variables .*clocksource_name"),
        (["rollout", "variables", "clocksource_settle"], float("nan"), "damaged at rollout: NaN"),
        (["rollout", "hooks"], {}, "damaged at rollout.hooks"),
        (["rollout", "batches"], [], "its batches are not the hosts"),
        (["rollout", "batches"], [["web1"], ["web1"]], "its batches are not the hosts"),
        (["hosts", "web1", "result", "actions"], "Switch.", r"damaged at hosts\['web1'\].result.actions"),
        (["hosts", "gone"], {"result": None}, "has changed since it was made"),
        (["hosts", "web1", "result", "warnings"], ["Other."], "has changed since it was made"),
        (["rollout", "variables", "clocksource_reboot"], True, "has changed since it was made"),
    ],
)
def test_a_plan_that_cannot_be_carried_out_is_refused_by_name(tmp_path, document, keys, value, message):
    with pytest.raises(TimekeepingError, match=f"report.json .*{message}"):
        load(tmp_path, document, keys, value)


def test_a_plan_must_fit_the_name_of_its_directory_in_any_layout(tmp_path, document):
    own, other = tmp_path / document["run"], tmp_path / f"{document['run'][:-16]}{'0' * 16}"
    for directory in (own, other):
        directory.mkdir()
        text = json.dumps({**document, "run": None}, indent=2, sort_keys=True)
        (directory / "report.json").write_text(text, "utf-16", newline="\r\n")
    assert load_plan(str(own / "report.json"), "remediate", HOSTS).batches == [["web1"]]
    with pytest.raises(TimekeepingError, match="has changed since it was made"):
        load_plan(str(other / "report.json"), "remediate", HOSTS)
    with pytest.raises(TimekeepingError, match="names 1 host that the inventory lacks: switch"):
        load_plan(str(own / "report.json"), "remediate", HOSTS[:2])


def test_an_endless_value_is_refused_before_it_is_read_whole(tmp_path, monkeypatch):
    monkeypatch.setattr(json_stream, "LONGEST_VALUE", 1 << 20)
    (tmp_path / "report.json").write_text(json.dumps({"schema": 1, "hosts": {}, "rollout": "x" * (3 << 20)}))
    with pytest.raises(TimekeepingError, match="is not a report"):
        load_plan(str(tmp_path / "report.json"), "remediate", HOSTS)


def places(value, keys=()):
    children = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for key, child in children:
        yield (*keys, key)
        yield from places(child, (*keys, key))


def test_no_damage_gives_a_traceback(tmp_path, document):
    read = {
        "schema": 1,
        "rollout": document["rollout"],
        "hosts": {"web1": {"result": document["hosts"]["web1"]["result"]}},
    }
    refused = 0
    for keys in places(read):
        for value in (GONE, None, 7, "x", [[]], {"a": {}}):
            try:
                load(tmp_path, read, keys, value)
            except TimekeepingError:
                refused += 1
    assert refused > 100


@pytest.mark.parametrize(("content", "message"), [(None, "cannot be read"), (b'{"schema": 1, "ro', "is cut short")])
def test_a_file_that_is_missing_or_cut_off(tmp_path, content, message):
    if content:
        (tmp_path / "report.json").write_bytes(content)
    with pytest.raises(TimekeepingError, match=message):
        load_plan(str(tmp_path / "report.json"), "remediate", HOSTS)


@pytest.mark.parametrize(
    ("name", "planned", "given", "agrees"),
    [
        ("persist", True, "yes", True),
        ("persist", False, "true", False),
        ("tsc_reliable", "true", True, True),
        ("tsc_reliable", "auto", False, False),
        ("warp_test", {"duration": 30}, "duration=30", True),
        ("batches", [1, "25%"], "1,25%", True),
        ("batches", [1], "100%", False),
        ("soak", 30, "30", True),
        ("soak", 30, 0, False),
        ("spread_by", "cluster", "", False),
        ("before_change", "drain.yml", "", False),
        ("before_change", "", "drain.yml", False),
        ("before_change", "drain.yml", "moved/drain.yml", True),
    ],
)
def test_a_variable_must_mean_what_it_meant_in_the_plan(name, planned, given, agrees):
    name = f"clocksource_{name}"
    if agrees:
        assert replay(complete({name: planned}), {name: given})[name] == complete({name: given})[name]
    else:
        with pytest.raises(TimekeepingError, match=f"{name} is .*, but the plan was made with"):
            replay(complete({name: planned}), {name: given})


@pytest.mark.parametrize(("planned", "given"), [(True, False), (False, True)])
def test_a_host_that_opts_out_then_or_now_is_out(planned, given):
    assert replay({"clocksource_opt_out": planned}, {"clocksource_opt_out": given})["clocksource_opt_out"] is True


@pytest.mark.parametrize("plan", ["/plans/monday/report.json", '/my plans/it\'s "a=b"/report.json'])
def test_the_command_keeps_the_connection_and_drops_other_variables(plan):
    options = {"become": True, "become_method": "sudo", "remote_user": "sre", "extra_vars": ["token=secret"]}
    connection = connection_words(options, {"token": "secret"})
    *words, value = shlex.split(command_for("revert", plan, "clock-report", ["/a b/hosts"], connection))
    assert words[1:] == [
        "--audit",
        "ansible-playbook",
        "timekeeping.linux.revert",
        "-i",
        "/a b/hosts",
        "--user",
        "sre",
        "--become",
        "-e",
    ]
    assert (json.loads(value) if value.startswith("{") else parse_kv(value)) == {"clocksource_plan": plan}


def test_a_link_does_not_hide_that_the_report_would_replace_the_plan(tmp_path):
    (tmp_path / "latest").symlink_to(tmp_path / "plan")
    require_plan_kept(str(tmp_path / "latest/report.json"), str(tmp_path / "plan/run"))
    with pytest.raises(TimekeepingError, match="would replace the plan"):
        require_plan_kept(str(tmp_path / "latest/report.json"), str(tmp_path / "plan"))
