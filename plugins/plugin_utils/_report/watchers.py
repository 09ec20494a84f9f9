"""Counts what watches each host's TSC for faults, and which guards the fleet has."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from ...module_utils._host.sources import TSC_SOURCES
from ...module_utils._rules import GUARD, KERNEL, NOBODY, effective_guard
from .host import ReportHost
from .records import Record

UNKNOWN = "unknown"
WATCHERS = (NOBODY, UNKNOWN, GUARD, KERNEL)  # worst first


class GuardKind(NamedTuple):
    version: str
    action: str  # what it can do, and so `report` for a guard without native code

    @property
    def label(self) -> str:
        return f"{self.version} {self.action}"


def watcher_of(host: ReportHost) -> str | None:
    """Returns one of WATCHERS, or None unless the host was seen on tsc."""
    if not host.live or host.current not in TSC_SOURCES:
        return None
    return host.live.tsc.watched_by if host.live.tsc.watched_by in WATCHERS else UNKNOWN


def guard_of(host: ReportHost) -> GuardKind | None:
    guard = host.live and host.live.guard
    return GuardKind(guard.version or UNKNOWN, effective_guard(guard).action) if guard else None


def count_watchers(hosts: Iterable[ReportHost]) -> dict[str, int]:
    counted = Counter(map(watcher_of, hosts))
    return {watcher: counted[watcher] for watcher in WATCHERS}


def count_guards(hosts: Iterable[ReportHost]) -> list[Record]:
    """Returns each version and action with its number of hosts, the commonest first."""
    counted = Counter(filter(None, map(guard_of, hosts)))
    return [{**kind._asdict(), "hosts": number} for kind, number in counted.most_common()]
