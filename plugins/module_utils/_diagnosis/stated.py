"""Judges the rates, offsets and steps that logs and saved command output state.

Such a statement is never a proof, since it was not measured on the running host.
"""

from typing import List, Optional

from .._host.records import Statement
from .._limits import RATE_LIMIT_PPM
from .observed_host import ObservedHost
from .offset import Offset, against_limit, may_be_local_time

_DAEMONS = {"chronyc": "chronyd", "chronyd": "chronyd", "ntpd": "ntpd", "ntpq": "ntpd"}


def stated_rate(host: ObservedHost) -> Optional[Statement]:
    """Returns the newest stated rate that is exact enough for a verdict, or else the newest, or None."""
    rates = _newest_first(host, "rate")
    if host.current is not None and not host.on_tsc:  # the kernel states only the rate on tsc
        rates = [rate for rate in rates if rate.source != "kernel"]
    for rate in rates:
        if _judge(rate, RATE_LIMIT_PPM) != "unknown":
            return rate
    return rates[0] if rates else None


def stated_offset(host: ObservedHost) -> Optional[Offset]:
    """Returns the newest stated offset that gives a verdict, or else the newest as "unknown", or None."""
    offsets = [
        _against_rtc(host, each) if each.source == "timedatectl" else each for each in _newest_first(host, "offset")
    ]
    judged = [
        Offset(_judge(each, host.seen.max_offset_s), describe_offset(each), each.value, each.error, each.source)
        for each in offsets
    ]
    # A daemon logs only the offsets that are too large, so its log cannot show that the clock is right.
    for offset in judged:
        if offset.verdict == "wrong" or offset.source == "chronyc":
            return offset
    return judged[0]._replace(verdict="unknown") if judged else None


def stating_daemon(offset: Offset) -> Optional[str]:
    """Returns the name of the time daemon that stated this offset, or None."""
    return _DAEMONS.get(offset.source or "")


def corrections(host: ObservedHost) -> List[Statement]:
    """Returns each statement in which a daemon found the clock further off than the limit, oldest first."""
    logged = host.seen.log.statements
    return [each for each in logged if each.kind in ("step", "offset") and abs(each.value) > host.seen.max_offset_s]


def describe_offset(offset: Statement) -> str:
    amount = f"{abs(offset.value):,.3f} s {'behind' if offset.value < 0 else 'ahead of'}"
    reference = "the RTC" if offset.source == "timedatectl" else "its time servers"
    return f"According to {offset.source}, the clock was {amount} {reference}: '{offset.line}'."


def _newest_first(host: ObservedHost, kind: str) -> List[Statement]:
    """Returns the statements of one kind, such as "rate". Saved command output counts as newer than the log."""
    statements = [*host.seen.log.statements, *host.seen.statements]
    return [statement for statement in reversed(statements) if statement.kind == kind]


def _against_rtc(host: ObservedHost, offset: Statement) -> Statement:
    """Returns an offset from the RTC.

    Its error becomes None, so that it gives no verdict, unless the RTC is a good reference.

    Only a guest's RTC follows a better clock. And where a daemon synchronizes the clock, the RTC is more likely the
    wrong one.
    """
    is_reference = host.is_guest and host.seen.synchronized is False and not may_be_local_time(offset.value)
    return offset if is_reference else offset._replace(error=None)


def _judge(statement: Statement, limit: float) -> str:
    """Returns "ok", "wrong" or "unknown" for the stated value. A statement without an error gives no verdict."""
    return "unknown" if statement.error is None else against_limit(statement.value, statement.error, limit)
