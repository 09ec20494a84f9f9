"""Runs the guard's sweeps and brief warp tests, and keeps their two workers from one round to the next."""

import time
from contextlib import contextmanager
from typing import Iterator, Optional, Sequence, Tuple

from ..._host.records import WarpResult
from ..bindings import Unmeasurable
from ..libc import Libc
from ..native import NativeLoader
from .cpus import CpuSelection
from .schedule import visit_selection
from .source import Scale, WarpSource
from .sweep import Sweep, sweep
from .workers import BRIEF, Pace, Workers

TEST_S = 0.25
SWEEP_S = 1.0  # for all moves of one sweep. Only a busy host takes that long


class Patrol:
    """Holds the workers for one clocksource. Each method raises Unmeasurable if it could not run."""

    def __init__(self, loader: NativeLoader) -> None:
        self._loader = loader
        self._workers: Optional[Workers] = None
        self._scale = Scale(ns_per_tick=1.0, step_ns=0.0)
        self._sweeps = 0

    def sweep(self, cpus: Sequence[int]) -> Sweep:
        with self._kept_workers(pace=None) as workers:
            deadline = time.monotonic() + SWEEP_S
            return sweep(self._in_order(cpus, workers.libc.current_cpu()), lambda route: workers.walk(route, deadline))

    def test(self, selection: CpuSelection, pace: Pace) -> WarpResult:
        with self._kept_workers(pace) as workers:
            return visit_selection(workers, selection, time.monotonic() + TEST_S, lambda seconds: self._scale)

    def close(self) -> None:
        if self._workers:
            self._workers.end()
        self._workers = None

    def _in_order(self, cpus: Sequence[int], here: int) -> Tuple[int, ...]:
        """Returns the CPUs in the order of the next sweep, which begins on the CPU `here`.

        The direction alternates, so that sweeps that run out of time do not always miss the same CPUs.
        """
        self._sweeps += 1
        others = sorted((cpu for cpu in cpus if cpu != here), reverse=bool(self._sweeps % 2))
        return (here, *others) if here in cpus else tuple(others)

    @contextmanager
    def _kept_workers(self, pace: Optional[Pace]) -> Iterator[Workers]:
        """Yields the workers, and starts new ones if they have failed or have another pace. None accepts any pace."""
        if self._workers and (pace not in (None, self._workers.pace) or not self._workers.are_ready()):
            self.close()
        try:
            if self._workers is None:
                source = WarpSource(self._loader.load(Libc()), "clock")
                self._scale = source.measure_scale(0.0)
                self._workers = Workers(source, pace=pace or BRIEF).start()
            yield self._workers
        except (Unmeasurable, OSError) as error:
            self.close()
            raise Unmeasurable(str(error)) from None
