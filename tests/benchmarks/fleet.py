"""The audit against a ping of the same hosts, and the report against merely reading its hosts' results.

Usage: scripts/env python -m tests.benchmarks.fleet [audit|report] [--core oldest|pinned|newest]
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from statistics import median
from typing import NamedTuple

from tests.support.ansible import COLLECTIONS, Ansible

AUDIT_ROUNDS = {20: 3, 200: 1}
FACTS_ONLY = "clocksource_audit_benchmark=false clocksource_audit_checks=false"
REPORT_SIZES = (500, 5000)
REPORT_ROUNDS = 3


class Cost(NamedTuple):
    seconds: float
    peak_mb: float  # of the largest process
    output: str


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
        _, status, usage = os.wait4(process.pid, 0)
    if status or "fatal:" in output:
        sys.exit(output[-3000:])
    return Cost(time.perf_counter() - started, usage.ru_maxrss / 1024, output)


def require_hosts(ansible, size):
    reported = json.loads((ansible.directory / "clock-report" / "report.json").read_text())["summary"]["hosts"]
    if reported != size:
        sys.exit(f"The report has {reported} of {size} hosts.")


def audit(ansible):
    """Every host is this machine, over the local connection, with pipelining and the default of 5 forks."""
    ping = ansible.write("ping.yml", [{"hosts": "all", "gather_facts": False, "tasks": [{"ansible.builtin.ping": {}}]}])
    runs = {
        "ping": [ping],
        "audit, facts only (at most 1.6)": ["timekeeping.linux.audit", "-e", FACTS_ONLY],
        "audit (at most 2.3)": ["timekeeping.linux.audit"],
    }
    host = {"ansible_connection": "local", "ansible_python_interpreter": sys.executable}
    print(f"{'hosts':>5}  {'run':34} seconds  ms/host  peak MB  x ping")
    for size, rounds in AUDIT_ROUNDS.items():
        inventory = ansible.inventory({f"host{number}": dict(host) for number in range(size)})
        costs = [{name: measure(ansible, *run, "-i", inventory) for name, run in runs.items()} for _ in range(rounds)]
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


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="?", choices=["audit", "report"])
    parser.add_argument("--core", default="pinned", choices=["oldest", "pinned", "newest"])
    options = parser.parse_args()
    for part in (audit, report):
        if options.part in (None, part.__name__):
            with tempfile.TemporaryDirectory() as directory:
                part(Ansible(directory, options.core))


if __name__ == "__main__":
    main()
