"""A simulated host: a directory of files, and a model of how the kernel picks its clocksource.

It reaches faults that no guest can be made to have, in a fraction of a guest's time. tests/lab has the real kernel.
"""

import json
import shutil
import uuid
from pathlib import Path

from ansible_collections.timekeeping.linux.plugins.module_utils._diagnosis.facts import diagnose
from ansible_collections.timekeeping.linux.plugins.module_utils._host.boot_args import parse_boot_args, tsc_disabled_by
from ansible_collections.timekeeping.linux.plugins.module_utils._host.boot_service import read_boot_service
from ansible_collections.timekeeping.linux.plugins.module_utils._host.log_scan import scan_log
from ansible_collections.timekeeping.linux.plugins.module_utils._host.machine import read_machine
from ansible_collections.timekeeping.linux.plugins.module_utils._host.observe import observe
from ansible_collections.timekeeping.linux.plugins.module_utils._host.sources import AVAILABLE, CURRENT
from ansible_collections.timekeeping.linux.plugins.module_utils._root import Root
from ansible_collections.timekeeping.linux.plugins.module_utils._switching.kernel import Kernel

from tests.support.hosts import BANNER, INVARIANT, WATCHDOG, probe, write_files

ENTRY = "boot/loader/entries/linux.conf"
JINJA = "{{ 6 * 7 }}"  # in a log line, where it must stay text
DEFAULTS = {
    "sources": ["tsc", "hpet", "acpi_pm"],
    "read_ns": {"tsc": 25.0},  # 600 for the others, which enter the kernel
    "tsc_test": "pass",
    "clock_test": "pass",
    "demote_on": None,  # "switch", or the number of looks at a host on tsc after which the watchdog strikes
    "lost_at": None,  # the task from which on it is unreachable
    "ignores_boot_files": False,
    "never_returns": False,
    "lost": False,
    "looks_on_tsc": 0,
    "boots": 0,
    "calls": [],
}


class SimulatedHost(Kernel):
    def __init__(self, directory):
        self.directory = Path(directory)
        super().__init__(Root(str(directory)))

    @classmethod
    def create(cls, directory, current=None, args="", kernel="6.1.0", **traits):
        line = f"root=/dev/vda1 ro {args}".strip()
        files = {
            "etc/os-release": "ID=debian\n",
            "usr/lib/systemd/systemd": "",
            "proc/cpuinfo": f"processor : 0\nflags : lm {INVARIANT}\n",
            "proc/sys/kernel/osrelease": kernel,
            "proc/cmdline": line,
            "etc/kernel/cmdline": f"{line}\n",
            "boot/loader/loader.conf": "timeout 2\n",
            ENTRY: f"title Linux\nlinux /vmlinuz\noptions {line}\n",
            "state.json": json.dumps({**DEFAULTS, **traits}),
        }
        host = cls(write_files(Path(directory), files))
        host.boot()
        if current:
            host.write_override(current)
        return host

    @property
    def state(self):
        return json.loads((self.directory / "state.json").read_text())

    def update(self, **changes):
        (self.directory / "state.json").write_text(json.dumps({**self.state, **changes}))

    @property
    def boot_line(self):
        return (self.directory / ENTRY).read_text().partition("options ")[2].strip()

    def files(self):
        """All that a change could touch."""
        tops = (self.directory / top for top in ("boot", "etc", "run", "sys", "var"))
        paths = (path for top in tops for path in top.rglob("*") if not path.is_dir())
        return {path: path.readlink() if path.is_symlink() else path.read_text() for path in paths}

    def boot(self):
        line = self.root.text("proc/cmdline") if self.state["ignores_boot_files"] else self.boot_line
        args = parse_boot_args(line.split())
        write_files(self.directory, {"proc/cmdline": line, "proc/sys/kernel/random/boot_id": str(uuid.uuid4())})
        shutil.rmtree(self.directory / "run/timekeeping", ignore_errors=True)
        listed = [name for name in self.state["sources"] if name != "tsc" or not tsc_disabled_by(args)]
        self.update(listed=listed, log=[BANNER], boots=self.state["boots"] + 1)
        self.write_override(read_boot_service(self.root) or args.source or "")

    def write_override(self, name):
        self.update(override=name)
        self._select()
        if name == "tsc" and self.state["demote_on"] == "switch":
            self.demote()

    def demote(self):
        state = self.state
        self.update(
            listed=[name for name in state["listed"] if name != "tsc"], log=[*state["log"], f"{WATCHDOG} {JINJA}"]
        )
        self._select()

    def _select(self):
        listed, override = self.state["listed"], self.state["override"]
        current = override if override in listed else listed[0]
        write_files(self.directory, {CURRENT: f"{current}\n", AVAILABLE: " ".join(listed) + " \n"})

    def holds(self, name, settle_s):
        return super().holds(name, 0)

    def observe(self):
        if self.current() == "tsc":
            self.update(looks_on_tsc=self.state["looks_on_tsc"] + 1)
            if self.state["demote_on"] == self.state["looks_on_tsc"] - 1:
                self.demote()
        read_ns = self.state["read_ns"].get(self.current())
        log = scan_log(["\n".join(self.state["log"]).encode()], "simulated")
        return observe(self.root, read_machine(self.root), log, probe("vdso" if read_ns else "syscall", read_ns))

    def facts(self):
        return diagnose(self.observe())
