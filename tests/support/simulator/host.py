"""A simulated host: a directory of files, and a model of how the kernel picks its clocksource.

It reaches faults that no guest can be made to have, in a fraction of a guest's time. tests/lab has the real kernel.
"""

import contextlib
import errno
import json
import os
import re
import shutil
import subprocess
import uuid
from pathlib import Path
from unittest import mock

from ansible_collections.timekeeping.linux.plugins.module_utils._change.host import Host
from ansible_collections.timekeeping.linux.plugins.module_utils._diagnosis.facts import diagnose, published
from ansible_collections.timekeeping.linux.plugins.module_utils._front_end import ANSIBLE
from ansible_collections.timekeeping.linux.plugins.module_utils._host.boot_args import parse_boot_args, tsc_disabled_by
from ansible_collections.timekeeping.linux.plugins.module_utils._host.machine import read_machine
from ansible_collections.timekeeping.linux.plugins.module_utils._host.sources import AVAILABLE, CURRENT, DIRECTORY
from ansible_collections.timekeeping.linux.plugins.module_utils._measure.native import NATIVE_CODE_OFF, NativeLoader
from ansible_collections.timekeeping.linux.plugins.module_utils._measure.warp.cpus import (
    online_cpus,
    reserved_cpus,
    select_cpus,
)
from ansible_collections.timekeeping.linux.plugins.module_utils._measure.warp.evidence import (
    Tally,
    Visit,
    inconclusive_result,
    judge,
)
from ansible_collections.timekeeping.linux.plugins.module_utils._measure.warp.source import Scale
from ansible_collections.timekeeping.linux.plugins.module_utils._observe import live
from ansible_collections.timekeeping.linux.plugins.module_utils._observe.files import observe
from ansible_collections.timekeeping.linux.plugins.module_utils._record.reading import read_record
from ansible_collections.timekeeping.linux.plugins.module_utils._root import Root
from ansible_collections.timekeeping.linux.plugins.module_utils._saved.log_scan import scan_log
from ansible_collections.timekeeping.linux.plugins.module_utils._units.installed import SELECT_SCRIPT, read_boot_unit

from tests.support.hosts import BANNER, GUESS, INVARIANT, NO_PROOF, WATCHDOG, probe, write_files
from tests.support.simulator.checker import SimulatedChecker
from tests.support.simulator.patrol import SimulatedPatrol

ENTRY = "boot/loader/entries/linux.conf"
MENU = "boot/grub/grub.cfg"
JINJA = "{{ 6 * 7 }}"  # text from a host, which must never be evaluated
CALIBRATION = "tsc: Refined TSC clocksource calibration: 2500.000 MHz"
DEFAULTS = {
    "sources": ["tsc", "hpet", "acpi_pm"],
    "read_ns": {"tsc": 25.0},  # 600 for the others, which enter the kernel
    "tsc_test": "pass",
    "clock_test": "pass",  # it fails only on tsc
    "skewed": False,  # the TSC fails its test, and so does the clock while it is on tsc
    "skewed_cpus": [1],
    "skew_ns": 40_000,
    "move_ns": 60_000,  # what it takes to move a process to another CPU
    "slow_cpus": [],  # those to which that takes 5 ms
    "cannot_test": None,  # why no process of a test can start
    "starved_on": [],  # the sources on which the clock's test is inconclusive, as on a busy host
    "slow_to_wake": False,  # the guard's shortest bursts show nothing, as in an emulated guest
    "verdicts": [],  # of the next warp tests, in place of the host's own
    "derived_from_tsc": [],  # the sources that a skew reaches too
    "ppm": {},  # how much too fast each source runs
    "daemon": "systemd-timesyncd",  # or chronyd, which alone can correct more than 500 ppm, or none
    "slewing_ppm": 0.0,  # by the daemon
    "hypervisor_slewing_ppm": 0.0,  # the RTC follows it
    "rtc_ppm": 0.0,  # how much too fast the RTC's own crystal runs
    "ahead_s": 0.0,
    "rtc": True,
    "rtc_read_s": 0.00002,
    "calibration": [CALIBRATION],
    "provable": True,  # false as under a 32-bit Python
    "log": [],  # lines of every boot
    "demoted_by": None,  # the line with which every boot marks the TSC unstable, unless an argument prevents it
    "demote_on": None,  # "switch", or the number of looks at a host on tsc after which the watchdog strikes
    "lost_at": None,  # the event that never comes, since the run is killed and the host is unreachable from then on
    "lost_after": None,  # the same, but that event still takes effect
    "fails_at": None,  # the event that the system refuses, once
    "ignores_boot_files": False,
    "never_returns": False,
    "lost": False,
    "looks_on_tsc": 0,
    "clock_passed": None,  # in which boot, and on which source, the clock last passed its test
    "drained": False,
    "cpu_s": 0.0,  # what its modules have spent inside the controller's processes
    "boots": 0,
    "calls": [],  # of modules, hooks and reboots
    "events": [],  # the same, and the engine's warp tests, switches and boot edits
}


