"""The role from start to end: assess, record, change, verify, and roll back if the host is not healthy.

Ansible itself must run the reboot, the hooks and the soak. So a run can stop at one of these, and continue from its
`RunState` in a later task. The host keeps the change on record until the end, for a run that never gets there.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from ...module_utils._diagnosis.facts import Facts
from ...module_utils._errors import TimekeepingError
from ...module_utils._switching.tsc_rate import Frequency, require_rate_after_switch, require_running_rate
from . import verify
from .approval import Approval, enforce_approval
from .change import PendingChange, RollbackCause
from .codes import Code, Outcome, Text
from .fallback import end_failed_fallback, with_next_candidate
from .hook_order import changes_host, with_hooks
from .host import ManagedHost, ModuleResult, error_of
from .plan import Plan, Planner
from .result import RUN_AGAIN, RoleResult, state_of
from .rollback import STILL_DRAINED, Rollback, unknown_state
from .steps import Step


class Next(Text):
    """What Ansible must do before the run can continue."""

    BEFORE_CHANGE = "before_change"
    REBOOT = "reboot"  # after the drain hook
    UNDRAIN = "undrain"
    AFTER_CHANGE = "after_change"
    SOAK = "soak"


@dataclass(frozen=True)
class RunState:
    result: RoleResult  # as it will be if all that is left succeeds
    change: PendingChange | None = None
    next: Next | None = None
    # What is left of the plan while clocksource_before_change runs.
    steps: list[Step] = field(default_factory=list)
    rebooted: bool = False
    plan_again: bool = False

    @property
    def result_so_far(self) -> RoleResult:
        return self.result.interrupted() if self.next else self.result

    def stored(self) -> dict[str, Any]:
        return {
            "result": self.result.published(),
            "change": self.change.stored() if self.change else None,
            "next": str(self.next or ""),
            "steps": [step.stored() for step in self.steps],
            "rebooted": self.rebooted,
            "plan_again": self.plan_again,
        }

    @classmethod
    def load(cls, stored: Mapping[str, Any]) -> "RunState":
        return cls(
            RoleResult.load(stored["result"]),
            PendingChange.load(stored["change"]) if stored["change"] else None,
            Next(stored["next"]) if stored["next"] else None,
            [Step.load(step) for step in stored["steps"]],
            stored["rebooted"],
            stored["plan_again"],
        )


class Engine:
    def __init__(
        self,
        host: ManagedHost,
        check_mode: bool,
        soaks: bool,
        announce: Callable[[Plan], None] = lambda plan: None,
        approval: Approval | None = None,
    ) -> None:
        """`announce` gets each plan before its first change. With an `approval`, no other change is made."""
        self._host, self._settings, self._approval = host, host.settings, approval
        self._check_mode, self._soaks, self._announce = check_mode, soaks, announce

    def plan(self, verified: PendingChange | None = None) -> Plan:
        plan = Planner(self._host, self._check_mode, self._soaks).plan(verified)
        if self._approval:
            plan = enforce_approval(self._approval, plan, self._host, is_first=verified is None)
        return with_hooks(plan, self._settings)

    def carry_out(self, plan: Plan, prepared: bool = False) -> RunState:
        """`prepared` says that clocksource_before_change has already run."""
        change, result = plan.change, plan.result
        if change is None or self._check_mode:
            return RunState(result)
        self._announce(plan)
        if change.cause:
            return self._roll_back(change, result, change.cause)
        prepares = bool(self._settings.before_change) and changes_host(plan) and not prepared
        if prepares:  # on record first, so that a run that dies in the hook is finished by the next
            change = replace(change, drained_for_change=True)
        try:
            change.save(self._host, plan.replaces)
        except TimekeepingError as error:
            stopped = replace(result.stopped_by(error), actions=[], undo=None, reboots=False, reboot_required=False)
            return RunState(replace(stopped, pending=result.pending or error.code == Code.UNREACHABLE))
        if prepares:
            return RunState(result, change, Next.BEFORE_CHANGE, plan.steps, plan.rebooted, plan.plan_again)
        return self._change(plan, change, prepared)

    def after_preparation(self, state: RunState) -> RunState:
        """clocksource_before_change has succeeded."""
        plan = Plan(state.result, state.change, state.steps, state.rebooted, plan_again=state.plan_again)
        return self._change(plan, _change_of(state), prepared=True)

    def after_reboot(self, state: RunState, reboot: ModuleResult) -> RunState:
        """`reboot` is the result of the reboot task, which may have failed."""
        change, result = _change_of(state), state.result
        error = error_of(reboot)
        what = "did not come back from its reboot" if reboot.get("rebooted") else "could not be rebooted"
        failure = f"The host {what}: {error}" if error else "The host still runs the same boot after its reboot."
        try:
            facts = self._host.facts()
        except TimekeepingError as lost:
            return RunState(unknown_state(result, failure if error else "The host was rebooted.", lost))
        rebooted = change.has_rebooted(facts)
        try:
            if error or not rebooted:
                raise TimekeepingError(failure, Code.REBOOT_FAILED)
            self._verify(change, facts)
        except TimekeepingError as problem:
            return self._roll_back(change, result, RollbackCause(str(problem.code), str(problem), rebooted))
        return self._undrain(change, replace(result, after=state_of(facts), reboot_required=False))

    def after_hook_failed(self, state: RunState, failure: ModuleResult) -> RunState:
        change, error = _change_of(state), error_of({**failure, "failed": True})
        if state.next == Next.BEFORE_CHANGE:
            return self._cancel(change, state.result, f"clocksource_before_change failed: {error}")
        if state.next == Next.AFTER_CHANGE:
            return self._after_failed_health_check(change, state.result, f"clocksource_after_change failed: {error}")
        reason = f"A reboot hook failed: {error}"
        if state.next == Next.REBOOT:
            return self._roll_back(change, state.result, RollbackCause(Code.HOOK_FAILED.value, reason))
        reason = f"The host is healthy, but not back in service. {reason} The next run tries its own hook."
        return RunState(state.result.failed(Code.HOOK_FAILED, reason))

    def after_undrain(self, state: RunState) -> RunState:
        return self._check_health(replace(_change_of(state), drained=False), state.result, was_drained=True)

    def after_health_check(self, state: RunState) -> RunState:
        """clocksource_after_change has succeeded."""
        return self._end(replace(_change_of(state), drained_for_change=False), state.result, was_drained=True)

    def after_soak(self, state: RunState) -> RunState:
        """The kernel can mark a source unstable late."""
        change = _change_of(state)
        try:
            facts = self._host.facts(checks=not change.undoes)
        except TimekeepingError as error:
            return RunState(unknown_state(state.result, "The change was made.", error))
        rebooted = change.has_rebooted(facts)
        try:
            verify.verify_host(change, facts)
            if not change.undoes:
                verify.verify_soak(change, facts)
        except TimekeepingError as error:
            return self._roll_back(change, state.result, RollbackCause(str(error.code), str(error), rebooted))
        return self._close(change, state.result)

    def _change(self, plan: Plan, change: PendingChange, prepared: bool) -> RunState:
        result = plan.result
        try:
            result = replace(result, after=state_of(self._apply(plan, change)))
            if result.reboots and (self._settings.before_reboot or self._settings.after_reboot):
                change = replace(change, drained=True)
                change.save(self._host)
        except TimekeepingError as error:
            return self._roll_back(change, result, RollbackCause(str(error.code), str(error), plan.rebooted))
        if result.reboots:
            return RunState(replace(result, after=None), change, Next.REBOOT)
        return self._plan_again(change, result, prepared) if plan.plan_again else self._undrain(change, result)

    def _apply(self, plan: Plan, change: PendingChange) -> Facts:
        """A switch is verified before anything is persisted."""
        facts = None
        for step in (step for step in plan.steps if step.LIVE):
            step.apply(self._host)
        if change.switches or plan.rebooted:
            facts = self._host.facts()
            self._verify(change, facts)
        for step in (step for step in plan.steps if not step.LIVE):
            step.apply(self._host)
            facts = None
        facts = facts or self._host.facts()
        for step in change.steps:
            step.check(facts)
        return facts

    def _verify(self, change: PendingChange, facts: Facts) -> None:
        verify.verify_host(change, facts)
        if change.undoes:
            return
        verify.verify_clock(change, self._host.warp_test("clock"), self._settings)
        # Each boot calibrates the TSC again, and a source to fall back on may be derived from it.
        if change.falls_back or (change.target == "tsc" and change.has_rebooted(facts)):
            require_running_rate(self._host)
        elif change.tsc_frequency:
            require_rate_after_switch(self._host, Frequency(*change.tsc_frequency), change.before.current)

    def _plan_again(self, verified: PendingChange, result: RoleResult, prepared: bool) -> RunState:
        """After an earlier run's change is verified, plan what this run's own variables ask."""
        plan = self.plan(verified)
        if plan.change:
            return self.carry_out(replace(plan, result=replace(plan.result, resumed=True, pending=True)), prepared)
        if plan.result.outcome != Outcome.UNCHANGED:
            reason = f"The change of an interrupted run was verified, and stays. {plan.result.reason}"
            result = replace(plan.result, reason=reason, resumed=True, warnings=result.warnings, hooks=result.hooks)
        return self._undrain(verified, result)

    def _undrain(self, change: PendingChange, result: RoleResult) -> RunState:
        if change.drained and self._settings.after_reboot:
            return RunState(result, change, Next.UNDRAIN)
        return self._check_health(change, result)

    def _check_health(self, change: PendingChange, result: RoleResult, was_drained: bool = False) -> RunState:
        if self._settings.after_change:
            return RunState(result, change, Next.AFTER_CHANGE)
        return self._end(change, result, was_drained)

    def _end(self, change: PendingChange, result: RoleResult, was_drained: bool = False) -> RunState:
        if not self._soaks:
            return self._close(change, result)
        try:
            if was_drained:
                change.save(self._host)
        except TimekeepingError as error:
            return RunState(
                result.failed(error.code, f"The host stopped answering before its soak: {error} {RUN_AGAIN}")
            )
        return RunState(result, change, Next.SOAK)

    def _close(self, change: PendingChange, result: RoleResult) -> RunState:
        try:
            change.delete(self._host)
        except TimekeepingError as error:
            reason = f"The change was verified, but that could not be recorded on the host: {error} {RUN_AGAIN}"
            return RunState(result.failed(error.code, reason))
        return RunState(replace(result, pending=False))

    def _cancel(self, change: PendingChange, result: RoleResult, reason: str) -> RunState:
        """This run has applied no step. The record stays if an earlier run's change depends on it."""
        untouched = replace(result, after=None if result.resumed else result.before, reboot_required=False)
        failed = untouched.failed(Code.HOOK_FAILED, f"{reason} This run changed nothing. {STILL_DRAINED}")
        if result.pending:
            return RunState(failed)
        try:
            change.delete(self._host)
        except TimekeepingError:
            return RunState(failed)
        return RunState(replace(failed, pending=False))

    def _after_failed_health_check(self, change: PendingChange, result: RoleResult, reason: str) -> RunState:
        try:
            rebooted = change.has_rebooted(self._host.facts())
        except TimekeepingError as error:
            return RunState(unknown_state(result, reason, error))
        return self._roll_back(change, result, RollbackCause(Code.HOOK_FAILED.value, reason, rebooted))

    def _roll_back(self, change: PendingChange, result: RoleResult, cause: RollbackCause) -> RunState:
        if change.falls_back:
            return self._try_next_source(change, result, cause)
        if not change.undoes:
            return RunState(Rollback(self._host, change, cause).run(result))
        # An undo is never itself undone. The next run finishes it, unless the host was found to ignore it.
        failed = result.failed(cause.code, " ".join([cause.reason, *[STILL_DRAINED] * change.may_be_drained]))
        if cause.code in (Code.NOT_HELD, Code.BOOT_ARGS_NOT_APPLIED):
            return self._close(change, failed)
        return RunState(failed)

    def _try_next_source(self, change: PendingChange, result: RoleResult, cause: RollbackCause) -> RunState:
        other = with_next_candidate(change, cause)
        if other is None:
            return RunState(end_failed_fallback(self._host, change, result, cause))
        actions = [action for step in other.steps for action in step.describe()]
        warnings = [*result.warnings, f"{change.target} failed its checks too. {cause.reason}"]
        result = replace(result, target=other.target, actions=actions, reason=" ".join(actions), warnings=warnings)
        return self.carry_out(Plan(replace(result, pending=True), other, other.steps), prepared=True)


def _change_of(state: RunState) -> PendingChange:
    if state.change is None:
        raise ValueError("This run has ended.")
    return state.change
