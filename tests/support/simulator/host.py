"""A simulated host: a directory of files, and a model of how the kernel picks its clocksource.

It reaches faults that no guest can be made to have, in a fraction of a guest's time. tests/lab has the real kernel.
"""

import json
import re
import shutil
import subprocess
import uuid
from pathlib import Path

from ansible_collections.timekeeping.linux.plugins.module_utils._diagnosis.facts import diagnose, published
from ansible_collections.timekeeping.linux.plugins.module_utils._host.boot_args import parse_boot_args, tsc_disabled_by
from ansible_collections.timekeeping.linux.plugins.module_utils._host.boot_service import read_boot_service
from ansible_collections.timekeeping.linux.plugins.module_utils._host.log_scan import scan_log
from ansible_collections.timekeeping.linux.plugins.module_utils._host.machine import read_machine
from ansible_collections.timekeeping.linux.plugins.module_utils._host.observe import observe
from ansible_collections.timekeeping.linux.plugins.module_utils._host.records import (
    ClockChecks,
    MeasuredRate,
    NtpStatus,
    WarpResult,
)
from ansible_collections.timekeeping.linux.plugins.module_utils._host.sources import AVAILABLE, CURRENT
from ansible_collections.timekeeping.linux.plugins.module_utils._measure.checks import rate_looks_wrong
from ansible_collections.timekeeping.linux.plugins.module_utils._measure.native import NATIVE_CODE_OFF
from ansible_collections.timekeeping.linux.plugins.module_utils._measure.warp.evidence import inconclusive_result
from ansible_collections.timekeeping.linux.plugins.module_utils._plain import plain
from ansible_collections.timekeeping.linux.plugins.module_utils._root import Root
from ansible_collections.timekeeping.linux.plugins.module_utils._switching.kernel import Kernel

from tests.support.hosts import BANNER, GUESS, INVARIANT, NO_PROOF, WATCHDOG, probe, write_files

ENTRY = "boot/loader/entries/linux.conf"
MENU = "boot/grub/grub.cfg"
JINJA = "{{ 6 * 7 }}"  # in a log line, where it must stay text
TSC_KHZ = 2_500_000
CALIBRATION = "tsc: Refined TSC clocksource calibration: 2500.000 MHz"
DEFAULTS = {
    "sources": ["tsc", "hpet", "acpi_pm"],
    "read_ns": {"tsc": 25.0},  # 600 for the others, which enter the kernel
    "tsc_test": "pass",
    "clock_test": "pass",  # it fails only on tsc
    "skewed": False,  # the TSC fails its test, and so does the clock while it is on tsc
    "derived_from_tsc": [],  # the sources that a skew reaches too
    "ppm": {},  # how much too fast each source runs
    "daemon": True,  # one that disciplines the clock
    "slewing_ppm": 0.0,
    "rtc": True,
    "calibration": [CALIBRATION],
    "provable": True,  # false as under a 32-bit Python
    "log": [],  # lines of every boot
    "demoted_by": None,  # the line with which every boot marks the TSC unstable, unless an argument prevents it
    "demote_on": None,  # "switch", or the number of looks at a host on tsc after which the watchdog strikes
    "lost_at": None,  # the call from which on it is unreachable
    "lost_after": None,  # the same, but that call still takes effect
    "dropped_at": None,  # the call that fails to connect, once
    "ignores_boot_files": False,
    "never_returns": False,
    "lost": False,
    "looks_on_tsc": 0,
    "clock_passed": None,  # in which boot, and on which source, the clock last passed its test
    "drained": False,
    "cpu_s": 0.0,  # what its modules have spent inside the controller's processes
    "boots": 0,
    "calls": [],
}


