"""Parses a time daemon's sources, as chronyc, ntpq and timedatectl list them."""

import re
from typing import List, Optional

from .._host.records import FIGURE, Statement, TimeSource
from .._host.time_daemons import USUAL_POLL_S, SourceState

STALE_POLLS = 8  # as many as chronyd and ntpd remember of a source
UNSYNCHRONIZED_STRATUM = 16
_ALWAYS_REACHED = "377"

CHRONY_HEADER = r"MS Name/IP address|210 Number of sources"
CHRONY_SOURCE = r"[\^=#]([-*+x?~]) +(\S+) +\d{1,3} +(-?\d{1,2}) +([0-7]{1,3}) +\S+ +[-+]"
CHRONY_ACTIVITY = r"(\d{1,6}) sources (online|offline|with unknown address)"
NTPQ_HEADER = r"remote +refid +st +t +when|(?:server=\S+ )?No association ID"
# The columns are: remote, refid, stratum, type, when, poll, reach, delay, offset and jitter.
NTPQ_PEER = (
    r"([-*+#.]|[xo](?=\d))?(\S+) +(\S+) +(\d{1,2}) +([a-zA-Z-]) +(\S+) +(\d{1,6}|\d{1,3}[mhd]|-) +([0-7]{1,3})"
    rf" +{FIGURE} +{FIGURE} +{FIGURE}"
)
TIMESYNCD_FIELD = r"(?:(?:Link|System|Runtime|Fallback)NTPServers|PollInterval(?:Min|Max)USec|NTPMessage)="
NTPDATA_BLOCK = re.compile(r"(?s)Remote address *: (\S+)(.*?)Total valid RX *: (\d+)")

_SECONDS_IN = {"h": 3600, "min": 60, "s": 1}


def chrony_sources(text: str) -> Optional[List[TimeSource]]:
    """Returns chronyd's sources, or None if the text has no output of `chronyc sources`."""
    rows = re.findall(rf"(?m)^\s*{CHRONY_SOURCE}", text)
    counts = {what: int(count) for count, what in re.findall(CHRONY_ACTIVITY, text)}
    if not rows and not counts and not re.search(CHRONY_HEADER, text):
        return None
    # chronyd takes an answer without time for no answer. Only `chronyc ntpdata` tells them apart.
    without_time = {
        address
        for address, fields, answers in NTPDATA_BLOCK.findall(text)
        if int(answers) and "Not synchronised" in fields
    }
    are_offline = bool(counts.get("offline")) and not counts.get("online")
    sources = []
    for mark, address, poll, reach in rows:
        is_offline_server = are_offline and address[0].isdigit()  # a reference clock has a name
        if reach == "0" or is_offline_server:
            state = SourceState.WITHOUT_TIME if address in without_time else SourceState.SILENT
        else:
            state = _state_of_reached(mark, reach)
        sources.append(TimeSource(address, state, 2.0 ** int(poll)))
    if counts.get("with unknown address"):
        sources.append(TimeSource("", SourceState.UNRESOLVED, USUAL_POLL_S))
    return sources


def ntpd_sources(text: str) -> Optional[List[TimeSource]]:
    """Returns ntpd's sources, or None if the text has no output of `ntpq -p`."""
    rows = re.findall(rf"(?m)^\s*{NTPQ_PEER}", text)
    if not rows and not re.search(NTPQ_HEADER, text):
        return None
    sources = []
    for mark, address, refid, stratum, kind, when, poll, reach, __, __, __ in rows:
        if refid == ".LOCL.":  # the host's own clock
            continue
        if kind == "p" or refid == ".DNS.":  # a pool's name stays in the list beside its servers
            state = SourceState.UNRESOLVED
        elif refid == ".STEP." and reach == "0":  # ntpd forgets what it knew when it sets the clock
            state = SourceState.UNDECIDED
        elif int(stratum) >= UNSYNCHRONIZED_STRATUM and when != "-":
            state = SourceState.WITHOUT_TIME
        else:
            state = SourceState.SILENT if reach == "0" else _state_of_reached(mark, reach)
        sources.append(TimeSource(address, state, float(poll) if poll.isdigit() else USUAL_POLL_S))
    return sources


def ntpd_offsets(text: str) -> List[Statement]:
    """Returns the offset from the peer that ntpd follows. The table gives the correction, in milliseconds."""
    statements = []
    for row in re.finditer(rf"(?m)^\s*{NTPQ_PEER}", text):
        delay_ms, correction_ms, jitter_ms = map(float, row.group(9, 10, 11))
        is_selected = row[1] in ("*", "o")
        is_external = row[3] != ".LOCL."
        if is_selected and is_external:
            error_s = (abs(delay_ms) / 2 + abs(jitter_ms)) / 1000
            statements.append(Statement("offset", -correction_ms / 1000, error_s, "ntpq", " ".join(row[0].split())))
    return statements


def _state_of_reached(mark: str, reach: str) -> str:
    """Returns the state of a source that answers, from its mark in the table and its reach register."""
    if mark in ("*", "o"):
        return SourceState.SELECTED
    if mark == "x":
        return SourceState.FALSE
    return SourceState.REJECTED if reach == _ALWAYS_REACHED else SourceState.UNDECIDED


def timesyncd_sources(text: str, answer_age_s: Optional[float]) -> Optional[List[TimeSource]]:
    """Returns timesyncd's servers, or None if the text has no output of `timedatectl show-timesync`.

    timesyncd uses one server at a time, and tries the next if that fails. So all of them are in one state.
    """
    if not re.search(rf"(?m)^\s*{TIMESYNCD_FIELD}", text):
        return None
    lists = dict(re.findall(r"(?m)^\s*(\w+)NTPServers=(.*)", text))
    fallback = lists.pop("Fallback", "").split()
    names = " ".join(lists.values()).split() or fallback
    longest_poll_s = _span_s(text, "PollIntervalMaxUSec") or 2048.0  # timesyncd's default
    is_stale = answer_age_s is not None and answer_age_s > STALE_POLLS * longest_poll_s
    state = SourceState.SELECTED if "NTPMessage={" in text and not is_stale else SourceState.SILENT
    return [TimeSource(name, state, _span_s(text, "PollIntervalMinUSec") or USUAL_POLL_S) for name in names]


def _span_s(text: str, field: str) -> float:
    """Reads a time as systemd prints it, such as "34min 8s"."""
    value = re.search(rf"{field}=(.*)", text)
    parts = re.findall(r"(\d{1,6})(h|min|s)\b", value[1] if value else "")
    return float(sum(int(count) * _SECONDS_IN[unit] for count, unit in parts))
