"""Takes a host off a clocksource that is proved wrong. It acts only on a live measurement, never on a log line.

The switch comes first. Nothing here waits for another run, and no write that fails stops it.
"""

import time
from contextlib import suppress
from typing import List, NamedTuple, Optional

from .._diagnosis.facts import Facts
from .._diagnosis.rate import MAY_BE_SLEWING
from .._diagnosis.terms import GUESTS_LOSE_THEIR_CLOCK
from .._display.text import TIME_FORMAT
from .._errors import Refusal, TimekeepingError
from .._host.machine import machine_name, runs_guests
from .._host.records import Fallback
from .._host.sources import TSC_SOURCES
from .._record import writing
from .._record.model import Record
from .._rules import WRONG_RATE, alternatives, came_from_a_bad_rtc, warp_verdict
from .codes import Code
from .host import Host
from .settings import Settings
from .source import present_origin

NOTE_PATIENCE_S = 0.5
_STAYS = "so the host stays on {}, where its time is wrong. Take it out of service."
NONE_OFFERED = f"The kernel offers no other high-resolution clocksource, {_STAYS}"
NONE_PASSES = f"No other high-resolution clocksource passes, {_STAYS}"
RTC_IN_DOUBT = "Every clocksource has a wrong rate by the same clock, so that clock may be wrong. No fault is recorded."


class Landing(NamedTuple):
    fault: Fallback  # with all that was proved on the way. Its source is None if the host had to stay
    notes: List[str]
    tested: bool = False


def is_measured_wrong(facts: Facts) -> bool:
    """Whether one measurement calls for a fallback. A source that a fallback chose may fail only later."""
    chosen_instead = facts.fallback is not None and facts.current in (facts.fallback.source, *facts.fallback.wrong)
    return facts.correctness.calls_for_fallback and (facts.current in TSC_SOURCES or chosen_instead)


def confirmed_fault(host: Host, facts: Facts, settings: Settings) -> Fallback:
    """Measures again what `facts` found, and refuses unless the second measurement agrees."""
    found = facts.correctness
    if found.code == Code.CLOCK_RATE_WRONG:
        is_wrong = host.facts(settings.warp_test, rate=True).correctness.calls_for_fallback
        second = None if is_wrong else "the rate"
    else:
        verdict = host.warp_test("clock", settings.warp_test).verdict
        second = None if verdict == "fail" else f"the warp test ({verdict})"
    if second or host.current() != facts.current:
        raise Refusal(
            f"Time looked wrong on {facts.current}. {found.evidence} A second measurement of "
            f"{second or 'that clocksource'} did not confirm that, so the host stays on {host.current()}.",
            Code.WARP_UNCONFIRMED,
        )
    return _new_fault(host, facts)


def fault_if_repeated(host: Host, settings: Settings) -> Optional[Fallback]:
    """Makes the second measurement, after a verification has found the time wrong."""
    facts = host.facts(settings.warp_test, rate=True)
    return _new_fault(host, facts) if is_measured_wrong(facts) else None


def _new_fault(host: Host, facts: Facts) -> Fallback:
    """What was proved earlier still counts, unless that leaves nothing to try."""
    name = "tsc" if facts.current in TSC_SOURCES else str(facts.current)
    now = time.strftime(TIME_FORMAT, time.gmtime())
    fault = Fallback(
        str(facts.correctness.code), facts.correctness.evidence, now, [name], None, machine_name(host.root)
    )
    earlier = host.readable_record().fallback
    if earlier is None:
        return fault
    # The record gives one cause. A warp stays that cause, since no bad RTC can explain it away.
    cause = earlier if name != "tsc" or fault.code == WRONG_RATE != earlier.code else fault
    merged = cause._replace(wrong=sorted({*earlier.wrong, name}), source=None)
    return merged if candidates(host, merged) or name != "tsc" else merged._replace(wrong=[name])


def candidates(host: Host, fault: Fallback) -> List[str]:
    """Returns the sources to try. The running one leads, since a fallback may have been cut short on it."""
    current = host.current()
    return sorted(alternatives(fault, host.offered()), key=lambda name: (name != current, name != fault.source))


