"""What the guard does to a host: the fallback from wrong time, its record, and the switch early in a boot."""

import os
import time
from typing import Callable, List, Optional

from .._change import fallback
from .._change.codes import Code, Outcome
from .._change.host import Host
from .._change.settings import Settings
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
RETRY_S = 3600  # where every source is wrong, each try moves the host through all of them
BOOT_S = 300  # for the switch at boot: a busy boot can make a test inconclusive, and tsc registers late
AGAIN_S = 60  # between two tries of that switch, or to confirm a rate
# After these, a later try in the same boot may succeed.
_PASSING_OBSTACLES = (Code.TSC_UNPROVEN, Code.CLOCK_UNPROVEN, Code.BUSY)


class Actions:
    def __init__(self, host: Host, settings: Guard, log: Log, is_first_of_boot: bool) -> None:
        self._host = host
        self._settings = settings
        self._log = log
        self.fallbacks = 0
        self.unsaved: Optional[Fallback] = None  # a fault that is in no record yet, and so would end with this process
        now = host.uptime()
        record = host.readable_record()
        self._failed_code = record.fallback.code if record.fallback else None  # of the fallback that found no source
        self._fall_back_at = now + _rest_s(record)  # these are uptimes
        self._confirm_rate_at = self._switch_at = 0.0
        self._switch_until = now + BOOT_S
        if not is_first_of_boot:  # a new pod changes nothing
            self._switch_until = 0.0 if host.node_sysfs else BOOT_S
        self._run_engine = _engine(host) if settings.switch else None

    def act(self, facts: Facts, record: Record, suspects: List[int]) -> Optional[bool]:
        """Returns whether it may have moved the host, or None if there was nothing to try.

        A change that somebody has yet to verify stops no fallback.
        """
        if self._host.node_sysfs and has_acting_guard(self._host.root):
            self._log.say("node", "guarded", "The node runs a guard of its own, so this one only reports.")
            return None
        self._log.forget("node")
        now = self._host.uptime()
        if can_fall_back(self._settings):
            is_rested = now >= self._fall_back_at
            if record.leaving or (is_rested and _is_on_wrong_source(record.fallback or self.unsaved, facts)):
                return self._leave_recorded_fault(facts, suspects)
            # A fallback for the rate that found no source says nothing of one from a warp.
            may_try = is_rested or (self._failed_code == WRONG_RATE and facts.correctness.order == "wrong")
            awaits_rate = facts.correctness.code == Code.CLOCK_RATE_WRONG and now < self._confirm_rate_at
            if may_try and not awaits_rate and fallback.is_measured_wrong(facts):
                return self._confirm_and_leave(without_offset(facts), suspects)
        if facts.correctness.verdict != "wrong":
            self._log.forget("unconfirmed")
        if record.pending:
            return self._switch() if record.pending.request.get("by_guard") else None
        if self._settings.switch and self._switch_at <= now < self._switch_until:
            return self._switch() if self._may_switch(facts) else None
        return None

    def save_fault(self) -> List[str]:
        """Tries again to write a fault that is not yet on the disk. Returns what still stands in the way."""
        if self.unsaved is None:
            has_fault = can_fall_back(self._settings) and self._host.readable_record().fallback
            return fallback.make_lasting(self._host) if has_fault else []
        obstacles = fallback.record_fault(self._host, self.unsaved)
        if self._host.readable_record().fallback or not obstacles:  # from then on, the record says what to write
            self.unsaved = None
        return obstacles

    def obstacle_to_recording(self) -> Optional[str]:
        """Returns why a fallback could not be recorded, before one is needed."""
        if not can_fall_back(self._settings):
            return None
        try:
            self._host.record()
            with system_errors():
                writing.require_lasting_writable(self._host.root)
        except TimekeepingError as error:
            return str(error)
        return None

    def _leave_recorded_fault(self, facts: Facts, suspects: List[int]) -> Optional[bool]:
        record = self._host.readable_record()  # again, since a run clears a fault just before it selects tsc
        fault = record.fallback or self.unsaved
        if fault is None or not (record.leaving or _is_on_wrong_source(fault, facts)):
            return None
        return self._leave(facts, fault, self._deciding(suspects), f"The time was proved wrong at {fault.at}.")

    def _confirm_and_leave(self, facts: Facts, suspects: List[int]) -> bool:
        settings = self._deciding(suspects)
        try:
            fault = fallback.confirmed_fault(self._host, facts, settings)
        except Refusal as refusal:
            self._log.say("unconfirmed", facts.correctness.code, str(refusal))
            self._confirm_rate_at = self._host.uptime() + AGAIN_S
            return False
        return self._leave(facts, fault, settings, "Two measurements agree.")

    def _leave(self, facts: Facts, fault: Fallback, settings: Settings, why: str) -> bool:
        host = self._host
        landing = fallback.fall_back(host, fault, settings)
        self.unsaved = None if landing.is_acquitted or host.readable_record().fallback else landing.fault
        self._log.add(*landing.notes)
        if landing.fault.source:
            passed = ", which passed" if landing.tested else ""
            self._log.add(f"{why} Switched from {facts.current} to {landing.fault.source}{passed}.")
            self.fallbacks += 1
        elif landing.found_no_source:
            stays = fallback.NONE_PASSES.format(host.current())
            self._log.add(f"{stays} The guard tries again in {RETRY_S // 60} minutes.")
            self._failed_code = fault.code
            self._fall_back_at = host.uptime() + RETRY_S
        else:
            self._confirm_rate_at = host.uptime() + RETRY_S  # in case the record could not say so
        self._switch_until = 0.0
        return True

    def _may_switch(self, facts: Facts) -> bool:
        """Whether the advice is a switch that is the guard's to make. If it is somebody else's, the log says why."""
        advice = facts.advice
        if advice.action != "switch":
            return False
        objection = self._objection_to_switch(facts)
        if objection:
            self._log.say("declined", objection, f"The guard does not switch to {advice.target}. {objection}")
        return objection is None

    def _objection_to_switch(self, facts: Facts) -> Optional[str]:
        chosen = facts.persisted.target if facts.persisted else facts.boot_service
        if chosen:
            return f"Somebody persisted {chosen} here."
        if self._host.root.exists(GUARD_INSTALLED):
            return "It was installed during this boot, and makes that switch from the next boot on."
        if facts.current != facts.at_boot and not self._host.node_sysfs:
            return f"This boot began on {facts.at_boot}, so somebody has chosen {facts.current} since."
        return None if facts.advice.fixable else facts.advice.summary

    def _switch(self) -> bool:
        """Does what `timekeeping fix` would. It also finishes a switch that an earlier guard began."""
        outcome, code, reason = (self._run_engine or _engine(self._host))(self._deciding([]))
        if outcome == Outcome.CHANGED:
            self._log.add(f"Switched to {self._host.current()}, which passed its tests.")
        else:
            self._log.say(
                "switch", code, f"The guard did not switch, and the host is on {self._host.current()}. {reason}"
            )
        self._switch_at = self._host.uptime() + AGAIN_S
        if code not in _PASSING_OBSTACLES:
            self._switch_until = 0.0
        return True

    def _deciding(self, suspects: List[int]) -> Settings:
        """A new source must pass on the CPUs that warped, or on all if none did."""
        cpus = sorted(online_cpus(self._host.root).intersection(suspects))
        seconds = DECIDING_TEST_S + default_duration(len(cpus) or os.cpu_count() or 1)
        test = {"duration": seconds, "cpus": cpus or None}
        return Settings(runtime=True, warp_test=test, max_offset=self._settings.max_offset, by_guard=True)


def _engine(host: Host) -> Callable[[Settings], List[str]]:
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
    return must_leave(fault, facts.current, facts.available, facts.platform.runs_guests)


def _rest_s(record: Record) -> float:
    """Returns what is left of the pause after a fallback that found no source, for a guard that has started since."""
    fault = record.fallback
    tried_at = unix_time(fault.at) if fault and fault.source is None and len(fault.wrong) > 1 else None
    return 0.0 if tried_at is None else max(0.0, RETRY_S - abs(time.time() - tried_at))
