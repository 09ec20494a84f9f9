"""Takes a host off a clocksource that is proved wrong. It acts only on a live measurement, never on a log line.

The switch comes first. Nothing here waits for another run, and no write that fails stops it.
"""

import time
from contextlib import suppress
from typing import List, NamedTuple, Optional

from .._codes import Code
from .._diagnosis.facts import Facts
from .._diagnosis.observed_host import GUESTS_LOSE_THEIR_CLOCK
from .._diagnosis.rate import MAY_BE_SLEWING, is_same_rate
from .._display.text import TIME_FORMAT
from .._errors import Refusal, TimekeepingError
from .._host.machine import machine_digest, runs_guests
from .._host.records import ClockChecks, Fallback, MeasuredRate
from .._host.sources import TSC_SOURCES, has_own_crystal
from .._limits import is_beyond_limit
from .._record import writing
from .._record.model import Origin, Record
from .._rules import WRONG_RATE, alternatives, came_from_a_bad_rtc, is_proved_wrong, warp_verdict
from .host import Host
from .settings import Settings
from .source import present_origin

RECORD_TIMEOUT_S = 0.5  # how long a fallback waits for the record's lock before it goes on without the write
_HOST_STAYS = "so the host stays on {}, where its time is wrong. Take it out of service."
NONE_OFFERED = f"The kernel offers no other high-resolution clocksource, {_HOST_STAYS}"
NONE_PASSES = f"No other high-resolution clocksource passes, {_HOST_STAYS}"
EVERY_RATE_WRONG = (
    "Every clocksource has a wrong rate by the same clock, so that clock may be wrong. No fault is recorded."
)
RTC_IN_DOUBT = (
    "{other} has the same wrong rate as {first}, so the clock that they were measured against is in doubt. The host is "
    "back on {first}, no fault is recorded, and that rate causes no other fallback in this boot."
)


class Landing(NamedTuple):
    """The result of a fallback."""

    fault: Fallback  # it lists every source that was proved wrong. Its `source` is None if the host had to stay
    notes: List[str]
    tested: bool = False  # the new source has passed its tests
    reference_was_wrong: bool = False  # the reference clock was the wrong one, so the host is back as it was

    @property
    def found_no_source(self) -> bool:
        return self.fault.source is None and not self.reference_was_wrong


def is_measured_wrong(facts: Facts) -> bool:
    """Whether the measurement in `facts` calls for a fallback.

    It does on tsc, and also on a source that an earlier fallback chose, since that may fail only later.
    """
    chosen_instead = facts.fallback is not None and facts.current in (facts.fallback.source, *facts.fallback.wrong)
    return facts.correctness.calls_for_fallback and (facts.current in TSC_SOURCES or chosen_instead)


def confirmed_fault(host: Host, facts: Facts, settings: Settings) -> Fallback:
    """Returns the fault that `facts` show, after a second measurement. Refuses if that does not agree."""
    correctness = facts.correctness
    if correctness.code == Code.CLOCK_RATE_WRONG:
        is_wrong = host.facts(settings.warp_test, rate=True).correctness.calls_for_fallback
        unconfirmed_check = None if is_wrong else "the rate"
    else:
        verdict = host.warp_test("clock", settings.warp_test).verdict
        unconfirmed_check = None if verdict == "fail" else f"the warp test ({verdict})"
    if unconfirmed_check or host.current() != facts.current:
        raise Refusal(
            f"Time looked wrong on {facts.current}. {correctness.evidence} A second measurement of "
            f"{unconfirmed_check or 'that clocksource'} did not confirm that, so the host stays on {host.current()}.",
            Code.WARP_UNCONFIRMED,
        )
    return _new_fault(host, facts)


def fault_if_repeated(host: Host, settings: Settings) -> Optional[Fallback]:
    """Measures again after a verification has found the time wrong. Returns the fault, or None if there is none."""
    facts = host.facts(settings.warp_test, rate=True)
    return _new_fault(host, facts) if is_measured_wrong(facts) else None


