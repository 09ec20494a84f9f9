"""What the guard costs beside node_exporter. It only reports, into scratch paths.

Usage: scripts/env python -m tests.benchmarks.guard [beside [--chronyd] [--minutes N] | large]

With --chronyd, Debian's chronyd runs meanwhile with -x, which leaves the clock alone, and answers on loopback.
"""

import argparse
import os
import re
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import NamedTuple
from unittest import mock

from plugins.module_utils._change.host import Host
from plugins.module_utils._guard import order
from plugins.module_utils._guard.watch import Watch
from plugins.module_utils._host.records import Guard
from plugins.module_utils._measure.libc import Libc
from plugins.module_utils._measure.native import NativeLoader
from plugins.module_utils._measure.warp.workers import GENTLE, Workers
from tests.lab.daemons import unpacked
from tests.lab.guest import free_port
from tests.support.measuring import require
from tests.support.tool import write_tool

SCRAPE_S = 15
WARM_UP_S = 30
MOST_MB = 25
LARGE_CPUS, LARGE_ROUNDS, LARGE_MOST_MS = 256, 12, 10
SILENT = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
CHRONY = "local stratum 8\nport 0\nbindcmdaddress 127.0.0.1\nbindcmdaddress /\npidfile {0}/chronyd.pid\n"


class Usage(NamedTuple):
    cpu_s: float
    memory_mb: float


def usage_of(pid):
    """With its children, those that have ended too. A page that any of them share counts once."""
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()  # only the main thread starts any
    cpu_s = cpu_seconds_of(pid)
    mapped_files_kb = memory_kb(pid, "Rss") - memory_kb(pid, "Anonymous")
    kilobytes = mapped_files_kb + memory_kb(pid, "Pss_Anon")  # the processes' shares of a page add up to one
    for child in children:
        with suppress(OSError):  # it has just ended, and so counts below
            kilobytes += memory_kb(child, "Pss_Anon")
            cpu_s += cpu_seconds_of(child)
    ended_ticks = sum(map(int, Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[13:15]))
    cpu_s += ended_ticks / os.sysconf("SC_CLK_TCK")
    return Usage(cpu_s, kilobytes * 1024 / 1e6)


def cpu_seconds_of(pid):
    return time.clock_gettime((~int(pid) << 3) | 2)  # the kernel's clock of a whole process's CPU time


def memory_kb(pid, kind):
    return sum(map(int, re.findall(rf"(?m)^{kind}:\s*(\d+)", Path(f"/proc/{pid}/smaps_rollup").read_text())))


def scrape(port):
    with socket.create_connection(("127.0.0.1", port)) as client:
        client.sendall(b"GET /metrics HTTP/1.0\r\nAccept-Encoding: gzip\r\n\r\n")
        assert client.makefile("rb").read().split()[1] == b"200"


