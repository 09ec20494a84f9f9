"""Renders report.csv, with one row for each host, and totals.csv."""

import csv
import io
from collections.abc import Callable, Iterable, Iterator
from dataclasses import astuple, fields

from ...module_utils._display.text import printable
from .host import ReportHost
from .model import Report
from .savings import UNKNOWN
from .totals import Total, variable_names
from .watchers import guard_of, watcher_of

COLUMNS: dict[str, Callable[[ReportHost], object]] = {
    "host": lambda host: host.name,
    "status": lambda host: host.status,
    "verdict": lambda host: host.live and host.live.verdict,
    "current": lambda host: host.current,
    "read_ns": lambda host: host.read_ns,
    "cause": lambda host: host.cause,
    "action": lambda host: host.advice.action,
    "target": lambda host: host.advice.target,
    "fixable": lambda host: host.fixable,
    "findings": lambda host: " ".join(finding.code for finding in host.findings),
    "muted": lambda host: " ".join(host.muted),
    "hypervisor": lambda host: host.platform.hypervisor,
    "architecture": lambda host: host.platform.architecture,
    "kernel": lambda host: host.platform.kernel,
    "tsc_state": lambda host: host.live and host.live.tsc.state,
    "calls_per_second": lambda host: host.callers and host.callers.calls_per_second,
    "cpu_cores": lambda host: host.cores,
    "batch": lambda host: host.batch,
    "outcome": lambda host: host.outcome,
    "outcome_code": lambda host: host.outcome and host.outcome_code,
    "reason": lambda host: host.reason or (host.result and host.result.reason) or host.advice.summary,
    # New columns go last, so that a script that counts columns keeps working.
    "correctness": lambda host: host.time,
    "rate_ppm": lambda host: host.live and host.live.correctness.rate_ppm,
    "rate_source": lambda host: host.live and host.live.correctness.rate_source,
    "steal_percent": lambda host: host.live and host.live.correctness.steal_percent,
    "awaits_reboot": lambda host: host.awaits_reboot,
    "top_service": lambda host: next(iter(host.services), None),
    "groups": lambda host: " ".join(host.groups),
}
# Each field of the facts' correctness that has no column above. These columns follow cpu_cores_after.
TIME_COLUMNS = (
    *("order", "rate", "offset", "rate_error_ppm", "offset_s", "offset_error_s", "offset_source"),
    *("order_evidence", "rate_evidence", "offset_evidence"),
)
# These follow TIME_COLUMNS.
LATER_COLUMNS: dict[str, Callable[[ReportHost], object]] = {
    "also_cause": lambda host: host.advice.also and host.advice.also.code,
    "also_action": lambda host: host.advice.also and host.advice.also.action,
    "watched_by": watcher_of,
    "guard_version": lambda host: guard.version if (guard := guard_of(host)) else None,
    "guard_action": lambda host: guard.action if (guard := guard_of(host)) else None,
}


def render(report: Report) -> Iterator[str]:
    variables = variable_names(report.hosts)
    fixed = [*COLUMNS, "cpu_cores_before", "cpu_cores_after", *TIME_COLUMNS, *LATER_COLUMNS]
    yield _line([*fixed, *(f"var.{name}" for name in variables)])
    for host in report.hosts:
        before, after, __ = report.cores_changes.get(host.name, UNKNOWN)
        time = [host.live and getattr(host.live.correctness, name) for name in TIME_COLUMNS]
        cells = [read(host) for read in COLUMNS.values()]
        later = [read(host) for read in LATER_COLUMNS.values()]
        yield _line([*cells, before, after, *time, *later, *map(host.variables.get, variables)])


def render_totals(report: Report) -> Iterator[str]:
    yield _line(["by", "variable", *(column.name for column in fields(Total))])
    for breakdown in report.breakdowns:
        yield from (_line([breakdown.by, breakdown.variable, *astuple(total)]) for total in breakdown.totals)


def _line(values: Iterable[object]) -> str:
    text = io.StringIO()
    csv.writer(text).writerow(map(_cell, values))
    return text.getvalue()


def _cell(value: object) -> object:
    if isinstance(value, bool):
        return "true" if value else "false"
    if value is None or isinstance(value, (int, float)):
        return value
    text = printable(value)
    # A spreadsheet would run such a cell as a formula.
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
