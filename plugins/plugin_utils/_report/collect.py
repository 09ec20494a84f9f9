"""Builds a report's hosts: from the variables that a play left, or from saved files such as sosreports."""

from collections.abc import Iterable, Mapping
from typing import Any

from ...module_utils._codes import Code
from ...module_utils._diagnosis.facts import diagnose, published
from ...module_utils._errors import TimekeepingError
from ...module_utils._saved.observe import observe_saved
from ...module_utils._storage.record import WrongShape
from .._status import Problem, problem_of
from .host import ReportHost
from .records import Record
from .shell import short_path

NOT_GATHERED = Problem("skipped", "clocksource_facts did not run on this host.", Code.NOT_AUDITED)
DROPPED_OUT = Problem("failed", "The host failed or became unreachable earlier in the play.", Code.LEFT_PLAY)
TASK_KEYS = {"changed", "failed", "invocation", "ansible_facts", "warnings", "deprecations", "exception"}


def collect_host(name: str, variables: Mapping[str, Any], in_play: bool = True) -> ReportHost:
    """Returns the report's host for the `variables` that a play left.

    `in_play` is False if the host failed or became unreachable earlier in the play.
    """
    host = ReportHost(name)
    facts, problem = _facts(variables, in_play)
    try:
        host.take("facts", facts)
    except WrongShape as error:
        reason = f"Not the facts of clocksource_facts: see clocksource{error.where}."
        problem = Problem("failed", reason, Code.MODULE_FAILED)

    _take(host, "result", variables.get("clocksource_result"), "the clocksource role", "clocksource_result")
    if host.result and host.result.code == Code.UNREACHABLE:
        problem = Problem("unreachable", host.result.reason or "The host stopped answering.", Code.UNREACHABLE)
    if problem:
        host.status, host.reason, host.code = problem
    host.correct_refused_advice()

    callers = _measurement(host, "callers", variables.get("__clocksource_callers"))
    _take(host, "callers", callers, "clock_callers_info", "__clocksource_callers")
    # A rollout that follows an audit in one run must not show the audit's figures as those after the change.
    if host.outcome != "changed":
        _take(host, "benchmark", _benchmark(host, variables), "vdso_benchmark", "__clocksource_benchmark")
    elif host.callers:
        if host.facts and host.result and (before := host.result.before):
            facts_before = host.facts._replace(verdict=before.verdict or "unknown", read_ns=before.read_ns)
            host.earlier = ReportHost(name, facts=facts_before, callers=host.callers)
        host.take("callers", None)
    return host


def _take(host: ReportHost, key: str, record: Any, source: str, variable: str) -> None:
    """Sets one of the host's records. If the record has the wrong shape, notes that in the host's errors."""
    try:
        host.take(key, record)
    except WrongShape as error:
        host.errors[key] = f"Not a result of {source}: see {variable}{error.where}."


def _facts(variables: Mapping[str, Any], in_play: bool) -> tuple[Record | None, Problem | None]:
    """Returns the host's facts or None, and the problem in gathering them or None."""
    registered = variables.get("__clocksource_facts")
    if registered is not None:
        facts = (registered.get("ansible_facts") or {}).get("ansible_clocksource") or registered.get("clocksource")
        return facts, problem_of(registered) or (NOT_GATHERED if facts is None else None)
    if not in_play:  # whatever facts it has may come from a cache
        return None, DROPPED_OUT
    facts = (variables.get("ansible_facts") or {}).get("clocksource")
    return facts, NOT_GATHERED if facts is None else None


def _benchmark(host: ReportHost, variables: Mapping[str, Any]) -> Record | None:
    """Returns the benchmark that clocksource_facts ran, or else that of vdso_benchmark, or None."""
    separate = _measurement(host, "benchmark", variables.get("__clocksource_benchmark"))
    with_facts = variables.get("__clocksource_facts") or {}
    if with_facts.get("benchmark_error"):
        host.errors["benchmark"] = str(with_facts["benchmark_error"])
    return with_facts.get("benchmark") or separate


def _measurement(host: ReportHost, name: str, registered: Mapping[str, Any] | None) -> Record | None:
    """Returns an optional module's result without Ansible's own keys, or None.

    If the module failed, the reason goes into the host's errors, and the host keeps its verdict.
    """
    if registered is None or registered.get("skipped"):
        return None
    if problem := problem_of(registered):
        host.errors[name] = problem.reason
        return None
    return {key: value for key, value in registered.items() if key not in TASK_KEYS}


def read_saved_hosts(roots: Iterable[str], logs: Iterable[str], now: str) -> list[ReportHost]:
    """Returns a report's host for each saved tree or archive in `roots`, and for each kernel log in `logs`."""
    return [
        *(_saved_host(root=root, log=None, now=now) for root in roots),
        *(_saved_host(root=None, log=log, now=now) for log in logs),
    ]


def _saved_host(root: str | None, log: str | None, now: str) -> ReportHost:
    """Returns the host for one saved tree or log, or a failed host if that cannot be read.

    The host is named by its path, so that it never replaces the live host in a merge.
    """
    name = short_path(str(root or log))
    try:
        facts = diagnose(observe_saved(root, log))
    except (TimekeepingError, OSError) as error:
        return ReportHost(name, "failed", Code.SAVED_UNREADABLE, str(error), now)
    host = ReportHost(name, audited_at=now)
    host.take("facts", published(facts))
    return host
