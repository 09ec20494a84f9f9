"""Killed runs, and become from an unprivileged user, in real guests."""

import contextlib
import json
import os
import signal
import subprocess
from pathlib import Path

import pytest

from tests.lab.image import UNPRIVILEGED_USER
from tests.lab.waiting import wait_until
from tests.support.ansible import Ansible

pytestmark = [pytest.mark.system, pytest.mark.alone]

RECORDS = "find /run/timekeeping /var/lib/timekeeping -type f ! -name undone.json"
BOOT_FILES = "find /etc/default/grub* /boot/grub/grub.cfg -type f -exec cksum {} + | sort"


class Operator:
    """Runs the playbooks on one guest, logged in without privilege."""

    def __init__(self, ansible, guest, **variables):
        guest.put("/etc/sudoers.d/test", f"{UNPRIVILEGED_USER} ALL=(ALL) NOPASSWD: ALL\n".encode(), 0o440)
        self.ansible, self.guest = ansible, guest
        self.inventory = ansible.inventory(
            {guest.name: guest.variables | {"ansible_user": UNPRIVILEGED_USER} | variables}
        )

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


def test_a_killed_run_with_a_late_skew_ends_rolled_back(lab, ansible):
    guest = lab.start("web1", clocksource="hpet")
    operator = Operator(ansible, guest)
    operator.kill_when(lambda: guest.clocksource == "tsc")
    guest.skew(1, 100_000)

    _, audited = operator.run("audit", audit_benchmark=False)
    assert (audited["facts"]["current"], audited["facts"]["advice"]["code"]) == ("tsc", "change_unverified")
    assert operator.outcome("remediate", "--become") == "2 rolled_back time_ran_backwards"
    assert (guest.clocksource, guest.ssh(RECORDS, check=False)) == ("hpet", "")


@pytest.mark.slow
def test_a_run_killed_during_the_reboot_is_finished_and_undrained(lab, ansible):
    guest = lab.start("web1", clocksource="hpet")
    operator, first_boot = Operator(ansible, guest), guest.boot_id
    hooks = {
        f"{when}_reboot": ansible.write(f"{when}.yml", [{"ansible.builtin.raw": command}]).name
        for when, command in (("before", "touch /drained"), ("after", "rm /drained"))
    }
    variables = {"persist": True, "reboot": True, **hooks}
    operator.kill_when(lambda: not guest.ssh("echo up", check=False), **variables)
    wait_until(lambda: guest.ssh("ls /drained", check=False) and guest.boot_id != first_boot, "the new boot", 900, 1)
    second_boot = guest.boot_id

    assert operator.outcome("remediate", "--become", **variables) == "0 changed persisted"
    assert (guest.clocksource, guest.boot_id, guest.ssh("ls /drained", check=False)) == ("tsc", second_boot, "")
    assert "pending.json" not in guest.ssh(RECORDS, check=False)


@pytest.mark.slow
@pytest.mark.parametrize("core", ["oldest", "newest"])
def test_audit_fix_enforce_and_undo_with_become(lab, tmp_path, core):
    """Without pipelining and with interpreter discovery, which the other scenarios leave out."""
    guest = lab.start("web1", clocksource="hpet")
    operator = Operator(Ansible(tmp_path, core), guest, ansible_pipelining=False, ansible_python_interpreter="auto")
    original = guest.ssh(BOOT_FILES)
    assert operator.run("audit", "--become", audit_benchmark=False)[1]["facts"]["verdict"] == "slow"
    assert operator.outcome("remediate", persist=True) == "2 failed needs_root"

    assert operator.outcome("remediate", "--become", persist=True) == "0 changed persisted"
    guest.ssh("rm /etc/default/grub.d/zz-timekeeping.cfg && update-grub")
    assert operator.outcome("remediate", "--become", persist=True, tsc_reliable=False) == "0 changed persisted"
    menu = guest.ssh("grep -m1 '^\\s*linux' /boot/grub/grub.cfg")
    assert (guest.clocksource, "clocksource=tsc" in menu, "tsc=reliable" in menu) == ("tsc", True, False)

    assert operator.outcome("revert", "--become") == "0 changed reverted"
    assert (guest.clocksource, guest.ssh(BOOT_FILES), guest.ssh(RECORDS, check=False)) == ("hpet", original, "")
    assert guest.ssh(f"ls ~{UNPRIVILEGED_USER}/.ansible/tmp", check=False) == ""