class SimulatedHost(Kernel):
    def __init__(self, directory):
        self.directory = Path(directory)
        super().__init__(Root(str(directory)))

    @classmethod
    def create(
        cls, directory, current=None, args="", kernel="6.1.0", flags=INVARIANT, online="0-1", files=(), **traits
    ):
        """It boots with systemd-boot, with Debian's GRUB for `grub=True`, or with nothing for `bootloader=None`."""
        line = f"root=/dev/vda1 ro {args}".strip()
        tree = {
            "usr/lib/systemd/systemd": "",
            "usr/bin/python3": "",
            "proc/cpuinfo": f"processor : 0\nflags : lm {flags}\n",
            "proc/sys/kernel/osrelease": kernel,
            "sys/devices/system/cpu/present": "0-1\n",
            "sys/devices/system/cpu/online": f"{online}\n",
        }
        if traits.get("grub"):
            from tests.support import boot  # only here: it needs pytest, which the other cores' Pythons lack

            directory = boot.Host(Path(directory), defaults=f'GRUB_CMDLINE_LINUX_DEFAULT="{args}"\n').root
        elif "bootloader" in traits:
            tree |= {"etc/os-release": "ID=debian\n", "proc/cmdline": line}
            traits["ignores_boot_files"] = True
        else:
            tree |= {
                "etc/os-release": "ID=debian\n",
                "proc/cmdline": line,
                "etc/kernel/cmdline": f"{line}\n",
                "boot/loader/loader.conf": "timeout 2\n",
                "boot/vmlinuz": "",
                ENTRY: f"title Linux\nlinux /vmlinuz\noptions {line}\n",
            }
        tree["state.json"] = json.dumps({**DEFAULTS, **traits})
        host = cls(write_files(Path(directory), tree | dict(files)))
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
        if self.state.get("grub"):
            return " ".join(re.search(r"(?m)^\s*linux \S+(.*)$", (self.directory / MENU).read_text())[1].split())
        return (self.directory / ENTRY).read_text().partition("options ")[2].strip()

    def regenerate(self):
        subprocess.run([self.directory / "usr/sbin/grub-mkconfig", "-o", self.directory / MENU], check=True)

    def files(self):
        """All that a change could touch."""
        tops = (self.directory / top for top in ("boot", "etc", "run", "sys", "usr/local", "var"))
        paths = (path for top in tops for path in top.rglob("*") if not path.is_dir())
        return {path: path.readlink() if path.is_symlink() else path.read_text() for path in paths}

    def boot(self):
        line = self.root.text("proc/cmdline") if self.state["ignores_boot_files"] else self.boot_line
        args = parse_boot_args(line.split())
        write_files(self.directory, {"proc/cmdline": line, "proc/sys/kernel/random/boot_id": str(uuid.uuid4())})
        shutil.rmtree(self.directory / "run/timekeeping", ignore_errors=True)
        state = self.state
        spared = {WATCHDOG: {"reliable", "nowatchdog"}, GUESS: {"reliable"}}.get(state["demoted_by"], set())
        demotion = [state["demoted_by"]] if state["demoted_by"] and not spared & set(args.tsc_options) else []
        listed = [name for name in state["sources"] if name != "tsc" or not (demotion or tsc_disabled_by(args))]
        self.update(
            listed=listed, logged=[BANNER, *state["calibration"], *state["log"], *demotion], boots=state["boots"] + 1
        )
        self.write_override(read_boot_service(self.root) or args.source or "")

    def write_override(self, name):
        self.update(override=name)
        self._select()
        if name == "tsc" and self.state["demote_on"] == "switch":
            self.demote()

    def demote(self):
        state = self.state
        self.update(
            listed=[name for name in state["listed"] if name != "tsc"], logged=[*state["logged"], f"{WATCHDOG} {JINJA}"]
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
        log = scan_log(["\n".join(self.state["logged"]).encode()], "simulated")
        path = "vdso" if read_ns and "vdso=0" not in self.root.text("proc/cmdline") else "syscall"
        seen = probe(path, read_ns) if self.state["provable"] else NO_PROOF
        return observe(self.root, read_machine(self.root), log, seen)

    def warp_test(self, source, verifies=True, native_code=True):
        if not native_code:
            return plain(inconclusive_result(NATIVE_CODE_OFF, []))
        state, current = self.state, self.current()
        skewed = state["skewed"] and (source == "tsc" or current in ("tsc", *state["derived_from_tsc"]))
        verdict = "fail" if skewed else state[f"{source}_test"]
        if (source, verdict, skewed) == ("clock", "fail", False) and current != "tsc":
            verdict = "pass"
        if verifies and (source, verdict) == ("clock", "pass"):
            self.update(clock_passed=[state["boots"], current])
        speed = (1e6 + self._ppm("tsc")) / (1e6 + self._ppm(current))
        frequency = {"tsc_khz": TSC_KHZ * speed, "tsc_khz_error_ppm": 20.0} if source == "tsc" else {}
        return plain(inconclusive_result(f"Simulated: {verdict}.", [])._replace(verdict=verdict, **frequency))

    def check_clock(self, options):
        state, ppm = self.state, self._ppm(self.current())
        found = ClockChecks(NtpStatus(True, ppm + state["slewing_ppm"]) if state["daemon"] else NtpStatus(False, 0.0))
        if options["checks"]:
            test = self.warp_test("clock", verifies=False, native_code=options["native_code"])
            found = found._replace(warp_test=WarpResult(**test))
        if options["rate"] or (options["checks"] and rate_looks_wrong(found)):
            return found._replace(
                **{"rate": MeasuredRate(ppm, 300.0, "rtc")} if state["rtc"] else {"rate_problem": "No RTC."}
            )
        return found

    def _ppm(self, source):
        return self.state["ppm"].get(source, 0.0)

    def facts(self):
        return published(diagnose(self.observe()))
