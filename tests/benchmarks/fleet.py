"""The audit against a ping, the report against merely reading its hosts' results, and a large merge against a small.

Usage: scripts/env python -m tests.benchmarks.fleet [audit|report|merge|history] [--core oldest|pinned|newest]
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import time
import uuid
from concurrent.futures import ProcessPoolExecutor
from statistics import median
from typing import NamedTuple

from tests.support.controller import COLLECTIONS, Ansible

AUDIT_ROUNDS = {20: 3, 200: 1}
FACTS_ONLY = "clocksource_audit_benchmark=false clocksource_audit_checks=false"
REPORT_SIZES = (500, 5000)
REPORT_ROUNDS = 3
MERGE_SIZES = (2, 5000, 50_000)  # the first shows what starting Ansible takes
MERGE_ROUNDS = 3
MERGE_MOST_MB, MERGE_MOST_RATIO = 500, 12
HISTORY_MOST_RATIO = 2


class Cost(NamedTuple):
    seconds: float
    peak_mb: float  # of the largest process
    output: str
    cpu_seconds: float


def measure(ansible, *arguments):
    started = time.perf_counter()
    with subprocess.Popen(
        [ansible.bin / "ansible-playbook", *arguments],
        cwd=ansible.directory,
        env=ansible.environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    ) as process:
        output = process.stdout.read()
        __, status, usage = os.wait4(process.pid, 0)
    if status or "fatal:" in output:
        sys.exit(output[-3000:])
    return Cost(time.perf_counter() - started, usage.ru_maxrss / 1024, output, usage.ru_utime + usage.ru_stime)


def require_hosts(ansible, size):
    with open(ansible.directory / "clock-report" / "report.csv") as file:
        reported = sum(1 for __ in file) - 1
    if reported != size:
        sys.exit(f"The report has {reported} of {size} hosts.")


def audit(ansible):
    """Every host is this machine, over the local connection, with pipelining and the default of 5 forks."""
    ping = ansible.write("ping.yml", [{"hosts": "all", "gather_facts": False, "tasks": [{"ansible.builtin.ping": {}}]}])
    runs = {
        "ping": [ping],
        "audit, facts only (at most 1.6)": ["timekeeping.linux.audit", "-e", FACTS_ONLY],
        "audit (at most 2)": ["timekeeping.linux.audit"],
    }
    host = {"ansible_connection": "local", "ansible_python_interpreter": sys.executable}
    print(f"{'hosts':>5}  {'run':34} seconds  ms/host  peak MB  x ping")
    for size, rounds in AUDIT_ROUNDS.items():
        inventory = ansible.inventory({f"host{number}": dict(host) for number in range(size)})
        costs = [{name: measure(ansible, *run, "-i", inventory) for name, run in runs.items()} for __ in range(rounds)]
        require_hosts(ansible, size)
        for name in runs:
            seconds = median(cost[name].seconds for cost in costs)
            ratio = median(cost[name].seconds / cost["ping"].seconds for cost in costs)
            peak = max(cost[name].peak_mb for cost in costs)
            print(f"{size:5}  {name:34} {seconds:7.2f} {1000 * seconds / size:8.0f} {peak:8.0f} {ratio:7.2f}")


def report(ansible):
    """Simulated hosts, each with facts and a benchmark, and with callers where it is slow."""
    sys.path.append(str(COLLECTIONS))
    from tests.support.recorded import mixed_fleet, replay

    tasks = {
        "raw": {"read_results": {"raw": True}},
        "report": {"timekeeping.linux.clocksource_report": {}},
    }
    steps = [{"name": name, "run_once": True, **task} for name, task in tasks.items()] * REPORT_ROUNDS
    steps.append({"name": "hostvars", "run_once": True, "read_results": {"raw": False}})
    playbook = ansible.write("report.yml", [{"hosts": "all", "gather_facts": False, "tasks": steps}])

    print("hosts  report s  ms/host  peak MB  html MB  raw read s  x raw  hostvars read s  x hostvars  (at most 3)")
    for size in REPORT_SIZES:
        cost = measure(ansible, playbook, "-i", replay(ansible, mixed_fleet(size)))
        require_hosts(ansible, size)
        timed = re.findall(r"^SECONDS (\S+) (\w+)$", cost.output, re.MULTILINE)
        raw, written, templated = (
            median(float(seconds) for seconds, task in timed if task == name) for name in (*tasks, "hostvars")
        )
        html_mb = (ansible.directory / "clock-report" / "report.html").stat().st_size / 2**20
        print(
            f"{size:5} {written:9.2f} {1000 * written / size:8.2f} {cost.peak_mb:8.0f} {html_mb:8.1f} "
            f"{raw:11.2f} {written / raw:6.2f} {templated:16.2f} {written / templated:11.2f}"
        )


def write_earlier_report(path, size, seed):
    """As in a real fleet, each host has its own boot id, timings, log lines and test figures."""
    sys.path.append(str(COLLECTIONS))
    from ansible_collections.timekeeping.linux.plugins.plugin_utils._report import json_file
    from ansible_collections.timekeeping.linux.plugins.plugin_utils._report.commands import Invocation
    from ansible_collections.timekeeping.linux.plugins.plugin_utils._report.model import Report
    from ansible_collections.timekeeping.linux.plugins.plugin_utils._report.packing import packed

    from tests.support.recorded import NOW, host_of, mixed_hosts

    hosts = []
    for number, (name, variables) in enumerate(mixed_hosts(size, seed)):
        host = host_of(name, {**variables, "rack": f"r{number // 40}"}, ["zone", "rack"])
        if facts := host.records()["facts"]:
            facts["boot_id"] = str(uuid.UUID(int=number))
            facts["correctness"]["warp_test"]["handoffs"] = 100_000 + number
            for event in facts["kernel_log"]["events"]:
                event["line"] = f"[{number / 1e6:12.6f}] {event['line']}"
        hosts.append(packed(host))
    with open(path, "w") as file:
        file.writelines(json_file.render(Report(hosts, NOW, Invocation(""))))


def merge_playbook(ansible, merged, baseline):
    task = {"timekeeping.linux.clocksource_report": {"merge": [merged], "baseline": baseline}}
    return ansible.write("merge.yml", [{"hosts": "localhost", "gather_facts": False, "tasks": [task]}])


def merge(ansible):
    """Each host's source is drawn anew for the baseline, so most hosts have changed."""
    with ProcessPoolExecutor(2) as pool:  # elsewhere, since a child's peak memory starts at its parent's
        jobs = [
            pool.submit(write_earlier_report, ansible.directory / f"{name}-{size}.json", size, seed)
            for size in MERGE_SIZES
            for seed, name in enumerate(("baseline", "merged"))
        ]
        for job in jobs:
            job.result()

    costs = {size: [] for size in MERGE_SIZES}
    for size in MERGE_SIZES * MERGE_ROUNDS:
        playbook = merge_playbook(ansible, f"merged-{size}.json", f"baseline-{size}.json")
        costs[size].append(measure(ansible, playbook, "-i", "localhost,"))
        require_hosts(ansible, size)

    def without_start(size, kind):
        own, start = (median(getattr(cost, kind) for cost in costs[each]) for each in (size, MERGE_SIZES[0]))
        return own - start

    print(" hosts  each file MB  seconds  CPU seconds  peak MB  (seconds without Ansible's start)")
    peaks = {size: max(cost.peak_mb for cost in costs[size]) for size in MERGE_SIZES}
    __, small, large = MERGE_SIZES
    for size in (small, large):
        file_mb = (ansible.directory / f"merged-{size}.json").stat().st_size / 2**20
        seconds, cpu_seconds = (without_start(size, kind) for kind in ("seconds", "cpu_seconds"))
        print(f"{size:6} {file_mb:13.0f} {seconds:8.1f} {cpu_seconds:12.1f} {peaks[size]:8.0f}")
    ratio, cpu_ratio = (without_start(large, kind) / without_start(small, kind) for kind in ("seconds", "cpu_seconds"))
    print(f"{ratio:.1f} times the time (at most {MERGE_MOST_RATIO}), {cpu_ratio:.1f} times the CPU time")
    if ratio > MERGE_MOST_RATIO or peaks[large] > MERGE_MOST_MB:
        sys.exit(f"The merge misses its target: {MERGE_MOST_RATIO} times the time, within {MERGE_MOST_MB} MB.")


