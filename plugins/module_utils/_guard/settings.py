"""Checks the guard's settings, for its module and for the role."""

import re

from .._errors import TimekeepingError
from .._host.records import Guard
from .._limits import GUARD_INTERVAL, require_between

# A unit file gives blanks, quotes, % and $ a meaning. node_exporter reads only files that end in .prom.
_METRICS_FILE = re.compile(r"(?:/(?!\.\.?/)[A-Za-z0-9_.@+-]+){2,}\.prom\Z")

ONLY_REPORTS = (
    "Without native code the guard cannot run the warp test. So it will not notice CPUs that are out of sync, and it "
    "only reports: it never changes the clocksource."
)


def effective_settings(guard: Guard) -> Guard:
    """Every switch must pass the warp test, so a guard without native code only reports."""
    return guard if guard.native_code else guard._replace(action="report", switch=False)


def require_valid(guard: Guard, prefix: str = "") -> None:
    """`prefix` makes the options' names those of the role's variables."""
    require_between(f"{prefix}interval", guard.interval, *GUARD_INTERVAL)
    if guard.metrics is not None and not _METRICS_FILE.match(guard.metrics):
        raise TimekeepingError(
            f"{prefix}metrics must be an absolute path of letters, digits and _ . @ + - that ends in .prom, such as "
            f"/var/lib/prometheus/node-exporter/timekeeping.prom, not {guard.metrics!r}.",
            "bad_option",
        )
