"""Runs grub-mkconfig, away from the menu that boots."""

import os
import tempfile

from .._errors import Refusal, TimekeepingError
from .._root import Root
from . import process
from .files import decode

TIMEOUT_S = 900.0  # os-prober can take minutes on a host with many disks


def find(root: Root, family: str) -> str:
    program = "grub-mkconfig" if family == "debian" else "grub2-mkconfig"
    for directory in process.SYSTEM_PATH.split(":"):
        path = root.path(f"{directory}/{program}")
        if os.path.isfile(path) and os.access(path, os.X_OK):
            return path
    raise Refusal(f"GRUB's menu must be generated anew, and {program} is not installed.", "generator_missing")


def generate(program: str) -> str:
    """The new menu. With -o the generator also checks its syntax, but Debian's would copy it over the old one."""
    with tempfile.TemporaryDirectory(prefix="timekeeping-") as scratch:
        output = os.path.join(scratch, "grub.cfg")
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("GRUB_")}
        outcome = process.run([program, "-o", output], "/", dict(inherited, PATH=process.SYSTEM_PATH), TIMEOUT_S)
        if not outcome.succeeded or not os.path.exists(output):
            raise TimekeepingError(
                f"{program} wrote no menu. It {outcome.complaint}\n"
                "Every file was put back. Repair that, most likely a script in /etc/grub.d, and try again.",
                "generator_failed",
            )
        with open(output, "rb") as file:
            return decode(file.read())
