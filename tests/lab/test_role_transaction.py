"""Killed runs, and become from an unprivileged user, in real guests."""

import json

import pytest

from tests.lab.image import UNPRIVILEGED_USER
from tests.lab.playbooks import Operator
from tests.lab.waiting import wait_until
from tests.support.controller import Ansible

pytestmark = pytest.mark.system

# An undo leaves a mark for the rest of its boot.
RECORDS = """find /run/timekeeping /var/lib/timekeeping -name '*.json' -exec grep -L '"undone": true' {} +"""
BOOT_FILES = "find /etc/default/grub* /boot/grub/grub.cfg -type f -exec cksum {} + | sort"


@pytest.mark.alone
def test_a_killed_run_with_a_late_skew_ends_rolled_back(lab, ansible):
    guest = lab.start("web1", clocksource="hpet")
    operator = Operator(ansible, guest)
    operator.kill_when(lambda: guest.clocksource == "tsc", soak=600)
    wait_until(lambda: not guest.ssh("pgrep python3", check=False), "the host to finish its step", 300, 1)
    guest.skew(1, 100_000)

    __, audited = operator.run("audit", audit_benchmark=False, audit_checks=False)
    assert (audited["facts"]["current"], audited["facts"]["advice"]["code"]) == ("tsc", "change_unverified")
    assert operator.outcome("remediate", "--become") == "2 rolled_back time_ran_backwards"
    # Two tests have proved the TSC wrong, so that stays on record, and keeps a nightly run from returning to it.
    record = json.loads(guest.ssh("cat /var/lib/timekeeping/record.json"))
    assert (guest.clocksource, record["pending"], record["fallback"]["wrong"]) == ("hpet", None, ["tsc"])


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
    assert '"pending": null' in guest.ssh("cat /var/lib/timekeeping/record.json")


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
