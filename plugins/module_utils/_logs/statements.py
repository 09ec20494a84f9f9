"""Parses what the kernel and the time daemons log about the clock's rate, its offset and its steps."""

import re
from typing import Optional

from .._host.records import FIGURE, Statement

DAEMON_KEYWORDS = (
    *("System clock w", "PPM exceeds", "ppm read from", "time reset", "time step", "_step ", "s exceeds "),
    *("Can't synchronise", "Selected source", "no servers reachable", "ynchronized to ", "waiting for reply"),
    "time server",
)
HPET_ERROR_PPM = 500.0  # what its specification allows

# The kind, who says it, the pattern, the factor that makes the figure our value, and the error.
# A daemon logs the correction that is needed, which is the opposite of the clock's error.
_DAEMON_LINES = (
    ("rate", "ntpd", rf"frequency error {FIGURE} PPM exceeds tolerance", -1, 0.0),
    ("rate", "chronyd", rf"Frequency {FIGURE} \+/- \S+ ppm read from", 1, None),  # as of an earlier run
    ("offset", "chronyd", rf"System clock wrong by {FIGURE} seconds", -1, 0.0),
    ("offset", "chronyd", rf"Adjustment of {FIGURE} seconds exceeds the allowed maximum", -1, 0.0),
    ("offset", "ntpd", rf"time correction of {FIGURE} seconds exceeds sanity limit", -1, 1.0),
    ("step", "chronyd", rf"System clock was stepped by {FIGURE} seconds", 1, 0.0),
    ("step", "ntpd", rf"(?:time reset|clock_step|CLOCK: time stepped by) {FIGURE}", 1, 0.0),
)
# The kind, who says it, and the pattern.
_SOURCE_LINES = (
    ("servers_disagree", "chronyd", r"Can't synchronise: no majority"),
    ("no_answer", "chronyd", r"Can't synchronise: no (?:selectable|reachable) sources"),
    ("no_answer", "ntpd", r"ntpd\S*: no servers reachable"),
    ("no_answer", "systemd-timesyncd", r"Timed out waiting for reply from \S+:123"),
    ("has_source", "chronyd", r"Selected source "),
    ("has_source", "ntpd", r"ntpd\S*: synchronized to (?!LOCAL)"),
    ("has_source", "systemd-timesyncd", r"(?:Contacted|ynchroniz(?:ed|ation) to) time server"),
)


def stated_by_daemon(line: str) -> Optional[Statement]:
    """Returns what a time daemon's log line states about the clock or its servers, or None."""
    if not any(keyword in line for keyword in DAEMON_KEYWORDS):
        return None
    for kind, source, pattern, factor, error in _DAEMON_LINES:
        match = re.search(pattern, line)
        if match:
            return Statement(kind, factor * float(match.group(1)), error, source, line)
    for kind, source, pattern in _SOURCE_LINES:
        if re.search(pattern, line):
            return Statement(kind, 0.0, 0.0, source, line)
    return None


def stated_by_recalibration(line: str, assumed_khz: Optional[int]) -> Optional[Statement]:
    """Returns the clock's rate error from a tsc=recalibrate line, or None.

    With that option the kernel measures the TSC's frequency, but goes on using the one that it had assumed.
    """
    match = re.search(rf"\]:\s+{FIGURE} MHz", line)
    if match is None or not assumed_khz:
        return None
    return Statement("rate", (float(match.group(1)) * 1000 / assumed_khz - 1) * 1e6, HPET_ERROR_PPM, "kernel", line)


def past(statement: Statement) -> Statement:
    """Returns the statement marked as outdated, by making its error unknown.

    A daemon may have corrected the clock since, so its statement now only raises a doubt. The kernel never corrects
    what it states, so its statements stay as they are.
    """
    return statement._replace(error=None) if statement.source != "kernel" else statement
