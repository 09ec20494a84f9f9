"""Makes the guard's changes to a host: a fallback from wrong time, its record, and the switch early in a boot."""

import os
import time
from typing import Callable, List, Optional

from .._change import fallback
from .._change.host import Host
from .._change.outcomes import Outcome
from .._change.settings import Settings
from .._codes import Code
from .._diagnosis.facts import Facts, without_offset
from .._display.text import unix_time
from .._errors import Refusal, TimekeepingError, system_errors
from .._host.records import Fallback, Guard
from .._measure.warp.cpus import online_cpus
from .._measure.warp.schedule import default_duration
from .._record import writing
from .._record.model import Record
from .._rules import WRONG_RATE, can_fall_back, must_leave
from .._storage.places import GUARD_INSTALLED
from .._units.rounds import has_acting_guard
from .log import Log

DECIDING_TEST_S = 15.0  # on top of the usual time, for a test on which a switch depends
RETRY_S = 3600  # between two fallbacks. If every clocksource is wrong, each try moves the host through all of them
BOOT_WINDOW_S = 300  # for the switch at boot: a busy boot can make a test inconclusive, and tsc registers late
SHORT_RETRY_S = 60  # between two tries of that switch, or to confirm a rate
# After these, a later try in the same boot may succeed.
_TEMPORARY_OBSTACLES = (Code.TSC_UNPROVEN, Code.CLOCK_UNPROVEN, Code.BUSY)


