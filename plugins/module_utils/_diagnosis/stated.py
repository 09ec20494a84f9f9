"""What follows from the saved statements of rate, offset and steps. None of them is a proof on the running host."""

from typing import List, Optional

from .._host.records import Statement
from .._limits import RATE_LIMIT_PPM
from .observed_host import ObservedHost
from .offset import Offset, against_limit, may_be_local_time

_DAEMONS = {"chronyc": "chronyd", "chronyd": "chronyd", "ntpd": "ntpd", "ntpq": "ntpd"}


def stated_rate(host: ObservedHost) -> Optional[Statement]:
    """The newest statement that is exact enough to decide, or else the newest."""
    rates = [
        each for each in _newest_first(host, "rate") if each.source != "kernel" or host.current is None or host.on_tsc
    ]
    return next((rate for rate in rates if _judge(rate, RATE_LIMIT_PPM) != "unknown"), next(iter(rates), None))


def stated_offset(host: ObservedHost) -> Optional[Offset]:
    offsets = [
        _against_rtc(host, each) if each.source == "timedatectl" else each for each in _newest_first(host, "offset")
    ]
    judged = [
        Offset(_judge(each, host.seen.max_offset_s), describe_offset(each), each.value, each.error, each.source)
        for each in offsets
    ]
    # A daemon logs only the offsets that are too large, so its log cannot show that the clock is right.
    decided = (each for each in judged if each.verdict == "wrong" or each.source == "chronyc")
    return next(decided, judged[0]._replace(verdict="unknown") if judged else None)


def stating_daemon(offset: Offset) -> Optional[str]:
    return _DAEMONS.get(offset.source or "")


def corrections(host: ObservedHost) -> List[Statement]:
    """Each time that a daemon found the clock further off than the limit, oldest first."""
    logged = host.seen.log.statements
    return [each for each in logged if each.kind in ("step", "offset") and abs(each.value) > host.seen.max_offset_s]


def describe_offset(offset: Statement) -> str:
    amount = f"{abs(offset.value):,.3f} s {'behind' if offset.value < 0 else 'ahead of'}"
    reference = "the RTC" if offset.source == "timedatectl" else "its time servers"
    return f"According to {offset.source}, the clock was {amount} {reference}: '{offset.line}'."


def _newest_first(host: ObservedHost, kind: str) -> List[Statement]:
    return [each for each in (*host.seen.log.statements, *host.seen.statements) if each.kind == kind][::-1]


def _against_rtc(host: ObservedHost, offset: Statement) -> Statement:
    """Only a guest's RTC follows a better clock, and under a daemon it is the RTC that is more likely wrong."""
    is_reference = host.is_guest and host.seen.synchronized is False and not may_be_local_time(offset.value)
    return offset if is_reference else offset._replace(error=None)


def _judge(statement: Statement, limit: float) -> str:
    return "unknown" if statement.error is None else against_limit(statement.value, statement.error, limit)
