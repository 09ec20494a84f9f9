"""A change from start to end: assess, record, change, verify, and roll back if the host is not healthy.

The role, the tool and the guard all come here. A run goes as far as it can. Only Ansible can run a hook, reboot the
host or wait for a soak, so the run stops there, and continues from its `Progress`. The host keeps the change on record
until the end, for a run that never gets there.
"""

import os
from contextlib import suppress
from typing import Dict, List, Optional

from .._diagnosis.facts import Facts
from .._errors import TimekeepingError
from .._host.change_record import SOURCE, Change, Record, RollbackCause
from .._host.machine import read_boot_id
from . import fallback, recording, verify
from .approval import Approval, enforce_approval
from .codes import Code, Next, Outcome
from .host import PATIENCE_S, Host
from .parts import set_part
from .plan import Planner
from .result import STILL_DRAINED, Plan, Progress, Result, run_again, state_of, still_drained
from .rollback import TIME_FAULTS, Rollback
from .settings import Settings

TAKEN_OVER = (
    "This run's change is no longer its own: another run has taken it over, or a reboot has ended it. This run stops "
    "here, and the host is as that left it."
)


class Engine:
    def __init__(
        self,
        host: Host,
        settings: Settings,
        check_mode: bool = False,
        soaks: bool = False,
        approval: Optional[Approval] = None,
    ) -> None:
        """With an `approval`, no other change is made."""
        self._host, self._settings, self._approval = host, settings, approval
        self._check_mode, self._soaks = check_mode, soaks
        host.max_offset_s = settings.max_offset
        self._run = os.urandom(8).hex()
        self._planned_on = Record()
        self.diff: List[Dict[str, str]] = []  # of each plan that it began, or in check mode would
        self.began = False

    def plan(self, verified: Optional[Change] = None) -> Plan:
        planner = Planner(self._host, self._settings, self._run, self._check_mode, self._soaks)
        plan, self._planned_on = planner.plan(verified), planner.record
        if self._approval and planner.facts:
            return enforce_approval(
                self._host.root, self._approval, plan, self._settings, planner.facts, planner.record, not verified
            )
        return plan

    def run(self, patience_s: float = PATIENCE_S) -> Progress:
        """A host that needs nothing is not even locked."""
        plan = self.plan()
        if plan.change is None or self._check_mode:
            self.diff, self.began = plan.diff, plan.change is not None
            return _ended(plan.result)
        try:
            self._leave_at_once_if_busy(plan.change)
            with self._host.exclusively(patience_s):
                if fallback.readable_record(self._host) != self._planned_on:  # another run came between
                    plan = self.plan()
                return self._carry_out(plan)
        except TimekeepingError as error:
            return _ended(_not_begun(plan.result, error))

    def proceed(self, progress: Progress, failure: Optional[str] = None) -> Progress:
        """Continues once Ansible has done what `progress.next` asks. `failure` says why that did not succeed."""
        plan, stage = progress
        if plan.change is None:
            raise ValueError("This run has ended.")
        change, result, self._run = plan.change, plan.result, plan.change.run
        try:
            with self._host.exclusively():
                pending = fallback.readable_record(self._host).pending
                # A fallback goes on even if it could not be recorded.
                if (pending.run != change.run) if pending else not change.falls_back:
                    return _ended(result._replace(after=None).failed(Code.BUSY, TAKEN_OVER))
                if stage == Next.VERIFY_REBOOT:
                    return self._after_reboot(change, result, failure)
                if failure is not None:
                    return self._after_failed_hook(change, result, stage, failure)
                if stage == Next.BEFORE_CHANGE:
                    return self._change(plan, change, prepared=True)
                if stage == Next.UNDRAIN:
                    return self._check_health(change._replace(drained=False), result)
                if stage == Next.AFTER_CHANGE:
                    return self._end(change._replace(drained_for_change=False), result)
                return self._after_soak(change, result)
        except TimekeepingError as error:
            return _ended(result.lost(error, failure or "The change was begun.", self._host.front))

    def alternate(self, trial: Change, to_other: bool) -> None:
        """Selects one of a comparison's two sources. Both were tested as it began."""
        with self._host.exclusively():
            self.require_trial_intact(trial, None)
            set_part(self._host, SOURCE, trial.new if to_other else trial.old, dry_run=False)
        self.require_trial_intact(trial, to_other)  # a fallback takes no lock

    def require_trial_intact(self, trial: Change, on_other: Optional[bool]) -> None:
        record, current = self._host.record(), self._host.current()
        if not (record.pending and record.pending.run == self._run):
            raise TimekeepingError(TAKEN_OVER, Code.BUSY)
        if record.fallback and record.fallback != trial.old.fallback:
            raise TimekeepingError(f"The time was proved wrong. {record.fallback.reason}", Code.TSC_FALLBACK)
        if on_other is not None and current != (trial.target if on_other else trial.before.current):
            raise TimekeepingError(f"The kernel or somebody else switched to {current} meanwhile.", Code.NOT_HELD)

    def end_trial(self) -> str:
        """Takes this run's trial back, wherever it stopped. Returns a sentence on the host, or raises."""
        if fallback.readable_record(self._host).pending:
            with self._host.exclusively():
                trial = self._host.record().pending
                if trial and trial.run == self._run:
                    cause = trial.cause or RollbackCause(Code.ABANDONED, "The comparison has ended.")
                    result = self._roll_back(trial, Result(Outcome.CHANGED, "", ""), cause).plan.result
                    if result.pending:
                        raise TimekeepingError(result.reason, "restore_failed")
        return f"The host is on {self._host.current()}."

    def _after_earlier_trial(self, rolled_back: Result) -> Progress:
        """That is no failure of this run, which continues with its own change."""
        if rolled_back.pending:
            return _ended(rolled_back)
        plan = self.plan()
        result = plan.result._replace(resumed=True).warned(rolled_back.reason)
        if result.outcome == Outcome.UNCHANGED:
            result = result._replace(outcome=Outcome.CHANGED, code=Code.REVERTED, reason=rolled_back.reason)
        return self._carry_out(plan._replace(result=result))

    def _leave_at_once_if_busy(self, change: Change) -> None:
        """Another run may hold the lock for minutes, as while it waits for a package manager."""
        if change.fault and change.falls_back and change.switches and not self._settings.before_change:
            try:
                with self._host.exclusively(patience_s=0):
                    return
            except TimekeepingError:
                fallback.fall_back(self._host, change.fault, self._settings)
                self._planned_on = fallback.readable_record(self._host)

    def _carry_out(self, plan: Plan, prepared: bool = False) -> Progress:
        """`prepared` says that the hook before the change has already run."""
        change, result = plan.change, plan.result
        if change is None:
            return _ended(result)
        self.diff, self.began = [*self.diff, *plan.diff], True
        if change.cause:
            ended = self._roll_back(change, result, change.cause)
            return self._after_earlier_trial(ended.plan.result) if change.is_trial else ended
        prepares = bool(self._settings.before_change) and plan.changes_host and not prepared
        if prepares:  # on record first, so that a run that dies in the hook is finished by the next
            change = change._replace(drained_for_change=True)
        try:
            self._save(change)
        except TimekeepingError as error:
            return _ended(_not_begun(result, error))
        if prepares:
            return Progress(plan._replace(change=change), Next.BEFORE_CHANGE)
        return self._change(plan, change, prepared)

    def _change(self, plan: Plan, change: Change, prepared: bool) -> Progress:
        if change.falls_back:
            return self._fall_back(plan, change, prepared)
        result = plan.result
        try:
            result = result._replace(after=state_of(self._apply(plan, change)))
            if result.reboots and (self._settings.before_reboot or self._settings.after_reboot):
                change = change._replace(drained=True)
                self._save(change)
        except TimekeepingError as error:
            return self._roll_back(change, result, RollbackCause(error.code, str(error), plan.rebooted))
        if result.reboots:
            return Progress(Plan(result._replace(after=None), change), Next.REBOOT)
        return self._plan_again(change, result, prepared) if plan.plan_again else self._undrain(change, result)

    def _apply(self, plan: Plan, change: Change) -> Facts:
        """A switch is verified before anything is persisted."""
        host, settings = self._host, self._settings
        if SOURCE in plan.left:
            if change.fault:
                fallback.record_fault(host, change.fault)
            set_part(host, SOURCE, change.new, False, settings.settle)
        if change.switches or plan.rebooted:
            verify.verify_move(host, change, host.facts(), settings)
        for part in (part for part in plan.left if part != SOURCE):
            set_part(host, part, change.new, dry_run=False)
        facts = host.facts()
        if change.target in host.record().wrong and not change.undoes:
            raise TimekeepingError(f"The guard has proved the time wrong on {change.target}.", Code.TIME_RAN_BACKWARDS)
        return facts

    def _fall_back(self, plan: Plan, change: Change, prepared: bool) -> Progress:
        """It is never rolled back. What cannot be set after the switch stays undone, and the result says so."""
        host, result, stays = self._host, plan.result, None
        if change.fault and change.switches:
            recorded = fallback.readable_record(host).fallback  # it knows more, if this fallback was begun before
            fault = recorded if recorded and recorded != change.old.fallback else change.fault
            landing = fallback.fall_back(host, fault, self._settings)
            result = result.warned(*landing.notes)
            stays = None if landing.source else fallback.NONE_PASSES.format(host.current())
            if landing.source not in (None, change.target):
                actions = [f"Switch from {change.before.current} to {landing.source}.", *result.actions[1:]]
                result = result._replace(target=landing.source, actions=actions, reason=" ".join(actions))
                change = change._replace(target=landing.source)
        elif change.fault:
            result = result.warned(*fallback.record_fault(host, change.fault))
            stays = None if change.fault.source else fallback.NONE_OFFERED.format(host.current())
        for part in (part for part in plan.left if part != SOURCE):
            try:
                set_part(host, part, change.new, dry_run=False)
            except TimekeepingError as error:
                result = result.failed(error.code, f"The fallback is made, but not all that follows it: {error}")
        result = result._replace(after=state_of(host.facts(checks=bool(stays))))  # its last facts must show the fault
        if stays:
            drained = still_drained(change)
            ended = result.failed(Code.NO_HEALTHY_SOURCE, stays, drained)
            if not (change.switches or drained or result.outcome == Outcome.FAILED):  # no reason to stop a rollout
                ended = ended._replace(outcome=Outcome.REFUSED)
            return self._close(change, ended)
        if result.outcome == Outcome.FAILED:
            return _ended(result)
        return self._plan_again(change, result, prepared) if plan.plan_again else self._undrain(change, result)

    def _plan_again(self, verified: Change, result: Result, prepared: bool) -> Progress:
        """After an earlier run's change is verified, plan what this run's own settings ask."""
        plan = self.plan(verified)
        if plan.change:
            return self._carry_out(plan._replace(result=plan.result._replace(resumed=True, pending=True)), prepared)
        # `auto` refuses a host that has fallen back, which is no news to the run that finished the fallback.
        if plan.result.outcome != Outcome.UNCHANGED and plan.result.code != Code.TSC_FALLBACK:
            reason = f"The change of an interrupted run was verified, and stays. {plan.result.reason}"
            result = plan.result._replace(reason=reason, resumed=True, warnings=result.warnings, hooks=result.hooks)
        return self._undrain(verified, result)

    def _after_reboot(self, change: Change, result: Result, failure: Optional[str]) -> Progress:
        facts = self._host.facts()
        rebooted = verify.has_rebooted(change, facts)
        try:
            if failure or not rebooted:
                same_boot = "The host still runs the same boot after its reboot."
                raise TimekeepingError(failure or same_boot, Code.REBOOT_FAILED)
            verify.verify_move(self._host, change, facts, self._settings)
        except TimekeepingError as problem:
            return self._roll_back(change, result, RollbackCause(problem.code, str(problem), rebooted))
        return self._undrain(change, result._replace(after=state_of(facts), reboot_required=False))

    def _after_failed_hook(self, change: Change, result: Result, stage: str, failure: str) -> Progress:
        if stage == Next.BEFORE_CHANGE:  # the record stays if an earlier run's change depends on it
            untouched = result._replace(after=None if result.resumed else result.before, reboot_required=False)
            reason = f"clocksource_before_change failed: {failure} This run changed nothing."
            failed = untouched.failed(Code.HOOK_FAILED, reason, STILL_DRAINED)
            return _ended(failed) if result.pending else self._close(change, failed)
        if stage == Next.UNDRAIN:
            reason = f"The host is healthy, but not back in service. A reboot hook failed: {failure}"
            return _ended(result.failed(Code.HOOK_FAILED, reason, "The next run tries its own hook."))
        hook = "clocksource_after_change" if stage == Next.AFTER_CHANGE else "A reboot hook"
        rebooted = read_boot_id(self._host.root) != change.boot_id
        return self._roll_back(change, result, RollbackCause(Code.HOOK_FAILED, f"{hook} failed: {failure}", rebooted))

    def _after_soak(self, change: Change, result: Result) -> Progress:
        """The kernel can mark a source unstable late."""
        facts = self._host.facts(checks=not change.undoes)
        try:
            verify.verify_soak(change, facts)
        except TimekeepingError as error:
            cause = RollbackCause(error.code, str(error), verify.has_rebooted(change, facts))
            return self._roll_back(change, result, cause)
        return self._close(change, result)

    def _undrain(self, change: Change, result: Result) -> Progress:
        if change.drained and self._settings.after_reboot:
            return Progress(Plan(result, change), Next.UNDRAIN)
        return self._check_health(change, result)

    def _check_health(self, change: Change, result: Result) -> Progress:
        if self._settings.after_change:
            return Progress(Plan(result, change), Next.AFTER_CHANGE)
        return self._end(change, result)

    def _end(self, change: Change, result: Result) -> Progress:
        if not (self._soaks or change.is_trial):
            return self._close(change, result)
        self._save(change)  # it is no longer drained
        return Progress(Plan(result, change), Next.SOAK)

    def _close(self, change: Change, result: Result) -> Progress:
        try:
            self._save(change, closed=True)
        except TimekeepingError as error:
            reason = f"The end of the change could not be recorded on the host: {error}"
            return _ended(result.failed(error.code, reason, run_again(self._host.front)))
        return _ended(result._replace(pending=False))

    def _roll_back(self, change: Change, result: Result, cause: RollbackCause) -> Progress:
        drained = still_drained(change)
        if change.falls_back:
            return self._after_failed_fallback(change, result, cause)
        if change.undoes:
            # An undo is never itself undone. The next run finishes it, unless the host was found to ignore it.
            failed = result.failed(cause.code, cause.reason, drained)
            ignored = cause.code in (Code.NOT_HELD, Code.BOOT_ARGS_NOT_APPLIED)
            return self._close(change, failed) if ignored else _ended(failed)
        change = change._replace(cause=cause)
        with suppress(TimekeepingError):  # without the cause on record, the next run verifies and finds it again
            self._save(change)
        rollback = Rollback(self._host, self._settings, change, cause)
        return _ended(rollback.run(result, close=lambda: self._save(change, closed=True)))

    def _after_failed_fallback(self, change: Change, result: Result, cause: RollbackCause) -> Progress:
        """A source that fails during the soak is left in its turn. After any other failure the host stays on it."""
        host = self._host
        if cause.code in TIME_FAULTS:
            fault = fallback.new_fault(host, host.current(), TIME_FAULTS[cause.code], cause.reason)
            result = result.warned(*fallback.fall_back(host, fault, self._settings).notes)
        drained = still_drained(change)
        result = result._replace(after=state_of(host.facts()))
        return _ended(result.failed(cause.code, cause.reason, run_again(host.front), drained))

    def _save(self, change: Change, closed: bool = False) -> None:
        def noted(record: Record) -> Record:
            return record._replace(pending=None if closed else change)

        if not change.falls_back:
            recording.rewrite(self._host.root, noted)
            return
        # No write may stop or delay a fallback, so the disk comes only once the host has left its source.
        with suppress(TimekeepingError):
            recording.rewrite_for_boot(self._host.root, noted, fallback.NOTE_PATIENCE_S)
            if closed or change.may_be_drained:
                recording.make_lasting(self._host.root)


def _ended(result: Result) -> Progress:
    return Progress(Plan(result))


def _not_begun(planned: Result, error: TimekeepingError) -> Result:
    return planned.stopped_by(error)._replace(actions=[], undo=None, reboots=False, reboot_required=False)
