"""Turns a survey and the settings into a plan. It previews each part on the host, and measures and changes nothing."""

import os
from typing import Any, Dict, List, NamedTuple, Optional

from .._diagnosis.terms import GUESTS_LOSE_THEIR_CLOCK
from .._errors import Refusal, TimekeepingError
from .._record import writing
from .._record.model import FALLBACK, GUARD, SOURCE, ArgumentEdit, Change, Kind, RollbackCause, Setup
from .._rules import RELIABLE, is_proved_wrong
from .._units.installed import has_systemd
from . import evidence, fallback
from .arguments import awaits_reboot
from .codes import Code, Outcome
from .draft import Draft, Previews, present_setup
from .draft_back import add_fallback, add_undo, unpersist, unpersists_tsc
from .draft_move import MoveDrafter
from .draft_upkeep import GUARD_FINDINGS, keep_fault, keep_guard
from .effect import Effect
from .result import Plan, Result, cohort_of, state_of
from .settings import Settings
from .settle import Settlement, settle
from .source import require_no_guests
from .stages import hooks_of
from .survey import Survey
from .target import IN_CONTAINER, Intent, choose_target, require_comparable, warnings_about

REBOOT = "Reboot, and verify."
GUARD_LEFT_OUT = (
    "A refused host gets no change, so the guard was not set up either. To install it alone, set "
    "clocksource_runtime=false and clocksource_persist=false."
)


class NeedsTscTest(Exception):
    """The plan depends on a test that the survey lacks. Most plans need none, and it can take seconds."""


class Occasion(NamedTuple):
    """How a run was started."""

    run: str  # its name on the record
    check_mode: bool = False
    soaks: bool = False


class Decision(NamedTuple):
    kind: str
    draft: Draft
    intent: Intent  # its code and its reason are the result's if nothing needs changing


