"""Which guard a run leaves on a host. A TSC that it selects is watched, by the kernel or by the guard. Pure."""

from typing import Optional

from .._host.records import Guard
from .settings import Settings, effective_guard

TIMER_INTERVAL_S = 60  # the default of release 1.1.0


def automatic_guard(settings: Settings, present: Optional[Guard], has_timer: bool, lasting: bool) -> Guard:
    """Under `auto`, a guard that is there keeps each setting for which this run has only the default."""
    asked, default = settings.asked_guard, Settings().asked_guard
    if present is None:
        return effective_guard(asked._replace(lasting=lasting))
    kept = present._replace(metrics=present.metrics or default.metrics, lasting=present.lasting or lasting)
    if has_timer and kept.interval == TIMER_INTERVAL_S:
        kept = kept._replace(interval=default.interval)
    changed = {name: value for name, value in asked._asdict().items() if value != getattr(default, name)}
    return effective_guard(kept._replace(**changed))


def can_fall_back(guard: Optional[Guard]) -> bool:
    """In later boots too, as it must to stand in for the kernel's watchdog."""
    return guard is not None and guard.lasting and guard.action == "fall_back"
