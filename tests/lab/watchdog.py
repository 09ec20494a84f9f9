"""Runs beside each QEMU: resets a boot that hangs, whoever asked for it, and ends a guest whose owner died."""

import os
import sys
import time
from contextlib import suppress
from pathlib import Path

from tests.lab.machine import Machine
from tests.lab.qmp import Qmp

BOOTED = b"LAB-BOOTED"
PANICKED = b"Kernel panic"
MAX_RESETS = 2
# A hung guest spins, so QEMU's own CPU time tells it from one that a busy machine slows down. A boot takes 10 to 20 s.
STALL_CPU_S = 75
STALL_WALL_S = 300


def cpu_seconds(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    user, system = fields[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


class Boot:
    def __init__(self, machine, resets):
        self.machine = machine
        self.patience = 2**resets  # in case this machine is merely slow
        self.console_start = machine.console.stat().st_size
        self.cpu_start = cpu_seconds(machine.pid)
        self.wall_start = time.monotonic()

    def has_printed(self, text):
        return text in self.machine.console.read_bytes()[self.console_start :]

    def is_stalled(self):
        cpu_s = cpu_seconds(self.machine.pid) - self.cpu_start
        return cpu_s > STALL_CPU_S * self.patience or time.monotonic() - self.wall_start > STALL_WALL_S


def watch(machine, booting):
    owner = machine.owner
    resets = 0
    boot = Boot(machine, resets) if booting else None
    with Qmp(machine.directory / "watchdog.sock") as qmp:
        while owner is None or Path(f"/proc/{owner}").exists():
            if "RESET" in qmp.take_events():
                boot = Boot(machine, resets)
            elif boot and boot.has_printed(BOOTED):
                boot = None
            elif boot and (boot.has_printed(PANICKED) or boot.is_stalled()):
                if resets == MAX_RESETS:
                    print("The guest does not boot: ending it.", flush=True)
                    break
                print("The boot stalled: resetting the guest.", flush=True)
                qmp.execute("system_reset")
                resets += 1
            time.sleep(0.5)
    machine.stop()


if __name__ == "__main__":
    with suppress(ConnectionError, FileNotFoundError):  # QEMU has ended
        watch(Machine(sys.argv[1]), booting=sys.argv[2] == "booting")
