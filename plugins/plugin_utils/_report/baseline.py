"""Chooses the earlier report to compare with, and which of its hosts to compare."""

import os
from collections.abc import Callable, Collection
from dataclasses import replace

from ...module_utils._display.text import count
from ...module_utils._errors import TimekeepingError
from . import json_file
from .files import NAMES
from .history import History
from .host import ReportHost
from .model import Baseline

FIRST_RUN = "There is no baseline yet. The next run compares with this report."


def own_report(dest: str) -> str:
    """Returns the path of report.json in `dest`. As a baseline, that path means each host's last audit."""
    return os.path.join(dest, NAMES["json"])


def read_baseline(
    path: str, dest: str, history: History, asked: Collection[str], shrink_host: Callable[[ReportHost], ReportHost]
) -> tuple[Baseline | None, list[str]]:
    """Returns the baseline, and a warning for each earlier audit in `dest` that is damaged.

    Any other file was named by the user, and so it is an error if that one is missing or damaged.
    """
    if os.path.realpath(path) == os.path.realpath(own_report(dest)):
        return _last_audits(path, history, asked, shrink_host)
    baseline = json_file.load(path, "baseline", shrink_host)
    page = _page_beside(path)
    if os.path.basename(path) == NAMES["json"] and os.path.exists(page):
        baseline.pages[page] = baseline.generated_at or ""
    return baseline, []


def to_compare(baseline: Baseline | None, not_asked: Collection[str]) -> tuple[Baseline | None, str]:
    """Returns the baseline without the hosts that were `not_asked`, and a note about it for the reader.

    Those hosts would otherwise be reported as missing.
    """
    if baseline is None:
        return None, FIRST_RUN
    compared = [host for host in baseline.hosts if host.name not in not_asked]
    left_out = len(baseline.hosts) - len(compared)
    note = f"Not compared: {count(left_out)} of the baseline that this run left out." if left_out else ""
    return replace(baseline, hosts=compared), note


def _last_audits(
    path: str, history: History, asked: Collection[str], shrink_host: Callable[[ReportHost], ReportHost]
) -> tuple[Baseline | None, list[str]]:
    """Returns a baseline made of each host's last audit, and a warning for each damaged report.

    The baseline has the time of the oldest audit, so that no comparison seems more recent than it is.
    `asked` names the hosts of this run. `shrink_host` drops the parts of a host that the caller does not need.
    """
    baseline = Baseline(path, None, [])
    warnings = [_damaged(report) for report in history.unreadable()]
    for audit in history.last_audits(asked):
        try:
            earlier = json_file.load(audit.path, "baseline", shrink_host)
        except TimekeepingError:
            warnings.append(_damaged(audit.path))
            continue
        baseline.hosts += [host for host in earlier.hosts if host.name in audit.hosts]
        baseline.generated_at = baseline.generated_at or earlier.generated_at
        baseline.pages[_page_beside(audit.kept_path)] = earlier.generated_at or ""
    baseline.unknown = history.known_hosts() - {host.name for host in baseline.hosts}
    has_read_an_audit = bool(baseline.pages)
    return (baseline if has_read_an_audit else None), warnings


def _page_beside(report: str) -> str:
    return os.path.join(os.path.dirname(os.path.abspath(report)), NAMES["html"])


def _damaged(report: str) -> str:
    return f"The earlier report {report} is damaged, so no host is compared with it."
