"""Works out when a host's facts were gathered. The facts are dated by the host's own clock, which may be wrong."""

from contextlib import suppress
from datetime import datetime, timezone

from ...module_utils._diagnosis.facts import Facts
from ...module_utils._display.text import TIME_FORMAT


def as_time(unix_seconds: float) -> str:
    return datetime.fromtimestamp(unix_seconds, timezone.utc).strftime(TIME_FORMAT)


def corrected_time(facts: Facts) -> str | None:
    """Returns `gathered_at` less the offset that the host measured, or None if it measured none."""
    correctness = facts.correctness
    if correctness.offset in ("ok", "wrong") and correctness.offset_s is not None:
        with suppress(ValueError, OverflowError, OSError):  # a stored record may hold any text and any number
            time_by_host = datetime.fromisoformat((facts.gathered_at or "").replace("Z", "+00:00"))
            seconds_by_host = time_by_host.replace(tzinfo=time_by_host.tzinfo or timezone.utc).timestamp()
            return as_time(seconds_by_host - round(correctness.offset_s))
    return None


def time_of_stored(facts: Facts, stored_at: str) -> str | None:
    """Returns when facts were gathered that come from a file written at `stored_at`.

    Returns None for a saved host, whose facts have no time.
    """
    if facts.gathered_at is None:
        return None
    return min(corrected_time(facts) or stored_at, stored_at)  # facts cannot be newer than their file
