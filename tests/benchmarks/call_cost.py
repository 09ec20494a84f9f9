"""vdso_benchmark's median_ns beside a plain C loop of 5 million calls, as medians of paired runs.

Usage: scripts/env python -m tests.benchmarks.call_cost
"""

import os
import sys
from statistics import median

from tests.support.measuring import PLUGINS, evaluate, plain_loop_ns, with_clock

CALLS = 5_000_000
PAIRS = 15
PAIRS_OF_DEAR_CALLS = 5  # the C loop takes seconds
SETUP = f"""
from {PLUGINS}.module_utils._measure.benchmark import run_benchmark
from {PLUGINS}.module_utils._measure.calls import CALL_NAMES
from {PLUGINS}.module_utils._measure.libc import Libc
from {PLUGINS}.module_utils._measure.native import Native
"""


def benchmark(names, launcher=()):
    """In a new process each time, as the module runs."""
    return evaluate(f"run_benchmark(Native(Libc()), {names}).benchmarks", launcher, SETUP)


def compare(label, call, pairs, launcher=()):
    ours, plain = [], []
    for __ in range(pairs):
        ours.append(benchmark([call], launcher)[call])
        plain.append(plain_loop_ns(call, CALLS, launcher))
    ratio = median(figures["median_ns"] / ns for figures, ns in zip(ours, plain, strict=True))
    difference = median(figures["median_ns"] - ns for figures, ns in zip(ours, plain, strict=True))
    met = abs(ratio - 1) <= 0.05 or abs(difference) <= 1
    ours_ns, syscall_ns, step_ns = (
        median(figures[key] or float("nan") for figures in ours) for key in ("median_ns", "syscall_ns", "step_ns")
    )
    print(
        f"{label:32} {ours_ns:9.1f} {median(plain):9.1f} {ratio:6.3f} {difference:+7.1f} {'met' if met else 'MISSED':6}"
        f" {syscall_ns:10.0f} {step_ns:9.0f}",
        flush=True,
    )
    return met


def main():
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})  # both halves of a pair on one CPU
    print("Target: within 5% or 1 ns of the C loop.")
    print(f"{'':32} {'median_ns':>9} {'C loop':>9} {'ratio':>6} {'ns':>7} {'':6} {'syscall_ns':>10} {'step_ns':>9}")
    met = [
        compare(call, call, PAIRS if figures["median_ns"] < 100 else PAIRS_OF_DEAR_CALLS)
        for call, figures in benchmark("CALL_NAMES").items()
        if figures["path"] != "unsupported"
    ]
    for kind in ("slow", "coarse"):
        met.append(compare(f"gettimeofday, {kind} stopwatch", "gettimeofday", PAIRS, with_clock(kind)))
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
