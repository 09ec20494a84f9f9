"""Parses what chronyc, ntpq and timedatectl print, for a running host, a saved host and a paste alike."""

import re
from datetime import datetime
from typing import List, Optional, Tuple

from .._host.records import FIGURE, DaemonReport, Statement
from .._host.time_daemons import CHRONYD, NTPD, TIMESYNCD, SourceState
from . import sources
from .processes import STAT_LINE

# Where a sosreport keeps these outputs. A supportconfig's and pasted ones are given the same names.
TRACKING = "sos_commands/chrony/chronyc_tracking"
CHRONY_SOURCES = "sos_commands/chrony/chronyc_sources"
NTPQ_PEERS = "sos_commands/ntp/ntpq_-pn"
TIMEDATECTL = "sos_commands/systemd/timedatectl"
PASTED = "pasted/time-daemon"
SAVED_REPORTS = (
    *(TRACKING, "sos_commands/chrony/chronyc_-n_tracking"),
    *(CHRONY_SOURCES, "sos_commands/chrony/chronyc_-n_sources", "sos_commands/chrony/chronyc_activity"),
    *(NTPQ_PEERS, "sos_commands/ntp/ntpq_-p", TIMEDATECTL, PASTED),
)
_CHRONY_FIELD = (
    r"(?:Reference ID|Ref time \(UTC\)|System time|Frequency|Residual freq|Skew|Root delay|Root dispersion|Leap status"
    r"|Remote address|Total valid RX) +:"
)
_TIMEDATECTL_FIELD = r"(?:Universal time|RTC time|RTC in local TZ|(?:System clock|NTP) synchronized):"
# Any line that this module reads, by which a paste's lines are picked.
REPORT_LINE = "|".join(
    (
        *(_CHRONY_FIELD, sources.CHRONY_HEADER, sources.CHRONY_SOURCE, sources.CHRONY_ACTIVITY),
        *(sources.NTPQ_HEADER, sources.NTPQ_PEER, sources.TIMESYNCD_FIELD, _TIMEDATECTL_FIELD, STAT_LINE.pattern),
    )
)

RTC_ERROR_S = 2.0  # timedatectl cuts both of its times to whole seconds
_LOCAL_MODE = "7F7F0101"  # chrony's name for its own clock, which it always finds right
_DATE = r"\S+ (\d{4}-\d\d-\d\d \d\d:\d\d:\d\d)"
_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")


def read_report(text: str, now: Optional[datetime] = None) -> Optional[DaemonReport]:
    """Returns the report of a daemon's client in `text`, or None if there is none. `now` is in UTC."""
    now = now or _date_after("Universal time: ", text)
    report = _read_chronyc(text, now) or _read_ntpq(text) or _read_timesyncd(text, now)
    if not report:
        return None
    states = {source.state for source in report.sources or ()}
    servers_disagree = SourceState.FALSE in states and SourceState.SELECTED not in states
    if servers_disagree:
        return report._replace(synchronized=False, statements=[])  # nothing says which server is right
    return report


def _read_chronyc(text: str, now: Optional[datetime]) -> Optional[DaemonReport]:
    listed = sources.chrony_sources(text)
    text = sources.NTPDATA_BLOCK.sub("", text)  # a server's fields have the same names as chronyd's own
    if "Not synchronised" in _field("Leap status", text) or _LOCAL_MODE in _field("Reference ID", text):
        # Its frequency is only what the drift file remembers.
        return DaemonReport(CHRONYD, synchronized=False, sources=listed)
    # While new samples are less certain, the frequency and the skew hardly move, and only the residual shows it.
    rate_error = _magnitude("Skew", text) + _magnitude("Residual freq", text)
    offset_error = _magnitude("Root dispersion", text) + _magnitude("Root delay", text) / 2
    statements = []
    for kind, name, error in (("rate", "Frequency", rate_error), ("offset", "System time", offset_error)):
        stated = re.search(rf"{name}\s*:\s*{FIGURE} (?:ppm|seconds) (fast|slow)", _field(name, text))
        if stated:
            value = float(stated[1]) if stated[2] == "fast" else -float(stated[1])
            statements.append(Statement(kind, value, error, "chronyc", stated[0]))
    if not statements and listed is None:
        return None
    return DaemonReport(CHRONYD, True if statements else None, listed, statements, _age_s(_last_update(text), now))


