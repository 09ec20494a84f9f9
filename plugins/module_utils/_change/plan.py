"""Turns a survey and the settings into a plan. It previews each part on the host, and measures and changes nothing."""

import os
from typing import Dict, List, NamedTuple, Optional

from .._codes import Code
from .._diagnosis.observed_host import GUESTS_LOSE_THEIR_CLOCK
from .._errors import Refusal, TimekeepingError
from .._host.records import Fallback
from .._record import writing
from .._record.model import GUARD, SOURCE, Change, Kind, RollbackCause
from .._rules import RELIABLE
from . import evidence
from .arguments import awaits_reboot
from .decide import Decider, Decision, time_is_wrong, why_not_reliable
from .draft import Draft, Previews
from .draft_upkeep import GUARD_FINDINGS
from .effect import Effect
from .outcomes import Outcome
from .result import Plan, Result, cohort_of, state_of
from .settings import Settings
from .settle import Settlement, settle
from .source import require_no_guests
from .stages import hooks_of
from .survey import Survey
from .target import Intent, choose_target, require_comparable

REBOOT = "Reboot, and verify."
GUARD_LEFT_OUT = (
    "A refused host gets no change, so the guard was not set up either. To install it alone, set "
    "clocksource_runtime=false and clocksource_persist=false."
)


class RunContext(NamedTuple):
    """How a run was started."""

    run: str  # the run's name on the record
    check_mode: bool = False
    soaks: bool = False


