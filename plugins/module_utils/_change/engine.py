"""A run from start to end: survey, plan, and advance the change. The role, the tool and the guard all come here."""

import os
from typing import TYPE_CHECKING, Dict, List, Optional

from .._codes import Code
from .._errors import TimekeepingError
from .._record.model import Change, Kind, Record, RollbackCause
from .._storage.lock import RUN_TIMEOUT_S
from . import fallback
from .approval import Approval, enforce_approval
from .decide import NeedsTscTest
from .draft import Previews, present_setup
from .host import Host
from .outcomes import Outcome
from .plan import Planner, RunContext
from .result import Plan, Progress, Result
from .settings import Settings
from .source import note_named
from .survey import take_survey, test_tsc
from .watching import with_watch_note

if TYPE_CHECKING:
    from .advance import Advance


class Engine:
    def __init__(
        self,
        host: Host,
        settings: Settings,
        check_mode: bool = False,
        soaks: bool = False,
        approval: Optional[Approval] = None,
    ) -> None:
        """With an `approval`, the engine makes no change but the approved one."""
        self._host = host
        self._settings = settings
        self._approval = approval
        self._run_context = RunContext(os.urandom(8).hex(), check_mode, soaks)
        self._record_at_plan = Record()
        host.max_offset_s = settings.offset_limit_s
        self.diff: List[Dict[str, str]] = []  # the diffs of the plans that this run began, or in check mode would begin
        self.began = False  # whether this run began a change, or in check mode would

    @property
    def run_name(self) -> str:
        return self._run_context.run

    def plan(self, settled: Optional[Change] = None) -> Plan:
        """Surveys the host, and returns the plan for it.

        `settled` is an earlier run's change that this run has just verified, finished or rolled back.
        """
        host = self._host
        settings = self._settings
        try:
            survey = take_survey(host, settings, has_settled=settled is not None)
            previews = Previews(host)
            try:
                plan = Planner(previews, settings, survey, self._run_context).plan(settled)
            except NeedsTscTest:
                survey = survey._replace(tsc_test=test_tsc(host, settings, survey.facts))
                plan = Planner(previews, settings, survey, self._run_context).plan(settled)
        except TimekeepingError as error:
            return Plan(Result(Outcome.FAILED, "", "", self._run_context.check_mode).stopped_by(error))
        self._record_at_plan = survey.record
        if self._approval:
            return enforce_approval(self._approval, plan, settings, survey.facts, survey.record, is_first=not settled)
        return plan

    def run(self, timeout_s: float = RUN_TIMEOUT_S) -> Progress:
        """Plans the change, and carries it out until it has ended or Ansible must act.

        A host that needs no change is not even locked.
        """
        plan = self.plan()
        if plan.change is None or self._run_context.check_mode:
            return self._end_without_change(plan)
        try:
            self._fall_back_without_lock(plan.change)
            with self._host.exclusively(timeout_s):
                # Another run may have changed the host since the plan was made.
                if self._host.readable_record() != self._record_at_plan:
                    plan = self.plan()
                if plan.change is None:
                    return self._end_without_change(plan)
                return self._advance(self._adopt(plan), plan.change).begin()
        except TimekeepingError as error:
            unplanned = plan.result._replace(actions=[], undo=None, reboots=False, reboot_required=False)
            return Progress(Plan(unplanned.stopped_by(error)))

    def proceed(self, progress: Progress, hook_error: Optional[str], reboot_error: Optional[str]) -> Progress:
        """Continues once Ansible has carried out the stage `progress.next`."""
        plan = progress.plan
        if plan.change is None:
            raise ValueError("This run has ended.")
        self._run_context = self._run_context._replace(run=plan.change.run)
        try:
            with self._host.exclusively():
                return self._advance(plan, plan.change).resume(hook_error, reboot_error)
        except TimekeepingError as error:
            reason = hook_error or reboot_error or "The change was begun."
            return Progress(Plan(plan.result.lost(error, reason, self._host.front)))

    def take_back(self, change: Change, cause: RollbackCause) -> Result:
        """Rolls back a change of this run. The caller holds the host's lock."""
        return self._advance(Plan(Result(Outcome.CHANGED, "", "")), change).take_back(cause).plan.result

    def _advance(self, plan: Plan, change: Change) -> "Advance":
        from .advance import Advance  # pylint: disable=import-outside-toplevel  # most runs change nothing

        def plan_afresh(settled: Change) -> Plan:
            return self._adopt(self.plan(settled))

        return Advance(self._host, self._settings, self._run_context.soaks, plan, change, plan_afresh)

    def _adopt(self, plan: Plan) -> Plan:
        """Adds a plan that this run carries out to Ansible's `changed` and `diff`, and returns that plan."""
        self.diff += plan.diff
        self.began |= plan.change is not None
        return plan

    def _end_without_change(self, plan: Plan) -> Progress:
        """Ends a run that changes nothing, or that is in check mode. The result says if nobody watches our TSC."""
        host = self._host
        settings = self._settings
        result = self._adopt(plan).result
        change = plan.change
        if result.outcome not in (Outcome.CHANGED, Outcome.UNCHANGED):
            return Progress(Plan(result))
        if not host.latest_facts or not host.latest:  # the host could not be examined
            return Progress(Plan(result))
        selects_for_real = settings.runtime and not (self._run_context.check_mode or settings.trial)
        if result.code == Code.ALREADY_SELECTED and selects_for_real:
            note_named(host, settings.name)
        facts = host.latest_facts
        if facts.current is None or facts.platform.container:
            return Progress(Plan(result))
        setup = present_setup(host, self._record_at_plan)
        if change:
            setup = change.old if change.is_being_rolled_back else change.new
        moves_to_tsc = change is not None and change.is_move_going_ahead and change.target == "tsc"
        reserved_cpus = host.latest.reserved_cpus
        return Progress(Plan(with_watch_note(result, setup, facts, reserved_cpus, settings, host.front, moves_to_tsc)))

    def _fall_back_without_lock(self, change: Change) -> None:
        """Makes a fallback's switch at once if another run holds the lock.

        That run may hold it for minutes, as while it waits for a package manager.
        """
        is_switching_fallback = change.kind == Kind.FALLBACK and change.switches
        hook_must_run_first = bool(self._settings.before_change)
        if change.fault and is_switching_fallback and not hook_must_run_first:
            try:
                with self._host.exclusively(timeout_s=0):
                    return
            except TimekeepingError:
                fallback.fall_back(self._host, change.fault, self._settings)
                self._record_at_plan = self._host.readable_record()
