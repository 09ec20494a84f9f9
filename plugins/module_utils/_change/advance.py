"""Takes one change through its stages, until it has ended or Ansible must act. The caller holds the host's lock."""

from contextlib import suppress
from typing import Callable, Optional

from .._codes import Code
from .._errors import Refusal, TimekeepingError
from .._host.machine import read_boot_id
from .._record import writing
from .._record.model import FALLBACK, SOURCE, Change, Kind, Record, RollbackCause, Stage
from .._rules import is_proved_wrong
from . import fallback, verify
from .conclusion import conclude
from .host import Host
from .outcomes import TIME_FAULTS, Outcome, code_of_fault
from .parts import set_part
from .result import STILL_DRAINED, Ending, Plan, Progress, ending, run_again, still_drained
from .rollback import Rollback
from .settings import Settings
from .stages import FOR_ANSIBLE, POLICIES, ROLL_BACK, enter_stage, stage_after

TAKEN_OVER = "Another run or a reboot has replaced this change, so this run stopped. Audit the host to see its state."
# An undo that fails with one of these codes closes its record: the host ignores it, so no later run could finish it.
IGNORED_BY_HOST = (Code.NOT_HELD, Code.BOOT_ARGS_NOT_APPLIED)


class Advance:
    """Carries out one change, for the length of one module run.

    A method that returns an optional `Ending` returns None while the change goes on.
    """

    def __init__(
        self,
        host: Host,
        settings: Settings,
        soaks: bool,
        plan: Plan,
        change: Change,
        plan_afresh: Callable[[Change], Plan],
    ) -> None:
        """`plan_afresh` plans this run's own change, once an interrupted run's is settled."""
        self._host = host
        self._settings = settings
        self._soaks = soaks
        self._plan_afresh = plan_afresh
        self._plan = plan
        self._change = change
        self._before_change_has_run = False  # the hook before the change has run

    def begin(self) -> Progress:
        return self._loop(self._begin())

    def resume(self, hook_error: Optional[str], reboot_error: Optional[str]) -> Progress:
        """Continues from the stage that Ansible has carried out."""
        change = self._change
        pending = self._host.readable_record().pending
        is_replaced = pending is not None and pending.run != change.run
        # A fallback goes on even if it could not be recorded.
        is_gone = pending is None and change.kind != Kind.FALLBACK
        if is_replaced or is_gone:
            return self._loop(ending(Outcome.FAILED, Code.BUSY, TAKEN_OVER))
        if hook_error is not None:
            return self._loop(self._after_failed_hook(hook_error))
        self._before_change_has_run = change.stage == Stage.BEFORE_CHANGE
        return self._loop(self._attempt(lambda: self._after_ansible(reboot_error)))

    def take_back(self, cause: RollbackCause) -> Progress:
        """Rolls the change back for this cause."""
        return self._loop(self._roll_back(cause))

    def _loop(self, end: Optional[Ending]) -> Progress:
        """Performs stages until the change has ended, or until it reaches a stage that Ansible must carry out."""
        while end is None and self._change.stage not in FOR_ANSIBLE:
            end = self._attempt(self._perform)
        if end is None:
            return Progress(self._plan._replace(change=self._change), self._change.stage)
        return Progress(Plan(conclude(self._host, self._settings, self._plan.result, self._change, end)))

    def _attempt(self, step: Callable[[], Optional[Ending]]) -> Optional[Ending]:
        """Runs `step`. If that raises, the policy for this kind of change decides what follows."""
        try:
            return step()
        except TimekeepingError as error:
            return self._after_failure(RollbackCause(error.code, str(error), self._has_rebooted()))

    def _begin(self) -> Optional[Ending]:
        """Puts the change on record before anything else happens to the host."""
        rollback_cause = self._change.cause
        if rollback_cause:
            return self._roll_back(rollback_cause)
        if self._plan.settles and self._change.kind == Kind.MOVE:  # an interrupted move only needs its verification
            first_stage = Stage.VERIFY
        elif self._before_change_has_run:
            first_stage = Stage.APPLY
        else:
            first_stage = Stage.BEFORE_CHANGE
        try:
            self._enter(first_stage)
        except TimekeepingError as error:
            return _not_begun(error)
        return None

    # The stages.

    def _perform(self) -> Optional[Ending]:
        """Performs the present stage, which is apply, verify or closed, and enters the next."""
        stage = self._change.stage
        if stage == Stage.CLOSED:
            return self._close(Ending(Outcome.CHANGED, self._change.code))
        if stage == Stage.VERIFY:
            self._verify()
        elif self._change.kind != Kind.FALLBACK:
            self._apply()
        else:
            landing = self._leave_wrong_source()
            if landing and landing.reference_was_wrong:
                return self._plan_again_without_fault()
            end = self._finish_fallback(landing)
            if end:
                return end
        if self._plan.settles:
            return self._begin_own_change(rolled_back=None)
        self._enter(stage_after(stage))
        return None

    def _after_ansible(self, reboot_error: Optional[str]) -> None:
        """Checks the stage that Ansible has carried out, and enters the next."""
        change = self._change
        if change.stage == Stage.REBOOT and (reboot_error or not self._has_rebooted()):
            raise TimekeepingError(
                reboot_error or "The host still runs the same boot after its reboot.", Code.REBOOT_FAILED
            )
        if change.stage == Stage.SOAK:  # the kernel can mark a source unstable late
            warp_options = None if change.kind == Kind.UNDO else self._settings.warp_test
            verify.verify_soak(change, self._host.facts(warp_options))
            self._require_not_fallen_back()
        if change.stage == Stage.AFTER_REBOOT:
            self._change = change._replace(drained=False)
        if change.stage == Stage.AFTER_CHANGE:
            self._change = change._replace(drained_for_change=False)
        self._enter(stage_after(change.stage))

    def _apply(self) -> None:
        """Sets the parts in their order. A switch is verified before anything is persisted."""
        host = self._host
        change = self._change
        for part in self._plan.remaining:
            if part == FALLBACK and host.record().fallback not in (change.old.fallback, change.new.fallback):
                raise Refusal("The guard has proved the time wrong since this change was planned.", Code.TSC_FALLBACK)
            if part == SOURCE and change.fault:
                self._warn(*fallback.record_fault(host, change.fault))
            set_part(host, part, change.new, dry_run=False, settle_s=self._settings.settle)
            if part == SOURCE:
                self._verify()
        if change.kind == Kind.UNDO and self._has_rebooted():
            self._verify()
        self._require_not_fallen_back()

    def _verify(self) -> None:
        """Verifies the host if it has switched or rebooted. Otherwise its running source is as before."""
        if self._change.switches or self._has_rebooted():
            self._require_not_fallen_back()
            verify.verify_move(self._host, self._change, self._host.facts(), self._settings)

    def _require_not_fallen_back(self) -> None:
        """Raises if the guard has proved the change's target wrong meanwhile. The guard does not wait for a change."""
        change = self._change
        fault = self._host.readable_record().fallback
        if fault is None or change.kind not in (Kind.MOVE, Kind.TRIAL):
            return
        is_new_fault = fault != change.new.fallback
        if is_new_fault and is_proved_wrong(fault, change.target):
            raise TimekeepingError(
                f"The guard has proved the time wrong on {change.target}.", code_of_fault(fault.code)
            )

    def _finish_fallback(self, landing: Optional[fallback.Landing]) -> Optional[Ending]:
        """Sets the parts that follow a fallback's switch. Returns an ending if the host had to stay on its source.

        A part that cannot be set stays as it is, and the other parts are still tried.
        """
        host = self._host
        change = self._change
        stay_reason = None
        if landing and landing.found_no_source:
            template = fallback.NONE_PASSES if change.switches else fallback.NONE_OFFERED
            stay_reason = template.format(host.current())
        errors = []
        for part in self._plan.remaining:
            try:
                if part != SOURCE:
                    set_part(host, part, change.new, dry_run=False)
            except TimekeepingError as error:
                errors.append(error)
        if stay_reason:
            drained = still_drained(change)
            is_harmless = not (change.switches or drained or errors)  # then it is no reason to stop a rollout
            outcome = Outcome.REFUSED if is_harmless else Outcome.FAILED
            return self._close(ending(outcome, Code.NO_HEALTHY_SOURCE, stay_reason, drained))
        if errors:
            raise TimekeepingError(f"The fallback is made, but a step after it failed: {errors[0]}", errors[0].code)
        return None

    def _leave_wrong_source(self) -> Optional[fallback.Landing]:
        """Records a fallback's fault and makes its switch, if it has one. Returns None for a change with no fault.

        It also updates the change's target to the source that the fallback chose.
        """
        host = self._host
        change = self._change
        if change.fault is None:  # release 2.0.0 made such a change on a host that had left tsc already
            return None
        if not change.switches:
            self._warn(*fallback.record_fault(host, change.fault))
            return fallback.Landing(change.fault, notes=[])
        recorded = host.readable_record().fallback  # if this fallback was begun before, the record has what it found
        fault = recorded if recorded and recorded != change.old.fallback else change.fault
        landing = fallback.fall_back(host, fault, self._settings)
        self._warn(*landing.notes)
        self._change = change._replace(target=landing.fault.source or change.target)
        return landing

    def _plan_again_without_fault(self) -> Optional[Ending]:
        """Plans the run again, after a fallback has found that the fault was the RTC's.

        Of the fallback, only the hook after the change is still to be run.
        """
        self._change = self._change._replace(
            kind=Kind.GUARD, parts=[], fault=None, target=self._host.current(), reboot_required=False
        )
        fresh_plan = self._plan_afresh(self._change)
        result = fresh_plan.result.warned(*self._plan.result.warnings)
        if fresh_plan.change:
            self._plan = fresh_plan._replace(result=result)
            self._change = fresh_plan.change
            return self._begin()
        self._plan = self._plan._replace(
            result=result, settles=False, ends_as=ending(result.outcome, result.code, result.reason)
        )
        self._enter(Stage.AFTER_CHANGE if self._change.drained_for_change else Stage.CLOSED)
        return None

    def _begin_own_change(self, rolled_back: Optional[Ending]) -> Optional[Ending]:
        """Plans and begins this run's own change, after it has settled an interrupted run's.

        `rolled_back` is the ending of the interrupted change if that was rolled back. The record holds only one change,
        so the new one replaces the old.
        """
        settled = self._change
        settled_result = self._plan.result
        fresh_plan = self._plan_afresh(settled)
        if fresh_plan.change:
            result = fresh_plan.result._replace(resumed=True, before=settled_result.before)
            if rolled_back:
                result = result.warned(rolled_back.reason)
            else:
                result = result._replace(actions=settled_result.actions + result.actions)
                result = result.warned(*settled_result.warnings)
            # If this run's own change is only upkeep of the guard, the result keeps the code of the settled change.
            keeps_code = fresh_plan.change.kind == Kind.GUARD and not rolled_back
            self._plan = fresh_plan._replace(result=result)
            self._change = fresh_plan.change._replace(code=settled.code) if keeps_code else fresh_plan.change
            return self._begin()
        self._plan = self._plan._replace(result=settled_result.warned(*fresh_plan.result.warnings), settles=False)
        if fresh_plan.result.outcome != Outcome.UNCHANGED:
            settled_reason = (
                rolled_back.reason if rolled_back else "The change of an interrupted run was verified, and stays."
            )
            refused = ending(
                fresh_plan.result.outcome, fresh_plan.result.code, settled_reason, fresh_plan.result.reason
            )
            self._plan = self._plan._replace(ends_as=refused)
        if rolled_back:
            return self._close(ending(Outcome.CHANGED, Code.REVERTED, rolled_back.reason, still_drained(settled)))
        self._enter(Stage.AFTER_REBOOT)
        return None

    # Failures.

    def _after_failed_hook(self, error: str) -> Optional[Ending]:
        """Handles the failure of the user's hook that ran in the present stage."""
        stage = self._change.stage
        if stage == Stage.BEFORE_CHANGE:
            reason = f"clocksource_before_change failed: {error} This run changed nothing."
            end = ending(Outcome.FAILED, Code.HOOK_FAILED, reason, STILL_DRAINED)
            return end if self._plan.result.pending else self._close(end)  # an earlier run's change stays on record
        if stage == Stage.AFTER_REBOOT:  # the host has passed its verification
            reason = f"The host is healthy, but not back in service. A reboot hook failed: {error}"
            return ending(Outcome.FAILED, Code.HOOK_FAILED, reason, "The next run tries its own hook.")
        hook = "clocksource_after_change" if stage == Stage.AFTER_CHANGE else "A reboot hook"
        return self._after_failure(RollbackCause(Code.HOOK_FAILED, f"{hook} failed: {error}", self._has_rebooted()))

    def _after_failure(self, cause: RollbackCause) -> Optional[Ending]:
        """Handles a failed stage as the policy for this kind of change says: it rolls back, or it stops."""
        host = self._host
        change = self._change
        if POLICIES[change.kind].if_a_stage_fails == ROLL_BACK:
            return self._roll_back(cause)
        # If the source that a fallback chose now fails too, the host falls back again.
        if change.kind == Kind.FALLBACK and cause.code in TIME_FAULTS:
            with suppress(TimekeepingError):
                fault = fallback.fault_if_repeated(host, self._settings)
                if fault:
                    self._warn(*fallback.fall_back(host, fault, self._settings).notes)
        if change.kind == Kind.UNDO and cause.code in IGNORED_BY_HOST:
            return self._close(ending(Outcome.FAILED, cause.code, cause.reason, still_drained(change)))
        return ending(
            Outcome.FAILED, cause.code, cause.reason, f"{host.front.again} to finish it.", still_drained(change)
        )

    def _roll_back(self, cause: RollbackCause) -> Optional[Ending]:
        """Records the cause, and rolls the change back. If that fails, the change stays on record for the next run."""
        host = self._host
        change = self._change._replace(cause=cause, stage=Stage.ROLL_BACK)
        self._change = change
        with suppress(TimekeepingError):  # without the cause on record, the next run verifies and finds it again
            self._save(change)
        restored = Rollback(host, self._settings, change, cause).run()
        self._warn(*restored.notes)
        drained = still_drained(change)
        if restored.errors:
            failure = f"Rolling back failed too: {restored.errors[0]}"
            again = f"The next run tries again. To undo all: {host.front.how_to_undo}"
            return ending(Outcome.FAILED, cause.code, cause.reason, failure, again, drained)
        state = f"The change was rolled back, and the host is on {host.current()}."
        if cause.code == Code.ABANDONED and self._plan.settles:  # an earlier run's interruption does not fail this run
            return self._begin_own_change(ending(Outcome.ROLLED_BACK, cause.code, cause.reason, state))
        # A reboot, or the kernel by leaving the new source, may have taken the change back before the rollback did.
        may_have_ended_by_itself = cause.after_reboot or cause.code == Code.NOT_HELD
        is_from_interrupted_run = self._plan.settles
        if restored.touched or is_from_interrupted_run or may_have_ended_by_itself:
            return self._close(ending(Outcome.ROLLED_BACK, cause.code, cause.reason, state, drained))
        return self._close(ending(Outcome.FAILED, cause.code, cause.reason, "Nothing was changed.", drained))

    # The record.

    def _enter(self, stage: str) -> None:
        """Moves the change to `stage`, or to the first later stage that has anything to do, and records that."""
        self._change = enter_stage(stage, self._plan, self._change, self._settings, self._soaks)
        if self._change.stage != Stage.CLOSED:
            self._save(self._change)

    def _close(self, end: Ending) -> Ending:
        """Takes the change off the record, and returns how the run ends."""
        try:
            self._save(pending=None)
        except TimekeepingError as error:
            unrecorded = f"The end of the change could not be recorded on the host: {error}"
            code = error.code if end.outcome == Outcome.CHANGED else end.code
            return ending(Outcome.FAILED, code, end.reason, unrecorded, run_again(self._host.front))
        own_request_ending = self._plan.ends_as  # it replaces only a success, and never hides a failure
        return own_request_ending if own_request_ending and end.outcome == Outcome.CHANGED else end

    def _save(self, pending: Optional[Change]) -> None:
        """Writes `pending` to the record as the change in progress."""

        def with_pending(record: Record) -> Record:
            return record._replace(pending=pending)

        if self._change.kind != Kind.FALLBACK:
            writing.rewrite(self._host.root, with_pending)
            return
        # No write may stop or delay a fallback. So it goes to /run, and to the disk only after the switch or a drain.
        with suppress(TimekeepingError):
            writing.rewrite_for_boot(self._host.root, with_pending, fallback.RECORD_TIMEOUT_S)
            is_about_to_switch = pending is not None and pending.stage == Stage.APPLY
            may_be_drained = pending is not None and pending.may_be_drained
            if may_be_drained or not is_about_to_switch:
                writing.make_lasting(self._host.root)

    def _has_rebooted(self) -> bool:
        return read_boot_id(self._host.root) != self._change.boot_id

    def _warn(self, *warnings: str) -> None:
        self._plan = self._plan._replace(result=self._plan.result.warned(*warnings))


def _not_begun(error: TimekeepingError) -> Ending:
    """Returns the ending of a change that could not be put on record, and so was never begun."""
    outcome = Outcome.REFUSED if isinstance(error, Refusal) else Outcome.FAILED
    return Ending(outcome, error.code, str(error), began=False)
