"""Which earlier report to compare with, and which of its hosts."""

import os
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace

from ...module_utils._display.text import count
from . import json_file
from .files import NAMES
from .history import History
from .host import Host
from .model import Baseline

FIRST_RUN = "There is no baseline yet. The next run compares with this report."


def read_baseline(
    path: str, dest: str, history: History, asked: Collection[str], keep: Callable[[Host], Host]
) -> Baseline | None:
    """The report's own path stands for each host's last audit. Any other that does not exist is a typo."""
    if os.path.realpath(path) != os.path.realpath(os.path.join(dest, NAMES["json"])):
        return json_file.load(path, "baseline", keep)
    audits = history.last_audits(asked)
    if audits:
        return _joined(path, audits, keep)
    return json_file.load(path, "baseline", keep) if os.path.exists(path) else None  # it says what is wrong there


def to_compare(baseline: Baseline | None, not_asked: Collection[str]) -> tuple[Baseline | None, str]:
    """With what the reader must know about it. A host that is `not_asked` is not missing."""
    if baseline is None:
        return None, FIRST_RUN
    compared = [host for host in baseline.hosts if host.name not in not_asked]
    left_out = len(baseline.hosts) - len(compared)
    note = f"Not compared: {count(left_out)} of the baseline that this run left out." if left_out else ""
    return replace(baseline, hosts=compared), note


def _joined(path: str, audits: Mapping[str, Collection[str]], keep: Callable[[Host], Host]) -> Baseline:
    """It has the time of the oldest, so that no comparison seems more recent than it is."""
    hosts, times = [], []
    for report, names in audits.items():
        audit = json_file.load(report, "baseline", keep)
        hosts += [host for host in audit.hosts if host.name in names]
        times.append(audit.generated_at)
    return Baseline(path, times[0], hosts)
