"""The private filter of the remediate and revert playbooks: the edge between their tasks and the schedule."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict
from typing import Any

from ..module_utils._errors import TimekeepingError
from ..module_utils._plain import plain
from ..plugin_utils._filters import dispatcher
from ..plugin_utils._rollout import schedule
from ..plugin_utils._rollout.batches import parse_sizes
from ..plugin_utils._rollout.schedule import Rollout

DOCUMENTATION = """
name: _rollout
short_description: Private, the decisions of a rollout
version_added: 1.0.0
author: [The timekeeping.linux maintainers]
description:
  - For this collection's own tasks only. It may change in any release.
positional: function
options:
  _input:
    description: The function's first argument. The others follow its name.
    type: raw
    required: true
  function:
    description: The function to call.
    type: str
    required: true
"""

RETURN = """
_value:
  description: What the function returns.
  type: raw
"""

Data = Mapping[str, Any]
REPORTED = ("kind", "check_mode", "state", "batches", "stopped_by")


def _collect(hostvars: Data, hosts: Iterable[str], variable: str) -> dict[str, Any]:
    values = {host: hostvars[host] for host in hosts}
    return {host: plain(variables[variable]) for host, variables in values.items() if variable in variables}


def _batch_results(rollout: Rollout, index: int, hostvars: Data) -> dict[str, Any]:
    return _collect(hostvars, rollout.batches[index], "clocksource_result")


def rollout_objection(kind: str, hostvars: Data, hosts: Iterable[str], sizes: Any, soak: Any) -> str:
    """What is wrong with the request, or nothing."""
    try:
        parse_sizes(plain(sizes))
        schedule.parse_soak(soak)
        schedule.require_purpose(kind, list(_collect(hostvars, hosts, "__clocksource_settings").values()))
    except TimekeepingError as error:
        return str(error)
    return ""


def rollout_schedule(kind: str, hostvars: Data, hosts: Iterable[str], sizes: Any, check_mode: bool) -> Data:
    return asdict(schedule.schedule(kind, check_mode, _collect(hostvars, hosts, "clocksource_result"), plain(sizes)))


def rollout_hosts(state: Data | None) -> list[str]:
    return schedule.host_patterns(Rollout(**plain(state))) if state else ["!all"]


def rollout_sizes(state: Data | None) -> list[int]:
    return [len(batch) for batch in (state["batches"] if state else [])] or [1]


def rollout_admit(state: Data, hostvars: Data) -> list[str]:
    rollout = Rollout(**plain(state))
    return schedule.admit(rollout, _batch_results(rollout, rollout.done, hostvars))


def rollout_advance(state: Data, hostvars: Data) -> Data:
    rollout = Rollout(**plain(state))
    return asdict(schedule.advance(rollout, _batch_results(rollout, rollout.done, hostvars)))


def rollout_progress(state: Data, hostvars: Data) -> str:
    rollout = Rollout(**plain(state))
    return schedule.progress_line(rollout, _batch_results(rollout, rollout.done - 1, hostvars))


def rollout_reported(state: Data) -> Data:
    return {key: state[key] for key in REPORTED}


def rollout_failure(state: Data) -> str:
    return schedule.failure(Rollout(**plain(state)))


FUNCTIONS: dict[str, Callable[..., Any]] = {
    "objection": rollout_objection,
    "schedule": rollout_schedule,
    "hosts": rollout_hosts,
    "sizes": rollout_sizes,
    "admit": rollout_admit,
    "start": schedule.start,
    "soak": schedule.parse_soak,
    "advance": rollout_advance,
    "progress": rollout_progress,
    "reported": rollout_reported,
    "failure": rollout_failure,
}


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"_rollout": dispatcher(FUNCTIONS)}
