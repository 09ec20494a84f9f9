"""`clocksource_result`, at each point where a run can end."""

from collections.abc import Mapping
from typing import Any

from .evidence import Registered, error_of, facts_of, glance, was_attempted
from .plan import Plan, actions_of
from .undo import Undo
from .verify import Progress

Result = dict[str, Any]

HOW_TO_UNDO = "Run timekeeping.linux.revert, or the role with clocksource_state=absent."


def planned(plan: Plan) -> Result:
    """Before any change. In check mode this is the prediction."""
    result = _result(plan)
    if plan.acts and not plan.check_mode:
        waiting = "The change is planned, and the host has not been touched."
        result.update(outcome="unchanged", code="not_started", reason=waiting, reboot_required=False)
    return result


def started(result: Mapping[str, Any]) -> Result:
    """A host counts as failed until it has proved itself well, so that no way of losing it goes unseen."""
    reason = "The change was started, and the host was never verified. Run the playbook again to finish."
    return {**result, "outcome": "failed", "code": "interrupted", "reason": reason}


def completed(plan: Plan, progress: Progress) -> Result:
    result = _result(plan)
    if not plan.check_mode:
        reboot_required = plan.reboot_required and not was_attempted(progress["reboot"])
        result.update(after=glance(facts_of(progress["facts"])), reboot_required=reboot_required)
    return result


def undone(plan: Plan, undo: Undo, progress: Progress, gathered: Registered) -> Result:
    after = facts_of(gathered)
    errors = [error for step in undo.steps if (error := error_of(progress[step], "after"))]
    outcome, code, ending = "failed", undo.code, ""
    if gathered.get("unreachable"):
        code = "unreachable"
        ending = f"The host cannot be reached, so its state is unknown. Look at its console. Then: {HOW_TO_UNDO}"
    elif errors:
        ending = f"Rolling back failed too: {errors[0]}"
    elif undo.touched and after:
        outcome, ending = "rolled_back", f"The change was taken back, and the host is on {after['current']}."
    return {
        **_result(plan),
        "outcome": outcome,
        "code": code,
        "reason": f"{undo.reason} {ending}".strip(),
        "after": glance(after),
        "reboot_required": bool(progress["kernel_args"].get("reboot_required")),
        "tsc_reliable": None if outcome == "rolled_back" else plan.tsc_reliable,
    }


def _result(plan: Plan) -> Result:
    return {
        "outcome": plan.outcome,
        "code": plan.code,
        "reason": plan.reason,
        "check_mode": plan.check_mode,
        "target": plan.target,
        "actions": actions_of(plan) if plan.acts else [],
        "reboots": plan.reboots,
        "reboot_required": plan.reboot_required,
        "warp_test": plan.warp_test,
        "tsc_reliable": plan.tsc_reliable,
        "diff": plan.diff,
        "undo": HOW_TO_UNDO if plan.acts and plan.state == "present" else None,
        "warnings": plan.warnings,
        "cohort": _cohort(plan) if plan.acts else None,
        "before": glance(plan.facts),
        "after": None if plan.acts else glance(plan.facts),
    }


def _cohort(plan: Plan) -> str:
    """The platform and the cause: hosts that share this can stand in for each other as canaries."""
    facts = plan.facts or {}
    platform = facts["platform"]
    series = ".".join(str(platform["kernel"]).split(".")[:2])
    parts = [platform["architecture"], platform["hypervisor"], f"kernel {series}", plan.bootloader]
    parts += [facts["advice"]["code"], f"{facts['current']} to {plan.target}", "reboots" if plan.reboots else None]
    return ", ".join(filter(None, parts))


def summary(result: Mapping[str, Any]) -> list[str]:
    """A few lines for the terminal."""
    predicted = result["check_mode"] and result["outcome"] == "changed"
    lines = [f"{'would change' if predicted else result['outcome']} ({result['code']}): {result['reason']}"]
    moments = ("before",) if result["after"] in (None, result["before"]) else ("before", "after")
    for moment in moments:
        if result[moment]:
            seen = result[moment]
            cost = "" if seen["read_ns"] is None else f", {seen['read_ns']:,.0f} ns a read"
            lines.append(f"{moment if len(moments) > 1 else 'now'}: {seen['current']}, {seen['verdict']}{cost}")
    if result["warp_test"]:
        lines.append(f"pre-check: {result['warp_test']['verdict']}. {result['warp_test']['reason']}")
    if result["tsc_reliable"]:
        reliable = result["tsc_reliable"]
        lines.append(f"tsc=reliable: {'written' if reliable['written'] else 'not written'}. {reliable['reason']}")
    if result["reboot_required"]:
        lines.append("A reboot is required.")
    return lines + [f"WARNING: {warning}" for warning in result["warnings"]]
