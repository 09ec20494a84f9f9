"""Reads `__clocksource_run`, in which the engine's tasks register their result for later tasks."""

from collections.abc import Mapping
from typing import Any

from ...module_utils._change.outcomes import Outcome
from ...module_utils._change.result import Result
from ...module_utils._errors import Refusal, TimekeepingError
from .._status import problem_of

VARIABLE = "__clocksource_run"


def error_of(result: Mapping[str, Any]) -> TimekeepingError | None:
    """Returns the error of a module or a task that did not succeed, or None."""
    problem = problem_of(result)
    if problem is None:
        return None
    if result.get("code") and result.get("msg"):
        return (Refusal if result.get("refused") else TimekeepingError)(result["msg"], result["code"])
    return TimekeepingError(problem.reason, problem.code)


def result_of(variables: Mapping[str, Any]) -> Result | None:
    """Returns a host's result so far, or None if the engine's task was skipped."""
    registered = variables.get(VARIABLE) or {}
    if "result" in registered:
        return Result(**registered["result"])
    # Ansible failed the task before the engine could run, as it does for a connection plugin that is missing.
    error = None if registered.get("skipped") else error_of(registered)
    return Result(Outcome.FAILED, error.code, str(error)) if error else None


def time_is_wrong(variables: Mapping[str, Any]) -> bool:
    """Returns whether the engine's last facts show a wrong order or a wrong rate.

    A wrong offset does not count, since no change of the clocksource can fix it.
    """
    gathered = (variables.get(VARIABLE) or {}).get("gathered") or {}
    facts = (gathered.get("ansible_facts") or {}).get("ansible_clocksource")
    return bool(facts and "wrong" in (facts["correctness"]["order"], facts["correctness"]["rate"]))
