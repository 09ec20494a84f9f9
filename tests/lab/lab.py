"""A set of named guests that live in one directory and end together."""

import os
import shutil
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

from tests.lab.errors import GuestLost, LabError
from tests.lab.guest import Guest
from tests.lab.profiles import PROFILES
from tests.lab.states import saved_state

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
        if clocksource:
            guest.switch(clocksource)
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