def history(ansible):
    """The largest merge into an empty directory, and then again, when it has a report to keep."""
    size = MERGE_SIZES[-1]
    with ProcessPoolExecutor(1) as pool:
        pool.submit(write_earlier_report, ansible.directory / "merged.json", size, 0).result()
    # The first compares with a file of the same size, so that both do the same but for the history.
    first, second = (
        measure(ansible, merge_playbook(ansible, "merged.json", baseline), "-i", "localhost,")
        for baseline in ("merged.json", "clock-report/report.json")
    )
    require_hosts(ansible, size)
    if len(list(ansible.directory.glob("clock-report/history/*/report.json"))) != 1:
        sys.exit("The first report was not kept.")
    for name, cost in {"empty directory": first, "with history": second}.items():
        print(f"{name:16} {cost.seconds:6.1f} s {cost.cpu_seconds:6.1f} CPU s {cost.peak_mb:5.0f} MB")
    ratio = second.seconds / first.seconds
    print(f"{ratio:.2f} times the time, {second.cpu_seconds / first.cpu_seconds:.2f} times the CPU time")
    if ratio > HISTORY_MOST_RATIO or max(first.peak_mb, second.peak_mb) > MERGE_MOST_MB:
        sys.exit(f"The history misses its target: {HISTORY_MOST_RATIO} times the time, within {MERGE_MOST_MB} MB.")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="?", choices=["audit", "report", "merge", "history"])
    parser.add_argument("--core", default="pinned", choices=["oldest", "pinned", "newest"])
    options = parser.parse_args()
    for part in (audit, report, merge, history):
        if options.part in (None, part.__name__):
            with tempfile.TemporaryDirectory() as directory:
                part(Ansible(directory, options.core))


if __name__ == "__main__":
    main()