def beside(directory, options):
    """The pod is a second guard, which serves its metrics itself."""
    tool = [sys.executable, "-I", "-S", write_tool(directory), "guard", "--action=report", "--every=5"]
    ports = {"node_exporter": free_port(), "pod": free_port()}
    commands = {
        "node_exporter": [
            require("prometheus-node-exporter"),
            f"--web.listen-address=127.0.0.1:{ports['node_exporter']}",
            f"--collector.textfile.directory={directory}",
        ],
        "guard": [*tool, f"--state-dir={directory}", f"--metrics={directory}/timekeeping.prom"],
        "pod": [*tool, f"--state-dir={directory}/pod", f"--listen=127.0.0.1:{ports['pod']}"],
    }
    environment = dict(os.environ)
    if options.chronyd:
        chrony = unpacked("chrony")
        (directory / "chrony.conf").write_text(CHRONY.format(directory))
        commands = {
            "chronyd": [chrony / "usr/sbin/chronyd", "-x", "-d", "-u", "root", "-f", directory / "chrony.conf"],
            **commands,
        }
        environment["PATH"] += f":{chrony}/usr/bin"
    with ExitStack() as running:
        pids = {}
        for name, command in commands.items():
            process = running.enter_context(subprocess.Popen(command, env=environment, **SILENT))
            running.callback(process.terminate)
            pids[name] = process.pid
            time.sleep(2)  # so that the two guards do not take their turns together
        time.sleep(WARM_UP_S)
        samples = []
        for __ in range(options.minutes * 60 // SCRAPE_S + 1):
            for port in ports.values():
                scrape(port)
            samples.append({name: usage_of(pid) for name, pid in pids.items()})
            time.sleep(SCRAPE_S)

    cpu_s = {name: samples[-1][name].cpu_s - samples[0][name].cpu_s for name in pids}
    megabytes = {name: max(sample[name].memory_mb for sample in samples) for name in pids}
    for name in pids:
        share = cpu_s[name] / (60 * options.minutes)
        print(f"{name}: {share:.3%} of a core, {cpu_s[name] / cpu_s['node_exporter']:.2f} x; {megabytes[name]:.1f} MB")
    print(f"The guard may take 1 x, and {MOST_MB} MB.")
    return cpu_s["guard"] <= cpu_s["node_exporter"] and megabytes["guard"] <= MOST_MB


def as_a_large_host():
    """Every even CPU of that host is our first, and every odd one our second. So each move of a sweep is a real one."""
    ours, guard, last_asked = sorted(os.sched_getaffinity(0))[:2], os.getpid(), {}
    pin, current_cpu, visit = os.sched_setaffinity, Libc.current_cpu, Workers.visit

    def pin_on_ours(pid, cpus):
        if len(cpus) == 1:
            (last_asked[pid],) = cpus
            cpus = [ours[last_asked[pid] % 2]]
        pin(pid, cpus)

    def current_large_cpu(libc):
        real = ours.index(current_cpu(libc))
        return last_asked[0] if os.getpid() != guard and last_asked.get(0, -1) % 2 == real and 0 in last_asked else real

    def visit_on_ours(workers, hub, cpu, seconds):
        return visit(workers, hub % 2, 1 - hub % 2, seconds)._replace(cpu=cpu, stayed=True)

    patches = ExitStack()
    for owner, name, value in (
        (os, "sched_setaffinity", pin_on_ours),
        (Libc, "current_cpu", current_large_cpu),
        (Workers, "visit", visit_on_ours),
        (order, "online_cpus", lambda root: set(range(LARGE_CPUS))),
        (order, "cpus_kept_from_us", lambda root, online: set()),
    ):
        patches.enter_context(mock.patch.object(owner, name, value))
    return patches


def large(directory, options):
    settings = Guard(action="report", metrics=f"{directory}/timekeeping.prom")
    watch = Watch(Host(NativeLoader(), pace=GENTLE), settings, str(directory), lambda line: None)
    watch.round()
    watch._checks.order.close()  # its next workers see the large host
    rounds = []
    with as_a_large_host():
        watch.round()
        workers = Path(f"/proc/self/task/{os.getpid()}/children").read_text().split()
        for __ in range(LARGE_ROUNDS):
            before = sum(map(cpu_seconds_of, [os.getpid(), *workers]))
            time.sleep(settings.interval)
            watch.round()
            spent = sum(map(cpu_seconds_of, [os.getpid(), *workers])) - before
            rounds.append((spent, len(watch._checks.order.uncovered), watch._checks.was_brief))
    routine = sorted(1000 * seconds for seconds, __, was_brief in rounds if was_brief)
    median_ms, uncovered = routine[len(routine) // 2], max(count for __, count, __ in rounds)
    print(f"{LARGE_CPUS} CPUs: a routine round takes {median_ms:.1f} ms (at most {LARGE_MOST_MS})")
    print(f"{len(routine)} of {len(rounds)} rounds were routine, and none left more than {uncovered} CPUs uncovered")
    return median_ms <= LARGE_MOST_MS


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="?", choices=["beside", "large"])
    parser.add_argument("--chronyd", action="store_true")
    parser.add_argument("--minutes", type=int, default=10)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        met = [part(Path(directory), options) for part in (large, beside) if options.part in (None, part.__name__)]
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
