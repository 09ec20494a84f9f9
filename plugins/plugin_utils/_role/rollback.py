"""Rolls a change back after a step or a verification failed, and reports the state that it left."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from ...module_utils._diagnosis.facts import Facts
from ...module_utils._errors import TimekeepingError
from ...module_utils._host.boot_args import parse_boot_args
from .arguments import awaits_reboot
from .change import PendingChange, RollbackCause
from .codes import Code, Outcome
from .host import ManagedHost
from .result import HOW_TO_UNDO, RoleResult, state_of
from .steps import FULL_UNDO, Effect, RevertArguments, SetGuard, Step, Switch, SwitchBack

STILL_DRAINED = "If a hook drained the host, it is still drained."


def rollback_steps(change: PendingChange, cause: RollbackCause) -> list[Step]:
    """The running clocksource comes first, since it affects the host now. The records come last."""
    live = [undo for step in change.steps if step.LIVE and (undo := step.undo())]
    boot = [undo for step in reversed(change.steps) if not step.LIVE and (undo := step.undo())]
    if not (cause.after_reboot and change.outlasts_boot):
        return live + boot
    if cause.code != Code.ABANDONED and change.before.persisted == change.target:
        # The source itself failed, whichever run persisted it.
        return [*FULL_UNDO, *(step for step in boot if isinstance(step, SetGuard))]
    if change.before.persisted is None and any(step.BOOKKEEPING for step in boot):
        return [SwitchBack(), *boot]
    return [Switch(change.before.current), *boot]


class Rollback:
    def __init__(self, host: ManagedHost, change: PendingChange, cause: RollbackCause) -> None:
        self._host, self._change, self._cause = host, replace(change, cause=cause), cause
        self._errors: list[TimekeepingError] = []
        self._effects: list[tuple[Step, Effect]] = []

    def run(self, planned: RoleResult) -> RoleResult:
        """Every step is tried, even after one has failed. The record stays until all have succeeded."""
        host, change = self._host, self._change
        with suppress(TimekeepingError):  # without the cause on record, the next run verifies and finds it again
            change.save(host)
        for step in rollback_steps(change, self._cause):
            if not (step.BOOKKEEPING and self._errors):  # an undo by hand still needs it
                self._attempt(lambda step=step: self._apply(step))  # type: ignore[misc]
        try:
            facts = host.facts()
            # A reboot in the middle of a rollback can bring the source back.
            if facts.current == change.target != change.before.current and not self._errors:
                self._attempt(lambda: self._apply(Switch(change.before.current)))
                facts = host.facts()
        except TimekeepingError as error:
            return unknown_state(planned, self._cause.reason, error)
        if not self._errors:
            self._attempt(lambda: self._read_back(facts))
        if not self._errors:
            self._attempt(lambda: change.delete(host))
        return self._result(planned, facts)

    def _attempt(self, action: Callable[[], None]) -> None:
        try:
            action()
        except TimekeepingError as error:
            self._errors.append(error)

    def _apply(self, step: Step) -> None:
        if isinstance(step, Switch) and step.name in ("tsc", None):
            preview = step.preview(self._host)
            if preview.after == "tsc" != preview.before and (test := self._host.warp_test("tsc")).verdict == "fail":
                raise TimekeepingError(f"The host was on tsc, which now fails the warp test. {test.reason}")
        self._effects.append((step, step.apply(self._host)))

    def _read_back(self, facts: Facts) -> None:
        expected = [effect.after for step, effect in self._effects if step.LIVE][-1:]
        if expected not in ([], [facts.current]):
            raise TimekeepingError(f"The host should be back on {expected[0]}, and is on {facts.current}.")
        for step, __ in self._effects:
            step.check(facts)

    def _result(self, planned: RoleResult, facts: Facts) -> RoleResult:
        cause = self._cause
        code = Code.CONNECTION_LOST if cause.code == Code.UNREACHABLE else cause.code  # it answers again
        result = replace(planned, code=code, after=state_of(facts), reboot_required=self._reboot_required(facts))
        drained = [STILL_DRAINED] * self._change.may_be_drained
        if self._errors:
            ending = f"Rolling back failed too: {self._errors[0]} The next run tries again. To undo all: {HOW_TO_UNDO}"
            return result.failed(code, " ".join([cause.reason, ending, *drained]))
        # A switch that does not hold puts the old source back by itself.
        touched = planned.resumed or cause.after_reboot or cause.code == Code.NOT_HELD
        touched = touched or any(effect.changed and not step.BOOKKEEPING for step, effect in self._effects)
        ending = (
            f"The change was rolled back, and the host is on {facts.current}." if touched else "Nothing was changed."
        )
        return replace(
            result,
            outcome=Outcome.ROLLED_BACK if touched else Outcome.FAILED,
            reason=" ".join([cause.reason, ending, *drained]),
            tsc_reliable=None,
            pending=False,
        )

    def _reboot_required(self, facts: Facts) -> bool:
        lines = [effect.after for step, effect in self._effects if isinstance(step, RevertArguments) and effect.after]
        differs = any(sorted(parse_boot_args(line).words) != sorted(facts.args.words) for line in lines)
        return (differs and self._change.has_rebooted(facts)) or awaits_reboot(facts)


def unknown_state(planned: RoleResult, reason: str, error: TimekeepingError) -> RoleResult:
    """For a host that gives no facts after its change began."""
    what = "cannot be reached" if error.code == Code.UNREACHABLE else f"gives no facts ({error})"
    ending = (
        f"The host {what}, so its state is unknown. Look at its console. Once it answers, run the playbook again with "
        "the same variables: it verifies the change, or rolls it back."
    )
    return replace(planned, after=None).failed(error.code, f"{reason} {ending}")
