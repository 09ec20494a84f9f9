"""False verdicts of the warp test: a fail on this healthy machine, or a pass for two threads on one CPU.

Usage: scripts/env python -m tests.benchmarks.warp_false_verdicts
"""

import os
import sys
import time
from collections import Counter
from statistics import median
from unittest import mock

from plugins.module_utils._measure.warp.schedule import run_warp_test
from plugins.module_utils._measure.warp.workers import Workers
from tests.support.measuring import busy

RUNS = 100
RUNS_ON_ONE_CPU = 20


def verdicts(label, runs, **options):
    counts, seconds = Counter(), []
    for __ in range(runs):
        started = time.monotonic()
        counts[run_warp_test(**options).verdict] += 1
        seconds.append(time.monotonic() - started)
    print(f"{label:24} {dict(counts)}; median {median(seconds):.2f} s, longest {max(seconds):.2f} s", flush=True)
    return counts


def main():
    healthy = verdicts("Idle", RUNS)
    with busy(os.sched_getaffinity(0), 900):
        healthy += verdicts("Every CPU loaded", RUNS)
    visit = Workers.visit
    with mock.patch.object(Workers, "visit", lambda self, hub, __, seconds: visit(self, hub, hub, seconds)):
        shared = verdicts("Two threads on one CPU", RUNS_ON_ONE_CPU, duration=1)
    print(f"False fails: {healthy['fail']} in {healthy.total()}. False passes: {shared['pass']} in {shared.total()}.")
    sys.exit(bool(healthy["fail"] or shared["pass"]))


if __name__ == "__main__":
    main()
