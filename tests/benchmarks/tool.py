"""What the command-line tool and the guard cost on this machine. The guard only reports, into scratch paths.

Usage: scripts/env python -m tests.benchmarks.tool
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.support.measuring import PLUGINS, evaluate, memory_meter
from tests.support.tool import write_tool

PAIRS = 30
INTERVAL_S = 60
ROUNDS = 60  # an hour's, so the first one's compiling and reading of the log count in their share
BASELINE = [sys.executable, "-c", "import json, ctypes, argparse"]

# The CPU time of the visiting process in each exchange, which is the most that it can have held that CPU.
METERED = f"""
from {PLUGINS}.module_utils._measure.warp.workers import GENTLE, Workers
held = []
def ran_ns(workers):
    with open("/proc/%d/schedstat" % workers._workers[1].child.pid) as file:
        return int(file.read().split()[0])
def metered(workers, *arguments, exchange=Workers._exchange):
    before = ran_ns(workers)
    visit = exchange(workers, *arguments)
    time.sleep(0.001)  # the kernel adds the time up when the process sleeps
    held.append(ran_ns(workers) - before)
    return visit
Workers._exchange = metered
"""
# Each side starts long after the other, as on a starved host.
NEVER_MEETING = f"""
from {PLUGINS}.module_utils._measure.warp.workers import _Worker
def start_late(worker, command, start=_Worker.start):
    start(worker, command)
    time.sleep(0.02)
_Worker.start = start_late
"""


def measure(command):
    """Seconds, and CPU seconds with its children's."""
    started = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    __, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(f"{command} exited with {process.returncode}")
    return time.perf_counter() - started, usage.ru_utime + usage.ru_stime


def longest_hold_ms(tests, setup=""):
    expression = f"[run_warp_test('clock', 1, pace=GENTLE) for _ in range({tests})] and held"
    return max(evaluate(expression, setup=METERED + setup)) / 1e6


def main():
    with tempfile.TemporaryDirectory() as directory:
        tool = [sys.executable, "-I", "-S", write_tool(Path(directory))]
        pairs = [(measure([*tool, "check"])[0], measure(BASELINE)[0]) for __ in range(PAIRS)]
        guard = [*tool, "guard", "--action=report", f"--state-dir={directory}", f"--metrics={directory}/a.prom"]
        rounds = [measure(guard) for __ in range(ROUNDS)]
        # Through a small process, since a child's peak includes the memory of the one that started it.
        metered, peaks_kb = memory_meter(Path(directory) / "meter")
        measure([metered, *guard[1:], f"--state-dir={directory}/first-round"])
        peak_mb = max(peaks_kb()) / 1000
    check_s, baseline_s = (statistics.median(times) for times in zip(*pairs, strict=True))
    cpu_s = statistics.mean(cpu for __, cpu in rounds)
    print(f"check: {check_s * 1e3:.0f} ms, baseline: {baseline_s * 1e3:.0f} ms, a round: {cpu_s * 1e3:.0f} ms of CPU")
    figures = [
        ("check against the baseline", statistics.median(check / baseline for check, baseline in pairs), 6),
        ("the guard's share of a core, in percent", 100 * cpu_s / INTERVAL_S, 0.3),
        ("its peak memory, in MB", peak_mb, 30),
        ("its longest hold of another CPU, in ms", longest_hold_ms(100), 5),
        ("the same where the two sides never meet", longest_hold_ms(5, NEVER_MEETING), 5),
    ]
    for name, figure, most in figures:
        print(f"{name}: {figure:.2f} (at most {most})")
    sys.exit(any(figure > most for __, figure, most in figures))


if __name__ == "__main__":
    main()
