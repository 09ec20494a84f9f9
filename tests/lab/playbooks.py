"""Runs the playbooks on one guest, as an operator who logs in without privilege."""

import contextlib
import json
import os
import signal
import subprocess
from pathlib import Path

from tests.lab.image import UNPRIVILEGED_USER
from tests.lab.waiting import wait_until


class Operator:
    def __init__(self, ansible, guest, **variables):
        guest.put("/etc/sudoers.d/test", f"{UNPRIVILEGED_USER} ALL=(ALL) NOPASSWD: ALL\n".encode(), 0o440)
        self.ansible = ansible
        self.guest = guest
        self.variables = guest.variables | {"ansible_user": UNPRIVILEGED_USER} | variables
        self.inventory = ansible.inventory({guest.name: self.variables})

    def arguments(self, playbook, *options, **variables):
        settings = {
            f"clocksource_{name}": value
            for name, value in {"warp_test": {"duration": 30}, "soak": 0, **variables}.items()
        }
        return [f"timekeeping.linux.{playbook}", "-i", str(self.inventory), "-e", json.dumps(settings), *options]

    def run(self, playbook, *options, **variables):
        """The exit status, and the guest's entry in the report."""
        done = self.ansible.playbook(*self.arguments(playbook, *options, **variables))
        print(done.output)
        assert "DEPRECATION" not in done.output
        report = json.loads((self.ansible.directory / "clock-report/report.json").read_text())
        return done.code, report["hosts"][self.guest.name]

    def outcome(self, playbook, *options, **variables):
        code, host = self.run(playbook, *options, **variables)
        return f"{code} {host['result']['outcome']} {host['result']['code']}"

    def kill_when(self, condition, **variables):
        command = [self.ansible.bin / "ansible-playbook", *self.arguments("remediate", "--become", **variables)]
        place = {"cwd": self.ansible.directory, "env": self.ansible.environment, "stdin": subprocess.DEVNULL}
        with subprocess.Popen(command, start_new_session=True, **place) as controller:
            try:
                wait_until(lambda: controller.poll() is not None or condition(), "the moment to kill", 900, 0.2)
                assert controller.poll() is None, "the run ended by itself"
            finally:
                # Newer cores give each worker a session of its own.
                workers = Path(f"/proc/{controller.pid}/task").glob("*/children")
                for process in (controller.pid, *(int(word) for file in workers for word in file.read_text().split())):
                    with contextlib.suppress(ProcessLookupError):
                        os.kill(process, signal.SIGKILL)
