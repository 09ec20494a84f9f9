"""Validates the guard's settings."""

import re

from .._codes import Code
from .._errors import TimekeepingError
from .._host.records import Guard
from .._limits import GUARD_INTERVAL, MAX_OFFSET, require_between

AUTO = "auto"  # as the metrics file: one that the host's node_exporter serves
ONLY_REPORTS = (
    "Without native code the guard cannot run the warp test. So it will not notice CPUs that are out of sync, and it "
    "only reports: it never changes the clocksource."
)
# A unit file gives blanks, quotes, % and $ a meaning. node_exporter reads only files that end in .prom.
_METRICS_FILE = r"(?:/(?!\.\.?/)[A-Za-z0-9_.@+-]+){2,}\.prom"


def is_metrics_file(path: str) -> bool:
    return bool(re.fullmatch(_METRICS_FILE, path))


def require_valid_guard(guard: Guard, prefix: str = "") -> None:
    """Raises if a setting is invalid. `prefix` turns an option's name into the role's variable in the error."""
    require_between(f"{prefix}interval", guard.interval, *GUARD_INTERVAL)
    require_between("max_offset", guard.max_offset, *MAX_OFFSET)
    if guard.metrics and guard.metrics != AUTO and not is_metrics_file(guard.metrics):
        raise TimekeepingError(
            f"{prefix}metrics must be auto, or an absolute path of letters, digits and _ . @ + - that ends in .prom, "
            f"such as /var/lib/prometheus/node-exporter/timekeeping.prom, not {guard.metrics!r}.",
            Code.BAD_OPTION,
        )