def record_fault(host: Host, fault: Fallback) -> List[str]:
    """Returns what could not be written."""
    try:
        writing.rewrite_for_boot(host.root, lambda record: record._replace(fallback=fault))
    except TimekeepingError as error:
        try:
            writing.save_fault_past_run(host.root, fault, NOTE_PATIENCE_S)
        except TimekeepingError:
            return [f"The fault could not be recorded, so the next boot may use tsc. {error}"]
    return make_lasting(host)


def make_lasting(host: Host) -> List[str]:
    try:
        writing.make_lasting(host.root)
    except TimekeepingError as error:
        return [f"The fault is recorded for this boot only, so the next boot may use tsc. {error}"]
    return []


def fall_back(host: Host, fault: Fallback, settings: Settings) -> Landing:
    """Tries each other source in turn, since only a running one can be tested. An untested one beats a wrong one."""
    host.require_switchable()
    start = present_origin(host)
    recorded = host.readable_record()
    if recorded.leaving and recorded.fallback:  # with what the attempt that was cut short had found
        fault = fault._replace(wrong=sorted({*fault.wrong, *recorded.wrong}))
    notes = [GUESTS_LOSE_THEIR_CLOCK] if runs_guests(host.root) else []
    landed, tested = None, False
    for name in candidates(host, fault):
        _note(host, fault._replace(source=name), leaving=True, patience_s=NOTE_PATIENCE_S)
        host.write_override(name)
        record_fault(host, fault._replace(source=name))  # before the tests, in case the host is reset
        if not host.holds(name, settings.settle):
            notes.append(f"{name} was tried, and the kernel did not keep it.")
            continue
        try:
            tested = _is_shown_right(host, settings)
        except Refusal as failure:
            if host.current() == name:  # else another fallback has moved on, and the failure may be another source's
                notes.append(f"{name} was tried, and its time is wrong too. {failure}")
                fault = fault._replace(wrong=sorted({*fault.wrong, name}))
                continue
        landed = host.current()
        break
    if landed is None and host.current() != start.source:  # nothing is gained by a source that is slow as well
        host.write_override(start.override)
    fault = fault._replace(source=landed)
    _note(host, fault, leaving=False)
    if landed and not tested:
        notes.append(f"The warp test on {landed} was inconclusive. It stays, since it was not proved wrong.")
    if came_from_a_bad_rtc(fault, host.offered()):  # whoever reads the record drops such a fault
        notes.append(RTC_IN_DOUBT)
    return Landing(fault, notes + record_fault(host, fault), tested)


def _note(host: Host, fault: Fallback, leaving: bool, patience_s: float = writing.PATIENCE_S) -> None:
    """Writes to /run only, so that a fallback which is killed gets finished."""
    origin = present_origin(host)

    def noted(record: Record) -> Record:
        switched_from = record.switched_from or (origin if leaving else None)
        return record._replace(fallback=fault, leaving=leaving, switched_from=switched_from, named=None)

    with suppress(TimekeepingError):
        writing.rewrite_for_boot(host.root, noted, patience_s)


def _is_shown_right(host: Host, settings: Settings) -> bool:
    """Tests the running source. Raises a Refusal if two measurements fail."""
    try:
        return _passes(host, settings)
    except Refusal:
        return _passes(host, settings)


def _passes(host: Host, settings: Settings) -> bool:
    test = host.warp_test("clock", settings.warp_test)
    if test.verdict == "fail":
        raise Refusal(test.reason, Code.TIME_RAN_BACKWARDS)
    running = host.facts(rate=True).correctness
    # Neither a daemon's correction, which is left over from tsc, nor a KVM guest excuses this source.
    if running.rate == "wrong" and running.proved and running.held_back != MAY_BE_SLEWING:
        raise Refusal(running.evidence, Code.CLOCK_RATE_WRONG)
    return warp_verdict(test, host.current(), settings.warp_test) == "pass"
