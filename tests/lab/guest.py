"""A running guest, and what tests do to one."""

import re
import shlex
import socket
import subprocess
import time
from pathlib import Path

from tests.lab.errors import GuestLost, LabError
from tests.lab.machine import Machine
from tests.lab.stream import set_tsc_offset
from tests.lab.waiting import wait_until

SYSFS = "/sys/devices/system/clocksource/clocksource0"
RTC = "/sys/class/rtc/rtc0/since_epoch"
BOOT_TIMEOUT_S = 900  # room for the watchdog to reset a stalled boot twice
# Attempts to connect are short, since one made before the network is up sits out its whole timeout.
ATTEMPT_S = 4
SLOW_ATTEMPT_S = 20  # the sshd of an inner guest, or of a busy one, can take longer than that to answer
SSH_FAILED = 255
GUEST_ADDRESS = "10.0.2.15"
HYPERVISOR_ADDRESS = "10.0.2.16"
# The arguments are sshd's processes. They go to another CPU than systemd's, or a guard that starts would starve them.
STOP_BALANCING = """#!/bin/sh -e
move() { cpus=$(taskset -p $2); taskset -p $1 $2; taskset -p ${cpus##* } $2; }
mkdir /run/cpuset
mount -t cgroup -o cpuset none /run/cpuset
echo 0 >/run/cpuset/cpuset.sched_load_balance
move 1 1
for process; do move 2 $process; done
"""
BALANCING_DROP_IN = "[Service]\nExecStartPost=-/usr/local/sbin/stop-balancing $MAINPID\n"

SSH_CONFIG = """\
HostName 127.0.0.1
Port {port}
User root
IdentityFile "{key}"
IdentitiesOnly yes
IdentityAgent none
BatchMode yes
StrictHostKeyChecking no
UserKnownHostsFile /dev/null
LogLevel ERROR
KexAlgorithms curve25519-sha256
ConnectTimeout 15
ServerAliveInterval 10
ServerAliveCountMax 6
ControlMaster auto
ControlPersist 300
ControlPath "{directory}/ssh-{port}-%r.sock"
"""


def free_port(other_than=None):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
        return free_port() if port == other_than else port


