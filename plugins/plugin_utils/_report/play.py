"""Reads every host of the running play."""

from collections.abc import Collection, Mapping, Sequence
from functools import partial
from typing import Any

from ansible.module_utils.common.validation import check_type_list

from ...module_utils._codes import Code
from ...module_utils._display.text import printable
from .._role import registered
from .._status import connection_refusal
from .._variables import misspelling_warnings, print_warning, warn
from .collect import collect_host
from .dating import corrected_time
from .group_by import read_variables
from .host import ReportHost

IGNORE_FINDINGS = "clocksource_ignore_findings"


def read_hosts(
    names: Sequence[str],
    task_vars: Mapping[str, Any],
    templar: Any,
    now: str,
    in_progress: Collection[str] | None,
    group_by: Sequence[str],
) -> list[ReportHost]:
    """Returns the report's host for each of `names`, and warns of misspelt variables.

    `in_progress` names the hosts that a rollout may be changing now. It is None outside a rollout.
    """
    hostvars = task_vars["hostvars"]
    dropped_out = set(task_vars["ansible_play_hosts_all"]) - set(task_vars["ansible_play_hosts"])
    # hostvars lacks a play's variables. A value that the task sees, and its own host does not have, is the play's.
    ignored_by_task = task_vars.get(IGNORE_FINDINGS)
    set_by_play = ignored_by_task != hostvars.raw_get(task_vars["inventory_hostname"]).get(IGNORE_FINDINGS)
    ignored_by_play = templar.template(ignored_by_task) if set_by_play else None

    play_variables = task_vars.keys() - hostvars.raw_get(task_vars["inventory_hostname"]).keys()
    hosts = []
    misspelt = {}
    for name in names:
        # Raw, since hostvars[name] would put every string of every result through the template engine.
        variables = hostvars.raw_get(name)
        if in_progress is None:  # a rollout has warned before its plan
            misspelt[name] = misspelling_warnings([*variables, *play_variables])
        else:
            variables = {**variables, **_left_by_engine(variables, name in in_progress)}
        host = collect_host(name, variables, in_play=name not in dropped_out)
        host.audited_at = _audited_at(host, variables, now)
        host.groups = [f"{group}" for group in variables.get("group_names", ()) if group != "ungrouped"]
        read_variables(host, group_by, variables, partial(_template_for, templar, variables))
        # One host's broken variable must not cost the fleet its report, and each core raises its own errors for one.
        try:
            if host.code == Code.NOT_AUDITED and (reason := connection_refusal(hostvars[name])):
                host.code = Code.NOT_LINUX
                host.reason = reason
            ignored = ignored_by_play if set_by_play else variables.get(IGNORE_FINDINGS)
            if "{" in str(ignored) and not set_by_play:  # a template, which only hostvars[name] evaluates
                ignored = hostvars[name][IGNORE_FINDINGS]
            codes = [code.strip() for code in check_type_list(ignored or [])]
            host.muted = [finding.code for finding in host.findings if finding.code in codes]
        except Exception as error:
            host.errors["muting"] = f"{IGNORE_FINDINGS} must be a list of finding codes: {error}"
        hosts.append(host)
    warn(misspelt)
    _warn_of_unset(group_by, [host for host in hosts if host.facts])
    return hosts


def _template_for(templar: Any, variables: Mapping[str, Any], text: str) -> Any:
    return templar.copy_with_new_env(available_variables=variables).template(text)


def _warn_of_unset(group_by: Sequence[str], hosts: Sequence[ReportHost]) -> None:
    for name in group_by:
        if hosts and not any(host.variables[name] for host in hosts):
            print_warning(f"No host has a usable value of {printable(name)}. Check clocksource_report_group_by.")


def _left_by_engine(variables: Mapping[str, Any], in_progress: bool) -> dict[str, Any]:
    """Returns the variables for the report, made from what the engine registered on a host.

    A rollout sets these variables only at its end, to save a task for each host in each batch.
    """
    result = registered.result_of(variables)
    if result is None:
        return {}
    run = variables[registered.VARIABLE]
    result = result.interrupted() if in_progress else result
    # If the engine gathered nothing, the task's own result tells the report why there are no facts.
    return {"clocksource_result": result._asdict(), "__clocksource_facts": run.get("gathered") or run}


def _audited_at(host: ReportHost, variables: Mapping[str, Any], now: str) -> str | None:
    """Returns when the host's facts were gathered, or None if that is unknown.

    Facts that no task of this run registered may come from a cache, and the first release's facts have no time.
    """
    if host.facts is None or variables.get("__clocksource_facts") is not None:
        return now
    gathered_at = corrected_time(host.facts) or host.facts.gathered_at
    return min(gathered_at, now) if gathered_at else None  # the host's clock may be ahead
