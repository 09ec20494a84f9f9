"""A rollout's state, from its plan to its end. Pure: the playbooks keep it on the controller between batches."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from ...module_utils._errors import TimekeepingError
from .._role.result import started
from .batches import make_batches, parse_sizes

Results = Mapping[str, Mapping[str, Any]]  # clocksource_result, by host

LONGEST_SOAK_S = 7 * 24 * 3600
# A host that is down or has no Python is a row of the report. Any other failure to plan is the operator's to mend.
LEFT_OUT_CODES = ("unreachable", "no_python", "not_linux")


@dataclass(frozen=True)
class Rollout:
    kind: str  # remediate or revert
    check_mode: bool
    state: str  # planned, running, finished or stopped
    batches: list[list[str]]
    stopped_by: list[dict[str, str]] = field(default_factory=list)
    done: int = 0  # batches
    proven: list[str] = field(default_factory=list)  # cohorts of which a host has changed and stayed well
    unplanned: list[dict[str, str]] = field(default_factory=list)
    reached: int = 0


def parse_soak(value: Any) -> int:
    if not re.fullmatch(r"[0-9]{1,9}(\.0*)?", str(value)) or float(value) > LONGEST_SOAK_S:
        raise TimekeepingError(
            f"clocksource_soak is {value!r}. It must be whole seconds, from 0 to {LONGEST_SOAK_S}.", "bad_variables"
        )
    return int(float(value))


def require_purpose(kind: str, settings: Sequence[Mapping[str, Any]]) -> None:
    if kind == "remediate" and any(host["state"] == "absent" for host in settings):
        raise TimekeepingError("To undo, run timekeeping.linux.revert, not clocksource_state=absent.", "bad_variables")
    if kind == "revert" and any(host["state"] == "present" for host in settings):
        raise TimekeepingError("revert cannot run with -e clocksource_state=present. Drop it.", "bad_variables")
    if not any(host["wants_change"] for host in settings):
        raise TimekeepingError(
            "These variables would change nothing on any host: each has clocksource_opt_out, or both "
            "clocksource_runtime and clocksource_persist false. To only look, run timekeeping.linux.audit.",
            "bad_variables",
        )


def schedule(kind: str, check_mode: bool, results: Results, sizes: Any) -> Rollout:
    cohorts = {host: result["cohort"] for host, result in results.items() if result["cohort"]}
    batches = make_batches(cohorts, parse_sizes(sizes))
    unplanned = [
        _cause(host, result)
        for host, result in results.items()
        if result["outcome"] == "failed" and result["code"] not in LEFT_OUT_CODES
    ]
    state = "planned" if check_mode else "running" if batches else "finished"
    reached = sum(result["before"] is not None for result in results.values())
    return Rollout(kind, check_mode, state, batches, unplanned=unplanned, reached=reached)


def host_patterns(rollout: Rollout) -> list[str]:
    """Patterns for exactly the hosts to change, in order, whatever characters their names hold."""
    hosts = [host for batch in rollout.batches for host in batch] if rollout.state == "running" else []
    return [_pattern(host) for host in hosts] or ["!all"]


def _pattern(host: str) -> str:
    if re.fullmatch(r"\w[\w.-]*", host, re.ASCII):
        return host
    return "~^" + "".join(f"\\U{ord(character):08x}" for character in host) + "$"


def admit(rollout: Rollout, results: Results) -> list[str]:
    """Who of this batch may go. If a cohort's canary was refused after all, one more goes in its place, alone."""
    admitted, trying = [], set()
    for host, result in results.items():
        if result["cohort"] in rollout.proven or result["cohort"] not in trying:
            admitted.append(host)
        trying.add(result["cohort"])
    return admitted


def start(result: Mapping[str, Any], admitted: bool) -> dict[str, Any]:
    if admitted:
        return started(result)
    reason = "No canary of its platform and cause has proved itself yet. Run the playbook again."
    return {**result, "outcome": "unchanged", "code": "no_canary", "reason": reason}


def advance(rollout: Rollout, results: Results) -> Rollout:
    """After a batch."""
    harmed = [
        _cause(host, result) for host, result in results.items() if result["outcome"] in ("failed", "rolled_back")
    ]
    proven = {*rollout.proven, *(result["cohort"] for result in results.values() if result["outcome"] == "changed")}
    done = rollout.done + 1
    state = "stopped" if harmed else "finished" if done == len(rollout.batches) else "running"
    return replace(rollout, state=state, stopped_by=harmed, done=done, proven=sorted(proven))


def progress_line(rollout: Rollout, results: Results) -> str:
    counts = Counter(result["outcome"].replace("_", " ") for result in results.values())
    left = sum(map(len, rollout.batches[rollout.done :]))
    ahead = f"Stopping, with {left} untouched." if rollout.state == "stopped" else f"{left} to go."
    outcomes = ", ".join(f"{count} {outcome}" for outcome, count in sorted(counts.items()))
    return f"Batch {rollout.done} of {len(rollout.batches)}: {outcomes}. {ahead}"


def failure(rollout: Rollout) -> str:
    """Why the playbook must exit non-zero, or nothing."""
    if rollout.stopped_by:
        return f"The rollout stopped at batch {rollout.done} of {len(rollout.batches)}. {_named(rollout.stopped_by)}"
    if rollout.state == "running":
        return f"The rollout ended after batch {rollout.done} of {len(rollout.batches)}. Run it again to resume."
    if rollout.unplanned:
        return f"No plan could be made for {len(rollout.unplanned)} of the hosts. {_named(rollout.unplanned)}"
    return "" if rollout.reached else "No host could be assessed. The report says why."


def _cause(host: str, result: Mapping[str, Any]) -> dict[str, str]:
    return {"host": host, "code": result["code"], "reason": result["reason"]}


def _named(causes: Sequence[Mapping[str, str]]) -> str:
    others = f" The report has {len(causes) - 1} more." if len(causes) > 1 else ""
    return f"{causes[0]['host']} ({causes[0]['code']}): {causes[0]['reason']}{others}"