def _last_update(text: str) -> Optional[datetime]:
    date = re.search(r"(\w{3}) (\d\d) (\d\d:\d\d:\d\d) (\d{4})", _field(r"Ref time \(UTC\)", text))
    if date is None or date[1] not in _MONTHS:
        return None
    return _parse_date(f"{date[4]}-{_MONTHS.index(date[1]) + 1:02}-{date[2]} {date[3]}")


def _read_ntpq(text: str) -> Optional[DaemonReport]:
    """Returns ntpq's report, or None. It has no rate, because ntpd clamps its frequency."""
    listed = sources.ntpd_sources(text)
    values = dict(re.findall(r"(\w+)=([-+]?\d{1,12}(?:\.\d{1,12})?(?:e-\d\d?)?)\b", text))
    if not values.keys() >= {"leap", "offset", "rootdelay", "rootdisp"}:
        if listed is None:
            return None
        follows_one = any(source.state == SourceState.SELECTED for source in listed)
        return DaemonReport(NTPD, follows_one, listed, sources.ntpd_offsets(text))
    is_unsynchronized = values["leap"] in ("11", "3")  # leap indicator 3, in binary or decimal
    follows_local_clock = re.search(r"refid=(LOCAL|LOCL|127\.127\.)", text)
    if is_unsynchronized or follows_local_clock:
        return DaemonReport(NTPD, synchronized=False, sources=listed)
    error_ms = abs(float(values["rootdisp"])) + abs(float(values["rootdelay"])) / 2
    offset = Statement("offset", -float(values["offset"]) / 1000, error_ms / 1000, "ntpq", f"offset={values['offset']}")
    return DaemonReport(NTPD, synchronized=True, sources=listed, statements=[offset])


def _read_timesyncd(text: str, now: Optional[datetime]) -> Optional[DaemonReport]:
    answered = _date_after("DestinationTimestamp=", text, zone=" UTC")
    listed = sources.timesyncd_sources(text, _age_s(answered, now))
    if listed is None:
        return None
    return DaemonReport(TIMESYNCD, any(source.state == SourceState.SELECTED for source in listed), listed)


def read_timedatectl(text: str) -> Tuple[List[Statement], Optional[bool]]:
    """Returns how far the clock is from the RTC, and whether it is synchronized."""
    answer = re.search(r"(?:System clock|NTP) synchronized: (yes|no)", text)
    synchronized = (answer.group(1) == "yes") if answer else None
    rtc = _date_after("RTC time: ", text)
    ahead_s = _age_s(rtc, _date_after("Universal time: ", text))
    if ahead_s is None or "RTC in local TZ: yes" in text:
        return [], synchronized
    return [Statement("offset", ahead_s, RTC_ERROR_S, "timedatectl", _field("RTC time", text))], synchronized


def _field(name: str, text: str) -> str:
    """Returns the last line with this field, since a paste may show a command twice."""
    lines = re.findall(rf"(?m)^\s*({name}\s*:.*)", text)
    return lines[-1] if lines else ""


def _magnitude(name: str, text: str) -> float:
    """Returns the absolute value of the number in a field, or 0 if there is none."""
    figure = re.search(rf":\s*{FIGURE}", _field(name, text))
    return abs(float(figure[1])) if figure else 0.0


def _date_after(label: str, text: str, zone: str = "") -> Optional[datetime]:
    dates = re.findall(f"{label}{_DATE}{zone}", text)
    return _parse_date(dates[-1]) if dates else None


def _parse_date(text: str) -> Optional[datetime]:
    """Parses a date and time, or returns None if there is no such day.

    It avoids strptime, which imports a module late. That fails in a guard whose Python an upgrade has removed.
    """
    year, month, day, hour, minute, second = map(int, re.findall(r"\d+", text))
    try:
        return datetime(year, month, day, hour, minute, second)
    except ValueError:  # no such day
        return None


def _age_s(then: Optional[datetime], now: Optional[datetime]) -> Optional[float]:
    return (now - then).total_seconds() if then and now else None
