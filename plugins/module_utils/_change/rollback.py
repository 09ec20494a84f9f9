"""Sets each part of a change back to its old value."""

from typing import Callable, List, NamedTuple, Optional

from .._codes import Code
from .._errors import TimekeepingError
from .._host.machine import read_boot_id
from .._host.records import Fallback
from .._record.model import ARGUMENTS, FALLBACK, GUARD, PERSISTED, SOURCE, UNIT, Change, Kind, RollbackCause, Selection
from .._rules import is_proved_wrong, may_select, needed_unit
from .._units.installed import has_systemd, read_guard, unit_setting
from . import fallback
from .host import Host
from .outcomes import TIME_FAULTS
from .parts import set_part
from .settings import Settings
from .source import gone_warning, selection_of, still_offered

# These causes lie in the clocksource itself. After a reboot, they also take back an earlier and verified change.
SOURCE_FAILURES = (*TIME_FAULTS, Code.CLOCK_UNPROVEN, Code.TSC_DEMOTED, Code.NOT_HELD, Code.NOT_FAST, Code.DEARER)


class Restored(NamedTuple):
    touched: bool  # the change had come far enough to leave something to take back
    notes: List[str]
    errors: List[TimekeepingError]


class Rollback:
    """Rolls one change back. The caller takes the change off the record."""

    def __init__(self, host: Host, settings: Settings, change: Change, cause: RollbackCause) -> None:
        self._host = host
        self._settings = settings
        self._change = change
        self._cause = cause
        self._parts = [part for part in reversed(change.parts) if part != SOURCE]
        self._setup = change.old  # the values to restore. The steps of `run` amend them for the steps that follow
        self._touched = False
        self._notes: List[Optional[str]] = []
        self._errors: List[TimekeepingError] = []
        earlier = change.old.persisted
        source_failed_after_reboot = cause.after_reboot and cause.code in SOURCE_FAILURES
        target_was_persisted_earlier = earlier is not None and earlier.target == change.target
        # The old values would boot on the failed source again, so the earlier change is taken back too.
        if source_failed_after_reboot and target_was_persisted_earlier:
            arguments = change.old.arguments._replace(id=None)
            self._setup = change.old._replace(persisted=None, unit=None, arguments=arguments)
            parts_restored_last = [ARGUMENTS, UNIT, PERSISTED]
            self._parts = [part for part in self._parts if part not in parts_restored_last] + parts_restored_last

    def run(self) -> Restored:
        """Restores the source and then the other parts, last set first.

        Every part is tried, even after one has failed.
        """
        self._attempt(self._restore_source)  # first, since it affects the host now
        self._attempt(self._keep_new_fault)
        for part in self._parts:
            if not (part == PERSISTED and self._errors):  # after an error this record stays, since an undo needs it
                self._attempt(lambda part=part: self._restore(part))  # type: ignore[misc]
        self._keep_boot_service()
        return Restored(self._touched, list(filter(None, self._notes)), self._errors)

    def _attempt(self, action: Callable[[], None]) -> None:
        """Runs `action`. An error is collected and not raised, so that the rollback goes on."""
        try:
            action()
        except TimekeepingError as error:
            self._errors.append(error)

    def _restore(self, part: str) -> None:
        """Restores one part, and notes whether the host changed. The record of what is persisted does not count."""
        setup = self._setup
        if part == UNIT:
            setup = setup._replace(unit=self._needed_unit(setup.unit))
        effect = set_part(self._host, part, setup, dry_run=False, settle_s=self._settings.settle)
        self._touched |= effect.changed and part != PERSISTED

    def _restore_source(self) -> None:
        """Selects the earlier source again, unless that was proved wrong or is a TSC that fails the warp test."""
        host = self._host
        wanted = self._earlier_selection()
        selection = wanted and still_offered(host, wanted)
        current = host.current()
        destination = selection.choice.source if selection else current
        fault = self._fault_against(destination)
        if fault:
            landing = fallback.fall_back(host, fault, self._settings)
            self._notes += [f"The time is wrong on {' and '.join(fault.wrong)}. {fault.reason}", *landing.notes]
            if landing.found_no_source:
                self._notes.append(fallback.NONE_PASSES.format(host.current()))
            self._touched |= self._change.switches or host.current() != current
        elif destination == "tsc" and current != "tsc" and self._tsc_fails():
            self._notes.append(f"The TSC fails the warp test, so the host stays on {current}.")
            self._touched = True
        elif wanted and selection:
            self._notes.append(gone_warning(wanted, selection))
            self._setup = self._setup._replace(source=selection)
            self._restore(SOURCE)

    def _earlier_selection(self) -> Optional[Selection]:
        """Returns the source to go back to, or None if the running one is not this change's doing."""
        host = self._host
        change = self._change
        if read_boot_id(host.root) == change.boot_id:
            return change.old.source if change.switches else None
        persisted_by_change = change.new.persisted
        persisted_after_rollback = self._setup.persisted
        if persisted_by_change and persisted_after_rollback is None:
            return Selection(persisted_by_change.origin)
        changed_what_boots = (
            persisted_by_change is not None
            and persisted_after_rollback is not None
            and persisted_after_rollback.target != persisted_by_change.target
        )
        must_go_back = change.kind == Kind.MOVE and (changed_what_boots or self._source_failed())
        if must_go_back and change.before.current:
            return selection_of(host, host.record(), change.before.current)
        return None

    def _source_failed(self) -> bool:
        return self._cause.code in SOURCE_FAILURES

    def _fault_against(self, destination: str) -> Optional[Fallback]:
        """Returns the proved fault that forbids a return to `destination`, or None."""
        host = self._host
        change = self._change
        # A fault that this change cleared counts again, since the rollback puts it back on record.
        is_cleared = FALLBACK in change.parts and change.new.fallback is None
        cleared_fault = change.old.fallback if is_cleared else None
        for fault in (change.fault, host.readable_record().fallback, cleared_fault):
            if fault and not may_select(fault, destination, host.offered()):
                return fault
        time_was_wrong_there = self._cause.code in TIME_FAULTS and destination == change.target
        if time_was_wrong_there and destination == host.current():  # only a running source can be measured again
            return fallback.fault_if_repeated(host, self._settings)
        return None

    def _tsc_fails(self) -> bool:
        return self._host.warp_test("tsc", self._settings.warp_test).verdict == "fail"

    def _keep_new_fault(self) -> None:
        """Keeps on record a fault that was proved since the change began, so that the rollback does not erase it."""
        host = self._host
        change = self._change
        if change.fault and not set(change.fault.wrong) <= set(host.record().wrong):
            replacement_source = None if is_proved_wrong(change.fault, host.current()) else host.current()
            self._notes += fallback.record_fault(host, change.fault._replace(source=replacement_source))
        recorded_fault = host.record().fallback
        was_written_by_this_change = FALLBACK in change.parts and recorded_fault == change.new.fallback
        if recorded_fault and not was_written_by_this_change:
            self._setup = self._setup._replace(fallback=recorded_fault)

    def _keep_boot_service(self) -> None:
        """Sets the boot service that a remaining fault or guard needs, even if the host had none before."""
        host = self._host
        if not (host.readable_record().fallback or GUARD in self._parts):
            return
        present = unit_setting(host.root)
        try:
            if self._needed_unit(present) != present:
                set_part(host, UNIT, self._setup._replace(unit=self._needed_unit(present)), dry_run=False)
        except TimekeepingError as error:
            self._notes.append(f"The boot service is not as it should be, so the next boot may use tsc. {error}")

    def _needed_unit(self, source: Optional[str]) -> Optional[str]:
        """Returns the boot service that the host needs after the rollback, as `Setup.unit` names it."""
        root = self._host.root
        setup = self._setup
        guard = setup.guard if GUARD in self._parts else read_guard(root)
        return needed_unit(source, guard, setup.fallback, has_systemd(root))
