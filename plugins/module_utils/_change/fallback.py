"""Takes a host off a clocksource that is proved wrong. It acts only on a live measurement, never on a log line.

The switch comes first. Nothing here waits for another run, and no write that fails stops it.
"""

import time
from contextlib import suppress
from typing import List, NamedTuple, Optional

from .._diagnosis.facts import Facts
from .._diagnosis.rate import MAY_BE_SLEWING
from .._diagnosis.terms import GUESTS_LOSE_THEIR_CLOCK, fallback_candidates
from .._display.text import TIME_FORMAT
from .._errors import Refusal, TimekeepingError
from .._host.change_record import Record
from .._host.machine import runs_guests
from .._host.record_files import machine_name
from .._host.records import Fallback
from .._host.sources import TSC_SOURCES
from . import recording
from .codes import Code
from .host import Host
from .settings import Settings
from .source import present_origin
from .verify import passed_where_allowed

NOTE_PATIENCE_S = 0.5
_STAYS = "so the host stays on {}, where its time is wrong. Take it out of service."
NONE_OFFERED = f"The kernel offers no other high-resolution clocksource, {_STAYS}"
NONE_PASSES = f"No other high-resolution clocksource passes, {_STAYS}"


class Landing(NamedTuple):
    source: Optional[str]  # None if the host had to stay
    notes: List[str]
    tested: bool = False


def readable_record(host: Host) -> Record:
    """A record that is damaged must not stop a fallback."""
    try:
        return host.record()
    except TimekeepingError:
        return Record()


def must_leave(facts: Facts) -> bool:
    """A source that a fallback chose may be derived from the TSC, and fail only later."""
    chosen_instead = facts.fallback is not None and facts.current in (facts.fallback.source, *facts.fallback.wrong)
    return facts.correctness.calls_for_fallback and (facts.current in TSC_SOURCES or chosen_instead)


def confirmed_fault(host: Host, facts: Facts, settings: Settings) -> Fallback:
    """Measures again what `facts` found, and refuses unless the second measurement agrees."""
    found = facts.correctness
    if found.code == Code.CLOCK_RATE_WRONG:
        second = "the rate" if not host.facts(checks=True, rate=True).correctness.calls_for_fallback else None
    else:
        verdict = host.warp_test("clock", **settings.warp_test).verdict
        second = f"the warp test ({verdict})" if verdict != "fail" else None
    if second or host.current() != facts.current:
        raise Refusal(
            f"Time looked wrong on {facts.current}. {found.evidence} A second measurement of "
            f"{second or 'that clocksource'} did not confirm that, so the host stays on {host.current()}.",
            Code.WARP_UNCONFIRMED,
        )
    return new_fault(host, str(facts.current), str(found.code), found.evidence)


def new_fault(host: Host, source: str, code: str, reason: str) -> Fallback:
    """What was proved earlier still counts, unless that leaves nothing to try."""
    earlier, name = readable_record(host).fallback, "tsc" if source in TSC_SOURCES else source
    fault = Fallback(code, reason, time.strftime(TIME_FORMAT, time.gmtime()), [name], None, machine_name(host.root))
    if earlier is None:
        return fault
    merged = (fault if name == "tsc" else earlier)._replace(wrong=sorted({*earlier.wrong, name}), source=None)
    return merged if candidates(host, merged) or name != "tsc" else fault


def candidates(host: Host, fault: Fallback) -> List[str]:
    """Best rated first. The running source leads if it is one, since a fallback may have been cut short on it."""
    names = [name for name in fallback_candidates(host.offered()) if name not in fault.wrong]
    return sorted(names, key=lambda name: name != host.current())


def record_fault(host: Host, fault: Fallback) -> List[str]:
    """Returns what could not be written."""

    def noted(record: Record) -> Record:
        return record._replace(fallback=fault)

    try:
        recording.rewrite_for_boot(host.root, noted)
    except TimekeepingError as error:
        with suppress(TimekeepingError):  # if /run is full, the disk may still take it
            recording.rewrite(host.root, noted, NOTE_PATIENCE_S)
        if readable_record(host).fallback != fault:
            return [f"The fault could not be recorded, so the next boot may use tsc. {error}"]
    return make_lasting(host)


def make_lasting(host: Host) -> List[str]:
    try:
        recording.make_lasting(host.root)
    except TimekeepingError as error:
        return [f"The fault is recorded for this boot only, so the next boot may use tsc. {error}"]
    return []


def fall_back(host: Host, fault: Fallback, settings: Settings) -> Landing:
    """A source can be tested only while it runs, so each is tried in turn. One that is untested beats a wrong one."""
    host.require_switchable()
    start, recorded = present_origin(host), readable_record(host)
    if recorded.leaving and recorded.fallback:  # with what the attempt that was cut short had found
        fault = fault._replace(wrong=sorted({*fault.wrong, *recorded.wrong}))
    notes, landed, tested = [GUESTS_LOSE_THEIR_CLOCK] if runs_guests(host.root) else [], None, False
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
    _note(host, fault._replace(source=landed), leaving=False)
    if landed and not tested:
        notes.append(f"The warp test on {landed} was inconclusive. It stays, since it was not proved wrong.")
    return Landing(landed, notes + record_fault(host, fault._replace(source=landed)), tested)


def _note(host: Host, fault: Fallback, leaving: bool, patience_s: float = recording.PATIENCE_S) -> None:
    """In memory only, so that a fallback which is killed gets finished."""
    origin = present_origin(host)

    def noted(record: Record) -> Record:
        switched_from = record.switched_from or (origin if leaving else None)
        return record._replace(fallback=fault, leaving=leaving, switched_from=switched_from, named=None)

    with suppress(TimekeepingError):
        recording.rewrite_for_boot(host.root, noted, patience_s)


def _is_shown_right(host: Host, settings: Settings) -> bool:
    """Raises a Refusal if the running source is proved wrong."""
    test = host.warp_test("clock", **settings.warp_test)
    if test.verdict == "fail":
        raise Refusal(test.reason, Code.TIME_RAN_BACKWARDS)
    running = host.facts(rate=True).correctness
    # Neither a daemon's correction, which is left over from tsc, nor a KVM guest excuses this source.
    if running.rate == "wrong" and running.proved and running.held_back != MAY_BE_SLEWING:
        raise Refusal(running.evidence, Code.CLOCK_RATE_WRONG)
    return passed_where_allowed(host, test, settings)
