"""Refuses a number that is out of range, before anything runs."""

from typing import Optional

from ._errors import TimekeepingError

# The least, the most and the unit of the options that the role checks too.
SETTLE = (0, 600, "seconds")
WARP_DURATION = (0.1, 3600, "seconds")

RATE_LIMIT_PPM = 500  # the most that ntpd can correct


def require_between(option: str, value: Optional[float], least: float, most: float, unit: str) -> None:
    if value is not None and not least <= value <= most:  # also false for NaN
        raise TimekeepingError(f"{option} must be from {least:,} to {most:,} {unit}, not {value}.", "bad_option")
