"""report.csv: one row a host, for a spreadsheet."""

import csv
import io
from collections.abc import Callable

from ...module_utils._display.text import printable
from .host import Host
from .model import Report

COLUMNS: dict[str, Callable[[Host], object]] = {
    "host": lambda host: host.name,
    "status": lambda host: host.status,
    "verdict": lambda host: host.live.get("verdict"),
    "current": lambda host: host.live.get("current"),
    "read_ns": lambda host: host.live.get("read_ns"),
    "cause": lambda host: host.cause,
    "action": lambda host: host.advice.get("action"),
    "target": lambda host: host.advice.get("target"),
    "fixable": lambda host: host.fixable,
    "findings": lambda host: " ".join(finding["code"] for finding in host.findings),
    "muted": lambda host: " ".join(host.muted),
    "hypervisor": lambda host: host.platform.get("hypervisor"),
    "architecture": lambda host: host.platform.get("architecture"),
    "kernel": lambda host: host.platform.get("kernel"),
    "tsc_state": lambda host: (host.live.get("tsc") or {}).get("state"),
    "calls_per_second": lambda host: (host.callers or {}).get("calls_per_second"),
    "cpu_cores": lambda host: host.cores,
    "batch": lambda host: host.batch,
    "outcome": lambda host: host.outcome,
    "outcome_code": lambda host: host.outcome and host.outcome_code,
    "reason": lambda host: host.reason or (host.result or {}).get("reason") or host.advice.get("summary"),
    # New columns go last, so that a script that counts columns keeps working.
    "correctness": lambda host: host.correctness.get("verdict"),
    "rate_ppm": lambda host: host.correctness.get("rate_ppm"),
    "rate_source": lambda host: host.correctness.get("rate_source"),
    "steal_percent": lambda host: host.correctness.get("steal_percent"),
}


def render(report: Report) -> str:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(COLUMNS)
    writer.writerows([_cell(read(host)) for read in COLUMNS.values()] for host in report.hosts)
    return text.getvalue()


def _cell(value: object) -> object:
    if isinstance(value, bool):
        return "true" if value else "false"
    if value is None or isinstance(value, (int, float)):
        return value
    text = printable(value)
    # A spreadsheet would run such a cell as a formula.
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