class Killed(BaseException):
    pass


class SimulatedHost:
    def __init__(self, directory):
        self.directory, self.root = Path(directory), Root(str(directory))
        self.on_event = lambda name: None
        self.now, self.tested, self.logs_read, self.rates_measured = 10.0, [], 0, 0
        self.rtc_samples = 0
        self.rtc_s, self.asleep_s, self.set_by_s, self.brief_tests = 0.0, 0.0, 0.0, 0
        self.workers_ended = 0

    @classmethod
    def create(
        cls, directory, current=None, args="", kernel="6.1.0", flags=INVARIANT, online="0-1", files=(), **traits
    ):
        """It boots with systemd-boot, with Debian's GRUB for `grub=True`, or with nothing for `bootloader=None`."""
        line = f"root=/dev/vda1 ro {args}".strip()
        tree = {
            "usr/lib/systemd/systemd": "",
            "usr/bin/python3": "",
            "sys/class/dmi/id/product_uuid": f"{uuid.uuid4()}\n".upper(),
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
        paths = (path for top in tops for path in top.rglob("*") if not path.is_dir() and path.suffix != ".lock")
        return {path: path.readlink() if path.is_symlink() else path.read_text() for path in paths}

    def boot(self):
        line = self.root.text("proc/cmdline") if self.state["ignores_boot_files"] else self.boot_line
        if self.state.get("grub") and not self.state["ignores_boot_files"]:
            line = f"BOOT_IMAGE=/vmlinuz {line}"
        args = parse_boot_args(line.split())
        write_files(self.directory, {"proc/cmdline": line, "proc/sys/kernel/random/boot_id": str(uuid.uuid4())})
        state = self.state
        if state["boots"]:
            for name in ("run/timekeeping", "run/systemd/system"):
                shutil.rmtree(self.directory / name, ignore_errors=True)
        (self.directory / "run/systemd/system").mkdir(parents=True, exist_ok=True)
        spared = {WATCHDOG: {"reliable", "nowatchdog"}, GUESS: {"reliable"}}.get(state["demoted_by"], set())
        demotion = [state["demoted_by"]] if state["demoted_by"] and not spared & set(args.tsc_options) else []
        listed = [name for name in state["sources"] if name != "tsc" or not (demotion or tsc_disabled_by(args))]
        self.update(
            listed=listed, logged=[BANNER, *state["calibration"], *state["log"], *demotion], boots=state["boots"] + 1
        )
        self.write_override(args.source or "")
        if unit := read_boot_unit(self.root):
            self._run_boot_unit(unit)

    def _run_boot_unit(self, unit):
        """The real script. The sysfs file's time shows whether it wrote there."""
        place = self.directory if unit.follows_fallback else self.directory / DIRECTORY
        os.utime(self.directory / CURRENT, (0, 0))
        subprocess.run(["sh", self.directory / SELECT_SCRIPT, unit.source, place], capture_output=True, check=True)
        if (self.directory / CURRENT).stat().st_mtime:
            self.write_override(self.current())

    def current(self):
        return self.root.text(CURRENT)

    def record(self):
        return read_record(self.root)

    @contextlib.contextmanager
    def event(self, name):
        self.on_event(name)
        state = self.state
        self.update(events=[*state["events"], name])
        if state["fails_at"] == name:
            self.update(fails_at=None)
            raise OSError(errno.EIO, os.strerror(errno.EIO))
        self._lose_if(state["lost_at"] == name)
        yield
        self._lose_if(state["lost_after"] == name)

    def _lose_if(self, now):
        if now:
            self.update(lost=True)
            raise Killed

    def reconnect(self, **changes):
        self.update(lost=False, lost_at=None, lost_after=None, **changes)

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

    def observe(self):
        if self.current() == "tsc":
            self.update(looks_on_tsc=self.state["looks_on_tsc"] + 1)
            if self.state["demote_on"] == self.state["looks_on_tsc"] - 1:
                self.demote()
        read_ns = self.state["read_ns"].get(self.current())
        log = scan_log(["\n".join(self.state["logged"])], "simulated")
        path = "vdso" if read_ns and "vdso=0" not in self.root.text("proc/cmdline") else "syscall"
        seen = probe(path, read_ns) if self.state["provable"] else NO_PROOF
        return observe(self.root, read_machine(self.root), log, seen)

    def warp_test(self, source, cpus=None, include_isolated=False):
        """Made-up hand-offs between the CPUs that the real test would use, and the real verdict on them."""
        state, current = self.state, self.current()
        skewed = (state["skewed"] and source == "tsc") or self.runs_skewed()
        verdict = "fail" if skewed else state[f"{source}_test"]
        if (source, verdict, skewed) == ("clock", "fail", False) and current != "tsc":
            verdict = "pass"
        if source == "clock" and current in state["starved_on"]:
            verdict = "inconclusive"
        if state["verdicts"]:
            verdict = state["verdicts"][0]
            self.update(verdicts=state["verdicts"][1:])
        selection = select_cpus(online_cpus(self.root), set() if include_isolated else reserved_cpus(self.root), cpus)
        hub, *others = selection.chosen
        self.tested.append(selection.chosen)
        offset = {
            cpu: state["skew_ns"] * (verdict == "fail" and cpu in state["skewed_cpus"]) for cpu in selection.chosen
        }
        handoffs = 1 if verdict == "inconclusive" else 1000

        def visit(cpu, started):
            leads = (50 + offset[hub] - offset[cpu], 50 + offset[cpu] - offset[hub])
            return Visit(cpu, started, [Tally(handoffs, handoffs * (lead < 0), lead, 0, 20) for lead in leads], True)

        visits = {cpu: [visit(cpu, 0.0), visit(cpu, 1.0)] for cpu in others or [hub]}
        result = judge(hub, visits, selection.left_out, Scale(1.0, 1.0))
        if (source, result.verdict) == ("clock", "pass"):
            self.update(clock_passed=[state["boots"], current])
        khz, error_ppm = SimulatedChecker(self).tsc_frequency()
        return result._replace(tsc_khz=khz, tsc_khz_error_ppm=error_ppm) if source == "tsc" else result

    def runs_skewed(self):
        return self.state["skewed"] and self.current() in ("tsc", *self.state["derived_from_tsc"])

    def pass_time(self, seconds):
        """By its own clock."""
        self.now += seconds
        self.rtc_s += seconds / (1 + self.ppm_against_rtc() / 1e6)

    def pause(self, seconds):
        """Its clock stands still meanwhile."""
        self.rtc_s += seconds
        self.update(ahead_s=self.state["ahead_s"] - seconds)

    def ppm(self, source):
        return self.state["ppm"].get(source, 0.0)

    def ppm_against_rtc(self):
        state = self.state
        return self.ppm(self.current()) - state["hypervisor_slewing_ppm"] - state["rtc_ppm"]

    def rtc_behind_s(self):
        return self.state["ahead_s"] - self.state["rtc_ppm"] / 1e6 * self.now

    def facts(self):
        return published(diagnose(self.observe()._replace(checks=SimulatedChecker(self).cheap_checks())))

    def in_place_of_this_machine(self):
        """The product's one way to the machine that it runs on leads here meanwhile."""
        return mock.patch.object(live, "Instruments", lambda loader: SimulatedInstruments(self, loader))

    def for_engine(self, loader=None, front=ANSIBLE):
        with self.in_place_of_this_machine():
            return Host(loader or NativeLoader(), front)


class SimulatedInstruments:
    """A simulated kernel. The files and the locks are real."""

    def __init__(self, simulated, loader):
        self.root, self._simulated, self._loader = simulated.root, simulated, loader

    def observe(self, log):
        self._simulated.logs_read += log is None
        seen = self._simulated.observe()
        return seen._replace(log=log or seen.log)

    def cheap_checks(self):
        return self.checker().cheap_checks()

    def checker(self):
        return SimulatedChecker(self._simulated)

    def warp_test(self, source, options, pace, meanwhile):
        obstacle = self._simulated.state["cannot_test"] if self._loader.allowed else NATIVE_CODE_OFF
        if obstacle:
            return inconclusive_result(obstacle, [])
        with self._simulated.event("warp_test"):
            return self._simulated.warp_test(source, options.get("cpus"), options.get("include_isolated"))

    def patrol(self):
        return SimulatedPatrol(self._simulated, self)

    def benchmark(self, calls):
        return {"benchmark_error": "A simulated host has no costs."}

    def write_override(self, path, name):
        with self._simulated.event("switch"):
            self._simulated.write_override(name)

    def sleep(self, seconds):
        pass

    def uptime(self):
        return self._simulated.now
