"""Runs grub-mkconfig into a temporary file, never into the menu that boots."""

import os

from .._errors import Refusal, TimekeepingError
from .._storage.scratch import scratch_directory
from . import process
from .files import decode
from .system import System


def find(system: System) -> str:
    name = f"{system.grub}-mkconfig"
    program = system.program(name)
    if program is None:
        raise Refusal(f"GRUB's menu must be regenerated, and {name} is not installed.", "generator_missing")
    return program


def generate(program: str) -> str:
    """The new menu. With -o the generator also checks its syntax, but Debian's would copy it over the old one."""
    with scratch_directory() as scratch:
        output = os.path.join(scratch, "grub.cfg")
        outcome = process.run([program, "-o", output], "/", process.tool_environment(), process.TOOL_TIMEOUT_S)
        if not outcome.succeeded or not os.path.exists(output):
            raise TimekeepingError(
                f"{program} wrote no menu. It {outcome.ending}\n"
                "Fix that, most likely a script in /etc/grub.d, and try again.",
                "generator_failed",
            )
        with open(output, "rb") as file:
            return decode(file.read())