def _new_fault(host: Host, facts: Facts) -> Fallback:
    """Returns the fault of the running source, merged with the fault on record.

    The sources that were proved wrong earlier still count. They are dropped only if the running source is tsc, and
    no other source would be left to try.
    """
    wrong_source = "tsc" if facts.current in TSC_SOURCES else str(facts.current)
    now = time.strftime(TIME_FORMAT, time.gmtime())
    fault = Fallback(
        str(facts.correctness.code),
        facts.correctness.evidence,
        now,
        wrong=[wrong_source],
        source=None,
        machine=machine_digest(host.root),
    )
    earlier_fault = host.readable_record().fallback
    if earlier_fault is None:
        return fault
    # The record gives one cause (a code, a reason and a time), and messages quote it as tsc's. So another source only
    # joins the list `wrong`. On tsc a wrong rate does not replace a warp, since no bad RTC can explain a warp away.
    wrong_rate_follows_warp = earlier_fault.code != WRONG_RATE and fault.code == WRONG_RATE
    keeps_earlier_cause = wrong_source != "tsc" or wrong_rate_follows_warp
    fault_with_cause = earlier_fault if keeps_earlier_cause else fault
    merged_fault = fault_with_cause._replace(wrong=sorted({*earlier_fault.wrong, wrong_source}), source=None)
    # For another source the list is never started afresh, since it would then lose tsc.
    if wrong_source == "tsc" and not candidates(host, merged_fault):
        return merged_fault._replace(wrong=[wrong_source])
    return merged_fault


def candidates(host: Host, fault: Fallback) -> List[str]:
    """Returns the sources to try. The running one is first, since a fallback may have been interrupted on it."""
    current = host.current()
    return sorted(alternatives(fault, host.offered()), key=lambda name: (name != current, name != fault.source))


def record_fault(host: Host, fault: Fallback) -> List[str]:
    """Writes the fault to /run and to the disk. Returns a warning for what could not be written."""
    try:
        writing.rewrite_for_boot(host.root, lambda record: record._replace(fallback=fault))
    except TimekeepingError as error:
        try:
            writing.save_fault_to_disk_only(host.root, fault, RECORD_TIMEOUT_S)
        except TimekeepingError:
            return [f"The fault could not be recorded, so the next boot may use tsc. {error}"]
    return make_lasting(host)


def make_lasting(host: Host) -> List[str]:
    """Copies the record from /run to the disk. Returns a warning if that fails."""
    try:
        writing.make_lasting(host.root)
    except TimekeepingError as error:
        return [f"The fault is recorded for this boot only, so the next boot may use tsc. {error}"]
    return []


def fall_back(host: Host, fault: Fallback, settings: Settings) -> Landing:
    """Switches to each other source in turn until one is not proved wrong, and records the fault.

    It must switch first, since only a running source can be tested. A source whose test is inconclusive is kept, since
    that is better than a wrong one.
    """
    host.require_switchable()
    start = present_origin(host)
    record_at_start = host.readable_record()
    if record_at_start.has_unfinished_fallback and record_at_start.fallback:  # it may have proved more sources wrong
        fault = fault._replace(wrong=sorted({*fault.wrong, *record_at_start.wrong}))
    notes = [GUESTS_LOSE_THEIR_CLOCK] if runs_guests(host.root) else []
    first_rate = None
    # If a second crystal shows this rate too, the reference clock is in doubt, and the host goes back.
    if fault.code == WRONG_RATE and _is_first_to_blame(record_at_start, start):
        first_rate = _running_rate(host)
    final_source = None
    tested = False
    for candidate in candidates(host, fault):
        _record_progress(host, fault._replace(source=candidate), leaving=True, timeout_s=RECORD_TIMEOUT_S)
        host.write_override(candidate)
        record_fault(host, fault._replace(source=candidate))  # before the tests, in case the host is reset
        if not host.holds(candidate, settings.settle):
            notes.append(f"{candidate} was tried, and the kernel did not keep it.")
            continue
        if first_rate and has_own_crystal(candidate) and _has_same_wrong_rate(host, first_rate):
            return _return_to_first_source(host, fault, record_at_start, start, first_rate)
        try:
            tested = _is_shown_right(host, settings, fault)
        except Refusal as failure:
            # If another fallback has moved on meanwhile, the failure may be another source's.
            if host.current() == candidate:
                notes.append(f"{candidate} was tried, and its time is wrong too. {failure}")
                fault = fault._replace(wrong=sorted({*fault.wrong, candidate}))
                continue
        final_source = host.current()
        break
    # If no source has passed, the host goes back. It gains nothing from a source that is wrong and also slow.
    if final_source is None and host.current() != start.source:
        host.write_override(start.override)
    fault = fault._replace(source=final_source)
    _record_progress(host, fault, leaving=False)
    if final_source and not tested:
        notes.append(f"The warp test on {final_source} was inconclusive. It stays, since it was not proved wrong.")
    if came_from_a_bad_rtc(fault, host.offered()):  # whoever reads the record drops such a fault
        notes.append(EVERY_RATE_WRONG)
    return Landing(fault, notes + record_fault(host, fault), tested)


