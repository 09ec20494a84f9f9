"""The ranges of numeric options, the limits for a clock's rate and offset, and the checks against them."""

from typing import Optional

from ._codes import Code
from ._errors import TimekeepingError

# The least, the most and the unit of the options that the role or the command-line tool checks too.
SETTLE = (0, 600, "seconds")
WARP_DURATION = (0.1, 3600, "seconds")
GUARD_INTERVAL = (5, 86400, "seconds")
BENCHMARK_DURATION = (0.001, 60, "seconds")
MAX_OFFSET = (0.001, 86400, "seconds")
CALLERS_DURATION = (0.1, 300, "seconds")
COMPARE_PAIRS = (6, 200, "pairs")
COMPARE_SECONDS = (0.1, 86400, "seconds")
CALLERS_TOP = (1, 10_000, "processes")

RATE_LIMIT_PPM = 500  # the most that ntpd can correct
RATE_DOUBT_PPM = 450  # the kernel clamps a correction at 500 ppm, so one above this may hide any wrong rate
RATE_EXACT_PPM = 1000  # a reading with a wider error cannot show that a rate is right
KERNEL_TOLERANCE_PPM = 500  # the rate at which the kernel widens a daemon's bound on the offset
OFFSET_LIMIT_S = 1.0


def is_beyond_limit(ppm: float, error_ppm: float) -> bool:
    """Whether a rate is wrong by more than RATE_LIMIT_PPM, even after allowing for its error."""
    return abs(ppm) - error_ppm > RATE_LIMIT_PPM


def require_between(option: str, value: Optional[float], least: float, most: float, unit: str) -> None:
    if value is not None and not least <= value <= most:  # NaN fails the comparison, and so is refused too
        raise TimekeepingError(f"{option} must be from {least:,} to {most:,} {unit}, not {value}.", Code.BAD_OPTION)
