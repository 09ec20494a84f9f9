"""Observes, checks and diagnoses the host that we run on. The modules, the tool and the guard share this."""

import functools
import os
import time
from typing import TYPE_CHECKING, Any, Callable, Dict, Mapping, Optional, Sequence

from .._diagnosis.facts import Facts, diagnose
from .._front_end import ANSIBLE, FrontEnd
from .._host.machine import read_machine
from .._host.records import ClockChecks, KernelLog, Observation, WarpResult
from .._limits import OFFSET_LIMIT_S
from .._logs.live_log import read_live_log
from .._measure.cheap_checks import read_cheap_checks
from .._measure.native import NativeLoader
from .._measure.probe import probe_clock
from .._root import Root
from .files import observe

if TYPE_CHECKING:
    from .._measure.checks import Checker
    from .._measure.warp.patrol import Patrol
    from .._measure.warp.workers import Pace

# pylint: disable=import-outside-toplevel  # a host compiles every import on every run, and plain facts run no check


class Instruments:
    """Holds every access to the running machine. The simulator replaces this class, and nothing else."""

    def __init__(self, loader: NativeLoader) -> None:
        self.root = Root()
        self._loader = loader

    def observe(self, log: Optional[KernelLog]) -> Observation:
        probe = probe_clock(self._loader)
        uname = os.uname()
        machine = read_machine(self.root, uname.machine, uname.release)
        seen = observe(self.root, machine, log or read_live_log(), probe)
        return seen._replace(gathered_at=time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()))

    def cheap_checks(self) -> ClockChecks:
        """Returns the time daemon's correction and the stolen CPU time. Neither needs a measurement."""
        return read_cheap_checks(self.root)

    def checker(self) -> "Checker":
        """Returns what checks the clock's rate and offset."""
        from .._measure.checks import Checker

        return Checker(self._loader)

    def warp_test(
        self, source: str, options: Mapping[str, Any], pace: Optional["Pace"], meanwhile: Optional[Callable[[], object]]
    ) -> WarpResult:
        from .._measure.warp.schedule import run_warp_test
        from .._measure.warp.workers import THOROUGH

        return run_warp_test(
            source,
            options.get("duration"),
            options.get("cpus"),
            bool(options.get("include_isolated")),
            loader=self._loader,
            pace=pace or THOROUGH,
            meanwhile=meanwhile,
        )

    def patrol(self) -> "Patrol":
        """Returns what runs the guard's sweeps and brief warp tests."""
        from .._measure.warp.patrol import Patrol

        return Patrol(self._loader)

    def benchmark(self, calls: Sequence[str]) -> Dict[str, Any]:
        from .._measure.benchmark import try_benchmark

        return try_benchmark(self._loader, calls)

    def write_override(self, path: str, name: str) -> None:
        """Writes a clocksource's name to a sysfs file. It adds a newline, since writing no bytes would do nothing."""
        with open(path, "wb", buffering=0) as file:
            file.write(name.encode("ascii") + b"\n")

    def sleep(self, seconds: float) -> None:
        time.sleep(seconds)

    def uptime(self) -> float:
        return time.monotonic()


class LiveHost:
    """Observes and tests the running host, without changing it."""

    def __init__(self, loader: NativeLoader, front: FrontEnd = ANSIBLE, pace: Optional["Pace"] = None) -> None:
        self.instruments = Instruments(loader)
        self.root = self.instruments.root
        self.front = front
        self.max_offset_s = OFFSET_LIMIT_S
        self._pace = pace

    def examine(self, warp_options: Optional[Mapping[str, Any]] = None, rate: bool = False) -> Observation:
        """Observes the host. `warp_options`, even if empty, add the time checks. `rate` forces measuring the rate."""
        # The warp test must pause between its rounds, which is time enough to observe the host.
        observe_once = functools.lru_cache(1)(self.observe)
        test = None
        if warp_options is not None:
            test = self.instruments.warp_test("clock", warp_options, self._pace, observe_once)
        seen = observe_once()
        checks = self.instruments.checker().run(seen, test, rate) if test or rate else self.instruments.cheap_checks()
        return seen._replace(checks=checks)

    def diagnose(self, seen: Observation) -> Facts:
        return diagnose(seen._replace(max_offset_s=self.max_offset_s), self.front)

    def observe(self, log: Optional[KernelLog] = None) -> Observation:
        """Observes the host, without the time checks. With `log`, the kernel's log is not read again."""
        return self.instruments.observe(log)

    def warp_test(self, source: str, options: Mapping[str, Any]) -> WarpResult:
        """Runs the warp test. The options are those of the module time_warp_test."""
        return self.instruments.warp_test(source, options, self._pace, meanwhile=None)

    def uptime(self) -> float:
        return self.instruments.uptime()
