"""Assesses a host: what would be done, and the result that it would have. It changes nothing."""

import os
from typing import Any, Dict, List, Optional

from .._diagnosis.facts import Facts
from .._diagnosis.offset import OFFSET_WRONG
from .._diagnosis.terms import GUESTS_LOSE_THEIR_CLOCK
from .._errors import Refusal, TimekeepingError
from .._host.change_record import GUARD, SOURCE, UNIT, Change, Record, RollbackCause
from .._host.records import Fallback, Frequency
from . import fallback, recording, verify
from .arguments import RELIABLE, awaits_reboot
from .boot_unit import unit_setting
from .codes import Code, Outcome
from .draft import Draft, Drafter
from .effect import Effect
from .host import Host
from .parts import set_part
from .rate import frequency_from, require_rate_before_move
from .result import Plan, Result, cohort_of, state_of
from .settings import HOOKS, Settings
from .source import require_no_guests
from .target import IN_CONTAINER, Intent, choose_target, guard_advice, require_comparable, warnings_about

REBOOT = "Reboot, and verify."
ABANDONED = (
    "An interrupted run left its change half made, and this run cannot finish it, since it has other settings or the "
    "host has rebooted. Run it again to make a new change."
)
GUARD_LEFT_OUT = (
    "A refused host gets no change, so the guard was not set up either. To install it alone, set "
    "clocksource_runtime=false and clocksource_persist=false."
)
NO_GUARD_CAN_RUN = "No kernel watchdog checks this TSC, and the guard cannot be installed in its place."
TRIAL_LEFT = "A comparison of two clocksources had not ended."
UNDO = Intent(Code.NOTHING_TO_UNDO, "No change is on record here.")
WARP_TEST_KEYS = (
    *("verdict", "reason", "warps", "max_warp_ns", "offset_bound_ns", "handoffs", "cpus_tested", "cpus_untested"),
    *("tsc_khz", "tsc_khz_error_ppm"),
)