def _is_first_to_blame(recorded: Record, start: Origin) -> bool:
    """Whether this fallback is the first to blame the running source. Only a person clears an earlier fault."""
    return not is_proved_wrong(recorded.fallback, start.source)


def _running_rate(host: Host) -> Optional[MeasuredRate]:
    """Measures the rate of the running source. Returns None if it cannot be measured."""
    return host.instruments.checker().with_rate(ClockChecks()).rate


def _has_same_wrong_rate(host: Host, first_rate: MeasuredRate) -> bool:
    """Whether the running source has the same wrong rate as the source that the fallback began on."""
    rate = _running_rate(host)
    return rate is not None and is_beyond_limit(rate.ppm, rate.error_ppm) and is_same_rate(first_rate.ppm, rate)


def _return_to_first_source(host: Host, fault: Fallback, before: Record, start: Origin, rate: MeasuredRate) -> Landing:
    """Returns the host to its first source, and its record to `before`.

    It is called when two crystals have the same wrong rate, so that the reference clock is the likely fault.
    """
    notes = [RTC_IN_DOUBT.format(first=start.source, other=host.current())]
    host.write_override(start.override)
    try:
        writing.rewrite(
            host.root, lambda record: before._replace(pending=record.pending, shared_rate_ppm=round(rate.ppm, 1))
        )
    except TimekeepingError as error:
        notes.append(f"The fault could not be taken off the record. {error}")
    return Landing(fault._replace(source=None), notes, reference_was_wrong=True)


def _record_progress(host: Host, fault: Fallback, leaving: bool, timeout_s: float = writing.TIMEOUT_S) -> None:
    """Records how far a fallback has come, so that the next run can finish it if it is killed.

    `leaving` is True until the new source is tested. It writes to /run only, and ignores a failure.
    """
    origin = present_origin(host)

    def with_progress(record: Record) -> Record:
        switched_from = record.switched_from or (origin if leaving else None)
        return record._replace(fallback=fault, leaving=leaving, switched_from=switched_from, named=None)

    with suppress(TimekeepingError):
        writing.rewrite_for_boot(host.root, with_progress, timeout_s)


def _is_shown_right(host: Host, settings: Settings, fault: Fallback) -> bool:
    """Whether the running source passes its tests. False means inconclusive. Refuses if it fails twice."""
    try:
        return _test_once(host, settings, fault)
    except Refusal:
        return _test_once(host, settings, fault)


def _test_once(host: Host, settings: Settings, fault: Fallback) -> bool:
    """Tests the running source once. Returns False if the test is inconclusive, and refuses if it fails.

    After a warp only the order is tested, so that a bad RTC cannot keep a warped TSC in use.
    """
    test = host.warp_test("clock", settings.warp_test)
    if test.verdict == "fail":
        raise Refusal(test.reason, Code.TIME_RAN_BACKWARDS)
    if fault.code == WRONG_RATE:
        _require_right_rate(host)
    return warp_verdict(test, host.current(), settings.warp_test) == "pass"


def _require_right_rate(host: Host) -> None:
    """Refuses if the running source is measured to have a wrong rate."""
    running = host.facts(rate=True).correctness
    # Neither a daemon's correction, which is left over from tsc, nor a KVM guest excuses this source.
    rate_is_proved_wrong = running.rate == "wrong" and running.proved
    if rate_is_proved_wrong and running.held_back != MAY_BE_SLEWING:
        raise Refusal(running.evidence, Code.CLOCK_RATE_WRONG)
