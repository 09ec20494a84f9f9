"""What the engine's tasks register as `__clocksource_run`, for the tasks, the rollout and the report that follow."""

from collections.abc import Mapping
from typing import Any

from .codes import Outcome
from .host import error_of
from .result import RoleResult

VARIABLE = "__clocksource_run"


def result_of(variables: Mapping[str, Any]) -> RoleResult | None:
    """A host's result so far. None if the task was skipped."""
    registered = variables.get(VARIABLE) or {}
    if "result" in registered:
        return RoleResult.load(registered["result"])
    # Ansible failed the task before the engine could run, as it does for a connection plugin that is missing.
    error = None if registered.get("skipped") else error_of(registered)
    return RoleResult(Outcome.FAILED, error.code, str(error)) if error else None


def time_is_wrong(variables: Mapping[str, Any]) -> bool:
    """By the last facts that the engine gathered."""
    gathered = (variables.get(VARIABLE) or {}).get("gathered") or {}
    facts = (gathered.get("ansible_facts") or {}).get("ansible_clocksource")
    return bool(facts and facts["correctness"]["verdict"] == "wrong")
