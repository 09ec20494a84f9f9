"""What each measuring module costs as a task, beside ping, as medians of paired runs; and its peak memory.

Usage: scripts/env python -m tests.benchmarks.task_cost [pinned|oldest|newest]
"""

import functools
import re
import sys
import tempfile
import venv
from pathlib import Path
from statistics import median
from xml.etree import ElementTree

from tests.support.controller import Ansible
from tests.support.measuring import memory_meter

ROUNDS = 30
PINGS = {"clocksource_facts": 1.5, "vdso_benchmark": 2, "time_warp_test": 5}  # the most that each may cost
PEAK_MB = 50


def task_seconds(ansible, python, names):
    """For each module, a list of (its time, the time of the ping just before it)."""
    one_round = [
        task for name in names for task in ({"ansible.builtin.ping": None}, {f"timekeeping.linux.{name}": None})
    ]
    ansible.environment.update(
        ANSIBLE_CALLBACKS_ENABLED="ansible.builtin.junit", JUNIT_OUTPUT_DIR=str(ansible.directory / "times")
    )
    host = {"ansible_connection": "local", "ansible_python_interpreter": python}
    play = {"hosts": "all", "gather_facts": False, "tasks": one_round * (ROUNDS + 1)}
    run = ansible.playbook([play], "-i", ansible.inventory({"target": host}))
    assert run.code == 0, run.output

    (report,) = (ansible.directory / "times").iterdir()
    seconds = [float(case.get("time")) for case in ElementTree.parse(report).iter("testcase")]
    assert len(seconds) == len(play["tasks"])
    report.unlink()
    del seconds[: len(one_round)]  # in the first round Ansible packs each module, once for the whole run
    pairs = list(zip(seconds[1::2], seconds[::2], strict=True))
    return {name: pairs[index :: len(names)] for index, name in enumerate(names)}


@functools.cache
def peak_mb(ansible, name):
    python, peaks_kb = memory_meter(ansible.directory / name)
    assert not ansible.module(name, python=python)["failed"]
    return max(peaks_kb()) / 1000


def main():
    met = []
    with tempfile.TemporaryDirectory() as directory:
        ansible = Ansible(Path(directory), *sys.argv[1:2])
        version = re.search(r"\[core (.*)\]", ansible.command("ansible", "--version").output)[1]
        print(f"ansible-core {version}, on a local connection, with pipelining")
        venv.create(f"{directory}/bare", symlinks=True)
        timed = [(name, "", pairs) for name, pairs in task_seconds(ansible, sys.executable, PINGS).items()]
        bare = task_seconds(ansible, f"{directory}/bare/bin/python", ["clocksource_facts"])
        for name, note, pairs in [*timed, ("clocksource_facts", " without cffi", bare["clocksource_facts"])]:
            ratio = median(ours / ping for ours, ping in pairs)
            ours_ms, ping_ms = (1000 * median(column) for column in zip(*pairs, strict=True))
            megabytes = peak_mb(ansible, name)
            met.append(ratio <= PINGS[name] and megabytes < PEAK_MB)
            print(
                f"{name + note:30} {ours_ms:4.0f} ms, ping {ping_ms:4.0f} ms: {ratio:.2f} x (target {PINGS[name]}); "
                f"{megabytes:.0f} MB (target {PEAK_MB}): {'met' if met[-1] else 'MISSED'}"
            )
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
