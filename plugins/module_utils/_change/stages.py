"""The order of a change's stages, and what a failure or an interruption does to each kind. README.md has the table."""

from typing import Dict, NamedTuple

from .._record.model import Change, Kind, Stage
from .result import Plan
from .settings import HOOKS, Settings

ROLL_BACK = "roll back"
STOP = "stop, and keep the record"
VERIFY_IF_SET = "verify it if every part is set, else roll back"
FINISH = "finish it"
PLAN_AGAIN = "plan it again"


class Policy(NamedTuple):
    if_a_stage_fails: str
    found_interrupted: str


POLICIES = {
    Kind.MOVE: Policy(ROLL_BACK, VERIFY_IF_SET),
    Kind.GUARD: Policy(ROLL_BACK, FINISH),
    Kind.TRIAL: Policy(ROLL_BACK, ROLL_BACK),
    Kind.UNDO: Policy(STOP, PLAN_AGAIN),
    Kind.FALLBACK: Policy(STOP, FINISH),
}
# Only Ansible can run a hook, reboot the host or wait for a soak.
FOR_ANSIBLE = (Stage.BEFORE_CHANGE, Stage.REBOOT, Stage.AFTER_REBOOT, Stage.AFTER_CHANGE, Stage.SOAK)


def enter_stage(stage: str, plan: Plan, change: Change, settings: Settings, soaks: bool) -> Change:
    """Returns the change at `stage`, or at the first later one that has anything to do."""
    is_due = {
        Stage.BEFORE_CHANGE: bool(settings.before_change) and plan.changes_host,
        Stage.REBOOT: plan.result.reboots,
        Stage.VERIFY: plan.result.reboots or (plan.settles and change.kind == Kind.MOVE),
        Stage.AFTER_REBOOT: change.drained and bool(settings.after_reboot),
        Stage.AFTER_CHANGE: bool(settings.after_change),
        Stage.SOAK: soaks or change.kind == Kind.TRIAL,
    }
    stages_left = Stage.IN_ORDER[Stage.IN_ORDER.index(stage) :]
    due = next(later for later in stages_left if is_due.get(later, True))
    # The record must say that a hook may have drained the host, before that hook runs.
    if due == Stage.BEFORE_CHANGE:
        change = change._replace(drained_for_change=True)
    if due == Stage.REBOOT and (settings.before_reboot or settings.after_reboot):
        change = change._replace(drained=True)
    return change._replace(stage=due)


def stage_after(stage: str) -> str:
    return Stage.IN_ORDER[Stage.IN_ORDER.index(stage) + 1]


def hooks_of(plan: Plan, change: Change, settings: Settings) -> Dict[str, str]:
    """Returns the path of each hook that the change runs, in their order."""
    reboots = plan.result.reboots
    is_due = {
        "before_change": plan.changes_host,
        "before_reboot": reboots,
        "after_reboot": reboots or change.drained,
        "after_change": True,
    }
    return {name: getattr(settings, name) for name in HOOKS if is_due[name] and getattr(settings, name)}
