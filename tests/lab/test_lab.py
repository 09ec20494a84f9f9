"""The lab's own promises, on which the other tests' freedom from flakes and leftovers rests."""

import subprocess

import pytest

from tests.lab.lab import Lab
from tests.lab.waiting import wait_until

pytestmark = pytest.mark.system


@pytest.mark.alone
def test_guests_are_separate_and_end_with_their_owner(lab):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as owner:
        owned = Lab(lab.directory, owner.pid)
        first, second = owned.start("first", clocksource="hpet"), owned.start("second")
        first.put("/mark", b"")
        assert second.ssh("ls /mark", check=False) == ""
        assert second.clocksource == "tsc"

    wait_until(lambda: not first.machine.pid and not second.machine.pid, "the guests to end", timeout_s=30)


@pytest.mark.slow
def test_stalled_reboot_is_reset(lab):
    guest = lab.start("stalling")
    # For one boot only, init is a program that spins.
    guest.put("/stall", b"#!/bin/sh\nmount -o remount,rw /; rm /stall; sync; while :; do :; done\n", mode=0o755)
    guest.ssh("sed -i 's/maxcpus=1/& $stall/; 1i if [ -f /stall ]; then set stall=init=/stall; fi' /boot/grub/grub.cfg")

    guest.reboot()

    assert "The boot stalled" in guest.report()
    assert guest.ssh("nproc") == "2"
