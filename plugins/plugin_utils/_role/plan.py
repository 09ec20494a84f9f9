"""Assesses a host: what would be done, and the result that it would have. It changes nothing."""

import uuid
from dataclasses import dataclass, field, replace

from ...module_utils._diagnosis.facts import Facts
from ...module_utils._errors import Refusal, TimekeepingError
from ...module_utils._switching.tsc_rate import Frequency, frequency_from, require_rate_before_move
from . import verify
from .arguments import NOWATCHDOG, RELIABLE, awaits_reboot
from .change import PendingChange, RollbackCause, StartingPoint
from .codes import Code, Outcome
from .draft import Draft, Drafter
from .fallback import after_reboot, draft_fallback, needs_fallback
from .host import ManagedHost
from .intent import Intent, choose_target, guard_advice, warnings_about
from .result import HOW_TO_UNDO, RoleResult, cohort_of, state_of
from .steps import SetGuard, Step

REBOOT = "Reboot, and verify."
ABANDONED = RollbackCause(
    Code.ABANDONED.value,
    "An interrupted run left its change half made, and this run cannot finish it, since it has other variables or the "
    "host has rebooted. Run the playbook again to make a new change.",
)
GUARD_LEFT_OUT = (
    "A refused host gets no change, so the guard was not set up either. To install it alone, set "
    "clocksource_runtime=false and clocksource_persist=false."
)
FALL_BACK = Intent(Code.FELL_BACK, "The host has left tsc already.")
UNDO = Intent(Code.NOTHING_TO_UNDO, "The role has no change on record here.")


@dataclass(frozen=True)
class Plan:
    result: RoleResult  # as predicted
    change: PendingChange | None = None  # None: nothing to do
    steps: list[Step] = field(default_factory=list)  # those of the change that are still to be applied
    rebooted: bool = False  # since the change began
    replaces: str | None = None  # the id of an unverified change that this one takes over from
    plan_again: bool = False  # the change is another request's, so this run's own comes after it
    diff: list[dict[str, str]] = field(default_factory=list)  # in Ansible's form
    facts: Facts | None = None  # those that it was made from


def left_drained_warning(hook: str) -> str:
    return f"An interrupted run may have drained this host, and {hook} is not set. Bring it back into service yourself."


