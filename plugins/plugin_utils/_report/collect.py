"""Turns the variables that a play left on a host into that host's entry."""

from collections.abc import Mapping
from typing import Any

from ...module_utils._storage.record import WrongShape
from .._status import Problem, problem_of
from .host import Host
from .records import Record

NOT_GATHERED = Problem("skipped", "clocksource_facts did not run on this host.", "not_audited")
DROPPED_OUT = Problem("failed", "The host failed or became unreachable earlier in the play.", "left_play")
TASK_KEYS = {"changed", "failed", "invocation", "ansible_facts", "warnings", "deprecations", "exception"}


def collect_host(name: str, variables: Mapping[str, Any], in_play: bool = True) -> Host:
    host = Host(name)
    facts, problem = _facts(variables, in_play)
    try:
        host.take("facts", facts)
    except WrongShape as error:
        reason = f"Not the facts of clocksource_facts: see clocksource{error.where}."
        problem = Problem("failed", reason, "module_failed")

    _take(host, "result", variables.get("clocksource_result"), "the clocksource role", "clocksource_result")
    if host.result and host.result.code == "unreachable":
        problem = Problem("unreachable", host.result.reason or "The host stopped answering.", "unreachable")
    if problem:
        host.status, host.reason, host.code = problem
    host.heed_refusal()

    callers = _measurement(host, "callers", variables.get("__clocksource_callers"))
    _take(host, "callers", callers, "clock_callers_info", "__clocksource_callers")
    if host.outcome != "changed":
        _take(host, "benchmark", _benchmark(host, variables), "vdso_benchmark", "__clocksource_benchmark")
    elif host.callers:
        # A rollout that follows an audit in one run must not show the audit's figures as those after the change.
        if host.facts and host.result and (before := host.result.before):
            facts_before = host.facts._replace(verdict=before.verdict or "unknown", read_ns=before.read_ns)
            host.earlier = Host(name, facts=facts_before, callers=host.callers)
        host.take("callers", None)
    return host


def _take(host: Host, key: str, record: Any, source: str, variable: str) -> None:
    try:
        host.take(key, record)
    except WrongShape as error:
        host.errors[key] = f"Not a result of {source}: see {variable}{error.where}."


def _facts(variables: Mapping[str, Any], in_play: bool) -> tuple[Record | None, Problem | None]:
    registered = variables.get("__clocksource_facts")
    if registered is not None:
        facts = (registered.get("ansible_facts") or {}).get("ansible_clocksource") or registered.get("clocksource")
        return facts, problem_of(registered) or (NOT_GATHERED if facts is None else None)
    if not in_play:  # whatever facts it has may come from a cache
        return None, DROPPED_OUT
    facts = (variables.get("ansible_facts") or {}).get("clocksource")
    return facts, NOT_GATHERED if facts is None else None


def _benchmark(host: Host, variables: Mapping[str, Any]) -> Record | None:
    """The one that clocksource_facts ran itself comes before that of vdso_benchmark."""
    separate = _measurement(host, "benchmark", variables.get("__clocksource_benchmark"))
    with_facts = variables.get("__clocksource_facts") or {}
    if with_facts.get("benchmark_error"):
        host.errors["benchmark"] = str(with_facts["benchmark_error"])
    return with_facts.get("benchmark") or separate


def _measurement(host: Host, name: str, registered: Mapping[str, Any] | None) -> Record | None:
    """An optional module's own results. Its failure is noted, and leaves the host's verdict standing."""
    if registered is None or registered.get("skipped"):
        return None
    if problem := problem_of(registered):
        host.errors[name] = problem.reason
        return None
    return {key: value for key, value in registered.items() if key not in TASK_KEYS}
