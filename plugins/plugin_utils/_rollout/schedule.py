"""Advances a rollout's state from its plan to its end.

The functions are pure. The playbooks keep the state on the controller between batches.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from ...module_utils._change.outcomes import Outcome
from ...module_utils._change.result import Result
from ...module_utils._change.settings import Settings
from ...module_utils._codes import Code
from ...module_utils._errors import TimekeepingError
from .batches import Spread, keep_batches, make_batches, parse_sizes

Results = Mapping[str, Result]
Batches = Sequence[Sequence[str]]

LONGEST_SOAK_S = 7 * 24 * 3600
# A host that is down or has no Python is a row of the report. Any other failure to plan is the operator's to fix.
LEFT_OUT_CODES = (Code.UNREACHABLE, Code.NO_PYTHON, Code.NOT_LINUX)
# A report takes longer to write in a larger fleet, so each interim report covers at least a tenth of the hosts.
MOST_INTERIM_REPORTS = 10


@dataclass(frozen=True)
class RolloutProgress:
    """How far a rollout has come. Every batch reads and writes it, so it lists no hosts and no batches."""

    kind: str  # remediate or revert
    check_mode: bool
    state: str  # planned, running, finished or stopped
    fleet_size: int
    batch_count: int
    hosts_left: int
    planning_failure: str  # why the playbook must fail even if every batch succeeds
    run: str = ""  # its name in the history of reports
    done: int = 0  # the number of batches that have ended
    reported: int = 0  # the number of batches that the last report shows as done or in progress
    proven: list[str] = field(default_factory=list)  # cohorts of which a host has changed and stayed healthy
    stopped_by: list[dict[str, str]] = field(default_factory=list)


def parse_soak(value: Any) -> int:
    if not re.fullmatch(r"[0-9]{1,9}(\.0*)?", str(value)) or float(value) > LONGEST_SOAK_S:
        raise TimekeepingError(
            f"clocksource_soak is {value!r}. It must be whole seconds, from 0 to {LONGEST_SOAK_S}.", Code.BAD_VARIABLES
        )
    return int(float(value))


def require_purpose(kind: str, settings: Sequence[Settings]) -> None:
    """Raises an error if the variables contradict the playbook, or would change nothing on any host."""
    problem = None
    if kind == "remediate" and any(host.undoes for host in settings):
        problem = "To undo, run timekeeping.linux.revert, not clocksource_state=absent."
    elif kind == "revert" and not all(host.undoes for host in settings):
        problem = "revert cannot run with -e clocksource_state=present. Drop it."
    elif not any(host.wants_change for host in settings):
        problem = (
            "These variables would change nothing on any host: each has clocksource_opt_out, or both "
            "clocksource_runtime and clocksource_persist false. To only look, run timekeeping.linux.audit."
        )
    if problem:
        raise TimekeepingError(problem, Code.BAD_VARIABLES)


def schedule(
    kind: str,
    check_mode: bool,
    results: Results,
    fleet_size: int,
    sizes: Any,
    spread: Spread | None = None,
    approved: Batches | None = None,
) -> tuple[Batches, RolloutProgress]:
    """Returns a rollout's batches and its first progress. The batches of an `approved` plan replace `sizes`."""
    # Only a host that will change has a cohort.
    cohorts = {host: result.cohort for host, result in results.items() if result.cohort}
    interrupted = {host for host in cohorts if _was_interrupted(results[host])}
    if approved is None:
        batches = make_batches(cohorts, parse_sizes(sizes), interrupted, spread)
    else:
        batches = keep_batches(approved, cohorts, interrupted, spread or {})
    if check_mode:
        state = "planned"
    elif batches:
        state = "running"
    else:
        state = "finished"
    return batches, RolloutProgress(
        kind, check_mode, state, fleet_size, len(batches), len(cohorts), _planning_failure(results)
    )


def admit(progress: RolloutProgress, results: Results) -> list[str]:
    """Returns the hosts of this batch that may change.

    If a cohort's canary was refused when its turn came, only one more host of that cohort is admitted, as the new
    canary. A host with an interrupted change is always admitted, since it may still be out of service.
    """
    admitted = []
    cohorts_seen = set()
    for host, result in results.items():
        is_first_of_cohort = result.cohort not in cohorts_seen
        if _was_interrupted(result) or result.cohort in progress.proven or is_first_of_cohort:
            admitted.append(host)
        cohorts_seen.add(result.cohort)
    return admitted


def next_to_report(progress: RolloutProgress, batches: Batches) -> Batches:
    """Returns the batches that an interim report must now show as in progress.

    The list is empty if the last report already covers the next batch.
    """
    covered: list[Sequence[str]] = []
    hosts = 0
    while progress.reported <= progress.done and progress.done + len(covered) < len(batches):
        covered.append(batches[progress.done + len(covered)])
        hosts += len(covered[-1])
        if hosts * MOST_INTERIM_REPORTS >= progress.fleet_size:
            break
    return covered


def advance(progress: RolloutProgress, results: Results, newly_reported: int = 0) -> RolloutProgress:
    """Returns the progress after a batch that ended with `results`."""
    stopping_outcomes = (Outcome.FAILED, Outcome.ROLLED_BACK)
    failures = [_cause(host, result) for host, result in results.items() if result.outcome in stopping_outcomes]
    proven = {result.cohort for result in results.values() if result.outcome == Outcome.CHANGED and result.cohort}
    done = progress.done + 1
    if failures:
        state = "stopped"
    elif done == progress.batch_count:
        state = "finished"
    else:
        state = "running"
    return replace(
        progress,
        state=state,
        hosts_left=progress.hosts_left - len(results),
        done=done,
        reported=progress.reported + newly_reported,
        proven=sorted(proven.union(progress.proven)),
        stopped_by=failures,
    )


def failure(progress: RolloutProgress) -> str:
    """Returns the message with which the playbook must fail, or ''."""
    if progress.stopped_by:
        failures = _describe_failures(progress.stopped_by)
        return f"The rollout stopped at batch {progress.done} of {progress.batch_count}. {failures}"
    if progress.state == "running":
        return f"The rollout ended after batch {progress.done} of {progress.batch_count}. Run it again to resume."
    return progress.planning_failure


def _was_interrupted(result: Result) -> bool:
    """Returns whether the host has an unfinished change from an earlier run.

    `pending` counts too: an interrupted undo is planned again and not resumed, but its host may still be drained.
    """
    return result.resumed or result.pending


def _planning_failure(results: Results) -> str:
    """Returns the failure message if planning failed on a host or no host was assessed, or ''."""
    unplanned = [
        _cause(host, result)
        for host, result in results.items()
        if result.outcome == Outcome.FAILED and result.code not in LEFT_OUT_CODES
    ]
    if unplanned:
        return f"No plan could be made for {len(unplanned)} of the hosts. {_describe_failures(unplanned)}"
    any_host_assessed = any(result.before is not None for result in results.values())
    return "" if any_host_assessed else "No host could be assessed. The report says why."


def _cause(host: str, result: Result) -> dict[str, str]:
    """Returns a host's failure as an entry of `stopped_by`."""
    return {"host": host, "code": str(result.code), "reason": result.reason}


def _describe_failures(causes: Sequence[Mapping[str, str]]) -> str:
    """Returns a sentence with the first host's failure and the number of other failures."""
    others = f" The report has {len(causes) - 1} more." if len(causes) > 1 else ""
    return f"{causes[0]['host']} ({causes[0]['code']}): {causes[0]['reason']}{others}"
