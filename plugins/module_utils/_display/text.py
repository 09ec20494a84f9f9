"""Wording and figures that the terminal, the page and the command-line tool share."""

import re
from collections import Counter
from datetime import datetime, timezone
from typing import Dict, Mapping, Optional, Sequence

TIME_FORMAT = "%Y-%m-%dT%H:%M:%SZ"
# Controls, line separators, direction overrides and lone surrogates.
UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: object) -> str:
    """Returns text from a host with an escape in place of each character that could steer a terminal."""
    return UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], f"{text}")


def printable_diff(diff: Mapping[str, str]) -> Dict[str, str]:
    """Makes each line of a diff printable, since Ansible's --diff prints a file's text as it is."""
    return {key: re.sub(r"[^\t\n]+", lambda part: printable(part[0]), text) for key, text in diff.items()}


def unix_time(text: str) -> Optional[float]:
    """Returns the Unix time of a text in TIME_FORMAT, or None.

    strptime would import a module, which fails in a guard whose Python was replaced.
    """
    match = re.fullmatch(r"(\d{4})-(\d\d)-(\d\d)T(\d\d):(\d\d):(\d\d)Z", text)
    try:
        year, month, day, hour, minute, second = map(int, match.groups() if match else ())
        return datetime(year, month, day, hour, minute, second, tzinfo=timezone.utc).timestamp()
    except ValueError:  # a stored record may hold any text
        return None


def count(number: int, noun: str = "host", plural: str = "") -> str:
    """Returns a number with its noun, as in "1 host" or "2,000 hosts"."""
    plural = plural or f"{noun}s"
    return f"{number:,} {noun if number == 1 else plural}"


def nanoseconds(value: Optional[float]) -> str:
    return "-" if value is None else f"{value:,.0f} ns"


def cores(value: float) -> str:
    return f"{cores_figure(value)} CPU cores"


def cores_figure(value: float) -> str:
    """Formats a number of CPU cores. It is never 0.000, which would look like an error in the count."""
    if value < 0.001:
        return "less than 0.001"
    if value < 0.1:
        return f"{value:.3f}"
    return f"{value:.2f}" if value < 10 else f"{value:,.1f}"


def some_names(names: Sequence[str], most: int = 3) -> str:
    shown = ", ".join(printable(name) for name in names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"


def typical_text(texts: Mapping[str, Optional[str]]) -> str:
    """Returns the most common of the hosts' texts. Where they differ, it names a host whose text it is."""
    counted = Counter(filter(None, texts.values())).most_common(2)
    if not counted:
        return ""
    text = counted[0][0]
    owner = next(name for name in texts if texts[name] == text)
    return text if len(counted) == 1 else f"On {owner}, for one: {text}"
