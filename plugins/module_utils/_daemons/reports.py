"""What chronyc, ntpq and timedatectl print, on a running host or in a saved one."""

import re
from datetime import datetime
from typing import List, Optional, Tuple

from .._host.records import FIGURE, MeasuredRate, OffsetReading, References, Statement

# Where a sosreport keeps these outputs. A supportconfig's and pasted ones are given the same names.
TRACKING = "sos_commands/chrony/chronyc_tracking"
TIMEDATECTL = "sos_commands/systemd/timedatectl"

RTC_ERROR_S = 2.0  # timedatectl cuts both of its times to whole seconds
_LOCAL_MODE = "7F7F0101"  # chrony's name for its own clock, which it always finds right


class NoReport(Exception):
    """A daemon's client gave no usable answer. The message follows the client's name in a sentence."""


def parse_chronyc(text: str) -> References:
    statements, synchronized = read_tracking(text)
    if synchronized is False:
        return References(problems=["chronyd is not synchronized to a time source."])
    stated = {each.kind: (each.value, each.error or 0.0) for each in statements}
    if stated.keys() != {"offset", "rate"}:
        raise NoReport("printed something that is not its usual English report")
    return References(None, OffsetReading("chronyc", *stated["offset"]), MeasuredRate(*stated["rate"], "chronyc"))


def parse_ntpq(text: str) -> References:
    """ntpd's frequency is clamped, and so is no reading of the rate."""
    values = dict(re.findall(r"(\w+)=([-+]?\d{1,12}(?:\.\d{1,12})?)\b", text))
    if not values.keys() >= {"leap", "offset", "rootdelay", "rootdisp"}:
        raise NoReport("printed something that is not its usual report")
    if values["leap"] == "11" or re.search(r"refid=(LOCAL|LOCL|127\.)", text):
        return References(problems=["ntpd is not synchronized to a time source."])
    error_ms = abs(float(values["rootdisp"])) + abs(float(values["rootdelay"])) / 2
    return References(None, OffsetReading("ntpq", -float(values["offset"]) / 1000, error_ms / 1000))


def read_tracking(text: str) -> Tuple[List[Statement], Optional[bool]]:
    """The statements of `chronyc tracking`, and whether it is synchronized."""
    rate = re.search(rf"(?m)^\s*(Frequency\s*:\s*{FIGURE} ppm (fast|slow))", text)
    offset = re.search(rf"(?m)^\s*(System time\s*:\s*{FIGURE} seconds (fast|slow))", text)
    if "Not synchronised" in text or _LOCAL_MODE in text:  # the frequency is only what the drift file remembers
        return [], False
    errors = {
        "rate": _figure("Skew", text),
        "offset": _figure("Root dispersion", text) + _figure("Root delay", text) / 2,
    }
    statements = [
        Statement(kind, float(match[2]) * (1 if match[3] == "fast" else -1), errors[kind], "chronyc", match[1])
        for kind, match in (("rate", rate), ("offset", offset))
        if match
    ]
    return statements, True if statements else None


def _figure(name: str, text: str) -> float:
    match = re.search(rf"(?m)^\s*{name}\s*:\s*{FIGURE}", text)
    return abs(float(match.group(1))) if match else 0.0


def read_timedatectl(text: str) -> Tuple[List[Statement], Optional[bool]]:
    """How far the clock is from the RTC, and whether it is synchronized."""
    answer = re.search(r"(?:System clock|NTP) synchronized: (yes|no)", text)
    synchronized = answer.group(1) == "yes" if answer else None
    clock, rtc = (
        re.search(rf"{name} time: \S+ (\d{{4}}-\d\d-\d\d \d\d:\d\d:\d\d)", text) for name in ("Universal", "RTC")
    )
    if clock is None or rtc is None or "RTC in local TZ: yes" in text:
        return [], synchronized
    try:
        ours, theirs = (datetime.strptime(match[1], "%Y-%m-%d %H:%M:%S") for match in (clock, rtc))
    except ValueError:  # no such day
        return [], synchronized
    return [Statement("offset", (ours - theirs).total_seconds(), RTC_ERROR_S, "timedatectl", rtc[0])], synchronized