class Actions:
    def __init__(self, host: Host, settings: Guard, log: Log, is_first_of_boot: bool) -> None:
        self._host = host
        self._settings = settings
        self._log = log
        self.fallbacks = 0
        self.unsaved: Optional[Fallback] = None  # a fault that is not recorded yet, so a restart would lose it
        now = host.uptime()
        record = host.readable_record()
        # The fault's code in the last fallback that found no clocksource.
        self._failed_fallback_code = record.fallback.code if record.fallback else None
        # The next five times are uptimes.
        self._next_fallback_at = now + _remaining_retry_wait_s(record)
        self._next_rate_check_at = 0.0
        self._next_switch_at = 0.0
        self._next_second_look_at = now + SHORT_RETRY_S
        self._switch_deadline = now + BOOT_WINDOW_S
        if not is_first_of_boot:  # a restarted pod never switches, and a service only early in the boot
            self._switch_deadline = 0.0 if host.node_sysfs else BOOT_WINDOW_S
        self._run_engine = _engine_runner(host) if settings.switch else None

    def act(self, facts: Facts, record: Record, suspects: List[int]) -> Optional[bool]:
        """Falls back or switches if the facts call for it.

        Returns whether the host must be observed again, as when its clocksource may have changed, or None if there
        was nothing to try. A pending change that waits for verification does not prevent a fallback.
        """
        if self._host.node_sysfs and has_acting_guard(self._host.root):
            self._log.say("node", "guarded", "The node runs a guard of its own, so this one only reports.")
            return None
        self._log.forget("node")
        now = self._host.uptime()
        if can_fall_back(self._settings):
            is_retry_due = now >= self._next_fallback_at
            if record.leaving or (is_retry_due and _is_on_wrong_source(record.fallback or self.unsaved, facts)):
                return self._fall_back_from_recorded_fault(facts, suspects)
            # A warp need not wait: a fallback from it may find a clocksource where one from a wrong rate did not.
            is_warp_after_wrong_rate = self._failed_fallback_code == WRONG_RATE and facts.correctness.order == "wrong"
            may_try = is_retry_due or is_warp_after_wrong_rate
            awaits_rate = facts.correctness.code == Code.CLOCK_RATE_WRONG and now < self._next_rate_check_at
            if may_try and not awaits_rate and fallback.is_measured_wrong(facts):
                return self._confirm_and_fall_back(without_offset(facts), suspects)
        if facts.correctness.verdict != "wrong":
            self._log.forget("unconfirmed")
        if record.pending:
            # The guard finishes only a switch that a guard began. Any other change is left to its run.
            return self._switch() if record.pending.request.get("by_guard") else None
        if self._settings.switch and self._next_switch_at <= now < self._switch_deadline:
            if facts.advice.action != "switch":
                return self._ask_for_second_look(facts, now)
            return self._switch() if self._may_switch(facts) else None
        return None

    def save_fault(self) -> List[str]:
        """Tries again to write a fault that is not yet on the disk. Returns the reasons why that still fails."""
        if self.unsaved is None:
            has_fault = can_fall_back(self._settings) and self._host.readable_record().fallback
            return fallback.make_lasting(self._host) if has_fault else []
        obstacles = fallback.record_fault(self._host, self.unsaved)
        if self._host.readable_record().fallback or not obstacles:  # from then on, the record says what to write
            self.unsaved = None
        return obstacles

    def obstacle_to_recording(self) -> Optional[str]:
        """Returns why a fallback could not be recorded, or None, so that the guard can warn before it needs one."""
        if not can_fall_back(self._settings):
            return None
        try:
            self._host.record()
            with system_errors():
                writing.require_lasting_writable(self._host.root)
        except TimekeepingError as error:
            return str(error)
        return None

    def _fall_back_from_recorded_fault(self, facts: Facts, suspects: List[int]) -> Optional[bool]:
        """Falls back from a fault that was proved earlier. Returns None if that is no longer needed."""
        record = self._host.readable_record()  # read again, since a run clears a fault just before it selects tsc
        fault = record.fallback or self.unsaved
        if fault is None or not (record.leaving or _is_on_wrong_source(fault, facts)):
            return None
        why = f"The time was proved wrong at {fault.at}."
        return self._fall_back(facts, fault, self._decision_settings(suspects), why)

    def _confirm_and_fall_back(self, facts: Facts, suspects: List[int]) -> bool:
        """Measures again, and falls back if that confirms the fault. Returns whether a fallback was tried."""
        settings = self._decision_settings(suspects)
        try:
            fault = fallback.confirmed_fault(self._host, facts, settings)
        except Refusal as refusal:
            self._log.say("unconfirmed", facts.correctness.code, str(refusal))
            self._next_rate_check_at = self._host.uptime() + SHORT_RETRY_S
            return False
        return self._fall_back(facts, fault, settings, "Two measurements agree.")

    def _fall_back(self, facts: Facts, fault: Fallback, settings: Settings, why: str) -> bool:
        """Runs the fallback, logs its result, and sets the time of the next try. Always returns True."""
        host = self._host
        landing = fallback.fall_back(host, fault, settings)
        needs_no_saving = landing.reference_was_wrong or host.readable_record().fallback
        self.unsaved = None if needs_no_saving else landing.fault
        self._log.add(*landing.notes)
        if landing.fault.source:
            passed = ", which passed" if landing.tested else ""
            self._log.add(f"{why} Switched from {facts.current} to {landing.fault.source}{passed}.")
            self.fallbacks += 1
        elif landing.found_no_source:
            stays = fallback.NONE_PASSES.format(host.current())
            self._log.add(f"{stays} The guard tries again in {RETRY_S // 60} minutes.")
            self._failed_fallback_code = fault.code
            self._next_fallback_at = host.uptime() + RETRY_S
        else:
            self._next_rate_check_at = host.uptime() + RETRY_S  # in case this result could not be recorded
        self._switch_deadline = 0.0  # no switch for speed follows a fallback
        return True

    def _ask_for_second_look(self, facts: Facts, now: float) -> Optional[bool]:
        """Logs why a slow host gets no switch, and returns True once a minute, so that it is observed again.

        A busy boot can spoil one measurement, and the next routine observation comes too late for a switch.
        """
        if facts.verdict != "slow" or now < self._next_second_look_at:
            return None
        self._next_second_look_at = now + SHORT_RETRY_S
        advice = facts.advice
        self._log.say("declined", advice.code, f"The guard sees no clocksource to switch to. {advice.reason}")
        return True

    def _may_switch(self, facts: Facts) -> bool:
        """Returns whether the guard may make the advised switch. If it may not, it logs why."""
        advice = facts.advice
        objection = self._objection_to_switch(facts)
        if objection:
            self._log.say("declined", objection, f"The guard does not switch to {advice.target}. {objection}")
        return objection is None

    def _objection_to_switch(self, facts: Facts) -> Optional[str]:
        """Returns why the guard must leave the advised switch to an operator, or None."""
        chosen = facts.persisted.target if facts.persisted else facts.boot_service
        if chosen:
            return f"Somebody persisted {chosen} here."
        if self._host.root.exists(GUARD_INSTALLED):
            return "It was installed during this boot, and makes that switch from the next boot on."
        # The acting overlay is an order to switch that may come at any time in a boot, so a pod overrides this choice.
        if facts.current != facts.at_boot and not self._host.node_sysfs:
            return f"This boot began on {facts.at_boot}, so somebody has chosen {facts.current} since."
        return None if facts.advice.fixable else facts.advice.summary

    def _switch(self) -> bool:
        """Switches as `timekeeping fix` would, or finishes a switch that an earlier guard began. Returns True."""
        run_engine = self._run_engine or _engine_runner(self._host)
        outcome, code, reason = run_engine(self._decision_settings(suspects=[]))
        if outcome == Outcome.CHANGED:
            self._log.add(f"Switched to {self._host.current()}, which passed its tests.")
        else:
            self._log.say(
                "switch", code, f"The guard did not switch, and the host is on {self._host.current()}. {reason}"
            )
        self._next_switch_at = self._host.uptime() + SHORT_RETRY_S
        if code not in _TEMPORARY_OBSTACLES:
            self._switch_deadline = 0.0
        return True

    def _decision_settings(self, suspects: List[int]) -> Settings:
        """Returns the settings for the test that decides on a switch.

        The new clocksource must pass on the CPUs that warped, or on all CPUs if none did.
        """
        cpus = sorted(online_cpus(self._host.root).intersection(suspects))
        seconds = DECIDING_TEST_S + default_duration(len(cpus) or os.cpu_count() or 1)
        test = {"duration": seconds, "cpus": cpus or None}
        return Settings(runtime=True, warp_test=test, max_offset=self._settings.max_offset, by_guard=True)