class Planner:
    """Each instance makes one plan."""

    def __init__(self, host: ManagedHost, check_mode: bool, soaks: bool) -> None:
        self._host, self._settings, self._soaks = host, host.settings, soaks
        self._result = RoleResult(Outcome.UNCHANGED, "", "", check_mode, warnings=self._settings.warnings)
        self._may_reboot = self._settings.reboot
        self._unchecked_frequency: Frequency | None = None

    def plan(self, verified: PendingChange | None = None) -> Plan:
        """`verified` is an earlier run's change that this run has just verified."""
        facts = None
        try:
            facts = self._gather(ignore_pending=verified is not None)
            self._note(before=state_of(facts), reboot_required=awaits_reboot(facts), pending=bool(facts.pending))
            return replace(self._plan(facts, verified), facts=facts)
        except TimekeepingError as error:
            lacks_guard = self._settings.guard and not (facts and facts.guard == self._settings.wanted_guard)
            if lacks_guard and self._settings.chooses_source and isinstance(error, Refusal):
                self._warn(GUARD_LEFT_OUT)
            return Plan(self._result.stopped_by(error), facts=facts)

    def _gather(self, ignore_pending: bool) -> Facts:
        """Always with the checks: even a kernel that has a watchdog overlooks a skew of microseconds."""
        settings = self._settings
        checks = not (settings.undoes or settings.opt_out)
        facts = self._host.facts(ignore_pending, checks)
        found = facts.correctness
        # With no time daemon, nothing but a measurement shows the rate.
        unmeasured = facts.current == "tsc" and found.rate_ppm is None and not found.proved
        if checks and settings.chooses_source and unmeasured:
            facts = self._host.facts(ignore_pending, checks, rate=True)
        return facts

    def _plan(self, facts: Facts, verified: PendingChange | None) -> Plan:
        if facts.correctness.verdict == "wrong":
            self._warn(f"Time is wrong on {facts.current}. {facts.correctness.evidence}")
        if not self._settings.wants_change:
            self._warn(facts.message_of(Code.CHANGE_UNVERIFIED), facts.message_of(Code.RECORD_UNREADABLE))
            return self._nothing_to_do(choose_target(self._settings, facts))
        if facts.message_of(Code.RECORD_UNREADABLE) and not facts.pending:
            # Refuses if the unreadable record is that of an unverified change.
            self._host.run("clocksource_pending", check_mode=True, state="absent")
        pending = PendingChange.load(facts.pending) if facts.pending else None
        if pending and pending.undoes == self._settings.undoes and (plan := self._resume(pending, facts)):
            return plan
        if pending and pending.undoes and not self._settings.undoes:
            self._warn("An interrupted undo was never finished here. Run timekeeping.linux.revert to finish it.")
        return self._new_change(facts, verified or pending)

    def _new_change(self, facts: Facts, earlier: PendingChange | None) -> Plan:
        settings, change_id = self._settings, uuid.uuid4().hex
        drafter = Drafter(self._host, facts, change_id)
        falls_back = not settings.undoes and settings.chooses_source and needs_fallback(settings, facts)
        intent = UNDO if settings.undoes else FALL_BACK if falls_back else choose_target(settings, facts)
        if falls_back:
            self._may_reboot = False  # the reboot would return to tsc
            draft = draft_fallback(self._host, facts)
        elif settings.undoes:
            draft = self._draft_undo(drafter, facts)
        elif intent.target:
            draft = self._draft_move(drafter, intent, facts)
        else:
            draft = Draft(None)
        if not settings.undoes:
            self._consider_guard(drafter, draft, facts, falls_back)

        # An earlier run's edit still waits, though a run that persists nothing never reboots for it.
        waits = self._result.reboot_required and not (settings.undoes or (settings.persist and draft.target))
        self._note(reboot_required=draft.reboot_required or waits, tsc_reliable=draft.tsc_reliable)
        self._warn(*draft.warnings)
        if not self._acts(draft) and not (earlier and settings.undoes):
            return self._nothing_to_do(intent, draft.reboot_required)

        code = Code.REVERTED if settings.undoes else self._code_of(draft, falls_back)
        if code == Code.GUARDED:
            draft = replace(draft, target=None, boot_line=None)
        change = PendingChange(
            id=change_id,
            request=settings.request,
            code=code.value,
            target=draft.target,
            steps=draft.steps,
            boot_id=facts.boot_id,
            boot_line=draft.boot_line,
            reboot_required=draft.reboot_required,
            before=StartingPoint.of(facts),
            drained=bool(earlier and earlier.drained),
            drained_for_change=bool(settings.before_change or (earlier and earlier.drained_for_change)),
            candidates=draft.candidates,
            tsc_frequency=list(self._unchecked_frequency) if self._unchecked_frequency else None,
        )
        return self._plan_change(change, draft, facts, earlier.id if earlier else None)

    def _code_of(self, draft: Draft, falls_back: bool) -> Code:
        steps = [step for step in draft.steps if not isinstance(step, SetGuard)]
        if not steps and not self._reboots(draft):
            return Code.GUARDED
        if falls_back:
            return Code.FELL_BACK
        persists = self._settings.persist and (draft.boot_line or not steps or not all(step.LIVE for step in steps))
        return Code.PERSISTED if persists else Code.SWITCHED

    def _consider_guard(self, drafter: Drafter, draft: Draft, facts: Facts, falls_back: bool) -> None:
        added = draft.boot_line.add if draft.boot_line else []
        unwatched = RELIABLE in added or NOWATCHDOG in added
        self._warn(guard_advice(draft.target or facts.current, unwatched, self._settings, facts))
        if self._settings.guard and falls_back and draft.steps:  # nothing may delay a fallback
            self._warn("This run only takes the host off tsc. Run it again to set up the guard.")
        elif self._settings.guard:
            drafter.add_guard(draft)

    def _draft_undo(self, drafter: Drafter, facts: Facts) -> Draft:
        draft = drafter.undo()
        # Undo can be a move to tsc too, but a host that has run on it all along needs no proof.
        if draft.target == "tsc" != facts.current and self._acts(draft):
            try:
                self._test_tsc(facts)
            except Refusal as refusal:
                # A TSC that the guard had to leave must not keep the guard from being removed.
                rest = draft.without_switch(facts.current)
                if not (facts.fallback and rest.only_guards) or facts.persisted:
                    raise
                self._warn(f"The host stays on {facts.current}, and does not return to tsc. {refusal}")
                return rest
        return draft

    def _draft_move(self, drafter: Drafter, intent: Intent, facts: Facts) -> Draft:
        try:
            draft = drafter.move(intent)
        except Refusal as refusal:
            # A refusal may name the arguments to set by hand, and must not advise these for an untested TSC.
            if intent.target == "tsc" and self._settings.persist and refusal.code != Code.NEEDS_NAMED_SOURCE:
                drafter.move(intent, self._test_tsc(facts))
            raise
        if not self._acts(draft):
            return draft
        moves = self._reboots(draft) or intent.switches
        if moves:
            verify.require_provable(intent.target, facts)
        if self._soaks:
            verify.require_readable_log(facts, Refusal)
        if intent.target == "tsc":
            draft = drafter.move(intent, self._test_tsc(facts))
        elif moves and not self._settings.accept_inconclusive:
            verify.require_native_code(self._settings, intent.target)
            verify.require_clock_testable(self._host.warp_test("clock"))
        self._warn(*warnings_about(str(intent.target), self._settings, facts))
        return draft

    def _plan_change(self, change: PendingChange, draft: Draft, facts: Facts, replaces: str | None) -> Plan:
        if self._result.check_mode or self._soaks:  # a run that goes straight on finds out at its first write
            change.save(self._host, replaces, check_mode=True)
        reboots = self._reboots(draft)
        actions = [action for step in change.steps for action in step.describe()] + [REBOOT] * reboots
        files = [
            {"path": file["after_header"], "before": file["before"], "after": file["after"]}
            for step, effect in zip(draft.steps, draft.effects, strict=True)
            for file in effect.diff
            if not step.LIVE
        ]
        self._note(diff=files, cohort=cohort_of(facts, change.target, draft.bootloader, reboots))
        result = self._predict(change, actions or ["Update the role's records."], reboots)
        diff = [file for effect in draft.effects for file in effect.diff]
        return Plan(result, change, change.steps, replaces=replaces, diff=diff)

    def _resume(self, change: PendingChange, facts: Facts) -> Plan | None:
        """None for an undo with steps left, which is simply planned again."""
        change.save(self._host, check_mode=True)  # without root, fail here and roll nothing back
        rebooted, same = change.has_rebooted(facts), change.request == self._settings.request
        required = change.reboot_required and not rebooted
        if change.falls_back and rebooted:
            change, rebooted, same = after_reboot(change, facts), False, False
        if change.only_guards:  # it does not depend on a boot, and this run's own guard may differ
            change, rebooted, same = replace(change, boot_id=facts.boot_id), False, False
        reboots = required and same and self._may_reboot and not change.falls_back
        is_tested = change.switches or rebooted or reboots or (change.target == "tsc" and not change.falls_back)
        if is_tested and not (change.cause or change.undoes):  # or it would be rolled back for lack of a test
            verify.require_native_code(self._settings, change.target, "An interrupted change must be verified. ")
        steps: list[Step] = []
        try:
            if not change.cause:
                # A reboot ends a live switch, and with it the boot that the bookkeeping names.
                relevant = [step for step in change.steps if not (rebooted and (step.LIVE or step.BOOKKEEPING))]
                steps = [step for step in relevant if step.preview(self._host).changed]
            if change.undoes and (steps or reboots):
                return None
            # A fallback is never abandoned, which would return to a TSC that is wrong.
            if steps and (rebooted or not same) and not (change.falls_back or change.only_guards):
                change = replace(change, cause=replace(ABANDONED, after_reboot=rebooted))
            elif (steps or reboots) and change.target == "tsc" and not change.falls_back:
                self._test_tsc(facts)
        except Refusal as refusal:
            if change.undoes or change.falls_back:
                raise
            change = replace(change, cause=RollbackCause(str(refusal.code), str(refusal), rebooted))

        self._note(resumed=True, before=state_of(change.before), reboot_required=required, cohort="interrupted change")
        if change.target == "tsc" and change.boot_line and not change.undoes:
            written = RELIABLE in change.boot_line.add
            self._note(tsc_reliable={"written": written, "reason": "The interrupted run decided it."})
        if change.cause:
            actions = [f"Roll back the change that an interrupted run began. {change.cause.reason}"]
            return Plan(replace(self._predict(change, actions, False), code=Code.REVERTED), change)
        actions = ["Verify the change that an interrupted run began."]
        actions += [action for step in steps for action in step.describe()] + [REBOOT] * reboots
        return Plan(self._predict(change, actions, reboots), change, steps, rebooted, plan_again=not same)

    def _predict(self, change: PendingChange, actions: list[str], reboots: bool) -> RoleResult:
        if change.drained and not self._settings.after_reboot:
            self._warn(left_drained_warning("clocksource_after_reboot"))
        return replace(
            self._result,
            outcome=Outcome.CHANGED,
            code=change.code,
            reason=" ".join(actions),
            target=change.target,
            actions=actions,
            reboots=reboots,
            undo=None if change.undoes else HOW_TO_UNDO,
        )

    def _nothing_to_do(self, intent: Intent, reboot_required: bool = False) -> Plan:
        result = replace(self._result, code=intent.code, reason=intent.reason, target=intent.target)
        if reboot_required:
            reason = "The boot files are as asked, and take effect at the next reboot."
            result = replace(result, code=Code.AWAITS_REBOOT, reason=reason)
        return Plan(replace(result, after=result.before))

    def _test_tsc(self, facts: Facts) -> str:
        verify.require_native_code(self._settings, "tsc")
        test = self._host.warp_test("tsc")
        self._note(warp_test=test._asdict())
        verify.require_tsc_passed(test, self._settings)
        if test.verdict != "pass":
            self._warn("The warp test was inconclusive, and that was accepted.")
        measured = frequency_from(test, facts)
        if not require_rate_before_move(self._host, facts, measured) and facts.current != "tsc":
            self._unchecked_frequency = measured
            self._warn(
                "The TSC's rate cannot be checked before the change, since the kernel's log lacks its frequency or "
                "there is no clock to compare with. It is checked after a switch or a reboot, as far as it can be."
            )
        return test.verdict

    def _reboots(self, draft: Draft) -> bool:
        return draft.reboot_required and self._may_reboot

    def _acts(self, draft: Draft) -> bool:
        return bool(draft.steps) or self._reboots(draft)

    def _note(self, **known: object) -> None:
        """What is known so far stays in the result, also if the plan ends in a refusal."""
        self._result = replace(self._result, **known)  # type: ignore[arg-type]

    def _warn(self, *warnings: str | None) -> None:
        self._note(warnings=[*self._result.warnings, *filter(None, warnings)])
