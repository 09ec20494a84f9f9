"""How often the audit calls this machine's time wrong, with its CPUs idle and with all of them loaded.

Usage: scripts/env python -m tests.benchmarks.false_wrong [guests]

With `guests`, the tool checks healthy lab guests instead, one with chrony and one with no daemon.
"""

import json
import os
import sys
import tempfile
from collections import Counter
from contextlib import nullcontext

from tests.lab.daemons import start_chrony
from tests.lab.lab import temporary_lab
from tests.support.controller import Ansible
from tests.support.measuring import busy
from tests.support.tool import tool_bytes

AUDITS = 100  # of each kind
GUEST_CHECKS = 25


def verdicts(ansible):
    host = {"ansible_connection": "local", "ansible_python_interpreter": sys.executable}
    inventory = ansible.inventory({f"audit{number}": dict(host) for number in range(AUDITS)})
    run = ansible.playbook("timekeeping.linux.audit", "-i", inventory, "--forks", "1")
    if run.code:
        sys.exit(run.output[-3000:])
    hosts = json.loads((ansible.directory / "clock-report/report.json").read_text())["hosts"]
    return Counter(entry["facts"]["correctness"]["verdict"] for entry in hosts.values())


def wrong_in_guests():
    wrong = 0
    for name in ("no daemon", "chrony"):
        with temporary_lab() as lab:
            guest = lab.start("web1")
            guest.put("/usr/local/bin/timekeeping", tool_bytes(), 0o755)
            if name == "chrony":
                start_chrony(guest)
            for load in ("idle", "loaded"):
                checks = [json.loads(guest.ssh("timekeeping --json", check=False)) for __ in range(GUEST_CHECKS)]
                counted = Counter(facts["correctness"]["verdict"] for facts in checks)
                print(f"{name}, {load}: {dict(counted)}", flush=True)
                wrong += counted["wrong"]
                guest.ssh("for cpu in 0 1; do systemd-run -q taskset -c $cpu sh -c 'while :; do :; done'; done")
    return wrong


def main():
    if sys.argv[1:] == ["guests"]:
        sys.exit(bool(wrong_in_guests()))
    wrong = 0
    for name, load in (("idle", nullcontext()), ("loaded", busy(os.sched_getaffinity(0), 900))):
        with load, tempfile.TemporaryDirectory() as directory:
            counted = verdicts(Ansible(directory))
        print(f"{name}: {dict(counted)}")
        wrong += counted["wrong"]
    sys.exit(bool(wrong))


if __name__ == "__main__":
    main()
