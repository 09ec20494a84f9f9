"""Reads every host of the running play."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from ansible import context
from ansible.module_utils.common.validation import check_type_list

from .collect import collect_host
from .host import Host
from .status import unsupported_connection

IGNORED = "clocksource_ignore_findings"


def connection_refusal(variables: Mapping[str, Any]) -> str | None:
    """`unsupported_connection`, for a host that may take its connection from the command line."""
    return unsupported_connection(variables, context.CLIARGS.get("connection", "ssh"))


def read_hosts(
    names: Sequence[str], task_vars: Mapping[str, Any], template: Callable[[Any], Any], now: str
) -> list[Host]:
    hostvars = task_vars["hostvars"]
    dropped_out = set(task_vars["ansible_play_hosts_all"]) - set(task_vars["ansible_play_hosts"])
    # hostvars lacks a play's variables. A value that the task sees, and its own host does not have, is the play's.
    set_by_play = task_vars.get(IGNORED) != hostvars.raw_get(task_vars["inventory_hostname"]).get(IGNORED)
    ignored_by_play = template(task_vars.get(IGNORED)) if set_by_play else None

    hosts = []
    for name in names:
        # Raw, since hostvars[name] would put every string of every result through the template engine.
        variables = hostvars.raw_get(name)
        host = collect_host(name, variables, in_play=name not in dropped_out)
        host.audited_at = now
        # One host's broken variable must not cost the fleet its report, and each core raises its own errors for one.
        try:
            if host.code == "not_audited" and (reason := connection_refusal(hostvars[name])):
                host.code, host.reason = "not_linux", reason
            ignored = ignored_by_play if set_by_play else variables.get(IGNORED)
            if "{" in str(ignored) and not set_by_play:
                ignored = hostvars[name][IGNORED]
            codes = [code.strip() for code in check_type_list(ignored or [])]
            host.muted = [finding["code"] for finding in host.findings if finding["code"] in codes]
        except Exception as error:
            host.errors["muting"] = f"{IGNORED} must be a list of finding codes: {error}"
        hosts.append(host)
    return hosts
