"""The smallest injected offset that the warp test detects, beside a spinlock's; and the time for 511 pairs.

Usage: scripts/env python -m tests.benchmarks.warp_sensitivity
"""

import os
import subprocess
import sys
import time
from statistics import median

from plugins.module_utils._measure.libc import Libc
from plugins.module_utils._measure.native import Native
from plugins.module_utils._measure.warp.evidence import judge
from plugins.module_utils._measure.warp.schedule import VisitSchedule, default_duration, run_warp_test
from plugins.module_utils._measure.warp.source import InjectedFault, WarpSource
from plugins.module_utils._measure.warp.workers import Workers
from tests.support.measuring import c_program

CPUS = sorted(os.sched_getaffinity(0))[:2]
SPINLOCK_SECONDS = 1
PAIRS = 15
SEARCH_STEPS = 8  # halving the logarithm of the range: to within 2%
SEARCH_RANGE = (16, 2048)  # cycles


def spinlock_detects(offset):
    command = [c_program("spinlock_warp"), *CPUS, offset, SPINLOCK_SECONDS]
    return int(subprocess.check_output(list(map(str, command)))) > 0


def smallest_offsets(detectors):
    """A bisection for each. They step together, since a hypervisor moves vCPUs between near and far cores."""
    ranges = [SEARCH_RANGE] * len(detectors)
    for __ in range(SEARCH_STEPS):
        for index, (missed, found) in enumerate(ranges):
            offset = round((missed * found) ** 0.5)
            ranges[index] = (missed, offset) if detectors[index](offset) else (offset, found)
    return [found for __, found in ranges]


def compare_with_spinlock(ns_per_cycle):
    seconds = []

    def ours_detects(offset):
        started = time.monotonic()
        verdict = run_warp_test(requested=CPUS, fault=InjectedFault(offset)).verdict
        seconds.append(time.monotonic() - started)
        return verdict == "fail"

    assert not spinlock_detects(0), "the yardstick shows warps with no offset"
    pairs = [smallest_offsets([ours_detects, spinlock_detects]) for __ in range(PAIRS)]
    ratio = median(ours / spinlock for ours, spinlock in pairs)
    ours_ns, spinlock_ns = (median(column) * ns_per_cycle for column in zip(*pairs, strict=True))
    share = median(seconds) / SPINLOCK_SECONDS
    print(f"Smallest offset: {ours_ns:.0f} ns, the spinlock {spinlock_ns:.0f} ns; ratio {ratio:.2f} (target 1.3)")
    print("  the pairs:", *sorted(f"{ours / spinlock:.2f}" for ours, spinlock in pairs))
    print(f"Time: {1000 * median(seconds):.0f} ms, the spinlock {SPINLOCK_SECONDS} s; ratio {share:.3f} (target 0.1)")
    return ratio <= 1.3 and share <= 0.1


class Replay:
    """Workers for whom every CPU of a large host is the second of ours."""

    def __init__(self, workers):
        self._workers = workers

    def visit(self, _hub, cpu, seconds):
        return self._workers.visit(*CPUS, seconds)._replace(cpu=cpu)


def replay_512_cpus(source):
    started = time.monotonic()
    with Workers(source) as workers:
        tour = VisitSchedule(Replay(workers), 0, range(1, 512), started + default_duration(512))
        scale = tour.run(source.measure_scale)
    result = judge(0, tour.visits, {}, scale)
    seconds = time.monotonic() - started
    print(f"511 pairs, replayed on two CPUs: {seconds:.1f} s (target 15), {result.verdict}")
    return seconds < 15 and result.verdict == "pass"


def main():
    source = WarpSource(Native(Libc()), "tsc")
    met = [replay_512_cpus(source), compare_with_spinlock(source.measure_scale(0.1).ns_per_tick)]
    print("met" if all(met) else "MISSED")
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
