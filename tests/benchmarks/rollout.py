"""The controller's CPU time for a plan and for a rollout, against a ping of the same simulated hosts.

Usage: scripts/env python -m tests.benchmarks.rollout [cost|approved|batches] [--core oldest|pinned|newest]

A simulated host's modules run in the controller's own processes, so their time is subtracted. The figures in brackets
include it.
"""

import argparse
import re
import resource
import sys
import tempfile
from collections import Counter
from contextlib import contextmanager
from statistics import median

from tests.support.controller import COLLECTIONS, Ansible

HOSTS = 100
ONE_SLOW_IN = 5
ROUNDS = 3
FLEET_SIZES = (100, 800)
SLOW_HOSTS = 20
PING = [{"hosts": "all", "gather_facts": False, "tasks": [{"timekeeping.linux.ping": {}}]}]


@contextmanager
def fleet_of(core, size, slow):
    from tests.support.simulator.fleet import Fleet

    with tempfile.TemporaryDirectory() as directory:
        fleet = Fleet(Ansible(directory, core))
        fleet.ansible.environment["ANSIBLE_DISPLAY_SKIPPED_HOSTS"] = "true"
        for number in range(size):
            fleet.add(f"host{number}", current="hpet" if number >= size - slow else None)
        fleet.playbook(PING, "--limit", "host0")  # compiles the collection
        yield fleet


def cpu_seconds(fleet, playbook, *options, **variables):
    """The controller's own, that with the simulated hosts', and the output."""
    before, hosts_before = resource.getrusage(resource.RUSAGE_CHILDREN), hosts_seconds(fleet)
    run = fleet.playbook(playbook, *options, soak=0, **variables)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    if run.code or "fatal:" in run.output:
        sys.exit(run.output[-3000:])
    whole = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return whole - (hosts_seconds(fleet) - hosts_before), whole, run.output


def hosts_seconds(fleet):
    from tests.support.simulator.host import SimulatedHost

    return sum(SimulatedHost(host["simulated_root"]).state["cpu_s"] for host in fleet.variables.values())


def tasks_by_host(output):
    """Skipped tasks and includes count. The first host of a play also runs its run_once tasks."""
    hosts = re.findall(r"(?m)^(?:ok|changed|skipping): \[(\w+)", output)
    return Counter(hosts + re.findall(r"host\d+", " ".join(re.findall(r"(?m)^included: .* for (.*)$", output))))


def require_changed(output, number):
    if f"Rollout finished: {number} of" not in output:
        sys.exit(output[-3000:])


def cost(core):
    rounds = []
    for __ in range(ROUNDS):
        with fleet_of(core, HOSTS, HOSTS // ONE_SLOW_IN) as fleet:
            ping, whole_ping, __ = cpu_seconds(fleet, PING)
            plan, whole_plan, __ = cpu_seconds(fleet, "timekeeping.linux.remediate", "--check")
            rollout, whole, output = cpu_seconds(fleet, "timekeeping.linux.remediate")
            require_changed(output, HOSTS // ONE_SLOW_IN)
            rounds.append((ping, plan / ping, whole_plan / whole_ping, rollout / ping, whole / whole_ping))
    ping, plan, whole_plan, rollout, whole = map(median, zip(*rounds, strict=True))
    tasks = tasks_by_host(output)
    print(f"{HOSTS} hosts: ping {ping:.1f} CPU s")
    print(f"plan {plan:.2f} x ({whole_plan:.2f}; at most 2.5); rollout {rollout:.2f} x ({whole:.2f}; at most 6)")
    print(f"tasks: {tasks['host1']} for a fast host (at most 3), {tasks[f'host{HOSTS - 1}']} for a slow one (15)")


def approved(core):
    """A rollout that carries out a plan. A host's share must not grow with the size of the plan."""
    for size in FLEET_SIZES:
        with fleet_of(core, size, size // ONE_SLOW_IN) as fleet:
            ping, __, __ = cpu_seconds(fleet, PING)
            cpu_seconds(fleet, "timekeeping.linux.remediate", "--check", report_dir="plan")
            rollout, __, output = cpu_seconds(fleet, "timekeeping.linux.remediate", plan="plan/report.json")
            require_changed(output, size // ONE_SLOW_IN)
        print(f"{size} hosts: an approved plan {rollout / ping:.2f} x (at most 6)")


def batches(core):
    """The same hosts change in two batches and one at a time. The difference is the cost of the added batches."""
    for size in FLEET_SIZES:
        seconds = []
        for sizes in ("100%", "1"):
            with fleet_of(core, size, SLOW_HOSTS) as fleet:
                spent, __, output = cpu_seconds(fleet, "timekeeping.linux.remediate", batches=sizes)
                require_changed(output, SLOW_HOSTS)
                seconds.append(spent)
        print(f"{size} hosts: {(seconds[1] - seconds[0]) / (SLOW_HOSTS - 2):.2f} CPU s for each added batch")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="?", choices=["cost", "approved", "batches"])
    parser.add_argument("--core", default="pinned", choices=["oldest", "pinned", "newest"])
    options = parser.parse_args()
    sys.path.append(str(COLLECTIONS))
    for part in (cost, approved, batches):
        if options.part in (None, part.__name__):
            part(options.core)


if __name__ == "__main__":
    main()
