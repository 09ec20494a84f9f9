"""A set of named guests that live in one directory and end together."""

import os
import shutil
import tempfile
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

from tests.lab.bytecode import send_bytecode
from tests.lab.errors import GuestLost, LabError
from tests.lab.guest import Guest
from tests.lab.profiles import DIRECT_ARGUMENTS, PROFILES
from tests.lab.states import saved_state
from tests.lab.tools import run
from tests.lab.waiting import wait_until

OWNER_VARIABLE = "TIMEKEEPING_LAB_OWNER"  # hands the owner on to the command line
FROZEN_TRIES = 3


class Lab:
    def __init__(self, directory, owner=None):
        """Guests end with the process `owner`, if there is one."""
        self.directory = Path(directory).absolute()
        self.owner = owner

    def start(self, name, profile="invariant", clocksource=None):
        """A fresh guest, switched at run time to `clocksource` if that is given."""
        state = saved_state(profile)
        guest = Guest(self.directory / name)
        if guest.machine.pid:
            raise LabError(f"A guest named {name} already runs in {self.directory}.")
        guest.directory.mkdir(parents=True, exist_ok=True)
        guest.start(PROFILES[profile], state / "disk.qcow2", state / "memory.state", self.owner)
        guest.catch_up()
        send_bytecode(guest)
        if os.environ.get("PYTEST_XDIST_WORKER"):  # another guest runs beside it
            guest.stop_balancing()
        if clocksource:
            guest.switch(clocksource)
        return guest

    def boot_with_scaled_clocks(self, name, monotonic=1.0, wall=1.0):
        """Its timers run at the speed `monotonic`, and its RTC at `wall`, or with the timers if that is 1."""
        guest = Guest(self.directory / name)
        guest.directory.mkdir(parents=True)
        library = guest.directory / "scaled_clocks.so"
        run(
            "gcc",
            "-O2",
            "-Wall",
            "-Werror",
            "-shared",
            "-fPIC",
            "-o",
            library,
            Path(__file__).parent / "scaled_clocks.c",
        )
        profile = replace(
            PROFILES["invariant"],
            launcher=("env", f"LD_PRELOAD={library}", f"MONOTONIC_SPEED={monotonic}", f"WALL_SPEED={wall}"),
            machine=("-rtc", "clock=vm") if wall == 1 else (),
            kernel_arguments=f"{DIRECT_ARGUMENTS} tsc=nowatchdog",
        )
        guest.start(profile, profile.image() / "disk.raw", owner=self.owner)
        wait_until(lambda: guest.clocksource == "tsc", "tsc to be current")
        return guest

    def run_unless_frozen(self, name, profile, scenario):
        """QEMU sometimes freezes an inner guest. Only then does `scenario` get a fresh one, and never for ever."""
        for tries_left in reversed(range(FROZEN_TRIES)):
            try:
                guest = self.start(name, profile)
                try:
                    return scenario(guest)
                except AssertionError:
                    guest.ssh("true")  # a frozen guest also fails the checks of an Ansible run
                    raise
            except GuestLost as error:
                if not tries_left:
                    raise
                print(f"{name} froze, and is started again: {error}")
                self.destroy()
        return None

    def guest(self, name):
        if name not in self.guests:
            raise LabError(f"No guest is named {name} in {self.directory}. Those there: {list(self.guests)}.")
        return self.guests[name]

    @property
    def guests(self):
        return {path.parent.name: Guest(path.parent) for path in sorted(self.directory.glob("*/ssh_config"))}

    @property
    def hosts(self):
        """{name: inventory variables}"""
        return {name: guest.variables for name, guest in self.guests.items()}

    def destroy(self):
        with ExitStack() as steps:  # each is tried, whatever became of the others
            for guest in self.guests.values():
                steps.callback(shutil.rmtree, guest.directory)
                steps.callback(guest.stop)


@contextmanager
def temporary_lab():
    # A short path, since those of sockets are limited to 107 bytes.
    with tempfile.TemporaryDirectory(prefix="lab-") as directory:
        lab = Lab(directory, owner=os.getpid())
        try:
            yield lab
        finally:
            lab.destroy()