class Planner:
    """Makes one plan, from one survey."""

    def __init__(self, previews: Previews, settings: Settings, survey: Survey, run_context: RunContext) -> None:
        self._previews = previews
        self._settings = settings
        self._survey = survey
        self._run_context = run_context
        self._host = previews.host
        self._facts = survey.facts
        self._id = os.urandom(16).hex()
        self._decider = Decider(previews, settings, survey, self._id, run_context.soaks)
        self._warnings = self._decider.warnings
        self._warnings.append(survey.offset_warning)

    def plan(self, settled: Optional[Change] = None) -> Plan:
        """Returns the plan. After a refusal or an error it has no change, and its result says why.

        `settled` is an earlier run's change that this run has just verified, finished or rolled back.
        """
        settings = self._settings
        try:
            return self._plan(settled)
        except TimekeepingError as error:
            asks_for_new_guard = settings.guard and not self._facts.guard
            move_is_refused = settings.may_switch_or_persist and isinstance(error, Refusal)
            if asks_for_new_guard and move_is_refused:
                self._warnings.append(GUARD_LEFT_OUT)
            return Plan(self._result(Outcome.UNCHANGED, code="", reason="").stopped_by(error))

    def _plan(self, settled: Optional[Change]) -> Plan:
        """Plans what becomes of an interrupted change, or else this run's own change. Raises if it is refused."""
        settings = self._settings
        survey = self._survey
        facts = self._facts
        if facts.correctness.verdict == "wrong":
            self._warnings.append(time_is_wrong(survey))
        if not settings.wants_change:
            self._warnings += map(facts.message_of, (Code.CHANGE_UNVERIFIED, Code.RECORD_UNREADABLE, *GUARD_FINDINGS))
            intent = choose_target(settings, facts, chosen=None, front=self._host.front)
            self._warnings.append(why_not_reliable(settings, facts.current))
            return Plan(self._unchanged(intent, awaits_reboot(facts)))
        if survey.record_error and not self._decider.falls_back():
            raise survey.record_error
        if settings.trial:
            require_comparable(settings, facts, survey.record._replace(pending=None) if settled else survey.record)
        pending = None if settled else survey.record.pending
        if pending:
            settlement = settle(pending._replace(run=self._run_context.run), settings, survey, self._previews)
            if settlement:
                return self._plan_settlement(settlement)
        if pending and pending.kind == Kind.UNDO and not settings.undoes:
            self._warnings.append(
                f"An interrupted undo was never finished here. Run {self._host.front.undo} to finish it."
            )
        return self._plan_change(self._decider.decide(), settled or pending)

    def _plan_change(self, decision: Decision, earlier: Optional[Change]) -> Plan:
        """Returns the plan for this run's own change.

        If a hook of the `earlier` change has drained the host, the new change takes that over.
        """
        kind, draft, intent = decision
        settings = self._settings
        facts = self._facts
        self._require_harmless(draft)
        self._warnings += draft.warnings
        # An earlier run's edit may still await its reboot. A run that persists nothing reports that, and never reboots.
        replaces_edit = kind in (Kind.UNDO, Kind.FALLBACK) or (settings.persist and draft.target)
        reboot_required = draft.reboot_required or (awaits_reboot(facts) and not replaces_edit)
        reboots = draft.reboots(self._settings)
        changes_host = draft.changed_parts or draft.fault or reboots
        undo_closes_earlier_change = earlier and kind == Kind.UNDO
        if not (changes_host or undo_closes_earlier_change):
            if draft.reboot_required:
                intent = Intent(
                    Code.AWAITS_REBOOT,
                    "The boot files are as asked, and take effect at the next reboot.",
                    intent.target,
                )
            return Plan(self._unchanged(intent, reboot_required)._replace(tsc_reliable=draft.tsc_reliable))

        change = self._change_of(decision, earlier)
        if change.outlasts_boot and kind != Kind.FALLBACK:
            writing.require_lasting_writable(self._host.root)
        actions = _actions(draft.changed_parts, reboots)
        if change.fault and not _is_on_record(change.fault, change.old.fallback):
            position = 1 if change.switches else 0  # the switch comes first
            actions.insert(position, "Record that the TSC is wrong.")
        result = self._changed(change, actions or ["Update the role's records."], reboots)._replace(
            reboot_required=reboot_required,
            tsc_reliable=draft.tsc_reliable,
            diff=_file_diffs(draft.changed_parts),
            cohort=cohort_of(facts, change.target, draft.boot.bootloader, reboots),
        )
        diff = [file for effect in draft.changed_parts.values() for file in effect.diff]
        return self._with_hooks(Plan(result, change, change.parts, diff=diff), change)

    def _require_harmless(self, draft: Draft) -> None:
        """Refuses a reboot into a sealed boot. Unless the time is wrong, also refuses a switch that slows guests."""
        switches = SOURCE in draft.changed_parts
        has_fault = draft.fault or self._survey.fault
        if switches and has_fault and self._facts.platform.runs_guests:
            self._warnings.append(GUESTS_LOSE_THEIR_CLOCK)
        elif switches:
            require_no_guests(self._host, draft.target)
        if draft.reboots(self._settings) and draft.boot.sealed:
            raise Refusal(
                f"{draft.boot.sealed} The host might not come back by itself, so this does not reboot it. Leave out "
                "clocksource_reboot, sign or seal again, and reboot it yourself.",
                Code.SEALED_BOOT,
            )

    def _change_of(self, decision: Decision, earlier: Optional[Change]) -> Change:
        """Returns the change as it will be written to the record."""
        kind, draft, __ = decision
        facts = self._facts
        test = self._survey.tsc_test
        frequency = test.unchecked_frequency if test and draft.target == "tsc" else None
        change = Change(
            id=self._id,
            run=self._run_context.run,
            request=self._settings.request,
            code=self._code_of(decision),
            target=None if kind == Kind.GUARD else draft.target,
            parts=list(draft.changed_parts),
            old=draft.old,
            new=draft.new,
            boot_id=facts.boot_id,
            boot_line=None if kind == Kind.GUARD else draft.boot_line,
            reboot_required=draft.reboot_required,
            before=evidence.starting_point(facts),
            fault=draft.fault,
            tsc_frequency=list(frequency) if frequency else None,
            drained=bool(earlier and earlier.drained),
            drained_for_change=bool(self._settings.before_change or (earlier and earlier.drained_for_change)),
            kind=kind,
        )
        # An interrupted undo that has no part left to set still needs its reboot verified.
        is_undo_with_no_part = kind == Kind.UNDO and not draft.changed_parts
        if earlier and earlier.kind == Kind.UNDO and is_undo_with_no_part:
            return change._replace(boot_id=earlier.boot_id, boot_line=earlier.boot_line)
        return change

    def _code_of(self, decision: Decision) -> str:
        """Returns the code that the result has if the change succeeds."""
        kind, draft, __ = decision
        if kind == Kind.UNDO:
            return Code.REVERTED
        if kind == Kind.FALLBACK:
            return Code.FELL_BACK
        if kind == Kind.GUARD:  # upkeep, with no move
            if self._survey.clears_fault:
                return Code.REVERTED
            changes_only_guard = list(draft.changed_parts) == [GUARD]
            return Code.FELL_BACK if draft.new.fallback and not changes_only_guard else Code.GUARDED
        affects_next_boot = draft.new.persisted != draft.old.persisted or draft.boot_line
        switches = SOURCE in draft.changed_parts
        persists = affects_next_boot or not switches
        return Code.PERSISTED if self._settings.persist and persists else Code.SWITCHED

    def _plan_settlement(self, settlement: Settlement) -> Plan:
        """Returns the plan that verifies, finishes or rolls back an interrupted run's change."""
        change, remaining = settlement
        settings = self._settings
        rebooted = self._facts.boot_id != change.boot_id
        is_move = change.is_move_going_ahead
        reboot_required = is_move and change.reboot_required and not rebooted
        is_same_request = change.request == settings.request
        reboots = reboot_required and settings.reboot and is_same_request
        changes_running_source = change.switches or rebooted or reboots
        needs_warp_test = changes_running_source or change.target == "tsc"
        if is_move and needs_warp_test:
            context = "An interrupted change must be verified. "
            evidence.require_native_code(settings, change.target, self._host.front, context)
        if reboots and change.target == "tsc":
            try:
                self._decider.require_tsc_passed()
            except Refusal as refusal:
                cause = RollbackCause(refusal.code, str(refusal))
                return self._plan_settlement(Settlement(change._replace(cause=cause)))

        rollback_cause = change.cause
        if rollback_cause:
            actions = [f"Roll back the change that an interrupted run began. {rollback_cause.reason}"]
        else:
            actions = ["Verify the change that an interrupted run began.", *_actions(remaining, reboots)]
        result = self._changed(change, actions, reboots)._replace(
            resumed=True, before=state_of(change.before), reboot_required=reboot_required, cohort="interrupted change"
        )
        if rollback_cause:  # a rollback is urgent, and so runs no hook
            return Plan(result._replace(code=Code.REVERTED), change, settles=True)
        if is_move and change.target == "tsc" and change.boot_line:
            written = RELIABLE in change.boot_line.add
            result = result._replace(tsc_reliable={"written": written, "reason": "The interrupted run decided it."})
        return self._with_hooks(Plan(result, change, list(remaining), settles=not reboots), change)

    def _with_hooks(self, plan: Plan, change: Change) -> Plan:
        """Returns the plan with the hooks that it runs. It warns if no hook would undrain a drained host."""
        result = plan.result
        settings = self._settings
        was_drained_for_change = change.drained_for_change and self._survey.record.pending
        if change.drained and not settings.after_reboot:
            result = result.warned(_left_drained("clocksource_after_reboot"))
        if was_drained_for_change and not settings.after_change:
            result = result.warned(_left_drained("clocksource_after_change"))
        return plan._replace(result=result._replace(hooks=hooks_of(plan, change, settings)))

    def _changed(self, change: Change, actions: List[str], reboots: bool) -> Result:
        """Returns the result that is predicted if `change` succeeds."""
        undo = None if change.kind == Kind.UNDO else self._host.front.how_to_undo
        result = self._result(Outcome.CHANGED, change.code, " ".join(actions))
        return result._replace(target=change.target, actions=actions, reboots=reboots, undo=undo)

    def _unchanged(self, intent: Intent, reboot_required: bool) -> Result:
        result = self._result(Outcome.UNCHANGED, intent.code, intent.reason)
        return result._replace(target=intent.target, after=result.before, reboot_required=reboot_required)

    def _result(self, outcome: str, code: str, reason: str) -> Result:
        facts = self._facts
        test = self._survey.tsc_test
        return Result(
            outcome,
            code,
            reason,
            self._run_context.check_mode,
            reboot_required=awaits_reboot(facts),
            warp_test=test.summary if test else None,
            before=state_of(facts),
            pending=bool(facts.pending),
        ).warned(*self._warnings)


def _is_on_record(fault: Fallback, recorded: Optional[Fallback]) -> bool:
    """Whether the record has this fault already, whichever source it names to use instead."""
    return recorded is not None and fault._replace(source=recorded.source) == recorded


def _actions(effects: Dict[str, Effect], reboots: bool) -> List[str]:
    actions = [action for effect in effects.values() for action in effect.actions]
    if reboots:
        actions.append(REBOOT)
    return actions


def _file_diffs(effects: Dict[str, Effect]) -> List[Dict[str, str]]:
    """Returns the diffs of the files, in the form of a result."""
    files = []
    for part, effect in effects.items():
        if part == SOURCE:
            continue
        for diff in effect.diff:
            texts: Dict[str, str] = {key: diff[key] for key in ("before", "after") if key in diff}
            files.append({"path": diff["after_header"], **texts})
    return files


def _left_drained(hook: str) -> str:
    return f"An interrupted run may have drained this host, and {hook} is not set. Bring it back into service yourself."
