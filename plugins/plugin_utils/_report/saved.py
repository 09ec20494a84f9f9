"""Rows for hosts that exist only as files on the controller, such as sosreports and logs."""

from collections.abc import Iterable

from ...module_utils._diagnosis.facts import diagnose, published
from ...module_utils._errors import TimekeepingError
from ...module_utils._saved.observe import observe_saved
from .host import Host
from .shell import short_path


def read_saved_hosts(roots: Iterable[str], logs: Iterable[str], now: str) -> list[Host]:
    return [*(_row(root, None, now) for root in roots), *(_row(None, log, now) for log in logs)]


def _row(root: str | None, log: str | None, now: str) -> Host:
    """It is named by its path, so that it never replaces the live host. One that cannot be read is a row too."""
    name = short_path(str(root or log))
    try:
        facts = diagnose(observe_saved(root, log))
    except (TimekeepingError, OSError) as error:
        return Host(name, "failed", "saved_unreadable", str(error), now)
    host = Host(name, audited_at=now)
    host.take("facts", published(facts))
    return host