class Guest:
    def __init__(self, directory, ssh_config="ssh_config"):
        self.directory = Path(directory)
        self.name = self.directory.name
        self.machine = Machine(directory)
        self.ssh_config = self.directory / ssh_config

    def start(self, profile, disk, state=None, owner=None):
        """Boot from an overlay on `disk`, or resume `state`, and return once ssh answers."""
        key = profile.image() / "key"
        ports = {GUEST_ADDRESS: self._configure_ssh(key, free_port())}
        if profile.inner_guest:
            ports[HYPERVISOR_ADDRESS] = self.hypervisor._configure_ssh(key, free_port(ports[GUEST_ADDRESS]))
        self.machine.define(profile.qemu_command(), disk, ports, owner)
        self.machine.start(state)
        if profile.inner_guest:
            self.hypervisor._wait_for_boot(other_than=None)
            self.hypervisor.ssh(
                shlex.join(["inner-guest", *(["resume"] if state else ["start", *profile.inner_guest])])
            )
        self._wait_for_boot(other_than=None, attempt_s=SLOW_ATTEMPT_S if profile.inner_guest else ATTEMPT_S)

    def stop(self):
        self.hang_up()
        self.machine.stop()

    @property
    def hypervisor(self):
        """For an inner guest, the emulated machine that runs it."""
        return Guest(self.directory, "hypervisor_ssh_config")

    @property
    def variables(self):
        """Its inventory variables."""
        return {
            "ansible_connection": "ssh",
            "ansible_host": "127.0.0.1",
            "ansible_ssh_args": f"-F {shlex.quote(str(self.ssh_config))}",
            "ansible_ssh_timeout": 15,
            "ansible_pipelining": True,
            "ansible_python_interpreter": "/usr/bin/python3",
        }

    def ssh_command(self, *options):
        return ["ssh", "-F", str(self.ssh_config), *options, self.name]

    def ssh(self, command, stdin=b"", check=True, timeout=600):
        """A shell command's output, stripped."""
        done = subprocess.run(
            [*self.ssh_command(), command], input=stdin, capture_output=True, timeout=timeout, check=False
        )
        output = done.stdout.decode(errors="replace").strip()
        if check and done.returncode != 0:
            errors = done.stderr.decode(errors="replace")
            kind = GuestLost if done.returncode == SSH_FAILED else LabError
            raise kind(f"On {self.name}, `{command}` exited with {done.returncode}:\n{output}\n{errors}")
        return output

    def put(self, path, content, mode=0o644):
        self.ssh(f"install -D -m {mode:o} /dev/stdin {shlex.quote(path)}", stdin=content)

    def hang_up(self):
        """Close the shared ssh connections, which cannot survive a new QEMU."""
        for control in self.directory.glob("ssh-*.sock"):
            subprocess.run(self.ssh_command("-S", str(control), "-O", "exit"), capture_output=True, check=False)

    @property
    def clocksource(self):
        return self.ssh(f"cat {SYSFS}/current_clocksource")

    @property
    def available(self):
        return self.ssh(f"cat {SYSFS}/available_clocksource").split()

    @property
    def boot_id(self):
        return self.ssh("cat /proc/sys/kernel/random/boot_id")

    @property
    def uptime(self):
        return float(self.ssh("cat /proc/uptime").split()[0])

    def switch(self, name):
        self.ssh(f"echo {shlex.quote(name)} >{SYSFS}/current_clocksource")
        if self.clocksource != name:
            raise LabError(f"{self.name} did not take the clocksource {name}. It offers {self.available}.")

    def reboot(self):
        before = self.boot_id
        self.ssh("systemctl --no-block reboot", check=False)
        self.hang_up()
        self._wait_for_boot(other_than=before)

    def die_at_reboot(self):
        """Make it a host that never comes back: QEMU ends in place of the next reset."""
        self.machine.execute("set-action", {"reboot": "shutdown"})

    def skew(self, cpu, cycles):
        """Offset one vCPU's TSC until the next reboot; 0 undoes it. Breaks open ssh connections."""
        state = self.directory / "skewed.state"
        self.hang_up()
        self.machine.freeze(state)
        self.machine.stop()
        try:
            set_tsc_offset(state, cpu, cycles)
        finally:
            self.machine.start(state)
            state.unlink()
        self._wait_for_boot(other_than=None, attempt_s=SLOW_ATTEMPT_S)
        self.catch_up()

    def catch_up(self):
        """Sets the wall clock from the RTC, which went on while the guest was saved."""
        self.ssh(f"! seconds=$(cat {RTC}) || date -s @$seconds.5")

    def stop_balancing(self):
        """Leaves each process on its CPU, also after a reboot, and with its affinity as it was.

        A vCPU spins while it waits for the other, so two guests that use both are no quicker than one after the other.
        A kernel without the first version of cpusets goes on balancing.
        """
        self.put("/etc/systemd/system/ssh.service.d/balancing.conf", BALANCING_DROP_IN.encode())
        self.put("/usr/local/sbin/stop-balancing", STOP_BALANCING.encode(), 0o755)
        self.ssh("stop-balancing $(cat /run/sshd.pid) $PPID", check=False)

    def pause(self, seconds):
        self.machine.execute("stop")
        time.sleep(seconds)
        self.machine.execute("cont")

    def migrate_to(self, target):
        """Live, to a QEMU whose clocks are true. `target` is a guest that has not been started."""
        target.directory.mkdir()
        old_port, port = re.search(r"Port (\d+)", self.ssh_config.read_text())[1], free_port()
        settings = self.ssh_config.read_text().replace(old_port, str(port))
        target.ssh_config.write_text(settings.replace(str(self.directory), str(target.directory)))
        self.hang_up()
        self.machine.migrate_to(target.machine, f":{old_port}-", f":{port}-")
        target._wait_for_boot(other_than=None, attempt_s=SLOW_ATTEMPT_S)

    def sabotage(self, after_s=0):
        """Have the kernel's watchdog demote the TSC `after_s` seconds after it is next current. Returns at once."""
        self.ssh(f"systemd-run --quiet probe sabotage {after_s}")

    def report(self):
        """The end of its console, and what the watchdog did."""
        logs = [self.machine.console, self.directory / "watchdog.log"]
        return "\n".join(log.read_text(errors="replace")[-3000:] for log in logs if log.exists())

    def _configure_ssh(self, key, port):
        self.ssh_config.write_text(SSH_CONFIG.format(port=port, key=key, directory=self.directory))
        return port

    def _wait_for_boot(self, other_than, attempt_s=ATTEMPT_S):
        def answers():
            if self.machine.pid is None:
                raise LabError(f"QEMU ended while {self.name} was starting:\n{self.report()}")
            command = [*self.ssh_command("-o", f"ConnectTimeout={attempt_s}"), "cat /proc/sys/kernel/random/boot_id"]
            done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False)
            return done.returncode == 0 and done.stdout.strip() != other_than

        wait_until(answers, f"{self.name} to answer over ssh", BOOT_TIMEOUT_S, interval_s=0.3)