def _engine_runner(host: Host) -> Callable[[Settings], List[str]]:
    """Returns a function that runs the engine, and returns the result's outcome, code and reason.

    The engine takes megabytes, so only a guard that switches imports it. It does so as it starts, since an upgrade
    may replace Python's library later.
    """
    from .._change.engine import Engine  # pylint: disable=import-outside-toplevel

    def run(settings: Settings) -> List[str]:
        result = Engine(host, settings).run(timeout_s=0).plan.result
        return [result.outcome, result.code, result.reason]

    return run


def _is_on_wrong_source(fault: Optional[Fallback], facts: Facts) -> bool:
    """Whether the recorded `fault` requires the host to leave its running clocksource."""
    return must_leave(fault, facts.current, facts.available, facts.platform.runs_guests)


def _remaining_retry_wait_s(record: Record) -> float:
    """Returns the seconds until a fallback that found no clocksource may be tried again.

    They are computed from the record, so that a restart of the guard does not shorten the wait.
    """
    fault = record.fallback
    if not fault:
        return 0.0
    tried_others_in_vain = fault.source is None and len(fault.wrong) > 1  # `wrong` always holds tsc
    if not tried_others_in_vain:
        return 0.0
    tried_at = unix_time(fault.at)
    if tried_at is None:
        return 0.0
    return max(0.0, RETRY_S - abs(time.time() - tried_at))
