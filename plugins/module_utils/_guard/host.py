"""The running host, as the guard measures and switches it. Tests put a simulated one in its place."""

import os
import time
from contextlib import suppress
from typing import Any, ContextManager, Dict, Optional, Sequence

from .._diagnosis.facts import Facts, diagnose
from .._host.live import observe_live
from .._host.records import ClockChecks, KernelLog, Observation, WarpResult
from .._measure.bindings import Unmeasurable
from .._measure.checks import with_rate, with_warp_test
from .._measure.discipline import read_discipline
from .._measure.libc import Libc
from .._measure.native import NativeLoader
from .._measure.probe import probe_clock
from .._measure.warp.cpus import isolated_cpus
from .._measure.warp.schedule import default_duration, run_warp_test
from .._measure.warp.workers import GENTLE
from .._plain import plain
from .._root import Root
from .._storage.lock import locked
from .._switching.examiner import Examiner, WarpTest
from .._switching.kernel import Kernel

ROUTINE_TEST_S = 1.0  # a host that is too busy for this is tried again in the next round
DECIDING_TEST_S = 15.0  # on top of the usual time, for a test on which a switch depends
SETTLE_S = 1.5
LOCK_TIMEOUT_S = 5.0


class GuardedHost(Examiner):
    def __init__(self, kernel: Kernel, loader: NativeLoader) -> None:
        self.kernel = kernel
        self.root = kernel.root
        self._loader = loader

    def observe(self, log: Optional[KernelLog] = None) -> Observation:
        return observe_live(probe_clock(self._loader), log)._replace(checks=read_discipline(self.root))

    def with_rate(self, checks: ClockChecks) -> ClockChecks:
        return with_rate(checks)

    def with_warp_test(self, seen: Observation, warp_test: WarpResult) -> ClockChecks:
        return with_warp_test(seen.checks or ClockChecks(), seen.probe, warp_test)

    def run_warp_test(self, source: str, cpus: Optional[Sequence[int]], seconds: float) -> Dict[str, Any]:
        result: Dict[str, Any] = plain(run_warp_test(source, seconds, cpus, loader=self._loader, pace=GENTLE))
        return result

    def uptime(self) -> float:
        return time.monotonic()

    def exclusively(self) -> ContextManager[None]:
        """The role takes the same lock to record a change, and to switch."""
        return locked("/run", LOCK_TIMEOUT_S)

    def facts(self, *, rate: bool = False) -> Facts:
        seen = self.observe()
        if rate:
            seen = seen._replace(checks=self.with_rate(seen.checks or ClockChecks()))
        return diagnose(seen)

    def warp_test(self, source: str, cpus: Optional[Sequence[int]] = None) -> WarpTest:
        seconds = DECIDING_TEST_S + default_duration(len(cpus) if cpus else os.cpu_count() or 1)
        return WarpTest.of(self.run_warp_test(source, cpus, seconds))

    def switch(self, name: str) -> None:
        from .._switching.switch import switch  # imported late: the tool compiles every import on every run

        switch(self.kernel, name, SETTLE_S, False, lambda: diagnose(self.observe()))


def stay_on_one_cpu(root: Root) -> None:
    """Picks a CPU that is not isolated. Children inherit it, so only the warp test's visits use another CPU."""
    with suppress(Unmeasurable, OSError, ValueError):
        allowed = os.sched_getaffinity(0) - isolated_cpus(root)
        here = Libc().current_cpu()
        os.sched_setaffinity(0, {here if here in allowed else min(allowed)})
