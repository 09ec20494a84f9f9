"""Compares what a rollout did with what was asked: the approved plan, and clocksource_fail_on_no_change."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from ...module_utils._change.approval import Approval
from ...module_utils._change.outcomes import Outcome
from ...module_utils._change.result import Result
from ...module_utils._codes import Code
from ...module_utils._display.text import count, some_names
from .schedule import Results

OUTSIDE_LIMIT = "outside the limit"
# The host's variables told the run to leave it alone.
KEPT_OUT_CODES = (Code.OPTED_OUT, Code.ONLY_LOOKED)
# The host is already as the variables or the plan ask, so it is no failure if its reads are still slow.
AS_ASKED_CODES = (Code.AWAITS_REBOOT, Code.ALREADY_DONE, Code.ALREADY_SELECTED)
NO_RESULT = Result(Outcome.UNCHANGED, "", "No module can be sent over the host's connection.")


class PlanRow(NamedTuple):
    host: str
    planned: str
    done: str
    reason: str | None  # None if the plan's change was made


def planned_against_done(approvals: Mapping[str, Approval], fleet: Collection[str], results: Results) -> list[PlanRow]:
    """Returns a row for each host that the plan changes or refuses, or that this run refused.

    Rows that differ from the plan come first.
    """
    rows = []
    for host, approval in approvals.items():
        planned = " ".join(approval.actions) if approval.changes else f"No change ({approval.code})."
        result = results.get(host, NO_RESULT)
        if host not in fleet:
            if approval.changes:
                rows.append(PlanRow(host, planned, OUTSIDE_LIMIT, "This run's --limit leaves it out."))
        elif approval.changes:
            rows.append(PlanRow(host, planned, *_done(result)))
        elif result.outcome == Outcome.REFUSED:
            rows.append(PlanRow(host, planned, "left alone", result.reason))
        elif approval.outcome == Outcome.REFUSED:
            rows.append(PlanRow(host, planned, "left alone", f"The plan refused this host. {result.reason}"))
    return sorted(rows, key=lambda row: (row.reason is None, row.done in ("not started", OUTSIDE_LIMIT)))


def _done(result: Result) -> tuple[str, str | None]:
    """Returns what was done on a host, and why the planned change was not made. The reason is None if it was made."""
    if result.outcome == Outcome.CHANGED:
        return "would change" if result.check_mode else "changed", None
    if result.code == Code.ALREADY_DONE:
        return "already done", None
    if result.code in (Code.NOT_STARTED, Code.NO_CANARY):
        return "not started", result.reason
    if result.outcome in (Outcome.FAILED, Outcome.ROLLED_BACK):
        return str(result.outcome).replace("_", " "), result.reason
    return "left alone", result.reason


def plan_failure(rows: Sequence[PlanRow]) -> str:
    """Returns the failure message if the plan was not carried out on some host, or ''.

    Hosts outside --limit do not count, since the operator chose to carry out a part of the plan.
    """
    hosts = [row.host for row in rows if row.reason and row.done != OUTSIDE_LIMIT]
    return f"The plan was not carried out on {count(len(hosts))}: {some_names(hosts, 10)}." if hosts else ""


def unverified_failure(results: Results) -> str:
    """Returns the failure message for hosts that were kept out of the run with an unfinished change, or ''.

    Such hosts may still be drained.
    """
    hosts = [host for host, result in results.items() if result.code in KEPT_OUT_CODES and result.pending]
    if not hosts:
        return ""
    return (
        f"An unfinished change stays on {count(len(hosts))} that this run was told to leave alone: "
        f"{some_names(hosts, 10)}. If a hook drained such a host, it is still drained. Run again with the host "
        "included, to verify the change or roll it back."
    )


def unfixed_failure(results: Results, wrong: Collection[str]) -> str:
    """Returns the failure message of clocksource_fail_on_no_change, or ''.

    `wrong` names the hosts whose time was wrong when they were last seen.
    """
    hosts = [host for host, result in results.items() if _is_unfixed(result, host in wrong)]
    if not hosts:
        return ""
    return f"clocksource_fail_on_no_change: {count(len(hosts))} left slow or wrong: {some_names(hosts, 10)}."


def _is_unfixed(result: Result, time_is_wrong: bool) -> bool:
    """Returns whether the run left a host slow or wrong, although it was asked to fix that host."""
    # GUARDED means that only the guard was installed or updated, which leaves the clocksource as it was.
    is_fix = result.outcome == Outcome.CHANGED and result.code != Code.GUARDED
    # In check mode the facts are those before the change, so the prediction decides.
    would_be_fixed = result.check_mode and is_fix
    if result.code in KEPT_OUT_CODES or would_be_fixed:
        return False
    is_slow = (result.after or result.before or {}).get("verdict") == "slow"
    is_left_slow = is_slow and not is_fix and result.code not in AS_ASKED_CODES
    return time_is_wrong or is_left_slow
