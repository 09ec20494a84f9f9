"""One QEMU process. All that is known of it lies in its directory, so that any process can take it over."""

import json
import os
import shlex
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from tests.lab.errors import LabError
from tests.lab.qmp import Qmp
from tests.lab.tools import REPOSITORY, run
from tests.lab.waiting import wait_until


class Machine:
    def __init__(self, directory):
        self.directory = Path(directory)
        self.disk = self.directory / "disk.qcow2"
        self.console = self.directory / "console.log"
        self._pid_file = self.directory / "qemu.pid"
        self._settings = self.directory / "machine.json"

    def define(self, command, backing_disk, ssh_ports, owner):
        """`ssh_ports` is {guest address: local port}. The machine does not outlive the process `owner`, if given."""
        disk_format = backing_disk.suffix.lstrip(".")
        run("qemu-img", "create", "-q", "-f", "qcow2", "-F", disk_format, "-b", backing_disk, self.disk)
        self.console.touch()
        forwards = ",".join(f"hostfwd=tcp:127.0.0.1:{port}-{address}:22" for address, port in ssh_ports.items())
        arguments = [
            *command,
            *("-accel", "tcg,thread=multi", "-nodefaults", "-display", "none", "-device", "VGA"),
            *("-drive", f"file={self.disk},if=virtio,cache=unsafe"),
            *("-netdev", f"user,id=net,restrict=on,{forwards}"),
            *("-device", "virtio-net-pci,netdev=net,romfile="),
            *("-chardev", f"file,id=console,path={self.console},append=on", "-serial", "chardev:console"),
            *("-qmp", f"unix:{self.directory}/control.sock,server=on,wait=off"),
            *("-qmp", f"unix:{self.directory}/watchdog.sock,server=on,wait=off"),
            *("-pidfile", str(self._pid_file), "-daemonize", "-S"),
        ]
        self._settings.write_text(json.dumps({"arguments": arguments, "owner": owner}))

    @property
    def owner(self):
        return json.loads(self._settings.read_text())["owner"]

    @property
    def pid(self):
        """None unless it runs. The command line guards against a process id that was used again."""
        with suppress(OSError, ValueError):
            pid = int(self._pid_file.read_text())
            if bytes(self._pid_file) in Path(f"/proc/{pid}/cmdline").read_bytes():
                return pid
        return None

    def execute(self, command, arguments=None):
        with Qmp(self.directory / "control.sock") as qmp:
            return qmp.execute(command, arguments)

    def start(self, state=None):
        """Boot, or carry on from a file that `freeze` wrote."""
        arguments = json.loads(self._settings.read_text())["arguments"]
        if state:
            arguments += ["-incoming", f"exec:cat {shlex.quote(str(state))}"]
        run(*arguments)
        self._start_watchdog("running" if state else "booting")
        if state:
            wait_until(self._migrated, f"QEMU to load {state}")
        self.execute("cont")

    def freeze(self, state):
        """Pause, and write memory and devices to a file."""
        final, partial = shlex.quote(str(state)), shlex.quote(f"{state}.partial")
        self.execute("stop")
        self.execute("migrate-set-parameters", {"max-bandwidth": 1 << 40})
        self.execute("migrate", {"uri": f"exec:cat >{partial} && mv {partial} {final}"})
        wait_until(lambda: self._migrated() and state.exists(), f"QEMU to write {state}")

    def migrate_to(self, target, old_forward, new_forward):
        """The target takes over the disk, and runs without any library that was preloaded here."""
        arguments = json.loads(self._settings.read_text())["arguments"]
        arguments = arguments[next(at for at, word in enumerate(arguments) if word.startswith("qemu-system")) :]
        moved = [
            word if str(self.disk) in word else word.replace(str(self.directory), str(target.directory))
            for word in (word.replace(old_forward, new_forward) for word in arguments)
        ]
        target._settings.write_text(json.dumps({"arguments": moved, "owner": self.owner}))
        address = f"unix:{target.directory}/incoming.sock"
        run(*(word for word in moved if word != "-S"), "-incoming", address)
        target._start_watchdog("running")
        self.execute("migrate", {"uri": address})
        wait_until(self._migrated, "the migration")
        self.stop()

    def stop(self):
        pid = self.pid
        if pid is None:
            return
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGTERM)
            try:
                wait_until(lambda: _has_ended(pid), "QEMU to end", timeout_s=20, interval_s=0.02)
            except LabError:
                os.kill(pid, signal.SIGKILL)

    def _migrated(self):
        progress = self.execute("query-migrate")
        if progress.get("status") == "failed":
            raise LabError(f"QEMU could not move the guest's state: {progress.get('error-desc')}")
        return progress.get("status") == "completed"

    def _start_watchdog(self, phase):
        with open(self.directory / "watchdog.log", "a") as log:
            subprocess.run(
                ["setsid", "--fork", sys.executable, "-m", "tests.lab.watchdog", self.directory, phase],
                cwd=REPOSITORY,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                check=True,
            )


def _has_ended(pid):
    """With all its threads, so that its port and its disk are free. Nobody may reap it, so a zombie counts."""
    try:
        status = Path(f"/proc/{pid}/status").read_text()
    except OSError:
        return True
    return "State:\tZ" in status and "Threads:\t1\n" in status
