"""Rolls a change back after a part or a verification failed, and reports the state that it left."""

from typing import Callable, Dict, List, Optional

from .._diagnosis.facts import Facts
from .._errors import TimekeepingError
from .._host.boot_args import parse_boot_args
from .._host.change_record import ARGUMENTS, FALLBACK, PERSISTED, SOURCE, UNIT, Change, RollbackCause, Selection
from .._host.machine import read_boot_id
from .._host.records import Fallback
from . import fallback
from .arguments import awaits_reboot
from .boot_unit import needed_unit
from .codes import Code, Outcome
from .effect import Effect
from .host import Host
from .parts import set_part
from .result import Result, state_of, still_drained
from .settings import Settings
from .source import gone_warning, selection_of, still_offered

# The findings for the causes that prove a source wrong.
TIME_FAULTS = {Code.TIME_RAN_BACKWARDS: "time_runs_backwards", Code.CLOCK_RATE_WRONG: Code.CLOCK_RATE_WRONG}


class Rollback:
    def __init__(self, host: Host, settings: Settings, change: Change, cause: RollbackCause) -> None:
        self._host, self._settings, self._change, self._cause = host, settings, change, cause
        self._rebooted = read_boot_id(host.root) != change.boot_id
        self._parts = [part for part in reversed(change.parts) if part != SOURCE]
        self._setup = change.old
        earlier = change.old.persisted
        if cause.after_reboot and cause.code != Code.ABANDONED and earlier and earlier.target == change.target:
            # The source itself failed, whichever run persisted it. A guard from before stays.
            unit = needed_unit(host.root, None, change.old.guard, change.old.fallback)
            arguments = change.old.arguments._replace(id=None)
            self._setup = change.old._replace(persisted=None, unit=unit, arguments=arguments)
            self._parts = [
                *(part for part in self._parts if part not in (ARGUMENTS, UNIT, PERSISTED)),
                ARGUMENTS,
                UNIT,
                PERSISTED,
            ]
        self._errors: List[TimekeepingError] = []
        self._effects: Dict[str, Effect] = {}
        self._notes: List[Optional[str]] = []

    def run(self, planned: Result, close: Callable[[], None]) -> Result:
        """Every part is tried, even after one has failed. `close` takes the change off the record."""
        self._attempt(self._restore_source)  # first, since it affects the host now
        self._attempt(self._keep_new_fallback)
        for part in self._parts:
            if not (part == PERSISTED and self._errors):  # an undo still needs it
                self._attempt(lambda part=part: self._restore(part))  # type: ignore[misc]
        try:
            facts = self._host.facts()
        except TimekeepingError as error:
            return planned.lost(error, self._cause.reason, self._host.front)
        if not self._errors:
            self._attempt(close)
        return self._result(planned.warned(*self._notes), facts)

    def _attempt(self, action: Callable[[], None]) -> None:
        try:
            action()
        except TimekeepingError as error:
            self._errors.append(error)

    def _restore(self, part: str) -> None:
        self._effects[part] = set_part(self._host, part, self._setup, False, self._settings.settle)

    def _restore_source(self) -> None:
        """Never back to a source that was proved wrong."""
        host, wanted = self._host, self._earlier_selection()
        selection = wanted and still_offered(host, wanted)
        fault = self._fault_of(selection.choice.source if selection else host.current())
        if fault:
            before = host.current()
            landing = fallback.fall_back(host, fault, self._settings)
            stays = None if landing.source else fallback.NONE_PASSES.format(host.current())
            self._notes += [f"The time is wrong on {' and '.join(fault.wrong)}. {fault.reason}", *landing.notes, stays]
            self._effects[SOURCE] = Effect(self._change.switches or host.current() != before)
        elif wanted and selection:
            self._notes.append(gone_warning(wanted, selection))
            self._setup = self._setup._replace(source=selection)
            self._restore(SOURCE)

    def _earlier_selection(self) -> Optional[Selection]:
        change = self._change
        if not self._rebooted:
            return change.old.source if change.switches else None
        persisted = change.new.persisted or change.old.persisted
        if persisted and self._setup.persisted is None:
            return Selection(persisted.origin)
        if change.before.current is None or change.only_guards:
            return None
        return selection_of(self._host, self._host.record(), change.before.current)

    def _fault_of(self, destination: str) -> Optional[Fallback]:
        """What speaks against going there, with the running source too if the cause has proved that wrong."""
        host, change, cause = self._host, self._change, self._cause
        current, recorded = host.current(), fallback.readable_record(host).fallback
        failed = change.target if cause.code in TIME_FAULTS and current == change.target else None
        known = next((each for each in (recorded, change.fault) if each and destination in each.wrong), None)
        if known and (destination != current or failed or change.fault):
            fault = known
        elif failed == destination == "tsc":
            if not fallback.must_leave(host.facts(checks=True, rate=True)):  # one measurement is no proof
                return None
            fault = fallback.new_fault(host, "tsc", TIME_FAULTS[cause.code], cause.reason)
        elif destination == "tsc" != current:
            test = host.warp_test("tsc", **self._settings.warp_test)
            if test.verdict != "fail":
                return None
            fault = fallback.new_fault(host, "tsc", TIME_FAULTS[Code.TIME_RAN_BACKWARDS], test.reason)
        else:
            return None
        return fault._replace(wrong=sorted({*fault.wrong, failed})) if failed else fault

    def _keep_new_fallback(self) -> None:
        """What was proved since the change began stays on record, and keeps the next boot off that source."""
        recorded, change = self._host.record().fallback, self._change
        if (
            recorded is None
            or recorded == change.old.fallback
            or (FALLBACK in change.parts and recorded == change.new.fallback)
        ):
            return
        self._setup = self._setup._replace(fallback=recorded)
        unit = needed_unit(self._host.root, self._setup.unit, self._setup.guard, recorded)
        try:
            set_part(self._host, UNIT, self._setup._replace(unit=unit), dry_run=False)
        except TimekeepingError as error:
            self._notes.append(f"The next boot may use tsc. {error}")
        else:
            self._setup = self._setup._replace(unit=unit)

    def _result(self, planned: Result, facts: Facts) -> Result:
        cause = self._cause
        result = planned._replace(code=cause.code, after=state_of(facts), reboot_required=self._reboot_required(facts))
        drained = still_drained(self._change)
        if self._errors:
            again = f"The next run tries again. To undo all: {self._host.front.how_to_undo}"
            return result.failed(
                cause.code, cause.reason, f"Rolling back failed too: {self._errors[0]}", again, drained
            )
        touched = planned.resumed or cause.after_reboot or cause.code == Code.NOT_HELD
        touched = touched or any(effect.changed for part, effect in self._effects.items() if part != PERSISTED)
        ending = (
            f"The change was rolled back, and the host is on {facts.current}." if touched else "Nothing was changed."
        )
        result = result.failed(cause.code, cause.reason, ending, drained)._replace(tsc_reliable=None, pending=False)
        return result._replace(outcome=Outcome.ROLLED_BACK) if touched else result

    def _reboot_required(self, facts: Facts) -> bool:
        line = self._effects[ARGUMENTS].boot.after if ARGUMENTS in self._effects else None
        differs = bool(line) and sorted(parse_boot_args(line or []).words) != sorted(facts.args.words)
        return (differs and self._rebooted) or awaits_reboot(facts)
