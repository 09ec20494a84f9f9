"""Which earlier report to compare with, and which of its hosts."""

import os
from collections.abc import Collection
from dataclasses import replace

from ...module_utils._display.text import count
from . import json_file
from .files import NAMES
from .model import Baseline
from .packing import for_comparison

FIRST_RUN = "There is no baseline yet. The next run compares with this report."


def read_baseline(path: str | None, dest: str, not_asked: Collection[str]) -> tuple[Baseline | None, str]:
    """The baseline, and what the reader must know about it. A host that is `not_asked` is not missing."""
    if not path:
        return None, ""
    # Any other path that does not exist is a typo, and would hide every change.
    if not os.path.exists(path) and os.path.realpath(path) == os.path.realpath(os.path.join(dest, NAMES["json"])):
        return None, FIRST_RUN
    baseline = json_file.load(path, "baseline", for_comparison)
    compared = [host for host in baseline.hosts if host.name not in not_asked]
    left_out = len(baseline.hosts) - len(compared)
    note = f"Not compared: {count(left_out)} of the baseline that this run left out." if left_out else ""
    return replace(baseline, hosts=compared), note
