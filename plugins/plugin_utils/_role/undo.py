"""What to take back after a step failed, or the host was not well."""

from dataclasses import dataclass

from ...module_utils._host.boot_args import KEYS
from .evidence import Registered, error_of, was_attempted
from .intent import FULL_UNDO, Steps
from .plan import Plan
from .verify import Progress


@dataclass(frozen=True)
class Undo:
    code: str
    reason: str
    steps: Steps
    touched: bool  # this run changed something, so taking it back is a rollback
    rebooted: bool


def plan_undo(plan: Plan, progress: Progress, problem: Registered, failure: Registered) -> Undo:
    """`problem` is the verification's finding, if there is one; `failure` the result of the task that failed."""
    code, reason = (problem["code"], problem["reason"]) if problem else _cause(plan, progress, failure)
    rebooted = was_attempted(progress["reboot"]) and progress["reboot"].get("rebooted") is not False
    if plan.state == "absent" or plan.check_mode:
        return Undo(code, reason, {}, False, rebooted)
    if code == "hook_failed" and rebooted:  # the host has proved itself well, so the change stays
        return Undo(code, f"The host is well, but not back in service. {reason}", {}, False, rebooted)
    if rebooted:  # what failed is all that the role has persisted, whichever run wrote it
        return Undo(code, reason, dict(FULL_UNDO), True, True)
    steps = _this_runs_steps(plan, progress)
    return Undo(code, reason, steps, bool(steps.keys() - {"record"}) or code == "not_held", False)


def _cause(plan: Plan, progress: Progress, failure: Registered) -> tuple[str, str]:
    error = error_of(failure, "")
    assert error is not None
    if progress["reboot"].get("failed"):
        lost = progress["reboot"].get("rebooted")
        what = "The host did not come back from its reboot" if lost else "The host could not be rebooted"
        return "reboot_failed", f"{what}: {error}"
    if not plan.reboots or any(result.get("failed") for result in progress.values()):
        return error.code, str(error)
    return "hook_failed", f"A reboot hook failed: {error}"


def _this_runs_steps(plan: Plan, progress: Progress) -> Steps:
    def may_have_changed(step: str) -> bool:
        return bool(progress[step].get("changed") or progress[step].get("unreachable"))

    before = plan.facts or {}
    steps: Steps = {}
    if may_have_changed("switch"):
        steps["switch"] = {"name": before["current"]}
    if may_have_changed("kernel_args"):
        steps["kernel_args"] = {"revert": True, "only": list(KEYS), "last": True}
    if may_have_changed("service"):
        name = before["boot_service"]
        steps["service"] = {"name": name, "state": "present"} if name else {"state": "absent"}
    if may_have_changed("record"):
        steps["record"] = before["persisted"] or {"state": "absent"}
    return steps
