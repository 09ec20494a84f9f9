"""What the command-line tool and the guard cost on this machine. The guard only reports, into scratch paths.

Usage: scripts/env python -m tests.benchmarks.tool
"""

import os
import re
import socket
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from tests.lab.guest import free_port
from tests.support.measuring import PLUGINS, evaluate
from tests.support.tool import write_tool

PAIRS = 30
INTERVAL_S = 5
TIMED_ROUNDS = 36  # at that interval, since rounds that follow each other at once find warm caches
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


class Usage(NamedTuple):
    cpu_s: float
    memory_mb: float
    peak_mb: float


def measure(command):
    started = time.perf_counter()
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - started


def longest_hold_ms(tests, setup=""):
    expression = f"[run_warp_test('clock', 0.25, pace=BRIEF) for _ in range({tests})] and held"
    return max(evaluate(expression, setup=METERED + setup)) / 1e6


def watch_service(tool, directory, interval_s, marks, *more):
    """Its CPU seconds with its children's, and its memory now and at most in MB, after each of these rounds."""
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(address := f"{directory}/notify-{interval_s}-{len(more)}")
        options = [f"--every={interval_s}", f"--state-dir={directory}", f"--metrics={directory}/a.prom"]
        environment = os.environ | {"NOTIFY_SOCKET": address}
        with subprocess.Popen([*tool, "guard", "--action=report", *options, *more], env=environment) as service:
            try:
                return [usage_of(service.pid) for n in range(1, marks[-1] + 1) if manager.recv(4096) and n in marks]
            finally:
                service.terminate()


@contextmanager
def scraped():
    """An address, whose metrics are fetched once an interval: more often than the probes and Prometheus do together."""
    port, done = free_port(), threading.Event()

    def scrape():
        while not done.wait(INTERVAL_S):
            with suppress(OSError), socket.create_connection(("127.0.0.1", port)) as client:
                client.sendall(b"GET /metrics HTTP/1.0\r\n\r\n")
                client.makefile().read()

    threading.Thread(target=scrape, daemon=True).start()
    yield f"127.0.0.1:{port}"
    done.set()


def usage_of(pid):
    ticks = sum(map(int, Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:15]))
    memory = dict(re.findall(r"(Vm\w+):\s*(\d+)", Path(f"/proc/{pid}/status").read_text()))
    return Usage(ticks / os.sysconf("SC_CLK_TCK"), int(memory["VmRSS"]) / 1000, int(memory["VmHWM"]) / 1000)


def main():
    with tempfile.TemporaryDirectory() as directory:
        tool = [sys.executable, "-I", "-S", write_tool(Path(directory))]
        pairs = [(measure([*tool, "check"]), measure(BASELINE)) for __ in range(PAIRS)]
        first, last = watch_service(tool, directory, INTERVAL_S, [1, 1 + TIMED_ROUNDS])
        early, then, late, end = watch_service(tool, directory, 0, [STRETCH, 2 * STRETCH, ROUNDS - STRETCH, ROUNDS])
        with scraped() as address:
            pod_first, pod = watch_service(tool, directory, INTERVAL_S, [1, 1 + TIMED_ROUNDS], f"--listen={address}")
    figures = [
        ("check against the baseline", statistics.median(check / baseline for check, baseline in pairs), 6),
        ("the guard's share of a core, in percent", 100 * (last.cpu_s - first.cpu_s) / TIMED_ROUNDS / INTERVAL_S, 0.3),
        ("its peak memory, in MB", max(last.peak_mb, end.peak_mb), 25),
        ("a late round's CPU time against an early one's", (end.cpu_s - late.cpu_s) / (then.cpu_s - early.cpu_s), 1.1),
        ("its memory at the end against that after 500 rounds", end.memory_mb / early.memory_mb, 1.02),
        ("as a pod, its CPU in millicores", 1000 * (pod.cpu_s - pod_first.cpu_s) / TIMED_ROUNDS / INTERVAL_S, 10),
        ("as a pod, its peak memory, in MiB", pod.peak_mb / 1.024, 32),
        ("its longest hold of another CPU, in ms", longest_hold_ms(100), 1),
        ("the same where the two sides never meet", longest_hold_ms(5, NEVER_MEETING), 1),
    ]
    for name, figure, most in figures:
        print(f"{name}: {figure:.2f} (at most {most})")
    sys.exit(any(figure > most for __, figure, most in figures))


if __name__ == "__main__":
    main()
