"""Each profile is booted once and saved. A guest is a copy of that, up in about a second."""

import os
import shutil
import tempfile
from pathlib import Path

from tests.lab.cache import cached
from tests.lab.errors import LabError
from tests.lab.guest import Guest
from tests.lab.profiles import PROFILES
from tests.lab.tools import run
from tests.lab.waiting import wait_until

HERE = Path(__file__).parent
PROBE = HERE / "probe.c"
ATTEMPTS = 3


def equip(guest, profile):
    if profile.setup:
        guest.ssh(profile.setup)
        guest.reboot()
    if profile.architecture == "x86_64":  # the probe is for x86, and the arm64 image has no systemd
        binary = guest.directory / "probe"
        run("gcc", "-O2", "-Wall", "-Werror", "-static", "-pthread", "-o", binary, PROBE)
        guest.put("/usr/local/bin/probe", binary.read_bytes(), mode=0o755)
        guest.ssh("systemctl is-system-running --wait")
    guest.ssh("python3 -c 'import ctypes, json, subprocess, zipfile' && sync")


def boot_and_save(profile, directory):
    # Not in the cache, whose path may be too long for a socket.
    with tempfile.TemporaryDirectory(prefix="lab-") as scratch:
        guest = Guest(scratch)
        try:
            guest.start(profile, profile.image() / "disk.raw", owner=os.getpid())
            equip(guest, profile)
            wait_until(lambda: guest.clocksource == profile.boots_on, f"{profile.boots_on} to be current", 15)
            if profile.inner_guest:
                guest.hypervisor.ssh("inner-guest pause")  # QEMU cannot save a CPU that is inside a guest
            guest.hang_up()
            guest.machine.freeze(directory / "memory.state")
        except LabError as error:
            raise LabError(f"{error}\n{guest.report()}") from None
        finally:
            guest.stop()
        shutil.move(guest.machine.disk, directory / "disk.qcow2")


def saved_state(name):
    """A directory with the profile's memory.state and disk.qcow2."""
    profile = PROFILES[name]

    def build(directory):
        # On a very busy machine a kernel may calibrate its TSC wrongly, and mark it unstable.
        for attempts_left in reversed(range(ATTEMPTS)):
            try:
                return boot_and_save(profile, directory)
            except LabError:
                if not attempts_left:
                    raise
        return None

    sources = [path.read_bytes() for path in (PROBE, HERE / "states.py", HERE / "machine.py")]
    command = profile.qemu_command()
    machine = (str(profile.image()), command, run(command[0], "--version"))
    return cached(name, (machine, profile.inner_guest, profile.setup, sources), build)
