"""How often the audit calls this machine's time wrong, with its CPUs idle and with all of them loaded.

Usage: scripts/env python -m tests.benchmarks.false_wrong
"""

import json
import os
import sys
import tempfile
from collections import Counter
from contextlib import nullcontext

from tests.support.controller import Ansible
from tests.support.measuring import busy

AUDITS = 100  # of each kind


def verdicts(ansible):
    host = {"ansible_connection": "local", "ansible_python_interpreter": sys.executable}
    inventory = ansible.inventory({f"audit{number}": dict(host) for number in range(AUDITS)})
    run = ansible.playbook("timekeeping.linux.audit", "-i", inventory, "--forks", "1")
    if run.code:
        sys.exit(run.output[-3000:])
    hosts = json.loads((ansible.directory / "clock-report/report.json").read_text())["hosts"]
    return Counter(entry["facts"]["correctness"]["verdict"] for entry in hosts.values())


def main():
    wrong = 0
    for name, load in (("idle", nullcontext()), ("loaded", busy(os.sched_getaffinity(0), 900))):
        with load, tempfile.TemporaryDirectory() as directory:
            counted = verdicts(Ansible(directory))
        print(f"{name}: {dict(counted)}")
        wrong += counted["wrong"]
    sys.exit(bool(wrong))


if __name__ == "__main__":
    main()
