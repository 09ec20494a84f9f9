"""Works out when a host's facts were gathered. The facts are dated by the host's own clock, which may be wrong."""

from contextlib import suppress
from datetime import datetime, timezone

from ...module_utils._diagnosis.facts import Facts
from ...module_utils._display.text import TIME_FORMAT


def as_time(unix_seconds: float) -> str:
    return datetime.fromtimestamp(unix_seconds, timezone.utc).strftime(TIME_FORMAT)


def corrected_time(facts: Facts) -> str | None:
    """Returns `gathered_at` less the offset that the host measured, or None if it measured none."""
    found = facts.correctness
    if found.offset in ("ok", "wrong") and found.offset_s is not None:
        with suppress(ValueError, OverflowError, OSError):  # a stored record may hold any text and any number
            stated = datetime.fromisoformat((facts.gathered_at or "").replace("Z", "+00:00"))
            return as_time(stated.replace(tzinfo=stated.tzinfo or timezone.utc).timestamp() - round(found.offset_s))
    return None


def time_of_stored(facts: Facts, stored_at: str) -> str | None:
    """Returns when facts were gathered that come from a file written at `stored_at`.

    Returns None for a saved host, whose facts have no time.
    """
    if facts.gathered_at is None:
        return None
    return min(corrected_time(facts) or stored_at, stored_at)
