"""Why a host gave no facts, and what is read from a host that did."""

import pytest
from ansible_collections.timekeeping.linux.plugins.plugin_utils._report.collect import collect_host
from ansible_collections.timekeeping.linux.plugins.plugin_utils._status import problem_of, unsupported_connection

from tests.support.recorded import NO_PYTHON, UNREACHABLE, callers, facts, registered, result


def failure(**keys):
    return {"failed": True, "rc": 1, "msg": "MODULE FAILURE", **keys}


@pytest.mark.parametrize(
    ("task_result", "status", "code", "words"),
    [
        (UNREACHABLE, "unreachable", "unreachable", "Connection refused"),
        ({**UNREACHABLE, "skipped": True}, "unreachable", "unreachable", "Connection refused"),
        (NO_PYTHON, "failed", "no_python", "/usr/bin/python3: not found"),
        (failure(rc=126, module_stderr="sh: /opt/py: Permission denied"), "failed", "no_python", "Permission denied"),
        (failure(module_stderr="python3: Command not found."), "failed", "no_python", "Command not found"),
        (failure(module_stderr="    ^\nSyntaxError: invalid syntax\n"), "failed", "no_python", "2.7"),
        (failure(module_stdout="  ^\r\nSyntaxError: invalid syntax\r\n"), "failed", "no_python", "too old"),
        (failure(msg="Ansible requires Python 3.9 or newer on the target."), "failed", "no_python", "too old"),
        (failure(msg="Missing sudo password"), "failed", "module_failed", "sudo password"),
        (
            failure(module_stdout="Killed\r\n", module_stderr="Shared connection to db1 closed.\r\n"),
            *("failed", "module_failed", "(Killed)"),
        ),
        ({"skipped": True, "msg": "Not Linux: this host runs darwin."}, "skipped", "not_linux", "darwin"),
        ({"skipped": True, "skip_reason": "Conditional result was False"}, "skipped", "not_audited", "skipped"),
    ],
)
def test_a_result_without_facts_has_a_status_and_a_reason(task_result, status, code, words):
    problem = problem_of(task_result)
    assert (problem.status, problem.code) == (status, code)
    assert words in problem.reason


def test_a_reason_is_one_short_line():
    reason = problem_of(failure(msg="line\n" * 10_000)).reason
    assert "\n" not in reason
    assert len(reason) < 700


@pytest.mark.parametrize(
    ("variables", "refused"),
    [
        ({}, False),
        ({"ansible_connection": "local"}, False),
        ({"ansible_connection": "community.docker.docker"}, False),
        ({"ansible_connection": "ssh", "ansible_network_os": "cumulus"}, False),
        ({"ansible_connection": "winrm"}, True),
        ({"ansible_connection": "ansible.builtin.psrp"}, True),
        ({"ansible_connection": "ssh", "ansible_shell_type": "powershell"}, True),
        ({"ansible_connection": "ansible.netcommon.network_cli"}, True),
        ({"ansible_connection": "httpapi"}, True),
        ({"ansible_connection": "local", "ansible_network_os": "ios"}, True),
    ],
)
def test_connections_that_take_no_module(variables, refused):
    assert bool(unsupported_connection(variables)) == refused


def test_the_plain_fact_serves_where_nothing_was_registered():
    variables = {"ansible_facts": {"clocksource": facts("xen")}}
    assert collect_host("a", variables).state == "slow"
    assert collect_host("a", variables, in_play=False).state == "failed"
    assert collect_host("a", {**variables, "__clocksource_facts": UNREACHABLE}).state == "unreachable"
    assert collect_host("a", {}).state == "skipped"


def test_somebody_elses_fact_of_the_same_name_fails_only_its_host():
    host = collect_host("a", {"ansible_facts": {"clocksource": "tsc"}})
    assert (host.status, host.facts) == ("failed", None)


def test_a_host_lost_in_a_rollout_keeps_its_evidence_and_loses_its_verdict():
    host = collect_host("a", registered("xen", clocksource_result=result("failed", code="unreachable")))
    assert (host.state, host.fixable, host.facts.current) == ("unreachable", False, "xen")


def test_a_failed_measurement_leaves_the_verdict():
    host = collect_host("a", registered("xen", __clocksource_callers=failure(msg="It needs root.")))
    assert (host.state, host.callers, host.errors) == ("slow", None, {"callers": "It needs root."})


def test_only_avoidable_cores_are_to_be_won():
    counted = {**callers(0.5), "avoidable_cpu_cores": 0.2}
    assert collect_host("a", registered("xen", __clocksource_callers=counted)).cores == 0.2


def test_figures_from_before_a_change_are_dropped():
    variables = registered("fast", __clocksource_callers=callers(0.5), clocksource_result=result())
    assert collect_host("a", variables).callers is None
