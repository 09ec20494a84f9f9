"""Each profile is booted once and saved. A guest is a copy of that, up in about a second."""

import os
import shutil
import tempfile
from pathlib import Path

from tests.lab.cache import cached
from tests.lab.errors import LabError
from tests.lab.guest import Guest
from tests.lab.image import image
from tests.lab.profiles import PROFILES
from tests.lab.tools import run
from tests.lab.waiting import wait_until

HERE = Path(__file__).parent
PROBE = HERE / "probe.c"
ATTEMPTS = 3


def equip(guest):
    binary = guest.directory / "probe"
    run("gcc", "-O2", "-Wall", "-Werror", "-static", "-pthread", "-o", binary, PROBE)
    guest.put("/usr/local/bin/probe", binary.read_bytes(), mode=0o755)
    guest.ssh("systemctl is-system-running --wait && python3 -c 'import ctypes, json, subprocess, zipfile' && sync")


def boot_and_save(profile, directory):
    # Not in the cache, whose path may be too long for a socket.
    with tempfile.TemporaryDirectory(prefix="lab-") as scratch:
        guest = Guest(scratch)
        try:
            guest.start(profile, image(), image() / "disk.raw", owner=os.getpid())
            equip(guest)
            wait_until(lambda: guest.clocksource == profile.boots_on, f"{profile.boots_on} to be current", 15)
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
        # On a very busy machine a kernel may calibrate its TSC wrongly, and give it up.
        for attempts_left in reversed(range(ATTEMPTS)):
            try:
                return boot_and_save(profile, directory)
            except LabError:
                if not attempts_left:
                    raise
        return None

    sources = [path.read_bytes() for path in (PROBE, HERE / "states.py", HERE / "machine.py")]
    qemu = run("qemu-system-x86_64", "--version")
    return cached(name, (str(image()), profile.qemu_arguments(image()), qemu, sources), build)
