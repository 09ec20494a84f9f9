"""What a nightly run costs on hosts that need nothing: the facts, the role and a plan, against a ping and `setup`.

Usage: scripts/env python -m tests.benchmarks.idle [pinned|oldest|newest]

Every host is this machine, which must be on a fast clocksource. The role and the plan run in check mode.
"""

import resource
import sys
import tempfile
from pathlib import Path
from statistics import median
from xml.etree import ElementTree

from tests.support.controller import Ansible

ROUNDS = 20
PLAN_HOSTS, PLAN_ROUNDS = 20, 5
MOST_PINGS = {"facts": 1.6, "plan": 2.5}
LOCAL = {"ansible_connection": "local", "ansible_python_interpreter": sys.executable}
PING = {"ansible.builtin.ping": None}
STEPS = {
    "ping": PING,
    "setup": {"ansible.builtin.setup": None},
    "facts": {"timekeeping.linux.clocksource_facts": None},
    "role": {"ansible.builtin.import_role": {"name": "timekeeping.linux.clocksource"}},
}


def pings_of_each_step(ansible):
    """The median of each step's time, with all its tasks, against the ping of the same round."""
    rounds = [
        {"name": f"{number} {name}", "hosts": "all", "gather_facts": False, "tasks": [task]}
        for number in range(ROUNDS + 1)
        for name, task in STEPS.items()
    ]
    reports = ansible.directory / "times"
    ansible.environment.update(ANSIBLE_CALLBACKS_ENABLED="ansible.builtin.junit", JUNIT_OUTPUT_DIR=str(reports))
    run = ansible.playbook(rounds, "-i", ansible.inventory({"target": LOCAL}), "--check", "-e", "clocksource_runtime=1")
    del ansible.environment["ANSIBLE_CALLBACKS_ENABLED"]
    assert (run.code, run.output.count("unchanged (already_fast)")) == (0, ROUNDS + 1), run.output

    seconds = {name: [0.0] * (ROUNDS + 1) for name in STEPS}
    for case in ElementTree.parse(next(reports.iterdir())).iter("testcase"):
        number, name = case.get("name").removeprefix("[target] ").partition(":")[0].split()
        seconds[name][int(number)] += float(case.get("time"))
    # In the first round Ansible packs each module, once for the whole run.
    return {
        name: median(own / ping for own, ping in zip(times[1:], seconds["ping"][1:], strict=True))
        for name, times in seconds.items()
    }


def cpu_seconds(ansible, playbook, *options):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    run = ansible.playbook(playbook, *options)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    assert run.code == 0, run.output
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def pings_of_a_plan(ansible):
    """In CPU time, the hosts' own included."""
    fleet = ("-i", ansible.inventory({f"host{number}": LOCAL for number in range(PLAN_HOSTS)}))
    ping = [{"hosts": "all", "gather_facts": False, "tasks": [PING]}]
    return median(
        cpu_seconds(ansible, "timekeeping.linux.remediate", *fleet, "--check") / cpu_seconds(ansible, ping, *fleet)
        for __ in range(PLAN_ROUNDS)
    )


def main():
    with tempfile.TemporaryDirectory() as directory:
        ansible = Ansible(Path(directory), *sys.argv[1:2])
        pings = pings_of_each_step(ansible) | {"plan": pings_of_a_plan(ansible)}
    targets = MOST_PINGS | {"role": pings["setup"]}
    print(f"setup: {pings['setup']:.2f} pings")
    for name, most in targets.items():
        print(f"{name}: {pings[name]:.2f} pings (at most {most:.2f}): {'met' if pings[name] <= most else 'MISSED'}")
    sys.exit(any(pings[name] > most for name, most in targets.items()))


if __name__ == "__main__":
    main()