class Planner:
    """Each instance makes one plan."""

    def __init__(self, previews: Previews, settings: Settings, survey: Survey, occasion: Occasion) -> None:
        self._previews, self._settings, self._survey, self._occasion = previews, settings, survey, occasion
        self._host, self._facts = previews.host, survey.facts
        self._warnings: List[Optional[str]] = [survey.offset_warning]
        self._id = os.urandom(16).hex()

    def plan(self, settled: Optional[Change] = None) -> Plan:
        """`settled` is an earlier run's change that this run has just verified, finished or rolled back."""
        settings = self._settings
        try:
            return self._plan(settled)
        except TimekeepingError as error:
            if settings.guard and not self._facts.guard and settings.chooses_source and isinstance(error, Refusal):
                self._warnings.append(GUARD_LEFT_OUT)
            return Plan(self._result(Outcome.UNCHANGED, "", "").stopped_by(error))

    def _plan(self, settled: Optional[Change]) -> Plan:
        settings, survey, facts = self._settings, self._survey, self._facts
        if facts.correctness.verdict == "wrong":
            self._warnings.append(self._time_is_wrong())
        if not settings.wants_change:
            self._warnings += map(facts.message_of, (Code.CHANGE_UNVERIFIED, Code.RECORD_UNREADABLE, *GUARD_FINDINGS))
            intent = choose_target(settings, facts, None, self._host.front)
            self._warnings.append(_why_not_reliable(settings, facts.current))
            return Plan(self._unchanged(intent, awaits_reboot(facts)))
        if survey.record_error and not self._falls_back():
            raise survey.record_error
        if settings.trial:
            require_comparable(settings, facts, survey.record._replace(pending=None) if settled else survey.record)
        pending = None if settled else survey.record.pending
        settlement = pending and settle(pending._replace(run=self._occasion.run), settings, survey, self._previews)
        if settlement:
            return self._plan_settlement(settlement)
        if pending and pending.kind == Kind.UNDO and not settings.undoes:
            self._warnings.append(
                f"An interrupted undo was never finished here. Run {self._host.front.undo} to finish it."
            )
        return self._plan_change(self._decide(), settled or pending)

    # Which change the settings ask for.

    def _decide(self) -> Decision:
        settings, survey = self._settings, self._survey
        if self._falls_back():
            return self._fallback()
        if survey.doubt and settings.chooses_source and settings.name in ("auto", "tsc"):
            raise survey.doubt
        if settings.clear_fallback and survey.record.fallback and not survey.clears:
            self._require_tsc_passed()
        if settings.undoes:
            return self._undo()
        try:
            return self._move()
        except Refusal as refusal:
            if not (survey.fault and settings.may_leave_now) or settings.trial:
                raise
            self._warnings.append(f"The host cannot move to {settings.name}. {refusal}")
            return self._fallback()

    def _falls_back(self) -> bool:
        """Whether the host must leave its source, and the user names no other to take."""
        settings, fault = self._settings, self._survey.fault
        if fault is None or not settings.chooses_source or settings.undoes or settings.trial:
            return False
        return settings.name == "auto" or is_proved_wrong(fault, settings.name) or self._survey.record.leaving

    def _fallback(self) -> Decision:
        settings, survey, facts, front = self._settings, self._survey, self._facts, self._host.front
        draft = self._new_draft()
        is_on_record = survey.record.fallback is not None
        needs_runtime = f"{self._time_is_wrong()} To take the host off it, use {front.settings(runtime=True)}."
        if facts.platform.container:
            raise Refusal(f"{self._time_is_wrong()} {IN_CONTAINER}", Code.IN_CONTAINER)
        if survey.fault is None or not (settings.may_leave_now or is_on_record or unpersists_tsc(draft, settings)):
            raise Refusal(needs_runtime, Code.NEEDS_RUNTIME)
        add_fallback(draft, survey.fault, settings)
        self._keep_up(draft)
        if SOURCE not in draft.effects:
            can_leave = draft.fault is not None and draft.fault.source is not None
            stays = needs_runtime if can_leave else fallback.NONE_OFFERED.format(facts.current)
            if is_on_record and not draft.effects:
                raise Refusal(stays, Code.NEEDS_RUNTIME if can_leave else Code.NO_HEALTHY_SOURCE)
            self._warnings.append(stays)
        if survey.tsc_test and survey.tsc_test.refusal:
            self._warnings.append(f"The fallback was not cleared. {survey.tsc_test.refusal}")
        return Decision(Kind.FALLBACK, draft, Intent(Code.FELL_BACK, ""))

    def _undo(self) -> Decision:
        draft = self._new_draft()
        add_undo(draft, self._survey)
        # An undo can be a move to tsc too, but a host that has run on it all along needs no proof.
        if draft.target == "tsc" and self._facts.current != "tsc":
            self._require_tsc_passed()
        return Decision(Kind.UNDO, draft, Intent(Code.NOTHING_TO_UNDO, "No change is on record here."))

    def _move(self) -> Decision:
        settings, facts = self._settings, self._facts
        draft = self._new_draft()
        chosen = self._survey.record._replace(fallback=facts.fallback).chosen_source(draft.old.unit)
        intent = choose_target(settings, facts, chosen, self._host.front)
        cleared_parts = set(draft.effects)
        if intent.target:
            self._add_move(draft, intent)
        moves = set(draft.effects) != cleared_parts or self._reboots(draft)
        if moves:
            self._require_evidence(draft, intent)
            self._warnings += warnings_about(str(intent.target), settings, facts)
        if intent.code == Code.TSC_FALLBACK:
            self._warnings.append(facts.message_of(Code.TSC_FALLBACK))
            if unpersists_tsc(draft, settings) and not has_systemd(self._host.root):  # no boot service can overrule it
                unpersist(draft)
        elif draft.tsc_reliable is None and settings.tsc_reliable:
            reason = _why_not_reliable(settings, intent.target or facts.current)
            draft.tsc_reliable = {"written": False, "reason": reason}
            self._warnings.append(reason)
        stays_on_cleared_tsc = self._survey.clears and settings.chooses_source and facts.current == "tsc"
        self._keep_up(draft, moves_to_tsc=intent.target == "tsc" if moves else stays_on_cleared_tsc)
        kind = Kind.TRIAL if settings.trial else Kind.MOVE if moves else Kind.GUARD
        return Decision(kind, draft, intent)

    def _add_move(self, draft: Draft, intent: Intent) -> None:
        try:
            MoveDrafter(draft, self._settings, self._survey).add(intent)
        except Refusal as refusal:
            # A refusal may name the arguments to set by hand, and must not advise these for an untested TSC.
            if intent.target == "tsc" and self._settings.persist and refusal.code != Code.NEEDS_NAMED_SOURCE:
                self._require_tsc_passed()
            raise

    def _require_evidence(self, draft: Draft, intent: Intent) -> None:
        facts, front = self._facts, self._host.front
        leaves_source = intent.switches or self._reboots(draft)
        if leaves_source:
            evidence.require_provable(facts, intent.target, front)
        if self._occasion.soaks:
            evidence.require_readable_log(facts, Refusal)
        if intent.target == "tsc":
            self._require_tsc_passed()
        elif leaves_source:
            evidence.require_clock_testable(facts, intent.target, self._settings, front)

    def _require_tsc_passed(self) -> None:
        test = self._survey.tsc_test
        if test is None:
            raise NeedsTscTest
        if test.refusal:
            raise test.refusal
        self._warnings += test.warnings

    def _new_draft(self) -> Draft:
        edit = ArgumentEdit(self._id, None, self._settings.allow_sealed_boot)
        draft = Draft(self._previews, present_setup(self._host, self._survey.record)._replace(arguments=edit))
        if self._survey.clears:  # first, or the guard would take the host off tsc again
            draft.want(FALLBACK, None)
        return draft

    def _keep_up(self, draft: Draft, moves_to_tsc: bool = False) -> None:
        """The guard's sandbox and a comparison change nothing but the running source."""
        settings = self._settings
        if settings.by_guard or settings.trial:
            return
        if not self._facts.platform.container:
            keep_fault(draft, self._facts)
        keep_guard(draft, settings, self._facts, moves_to_tsc)
        if self._survey.clears:
            draft.want_boot_service(draft.new.unit)

    def _reboots(self, draft: Draft) -> bool:
        return draft.reboot_required and self._settings.reboot

    # The plan of that change.

    def _plan_change(self, decision: Decision, earlier: Optional[Change]) -> Plan:
        """The new change inherits what a hook of the `earlier` one has drained."""
        (kind, draft, intent), settings, facts = decision, self._settings, self._facts
        self._require_harmless(draft)
        self._warnings += draft.warnings
        # An earlier run's edit still waits, though a run that persists nothing never reboots for it.
        replaces_edit = kind in (Kind.UNDO, Kind.FALLBACK) or (settings.persist and draft.target)
        reboot_required = draft.reboot_required or (awaits_reboot(facts) and not replaces_edit)
        reboots = self._reboots(draft)
        if not (draft.effects or draft.fault or reboots or (earlier and kind == Kind.UNDO)):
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
        actions = _actions(draft.effects, reboots)
        if change.fault and change.fault._replace(source=None) != _without_source(change.old):
            actions.insert(int(change.switches), "Record that the TSC is wrong.")
        result = self._changed(change, actions or ["Update the role's records."], reboots)._replace(
            reboot_required=reboot_required,
            tsc_reliable=draft.tsc_reliable,
            diff=_files(draft.effects),
            cohort=cohort_of(facts, change.target, draft.boot.bootloader, reboots),
        )
        diff = [file for effect in draft.effects.values() for file in effect.diff]
        return self._with_hooks(Plan(result, change, change.parts, diff=diff), change)

    def _require_harmless(self, draft: Draft) -> None:
        if self._facts.platform.runs_guests and (draft.fault or self._survey.fault) and SOURCE in draft.effects:
            self._warnings.append(GUESTS_LOSE_THEIR_CLOCK)
        elif SOURCE in draft.effects:
            require_no_guests(self._host, draft.target)
        if self._reboots(draft) and draft.boot.sealed:
            raise Refusal(
                f"{draft.boot.sealed} The host might not come back by itself, so this does not reboot it. Leave out "
                "clocksource_reboot, sign or seal again, and reboot it yourself.",
                Code.SEALED_BOOT,
            )

    def _change_of(self, decision: Decision, earlier: Optional[Change]) -> Change:
        (kind, draft, __), facts, test = decision, self._facts, self._survey.tsc_test
        frequency = test.unchecked_frequency if test and draft.target == "tsc" else None
        change = Change(
            id=self._id,
            run=self._occasion.run,
            request=self._settings.request,
            code=self._code_of(decision),
            target=None if kind == Kind.GUARD else draft.target,
            parts=list(draft.effects),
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
        if earlier and earlier.kind == kind == Kind.UNDO and not draft.effects:  # its reboot is still to be verified
            return change._replace(boot_id=earlier.boot_id, boot_line=earlier.boot_line)
        return change

    def _code_of(self, decision: Decision) -> str:
        kind, draft, __ = decision
        if kind == Kind.UNDO or (kind == Kind.GUARD and self._survey.clears):
            return Code.REVERTED
        if kind == Kind.FALLBACK or (kind == Kind.GUARD and draft.new.fallback and list(draft.effects) != [GUARD]):
            return Code.FELL_BACK
        if kind == Kind.GUARD:
            return Code.GUARDED
        persists = draft.new.persisted != draft.old.persisted or draft.boot_line or SOURCE not in draft.effects
        return Code.PERSISTED if self._settings.persist and persists else Code.SWITCHED

    def _plan_settlement(self, settlement: Settlement) -> Plan:
        (change, remaining), settings = settlement, self._settings
        rebooted = self._facts.boot_id != change.boot_id
        is_move = change.kind == Kind.MOVE and not change.cause
        reboot_required = is_move and change.reboot_required and not rebooted
        reboots = reboot_required and settings.reboot and change.request == settings.request
        if is_move and (change.switches or rebooted or reboots or change.target == "tsc"):
            context = "An interrupted change must be verified. "
            evidence.require_native_code(settings, change.target, self._host.front, context)
        if reboots and change.target == "tsc":
            try:
                self._require_tsc_passed()
            except Refusal as refusal:
                return self._plan_settlement(
                    Settlement(change._replace(cause=RollbackCause(refusal.code, str(refusal))))
                )

        if change.cause:
            actions = [f"Roll back the change that an interrupted run began. {change.cause.reason}"]
        else:
            actions = ["Verify the change that an interrupted run began.", *_actions(remaining, reboots)]
        result = self._changed(change, actions, reboots)._replace(
            resumed=True, before=state_of(change.before), reboot_required=reboot_required, cohort="interrupted change"
        )
        if change.cause:  # it is urgent, and so runs no hook
            return Plan(result._replace(code=Code.REVERTED), change, settles=True)
        if is_move and change.target == "tsc" and change.boot_line:
            written = RELIABLE in change.boot_line.add
            result = result._replace(tsc_reliable={"written": written, "reason": "The interrupted run decided it."})
        return self._with_hooks(Plan(result, change, list(remaining), settles=not reboots), change)

    def _with_hooks(self, plan: Plan, change: Change) -> Plan:
        result, settings = plan.result, self._settings
        was_drained_for_change = change.drained_for_change and self._survey.record.pending
        if change.drained and not settings.after_reboot:
            result = result.warned(_left_drained("clocksource_after_reboot"))
        if was_drained_for_change and not settings.after_change:
            result = result.warned(_left_drained("clocksource_after_change"))
        return plan._replace(result=result._replace(hooks=hooks_of(plan, change, settings)))

    def _changed(self, change: Change, actions: List[str], reboots: bool) -> Result:
        undo = None if change.kind == Kind.UNDO else self._host.front.how_to_undo
        result = self._result(Outcome.CHANGED, change.code, " ".join(actions))
        return result._replace(target=change.target, actions=actions, reboots=reboots, undo=undo)

    def _unchanged(self, intent: Intent, reboot_required: bool) -> Result:
        result = self._result(Outcome.UNCHANGED, intent.code, intent.reason)
        return result._replace(target=intent.target, after=result.before, reboot_required=reboot_required)

    def _result(self, outcome: str, code: str, reason: str) -> Result:
        facts, test = self._facts, self._survey.tsc_test
        return Result(
            outcome,
            code,
            reason,
            self._occasion.check_mode,
            reboot_required=awaits_reboot(facts),
            warp_test=test.summary if test else None,
            before=state_of(facts),
            pending=bool(facts.pending),
        ).warned(*self._warnings)

    def _time_is_wrong(self) -> str:
        facts, fault = self._facts, self._survey.fault
        evidence_of_it = fault.reason if fault and facts.correctness.verdict != "wrong" else facts.correctness.evidence
        return f"Time is wrong on {facts.current}. {evidence_of_it}"


def _why_not_reliable(settings: Settings, source: Optional[str]) -> Optional[str]:
    """Returns a sentence if the user insists on tsc=reliable, for a run that writes no arguments for tsc."""
    if not settings.tsc_reliable or settings.opt_out:
        return None
    needed = [*([] if source == "tsc" else ["name=tsc"]), *([] if settings.persist else ["persist=true"])]
    variables = " and ".join(f"clocksource_{setting}" for setting in needed or ["name=tsc"])
    return f"clocksource_tsc_reliable is true, but this run persists no tsc. To write it, also set {variables}."


def _without_source(setup: Setup) -> Any:
    return setup.fallback and setup.fallback._replace(source=None)


def _actions(effects: Dict[str, Effect], reboots: bool) -> List[str]:
    return [action for effect in effects.values() for action in effect.actions] + ([REBOOT] if reboots else [])


def _files(effects: Dict[str, Effect]) -> List[Dict[str, str]]:
    """Returns the diffs of the files, in the form of a result."""
    return [
        {"path": file["after_header"], **{key: file[key] for key in ("before", "after", "digest") if key in file}}
        for part, effect in effects.items()
        for file in effect.diff
        if part != SOURCE
    ]


def _left_drained(hook: str) -> str:
    return f"An interrupted run may have drained this host, and {hook} is not set. Bring it back into service yourself."