class Planner:
    """Each instance makes one plan."""

    def __init__(self, host: Host, settings: Settings, run: str, check_mode: bool, soaks: bool) -> None:
        self._host, self._settings, self._run, self._soaks = host, settings, run, soaks
        self._result = Result(Outcome.UNCHANGED, "", "", check_mode)
        self._may_reboot = settings.reboot
        self._unchecked_frequency: Optional[Frequency] = None
        self.facts: Optional[Facts] = None
        self.record = Record()

    def plan(self, verified: Optional[Change] = None) -> Plan:
        """`verified` is an earlier run's change that this run has just verified."""
        settings = self._settings
        try:
            self.record = fallback.readable_record(self._host)
            facts = self.facts = self._gather(with_pending=verified is None)
            self._note(before=state_of(facts), reboot_required=awaits_reboot(facts), pending=bool(facts.pending))
            return self._plan(facts, verified)
        except TimekeepingError as error:
            lacks_guard = settings.guard and not (self.facts and self.facts.guard)
            if lacks_guard and settings.chooses_source and isinstance(error, Refusal):
                self._warn(GUARD_LEFT_OUT)
            return Plan(self._result.stopped_by(error))

    def _gather(self, with_pending: bool) -> Facts:
        """Always with the checks: even a kernel that has a watchdog overlooks a skew of microseconds."""
        host, settings = self._host, self._settings
        facts = host.facts(checks=not (settings.undoes or settings.opt_out), with_pending=with_pending)
        self._warn(host.latest_facts.message_of(OFFSET_WRONG) if host.latest_facts else None)
        return facts

    def _plan(self, facts: Facts, verified: Optional[Change]) -> Plan:
        settings = self._settings
        if facts.correctness.verdict == "wrong":
            self._warn(_time_is_wrong(facts))
        if not settings.wants_change:
            self._warn(*map(facts.message_of, (Code.CHANGE_UNVERIFIED, Code.RECORD_UNREADABLE, "guard_silent")))
            return self._nothing_to_do(choose_target(settings, facts, None, self._host.front))
        if not self._leaves_wrong_source(facts):
            self._host.record()  # refuses if it is damaged
        pending = None if verified else self.record.pending
        if settings.trial:
            require_comparable(settings, facts, self.record)
        if pending and pending.undoes == settings.undoes:
            plan = self._resume(pending._replace(run=self._run), facts)
            if plan:
                return plan
        if pending and pending.undoes and not settings.undoes:
            self._warn(f"An interrupted undo was never finished here. Run {self._host.front.undo} to finish it.")
        return self._new_change(facts, verified or pending)

    def _leaves_wrong_source(self, facts: Facts) -> bool:
        settings = self._settings
        is_wrong = fallback.must_leave(facts) or self.record.leaving
        return is_wrong and settings.chooses_source and not settings.undoes and settings.name in ("auto", "tsc")

    def _new_change(self, facts: Facts, earlier: Optional[Change]) -> Plan:
        settings, change_id = self._settings, os.urandom(16).hex()
        drafter = Drafter(self._host, settings, facts, self.record, change_id)
        draft = self._draft_undo(drafter, facts) if settings.undoes else self._draft_fallback(drafter, facts)
        intent, code = UNDO, Code.REVERTED if settings.undoes else Code.FELL_BACK
        if draft is None:
            chosen = self.record.chosen_source(unit_setting(self._host.root))
            intent = choose_target(settings, facts, chosen, self._host.front)
            draft = self._draft_move(drafter, intent, facts) if intent.target else drafter.nothing()
            code = self._code_of(draft)
        if not (settings.undoes or settings.by_guard or settings.trial):
            self._consider_guard(drafter, draft, facts)
        if facts.platform.runs_guests and draft.fault:
            self._warn(GUESTS_LOSE_THEIR_CLOCK)
        elif SOURCE in draft.effects:
            require_no_guests(self._host, draft.target)
        if self._reboots(draft) and draft.boot.sealed:
            raise Refusal(
                f"{draft.boot.sealed} The host might not come back by itself, so this does not reboot it. Leave out "
                "clocksource_reboot, sign or seal again, and reboot it yourself.",
                Code.SEALED_BOOT,
            )

        # An earlier run's edit still waits, though a run that persists nothing never reboots for it.
        waits = self._result.reboot_required and not (settings.undoes or (settings.persist and draft.target))
        self._note(reboot_required=draft.reboot_required or waits, tsc_reliable=draft.tsc_reliable)
        self._warn(*draft.warnings)
        if not self._acts(draft) and not (earlier and settings.undoes):
            return self._nothing_to_do(intent, draft.reboot_required)
        change = Change(
            id=change_id,
            run=self._run,
            request=settings.request,
            code=code,
            target=None if code == Code.GUARDED else draft.target,
            parts=list(draft.effects),
            old=draft.old,
            new=draft.new,
            boot_id=facts.boot_id,
            boot_line=None if code == Code.GUARDED else draft.boot_line,
            reboot_required=draft.reboot_required,
            before=verify.starting_point(facts),
            fault=draft.fault,
            tsc_frequency=list(self._unchecked_frequency) if self._unchecked_frequency else None,
            drained=bool(earlier and earlier.drained),
            drained_for_change=bool(settings.before_change or (earlier and earlier.drained_for_change)),
        )
        return self._plan_change(change, draft, facts)

    def _code_of(self, draft: Draft) -> str:
        """Before the guard is added."""
        if not self._acts(draft):
            return Code.GUARDED
        only_switches = list(draft.effects) == [SOURCE] and not draft.boot_line
        return Code.PERSISTED if self._settings.persist and not only_switches else Code.SWITCHED

    def _consider_guard(self, drafter: Drafter, draft: Draft, facts: Facts) -> None:
        settings, guard = self._settings, drafter.guard_for(draft)
        self._warn(
            guard_advice(draft.target or facts.current, draft.unwatched, guard, settings, facts, self._host.front)
        )
        try:
            if guard:
                drafter.add_guard(draft, guard)
        except TimekeepingError as error:
            if settings.guard and not draft.fault:  # nothing may stop a fallback
                raise
            unwatched = draft.unwatched and not facts.guard
            self._warn(f"{NO_GUARD_CAN_RUN if unwatched else 'The guard was left as it is.'} {error}")

    def _draft_undo(self, drafter: Drafter, facts: Facts) -> Draft:
        draft = drafter.undo()
        if self.record.fallback:
            self._may_reboot = False  # the reboot could return to tsc
        # Undo can be a move to tsc too, but a host that has run on it all along needs no proof.
        if draft.target == "tsc" != facts.current:
            self._test_tsc(facts)
        return draft

    def _draft_fallback(self, drafter: Drafter, facts: Facts) -> Optional[Draft]:
        """Also where the host has left tsc already, and its next boot would still return to it."""
        settings, left = self._settings, self.record.fallback
        if settings.trial:
            return None
        if self._leaves_wrong_source(facts):
            draft = drafter.fall_back(left if self.record.leaving else self._fault_to_act_on(drafter, facts))
        elif left and settings.chooses_source and settings.name == "auto" and facts.current not in left.wrong:
            draft = drafter.nothing() if settings.by_guard or facts.platform.container else drafter.fall_back(None)
        else:
            return None
        if draft.fault and SOURCE not in draft.effects:
            now = f"To leave it now, use {self._host.front.settings(runtime='true')}."
            stays = now if draft.fault.source else fallback.NONE_OFFERED.format(facts.current)
            if left and not draft.effects:
                raise Refusal(stays, Code.NEEDS_RUNTIME if draft.fault.source else Code.NO_HEALTHY_SOURCE)
            self._warn(stays)
        if not draft.acts:
            return None
        self._may_reboot = False
        return draft

    def _fault_to_act_on(self, drafter: Drafter, facts: Facts) -> Fallback:
        wrong = _time_is_wrong(facts)
        if facts.platform.container:
            raise Refusal(f"{wrong} {IN_CONTAINER}", Code.IN_CONTAINER)
        if not (self._settings.may_leave_now or drafter.unpersists_tsc()):
            runtime = self._host.front.settings(runtime="true")
            raise Refusal(f"{wrong} To take the host off it, use {runtime}.", Code.NEEDS_RUNTIME)
        return fallback.confirmed_fault(self._host, facts, self._settings)

    def _draft_move(self, drafter: Drafter, intent: Intent, facts: Facts) -> Draft:
        host, settings = self._host, self._settings
        try:
            draft = drafter.move(intent)
        except Refusal as refusal:
            # A refusal may name the arguments to set by hand, and must not advise these for an untested TSC.
            if intent.target == "tsc" and settings.persist and refusal.code != Code.NEEDS_NAMED_SOURCE:
                drafter.move(intent, self._test_tsc(facts))
            raise
        if not self._acts(draft):
            return draft
        moves = self._reboots(draft) or intent.switches
        if moves:
            verify.require_provable(host, intent.target, facts)
        if self._soaks:
            verify.require_readable_log(facts, Refusal)
        if intent.target == "tsc":
            draft = drafter.move(intent, self._test_tsc(facts))
        elif moves and not settings.accept_inconclusive:
            verify.require_native_code(host, settings, intent.target)
            verify.require_clock_testable(host, settings)
        if intent.switches:
            draft.fault = self._fault_if_confirmed(facts, intent.target)
        self._warn(*warnings_about(str(intent.target), settings, facts))
        return draft

    def _fault_if_confirmed(self, facts: Facts, target: Optional[str]) -> Optional[Fallback]:
        """Keeps a rollback, and a later undo, from returning to the source that this change leaves."""
        try:
            found = fallback.must_leave(facts) and fallback.confirmed_fault(self._host, facts, self._settings)
        except Refusal:
            return None
        return found._replace(source=target) if found else None

    def _plan_change(self, change: Change, draft: Draft, facts: Facts) -> Plan:
        if change.outlasts_boot and not change.falls_back:
            recording.require_lasting_writable(self._host.root)
        reboots = self._reboots(draft)
        files = [
            {"path": file["after_header"], **{key: file[key] for key in ("before", "after", "digest") if key in file}}
            for part, effect in draft.effects.items()
            for file in effect.diff
            if part != SOURCE
        ]
        self._note(diff=files, cohort=cohort_of(facts, change.target, draft.boot.bootloader, reboots))
        actions = _actions(draft.effects, reboots)
        if change.fault:
            actions.insert(int(change.switches), "Record that the TSC is wrong.")
        diff = [file for effect in draft.effects.values() for file in effect.diff]
        result = self._predict(change, actions or ["Update the role's records."], reboots)
        return self._with_hooks(Plan(result, change, change.parts, diff=diff))

    def _resume(self, change: Change, facts: Facts) -> Optional[Plan]:
        """None for an undo with parts left, which is simply planned again."""
        host, settings = self._host, self._settings
        if change.is_trial:
            change = change._replace(cause=change.cause or RollbackCause(Code.ABANDONED, TRIAL_LEFT))
        rebooted, same = verify.has_rebooted(change, facts), change.request == settings.request
        required = change.reboot_required and not rebooted
        if change.falls_back or change.only_guards:  # neither depends on a boot, or is ever abandoned
            same = same and change.falls_back and not rebooted
            change, rebooted = change._replace(boot_id=facts.boot_id), False
        reboots = required and same and self._may_reboot and not change.falls_back
        is_tested = change.switches or rebooted or reboots or change.target == "tsc"
        if is_tested and not (change.cause or change.undoes or change.falls_back):  # or it would be rolled back
            verify.require_native_code(host, settings, change.target, "An interrupted change must be verified. ")
        left: Dict[str, Effect] = {}
        try:
            if not change.cause:
                change = self._with_new_fault(change, facts, rebooted)
            if not change.cause:
                left = self._parts_left(change, rebooted)
            if change.undoes and (left or reboots):
                return None
            if self._is_half_made(change, left, facts) and (rebooted or not same):
                change = change._replace(cause=RollbackCause(Code.ABANDONED, ABANDONED, rebooted))
            elif (left or reboots) and change.target == "tsc" and not change.falls_back:
                self._test_tsc(facts)
        except Refusal as refusal:
            if change.undoes or change.falls_back:
                raise
            change = change._replace(cause=RollbackCause(refusal.code, str(refusal), rebooted))

        self._note(resumed=True, before=state_of(change.before), reboot_required=required, cohort="interrupted change")
        if change.target == "tsc" and change.boot_line and not change.undoes:
            written = RELIABLE in change.boot_line.add
            self._note(tsc_reliable={"written": written, "reason": "The interrupted run decided it."})
        if change.cause:  # it is urgent, and so runs no hook
            actions = [f"Roll back the change that an interrupted run began. {change.cause.reason}"]
            return Plan(self._predict(change, actions, False)._replace(code=Code.REVERTED), change)
        actions = ["Verify the change that an interrupted run began.", *_actions(left, reboots)]
        return self._with_hooks(Plan(self._predict(change, actions, reboots), change, list(left), rebooted, not same))

    def _with_new_fault(self, change: Change, facts: Facts, rebooted: bool) -> Change:
        """Dooms a change whose source has been proved wrong since it began, by the guard or by this run."""
        if change.undoes or change.falls_back or change.only_guards:
            return change
        since = self.record.fallback if self.record.fallback != change.old.fallback else None
        fault = self._fault_if_confirmed(facts, None) if facts.current == change.before.current else None
        found = fault or (since if since and change.target in since.wrong else None)
        if found is None or (fault and change.fault and change.switches):  # the change is what leaves that source
            return change
        cause = RollbackCause(verify.code_of_fault(found.code), found.reason, rebooted)
        return change._replace(fault=fault or change.fault, cause=cause)

    def _parts_left(self, change: Change, rebooted: bool) -> Dict[str, Effect]:
        """A reboot ends a live switch. A fallback chooses its source again, and a failure does not stop it."""
        left = {}
        for part in change.parts:
            if part == SOURCE and change.falls_back:
                left[part] = Effect(self._host.current() in (change.fault.wrong if change.fault else []))
            elif not (change.ends_with_boot(part) and rebooted):
                try:
                    left[part] = set_part(self._host, part, change.new, dry_run=True)
                except Refusal:
                    if not change.falls_back:
                        raise
        return {part: effect for part, effect in left.items() if effect.changed}

    def _is_half_made(self, change: Change, left: Dict[str, Effect], facts: Facts) -> bool:
        """A unit or a guard that is set as it should be, and only has another release's files, counts as made."""
        made = {UNIT: unit_setting(self._host.root) == change.new.unit, GUARD: facts.guard == change.new.guard}
        return not (change.falls_back or change.only_guards or all(made.get(part) for part in left))

    def _predict(self, change: Change, actions: List[str], reboots: bool) -> Result:
        if change.drained and not self._settings.after_reboot:
            self._warn(_left_drained("clocksource_after_reboot"))
        return self._result._replace(
            outcome=Outcome.CHANGED,
            code=change.code,
            reason=" ".join(actions),
            target=change.target,
            actions=actions,
            reboots=reboots,
            undo=None if change.undoes else self._host.front.how_to_undo,
        )

    def _with_hooks(self, plan: Plan) -> Plan:
        change, result, settings = plan.change, plan.result, self._settings
        runs = (plan.changes_host, result.reboots, result.reboots or bool(change and change.drained), True)
        hooks = {name: getattr(settings, name) for name, due in zip(HOOKS, runs) if due and getattr(settings, name)}
        if result.pending and change and change.drained_for_change and not settings.after_change:
            result = result.warned(_left_drained("clocksource_after_change"))
        return plan._replace(result=result._replace(hooks=hooks))

    def _nothing_to_do(self, intent: Intent, reboot_required: bool = False) -> Plan:
        result = self._result._replace(code=intent.code, reason=intent.reason, target=intent.target)
        if reboot_required:
            reason = "The boot files are as asked, and take effect at the next reboot."
            result = result._replace(code=Code.AWAITS_REBOOT, reason=reason)
        return Plan(result._replace(after=result.before))

    def _test_tsc(self, facts: Facts) -> str:
        host, settings = self._host, self._settings
        verify.require_native_code(host, settings, "tsc")
        test = host.warp_test("tsc", **settings.warp_test)
        self._note(warp_test={key: getattr(test, key) for key in WARP_TEST_KEYS})
        verify.require_tsc_passed(host, test, settings)
        if test.verdict != "pass":
            self._warn("The warp test was inconclusive, and that was accepted.")
        measured = frequency_from(test, facts)
        if not require_rate_before_move(host, facts, measured) and facts.current != "tsc":
            self._unchecked_frequency = measured
            self._warn(
                "The TSC's rate cannot be checked before the change, since the kernel's log lacks its frequency or "
                "there is no clock to compare with. It is checked after a switch or a reboot, as far as it can be."
            )
        return test.verdict

    def _reboots(self, draft: Draft) -> bool:
        return draft.reboot_required and self._may_reboot

    def _acts(self, draft: Draft) -> bool:
        return draft.acts or self._reboots(draft)

    def _note(self, **known: Any) -> None:
        """What is known so far stays in the result, also if the plan ends in a refusal."""
        self._result = self._result._replace(**known)

    def _warn(self, *warnings: Optional[str]) -> None:
        self._result = self._result.warned(*warnings)


def _actions(effects: Dict[str, Effect], reboots: bool) -> List[str]:
    return [action for effect in effects.values() for action in effect.actions] + ([REBOOT] if reboots else [])


def _time_is_wrong(facts: Facts) -> str:
    return f"Time is wrong on {facts.current}. {facts.correctness.evidence}"


def _left_drained(hook: str) -> str:
    return f"An interrupted run may have drained this host, and {hook} is not set. Bring it back into service yourself."
