"""What follows from the saved statements of rate, offset and steps. None of them is a proof on the running host."""

from typing import List, NamedTuple, Optional

from .._host.records import Statement
from .._limits import OFFSET_LIMIT_S, RATE_LIMIT_PPM
from .terms import ObservedHost

TIME_ZONE_STEP_S = 900  # an RTC in local time is off by a whole number of quarter hours
TIME_ZONE_MARGIN_S = 10
_SET_THE_CLOCK = {
    "chronyc": "Run chronyc makestep",
    "chronyd": "Run chronyc makestep, or start chronyd again if it has exited",
    "ntpd": "Stop ntpd, run ntpd -gq, and start it again",
    "timedatectl": "Start a time daemon, as with timedatectl set-ntp true",
}


class Offset(NamedTuple):
    verdict: str = "unknown"
    statement: Optional[Statement] = None


def stated_rate(host: ObservedHost) -> Optional[Statement]:
    """The newest statement that is exact enough to decide, or else the newest."""
    rates = [
        each for each in _newest_first(host, "rate") if each.source != "kernel" or host.current is None or host.on_tsc
    ]
    return next((rate for rate in rates if _judge(rate, RATE_LIMIT_PPM) != "unknown"), next(iter(rates), None))


def stated_offset(host: ObservedHost) -> Offset:
    offsets = [
        _against_rtc(host, each) if each.source == "timedatectl" else each for each in _newest_first(host, "offset")
    ]
    judged = [Offset(_judge(offset, OFFSET_LIMIT_S), offset) for offset in offsets]
    # A daemon logs only the offsets that are too large, so its log cannot show that the clock is right.
    decided = (each for each, offset in zip(judged, offsets) if each.verdict == "wrong" or offset.source == "chronyc")
    return next(decided, Offset("unknown", next(iter(offsets), None)))


def corrections(host: ObservedHost) -> List[Statement]:
    """Each time that a daemon found the clock further off than the limit, oldest first."""
    logged = host.seen.log.statements
    return [each for each in logged if each.kind in ("step", "offset") and abs(each.value) > OFFSET_LIMIT_S]


def describe_offset(offset: Statement) -> str:
    amount = f"{abs(offset.value):,.3f} s {'behind' if offset.value < 0 else 'ahead of'}"
    reference = "the RTC" if offset.source == "timedatectl" else "its time servers"
    return f"According to {offset.source}, the clock was {amount} {reference}: '{offset.line}'."


def fix_offset(offset: Statement) -> str:
    return f"{_SET_THE_CLOCK[offset.source]}. If it happens again, find what pauses the host or sets its clock."


def _newest_first(host: ObservedHost, kind: str) -> List[Statement]:
    return [each for each in (*host.seen.log.statements, *host.seen.statements) if each.kind == kind][::-1]


def _against_rtc(host: ObservedHost, offset: Statement) -> Statement:
    """Only a guest's RTC follows a better clock, and under a daemon it is the RTC that is more likely wrong."""
    from_a_zone = abs((offset.value + TIME_ZONE_STEP_S / 2) % TIME_ZONE_STEP_S - TIME_ZONE_STEP_S / 2)
    may_be_local = abs(offset.value) > TIME_ZONE_STEP_S / 2 and from_a_zone <= TIME_ZONE_MARGIN_S
    is_reference = host.is_guest and host.seen.synchronized is False and not may_be_local
    return offset if is_reference else offset._replace(error=None)


def _judge(statement: Statement, limit: float) -> str:
    if statement.error is None:
        return "unknown"
    if abs(statement.value) - statement.error > limit:
        return "wrong"
    return "ok" if abs(statement.value) + statement.error <= limit else "unknown"
