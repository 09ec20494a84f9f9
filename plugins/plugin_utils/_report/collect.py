"""Turns the variables that a play left on a host into that host's entry."""

from collections.abc import Mapping
from typing import Any

from .._status import Problem, problem_of
from .host import Host, Record
from .refusal import corrected
from .shape import CALLERS, FACTS, RESULT, find_mismatch

NOT_GATHERED = Problem("skipped", "clocksource_facts did not run on this host.", "not_audited")
DROPPED_OUT = Problem("failed", "The host failed or became unreachable earlier in the play.", "left_play")
TASK_KEYS = {"changed", "failed", "invocation", "ansible_facts", "warnings", "deprecations", "exception"}


def collect_host(name: str, variables: Mapping[str, Any], in_play: bool = True) -> Host:
    host = Host(name)
    facts, problem = _facts(variables, in_play)
    if facts is not None and (where := find_mismatch(facts, FACTS, "clocksource")):
        facts, problem = None, Problem("failed", f"Not the facts of clocksource_facts: see {where}.", "module_failed")

    result = variables.get("clocksource_result")
    if result is not None and (where := find_mismatch(result, RESULT, "clocksource_result")):
        host.errors["result"] = f"Not a result of the clocksource role: see {where}."
    elif result is not None:
        host.result = result
        if result.get("code") == "unreachable":
            problem = Problem("unreachable", result.get("reason") or "The host stopped answering.", "unreachable")

    if problem:
        host.status, host.reason, host.code = problem
    host.facts = corrected(facts, host.result)
    callers = _measurement(host, "callers", variables.get("__clocksource_callers"))
    if callers is not None and (where := find_mismatch(callers, CALLERS, "__clocksource_callers")):
        callers, host.errors["callers"] = None, f"Not a result of clock_callers_info: see {where}."
    # A rollout that follows an audit in one run must not show the audit's figures as those after the change.
    if host.outcome != "changed":
        host.benchmark = _measurement(host, "benchmark", variables.get("__clocksource_benchmark"))
        _take_benchmark(host, variables.get("__clocksource_facts") or {})
        host.callers = callers
    elif callers and (before := (host.result or {}).get("before")):
        host.earlier = Host(name, facts=before, callers=callers)
    return host


def _facts(variables: Mapping[str, Any], in_play: bool) -> tuple[Record | None, Problem | None]:
    registered = variables.get("__clocksource_facts")
    if registered is not None:
        facts = (registered.get("ansible_facts") or {}).get("ansible_clocksource") or registered.get("clocksource")
        return facts, problem_of(registered) or (NOT_GATHERED if facts is None else None)
    if not in_play:  # whatever facts it has may come from a cache
        return None, DROPPED_OUT
    facts = (variables.get("ansible_facts") or {}).get("clocksource")
    return facts, NOT_GATHERED if facts is None else None


def _take_benchmark(host: Host, registered: Mapping[str, Any]) -> None:
    """Takes the benchmark that clocksource_facts ran itself."""
    host.benchmark = registered.get("benchmark") or host.benchmark
    if registered.get("benchmark_error"):
        host.errors["benchmark"] = str(registered["benchmark_error"])


def _measurement(host: Host, name: str, registered: Mapping[str, Any] | None) -> Record | None:
    """An optional module's own results. Its failure is noted, and leaves the host's verdict standing."""
    if registered is None or registered.get("skipped"):
        return None
    if problem := problem_of(registered):
        host.errors[name] = problem.reason
        return None
    return {key: value for key, value in registered.items() if key not in TASK_KEYS}
