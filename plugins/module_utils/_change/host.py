"""The running host, as the engine measures and switches it. Tests put a simulated one in its place."""

import os
import time
from contextlib import ExitStack, contextmanager
from typing import Any, Iterator, List, Optional

from .._diagnosis.facts import Facts, diagnose, without_offset
from .._diagnosis.terms import usable
from .._errors import Refusal, TimekeepingError, system_errors
from .._front_end import ANSIBLE, FrontEnd
from .._host.change_record import Record
from .._host.container import detect_container
from .._host.live import observe_live
from .._host.record_files import read_record
from .._host.records import KernelLog, Observation, WarpResult
from .._host.sources import CURRENT, read_sources
from .._limits import OFFSET_LIMIT_S
from .._measure.checks import Checker
from .._measure.native import NativeLoader
from .._measure.probe import probe_clock
from .._measure.warp.schedule import run_warp_test
from .._measure.warp.workers import THOROUGH, Pace
from .._root import Root
from .._storage.lock import locked
from .._storage.managed_files import require_writable
from .._storage.places import BOOT_STATE, RUN_LOCK

POLL_S = 0.05
PATIENCE_S = 600.0  # longer than another run can wait for a package manager


class Host:
    def __init__(self, root: Root, loader: NativeLoader, front: FrontEnd = ANSIBLE, pace: Pace = THOROUGH) -> None:
        self.root, self.loader, self.front, self._pace = root, loader, front, pace
        self.checker, self.max_offset_s = Checker(loader), OFFSET_LIMIT_S
        self.latest_facts: Optional[Facts] = None
        self.node_sysfs: Optional[str] = None  # in a pod that may act: where its node's clocksource0 is mounted

    def observe(self, log: Optional[KernelLog] = None) -> Observation:
        seen = self._observe(log)
        machine = seen.machine._replace(container=False, node=seen.machine.node or "")
        return seen._replace(machine=machine) if self.node_sysfs else seen

    def _observe(self, log: Optional[KernelLog]) -> Observation:
        return observe_live(probe_clock(self.loader), log)

    def warp_test(self, source: str, pace: Optional[Pace] = None, **options: Any) -> WarpResult:
        """The options are those of the module time_warp_test."""
        duration, cpus, isolated = options.get("duration"), options.get("cpus"), bool(options.get("include_isolated"))
        return run_warp_test(source, duration, cpus, isolated, loader=self.loader, pace=pace or self._pace)

    def write_override(self, name: str) -> None:
        """An empty name clears the override. The newline matters: a write of no bytes does nothing."""
        with system_errors(), open(self._override_file(), "wb", buffering=0) as file:
            file.write(name.encode("ascii") + b"\n")

    def holds(self, name: str, settle_s: float) -> bool:
        """Whether `name` stays current for that long. It counts sleeps, since the clock may be faulty."""
        for __ in range(round(settle_s / POLL_S)):
            if self.current() != name:
                return False
            time.sleep(POLL_S)
        return self.current() == name

    def uptime(self) -> float:
        return time.monotonic()

    @system_errors()
    def facts(self, checks: bool = False, rate: bool = False, with_pending: bool = False) -> Facts:
        """No offset decides a change, so it is left out. By default so is the unverified change, as this run's own."""
        seen = self.observe()
        found = self.checker.run(seen, self.warp_test("clock") if checks else None, rate)
        seen = seen._replace(checks=found, max_offset_s=self.max_offset_s)
        self.latest_facts = diagnose(seen if with_pending else seen._replace(pending=None), self.front)
        return without_offset(self.latest_facts)

    @system_errors()
    def record(self) -> Record:
        return read_record(self.root)

    def current(self) -> str:
        current = read_sources(self.root).current
        if current is None:
            raise Refusal(f"/{CURRENT} cannot be read, so no switch could be verified. Mount sysfs.", "no_clocksource")
        return current

    def offered(self) -> List[str]:
        """The sources that can be selected, best rated first."""
        return usable(read_sources(self.root).available or [])

    def require_switchable(self) -> None:
        container = detect_container(self.root)
        if container and not self.node_sysfs:
            raise Refusal(
                f"This is a container ({container}), and the clocksource is its host's. Run this on the host.",
                "in_container",
            )
        path = self._override_file()
        if os.statvfs(path).f_flag & os.ST_RDONLY:
            raise Refusal("/sys is mounted read-only. Remount it: mount -o remount,rw /sys", "read_only_sysfs")
        if not os.access(path, os.W_OK):
            raise TimekeepingError(f"Changing the clocksource needs root. {self.front.as_root}", "needs_root")

    def _override_file(self) -> str:
        return self.root.path(os.path.join(self.node_sysfs, os.path.basename(CURRENT)) if self.node_sysfs else CURRENT)

    @contextmanager
    def exclusively(self, patience_s: float = PATIENCE_S) -> Iterator[None]:
        """No other run changes the host meanwhile. Only a fallback does not wait for that."""
        with ExitStack() as held:
            with system_errors():
                require_writable(self.root.path(BOOT_STATE))
                held.enter_context(locked(self.root.path(RUN_LOCK), patience_s))
            yield
