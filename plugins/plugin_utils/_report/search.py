"""Makes the tags, of the form `field:value`, by which the page's filter finds a host."""

from collections import defaultdict
from collections.abc import Callable

from .diffs import MOST_SHOWN
from .host import ReportHost
from .model import Report
from .totals import value_of, variable_names
from .watchers import guard_of, watcher_of

FLAGS: dict[str, Callable[[ReportHost], bool]] = {
    "fixable": lambda host: host.fixable,
    "muted": lambda host: host.is_muted,
    "reboot": lambda host: host.reboots,
    "awaits a reboot": lambda host: host.awaits_reboot,
    "would await a reboot": lambda host: host.would_await_reboot,
}
OLD_FACTS = "audited earlier"
# The page's scripts make the tags for the first line of these fields, from each host's row.
FIELDS = (
    *("name", "source", "hypervisor", "kernel", "outcome", "code", "bar", "process"),
    *("verdict", "is", "finding", "group", "service", "batch", "change", "card", "time", "missing", "program"),
    *("cause", "watched_by", "guard", "diff"),
)


def tag(by: str, variable: str | None, value: str) -> str:
    """Returns the tag for a value. A variable's field is its name, or `var.NAME` if FIELDS has that name."""
    if variable is None:
        return f"{by}:{value}"
    return f"var.{variable}:{value}" if variable.lower() in FIELDS else f"{variable}:{value}"


class Tags:
    def __init__(self, report: Report) -> None:
        self._variables = variable_names(report.hosts)
        self._listed: dict[str, list[str]] = defaultdict(list)
        cards = {cause.key: cause.names for cause in report.causes}
        cards |= {str(number): outcome.names for number, outcome in enumerate(report.outcomes, 1)}
        for key, names in cards.items():
            for name in names:
                self._listed[name].append(f"card:{key}")
        for number, diff in enumerate(report.diffs[:MOST_SHOWN], 1):
            for name in diff.names:
                self._listed[name].append(f"diff:{number}")
        for name in report.old_facts:
            self._listed[name].append(f"is:{OLD_FACTS}")
        for change in report.changes or ():
            self._listed[change["host"]].append(f"change:{change['kind']}")

    def of(self, host: ReportHost) -> list[str]:
        watcher = watcher_of(host)
        guard = guard_of(host)
        return [
            *(f"verdict:{verdict}" for verdict in dict.fromkeys([host.state, host.speed])),
            f"time:{host.time_label}",
            *(f"cause:{code}" for code in host.causes),
            *([f"watched_by:{watcher}"] if watcher else []),
            *([f"guard:{guard.label}"] if guard else []),
            *(f"missing:{part}" for part in host.unknown_parts),
            *(["outcome:changed"] if host.is_changed else []),
            *(f"is:{flag}" for flag, holds in FLAGS.items() if holds(host)),
            *(f"finding:{finding.code}" for finding in host.findings if finding.code not in host.muted),
            *(f"program:{name}" for name in host.bypassers),
            *(f"group:{group}" for group in host.groups),
            *(f"service:{service}" for service in host.services),
            *(tag("variable", name, value_of(name, host)) for name in self._variables),
            *([f"batch:{host.batch}"] if host.batch else []),
            *self._listed.get(host.name, ()),
        ]
