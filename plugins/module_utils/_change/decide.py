"""Decides which change the settings ask of a surveyed host, and drafts it. It raises where a change is refused."""

from typing import List, NamedTuple, Optional

from .._codes import Code
from .._errors import Refusal
from .._record.model import FALLBACK, SOURCE, ArgumentEdit, Kind
from .._rules import is_proved_wrong
from .._units.installed import has_systemd
from . import evidence, fallback
from .draft import Draft, Previews, present_setup
from .draft_back import add_fallback, add_undo, may_unpersist_tsc, unpersist
from .draft_move import MoveDrafter
from .draft_upkeep import add_fault_upkeep, add_guard_upkeep
from .settings import Settings
from .survey import Survey
from .target import IN_CONTAINER, Intent, choose_target, warnings_about


class NeedsTscTest(Exception):
    """Raised if the plan needs the test of the TSC, and the survey lacks it.

    That test is made only on demand, since most plans do not need it and it can take seconds.
    """


class Decision(NamedTuple):
    kind: str
    draft: Draft
    intent: Intent  # if nothing needs changing, the result takes its code and its reason from this


class Decider:
    """Makes one decision: a fallback, an undo or a move."""

    def __init__(self, previews: Previews, settings: Settings, survey: Survey, change_id: str, soaks: bool) -> None:
        self._previews = previews
        self._settings = settings
        self._survey = survey
        self._host = previews.host
        self._facts = survey.facts
        self._change_id = change_id
        self._soaks = soaks
        self.warnings: List[Optional[str]] = []  # they stay in the result, also after a refusal

    def decide(self) -> Decision:
        settings = self._settings
        survey = self._survey
        if self.falls_back():
            return self._fallback()
        may_select_tsc = settings.may_switch_or_persist and settings.name in ("auto", "tsc")
        if survey.doubt and may_select_tsc:  # the time looked wrong once, and a second measurement did not confirm it
            raise survey.doubt
        asks_to_clear_fault = settings.clear_fallback and survey.record.fallback
        if asks_to_clear_fault and not survey.clears_fault:
            self.require_tsc_passed()
        if settings.undoes:
            return self._undo()
        try:
            return self._move()
        except Refusal as refusal:
            can_fall_back_instead = survey.fault and settings.may_leave_now and not settings.trial
            if not can_fall_back_instead:
                raise
            self.warnings.append(f"The host cannot move to {settings.name}. {refusal}")
            return self._fallback()

    def falls_back(self) -> bool:
        """Whether the host must leave its source, and the user names no other to take."""
        settings = self._settings
        fault = self._survey.fault
        if fault is None:
            return False
        asks_for_move = settings.may_switch_or_persist and not (settings.undoes or settings.trial)
        if not asks_for_move:
            return False
        if self._survey.record.has_unfinished_fallback:  # that is finished first, whatever the user names
            return True
        requested_source = settings.name
        return requested_source == "auto" or is_proved_wrong(fault, requested_source)

    def _fallback(self) -> Decision:
        """Drafts the fallback from a source whose time is wrong. Refuses if there is nothing that it may do."""
        settings = self._settings
        survey = self._survey
        facts = self._facts
        front = self._host.front
        draft = self._new_draft()
        is_on_record = survey.record.fallback is not None
        needs_runtime = f"{time_is_wrong(survey)} To take the host off it, use {front.settings(runtime=True)}."
        if facts.platform.container:
            raise Refusal(f"{time_is_wrong(survey)} {IN_CONTAINER}", Code.IN_CONTAINER)
        # Without a switch, a run can still keep up a recorded fault, or remove what persists tsc.
        may_act = settings.may_leave_now or is_on_record or may_unpersist_tsc(draft, settings)
        if survey.fault is None or not may_act:
            raise Refusal(needs_runtime, Code.NEEDS_RUNTIME)
        add_fallback(draft, survey.fault, settings)
        self._add_upkeep(draft)
        if SOURCE not in draft.changed_parts:
            can_leave = draft.fault is not None and draft.fault.source is not None
            stay_reason = needs_runtime if can_leave else fallback.NONE_OFFERED.format(facts.current)
            if is_on_record and not draft.changed_parts:
                raise Refusal(stay_reason, Code.NEEDS_RUNTIME if can_leave else Code.NO_HEALTHY_SOURCE)
            self.warnings.append(stay_reason)
        if survey.tsc_test and survey.tsc_test.refusal:
            self.warnings.append(f"The fallback was not cleared. {survey.tsc_test.refusal}")
        return Decision(Kind.FALLBACK, draft, Intent(Code.FELL_BACK, ""))

    def _undo(self) -> Decision:
        draft = self._new_draft()
        add_undo(draft, self._survey)
        # An undo can be a move to tsc too, but a host that has run on it all along needs no proof.
        if draft.target == "tsc" and self._facts.current != "tsc":
            self.require_tsc_passed()
        return Decision(Kind.UNDO, draft, Intent(Code.NOTHING_TO_UNDO, "No change is on record here."))

    def _move(self) -> Decision:
        """Drafts the move to the chosen source. If the host needs no move, the change is only upkeep."""
        settings = self._settings
        facts = self._facts
        draft = self._new_draft()
        chosen_source = self._survey.record._replace(fallback=facts.fallback).chosen_source(draft.old.unit)
        intent = choose_target(settings, facts, chosen_source, self._host.front)
        parts_before_move = set(draft.changed_parts)
        if intent.target:
            self._add_move(draft, intent)
        moves = set(draft.changed_parts) != parts_before_move or draft.reboots(settings)
        if moves:
            self._require_evidence(draft, intent)
            self.warnings += warnings_about(str(intent.target), settings, facts)
        if intent.code == Code.TSC_FALLBACK:
            self.warnings.append(facts.message_of(Code.TSC_FALLBACK))
            # Without systemd there is no boot service to overrule the arguments that select tsc.
            if may_unpersist_tsc(draft, settings) and not has_systemd(self._host.root):
                unpersist(draft)
        elif draft.tsc_reliable is None and settings.tsc_reliable:
            reason = why_not_reliable(settings, intent.target or facts.current)
            draft.tsc_reliable = {"written": False, "reason": reason}
            self.warnings.append(reason)
        if moves:
            moves_to_tsc = intent.target == "tsc"
        else:  # to stay on a TSC whose fallback is cleared counts as a move to it
            moves_to_tsc = self._survey.clears_fault and settings.may_switch_or_persist and facts.current == "tsc"
        self._add_upkeep(draft, moves_to_tsc)
        if settings.trial:
            return Decision(Kind.TRIAL, draft, intent)
        return Decision(Kind.MOVE if moves else Kind.GUARD, draft, intent)

    def _add_move(self, draft: Draft, intent: Intent) -> None:
        """Adds the move to `draft`. If persisting tsc is refused, a failed test of the TSC is the reason given."""
        try:
            MoveDrafter(draft, self._settings, self._survey).add(intent)
        except Refusal as refusal:
            # A refusal may name the arguments to set by hand, and must not advise these for an untested TSC.
            persists_tsc = intent.target == "tsc" and self._settings.persist
            if persists_tsc and refusal.code != Code.NEEDS_NAMED_SOURCE:
                self.require_tsc_passed()
            raise

    def _require_evidence(self, draft: Draft, intent: Intent) -> None:
        """Refuses a move whose target is not tested, or that could not be verified afterwards."""
        settings = self._settings
        facts = self._facts
        front = self._host.front
        leaves_source = intent.switches or draft.reboots(settings)
        if leaves_source:
            evidence.require_provable(facts, intent.target, front)
        if self._soaks:
            evidence.require_readable_log(facts, Refusal)
        if intent.target == "tsc":
            self.require_tsc_passed()
        elif leaves_source:
            evidence.require_clock_testable(facts, intent.target, settings, front)

    def require_tsc_passed(self) -> None:
        """Refuses unless the TSC has passed its test. Raises NeedsTscTest if that test has not been made."""
        test = self._survey.tsc_test
        if test is None:
            raise NeedsTscTest
        if test.refusal:
            raise test.refusal
        self.warnings += test.warnings

    def _new_draft(self) -> Draft:
        """Returns a draft that starts from the host as it is. It already clears the fault, if this run does that."""
        edit = ArgumentEdit(self._change_id, line=None, allow_sealed=self._settings.allow_sealed_boot)
        draft = Draft(self._previews, present_setup(self._host, self._survey.record)._replace(arguments=edit))
        if self._survey.clears_fault:  # the fallback is cleared first, or the guard would take the host off tsc again
            draft.want(FALLBACK, None)
        return draft

    def _add_upkeep(self, draft: Draft, moves_to_tsc: bool = False) -> None:
        """Adds the upkeep of the guard and of a recorded fault to the draft.

        A run by the guard or for a comparison has none, since it may change nothing but the running source.
        """
        settings = self._settings
        if settings.by_guard or settings.trial:
            return
        if not self._facts.platform.container:
            add_fault_upkeep(draft, self._facts)
        add_guard_upkeep(draft, settings, self._facts, moves_to_tsc)
        if self._survey.clears_fault:
            draft.want_boot_service(draft.new.unit)


def time_is_wrong(survey: Survey) -> str:
    """Returns a sentence with the evidence: this run's measurement, or else the one on record."""
    correctness = survey.facts.correctness
    proof = survey.fault.reason if survey.fault and correctness.verdict != "wrong" else correctness.evidence
    return f"Time is wrong on {survey.facts.current}. {proof}"


def why_not_reliable(settings: Settings, source: Optional[str]) -> Optional[str]:
    """Returns a warning if the user asks for tsc=reliable, or None. It is for a run that persists no tsc."""
    if not settings.tsc_reliable or settings.opt_out:
        return None
    missing_settings = []
    if source != "tsc":
        missing_settings.append("name=tsc")
    if not settings.persist:
        missing_settings.append("persist=true")
    variables = " and ".join(f"clocksource_{setting}" for setting in missing_settings or ["name=tsc"])
    return f"clocksource_tsc_reliable is true, but this run persists no tsc. To write it, also set {variables}."
