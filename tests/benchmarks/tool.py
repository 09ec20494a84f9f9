"""What the command-line tool costs on this machine, and whether the guard grows with its rounds.

The guard only reports, into scratch paths.

Usage: scripts/env python -m tests.benchmarks.tool
"""

import os
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.benchmarks.guard import usage_of
from tests.support.measuring import PLUGINS, evaluate
from tests.support.tool import write_tool

PAIRS = 30
ROUNDS, STRETCH = 5000, 500
BASELINE = [sys.executable, "-c", "import json, ctypes, argparse"]

# The CPU time of the visiting process in each exchange, which is the most that it can have held that CPU.
METERED = f"""
from {PLUGINS}.module_utils._measure.warp.workers import BRIEF, Workers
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
    started = time.perf_counter()
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - started


def longest_hold_ms(tests, setup=""):
    expression = f"[run_warp_test('clock', 0.25, pace=BRIEF) for _ in range({tests})] and held"
    return max(evaluate(expression, setup=METERED + setup)) / 1e6


def watch_service(tool, directory, marks):
    """Its CPU seconds with its children's, and its memory, after each of these rounds.."""
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(address := f"{directory}/notify")
        options = ["--every=0", f"--state-dir={directory}", f"--metrics={directory}/a.prom"]
        environment = os.environ | {"NOTIFY_SOCKET": address}
        with subprocess.Popen([*tool, "guard", "--action=report", *options], env=environment) as service:
            try:
                return [usage_of(service.pid) for n in range(1, marks[-1] + 1) if manager.recv(4096) and n in marks]
            finally:
                service.terminate()


def main():
    with tempfile.TemporaryDirectory() as directory:
        tool = [sys.executable, "-I", "-S", write_tool(Path(directory))]
        pairs = [(measure([*tool, "check"]), measure(BASELINE)) for __ in range(PAIRS)]
        early, then, late, end = watch_service(tool, directory, [STRETCH, 2 * STRETCH, ROUNDS - STRETCH, ROUNDS])
    figures = [
        ("check against the baseline", statistics.median(check / baseline for check, baseline in pairs), 6),
        ("a late round's CPU time against an early one's", (end.cpu_s - late.cpu_s) / (then.cpu_s - early.cpu_s), 1.1),
        ("its memory at the end against that after 500 rounds", end.memory_mb / early.memory_mb, 1.02),
        ("its longest hold of another CPU, in ms", longest_hold_ms(100), 1),
        ("the same where the two sides never meet", longest_hold_ms(5, NEVER_MEETING), 1),
    ]
    for name, figure, most in figures:
        print(f"{name}: {figure:.2f} (at most {most})")
    sys.exit(any(figure > most for __, figure, most in figures))


if __name__ == "__main__":
    main()
