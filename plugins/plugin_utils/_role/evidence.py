"""Reads what a task registered."""

from collections.abc import Mapping
from typing import Any

from ...module_utils._errors import Refusal, TimekeepingError
from .._report.status import problem_of

Registered = Mapping[str, Any]


def facts_of(result: Registered) -> dict[str, Any] | None:
    """Never `ansible_facts`, which keeps an earlier run's answer when a host is lost."""
    return (result.get("ansible_facts") or {}).get("ansible_clocksource")


def glance(facts: Mapping[str, Any] | None) -> dict[str, Any] | None:
    return {key: facts[key] for key in ("current", "verdict", "read_ns")} if facts else None


def was_attempted(result: Registered) -> bool:
    return bool(result.get("unreachable") or (result and not result.get("skipped")))


def error_of(result: Registered, proof_key: str) -> TimekeepingError | None:
    """Why a task that ran has no `proof_key` in its result. `failed` is no guide: failed_when overwrites it."""
    if proof_key in result and not result.get("unreachable"):
        return None
    if result.get("code") and result.get("msg"):
        return (Refusal if result.get("refused") else TimekeepingError)(result["msg"], result["code"])
    problem = problem_of({**result, "failed": True})
    assert problem is not None
    return TimekeepingError(problem.reason, problem.code)
