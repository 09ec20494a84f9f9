"""Measures the cost of a call as the median of short batches. The stopwatch may itself be slow or coarse."""

import struct
from typing import List, NamedTuple, Optional, Sequence, Tuple

from .bindings import Unmeasurable
from .calls import CLOCK_IDS, Call
from .native import Native

RUN_NS = 50_000  # short enough that few batches meet an interrupt
READS_PER_RUN = 50  # a run lasts at least this many reads of a slow stopwatch
ROUNDS = 5  # loops take turns, so that a burst of noise affects all of them alike
LEAST_BATCHES_PER_ROUND = 2
MAX_BATCHES = 50_000  # bounds memory: beyond it, batches grow longer
COARSE_NS = 500_000  # a stopwatch whose steps are this long counts ticks: the shortest is 1 ms

_LOOP = struct.Struct("=QQqQQ")  # struct tk_loop
_BATCH = struct.Struct("=qq")  # struct tk_batch


def median(values: Sequence[float]) -> float:
    """Returns the median. `statistics` has one too, but importing it costs every guard a megabyte."""
    ordered = sorted(values)
    return (ordered[len(ordered) // 2] + ordered[(len(ordered) - 1) // 2]) / 2


class Cost(NamedTuple):
    """The nanoseconds for one call, taken over all batches."""

    median_ns: float
    min_ns: float
    max_ns: float


class Loop:
    """Repeats a call through libc, or with `raw` as a system call. With no call, the loop is empty."""

    def __init__(self, native: Native, call: Optional[Call] = None, raw: bool = False) -> None:
        self.call = call  # kept, since C writes to its buffer
        self._description = native.libc.buffer(_LOOP.size)
        self.address = self._description.address
        if call:
            syscall = native.libc.address("syscall") if raw else 0
            self._description.memory.write(_LOOP.pack(syscall, call.address, call.number or 0, *call.arguments))


def smallest_step_ns(native: Native, call: Call) -> Optional[int]:
    """Returns the smallest step between two readings, or None if the clock stood still.

    `call` is clock_gettime or gettimeofday.
    """
    loop = Loop(native, call)
    unit_ns = 1000 if call.name == "gettimeofday" else 1
    return native.call("tk_smallest_step", loop.address, call.output.address, unit_ns) or None


class Stopwatch:
    """Times loops with a clock whose own resolution and read cost it measures first."""

    def __init__(self, native: Native, clock: str = "CLOCK_MONOTONIC") -> None:
        self._native = native
        self._clock = clock
        self._gettime = native.libc.address("clock_gettime")

        nothing = Loop(native)
        batches = self._batches(nothing, calls=0, count=3)
        if min(elapsed for elapsed, __ in batches) < COARSE_NS:
            batches = self._batches(nothing, calls=0, count=15)
        self._step_ns = min(elapsed for elapsed, __ in batches)
        self._coarse = self._step_ns >= COARSE_NS
        self._read_ns = median([elapsed / runs for elapsed, runs in self._undisturbed(batches)])

    def costs(self, loops: Sequence[Loop], seconds_each: float) -> List[Cost]:
        """Returns the cost of one call of each loop, after timing each loop for about `seconds_each`."""
        budget_ns = seconds_each * 1e9
        run_ns = max(RUN_NS, READS_PER_RUN * self._read_ns)
        if not self._coarse:
            run_ns = max(run_ns, budget_ns * len(loops) / MAX_BATCHES)
        batch_ns = max(run_ns, self._step_ns)
        count = max(LEAST_BATCHES_PER_ROUND, round(budget_ns / batch_ns / ROUNDS) - 1)

        sizes = [self._calls_lasting(loop, run_ns) for loop in loops]
        batches: List[List[Tuple[int, int]]] = [[] for __ in loops]
        for __ in range(ROUNDS):
            for loop, calls, found in zip(loops, sizes, batches):
                found.extend(self._batches(loop, calls, count))
        return [self._cost(found, calls) for found, calls in zip(batches, sizes)]

    def _cost(self, batches: List[Tuple[int, int]], calls: int) -> Cost:
        each = [max(elapsed / runs - self._read_ns, 0) / calls for elapsed, runs in self._undisturbed(batches)]
        return Cost(round(median(each), 2), round(min(each), 2), round(max(each), 2))

    def _undisturbed(self, batches: List[Tuple[int, int]]) -> List[Tuple[int, int]]:
        """Returns the batches that were not preempted.

        On a coarse stopwatch a batch lasts one tick, so a longer one missed a tick. On a fine one, all batches are
        kept.
        """
        if not self._coarse:
            return batches
        shortest = min(elapsed for elapsed, __ in batches)
        return [(elapsed, runs) for elapsed, runs in batches if elapsed < 1.5 * shortest]

    def _calls_lasting(self, loop: Loop, run_ns: float) -> int:
        """Returns how many calls of the loop take about `run_ns`."""
        calls = 4
        while True:
            took_ns = min(elapsed / runs for elapsed, runs in self._batches(loop, calls, count=2))
            fitting = max(1, round(calls * run_ns / took_ns))
            if took_ns > run_ns / 8:  # long enough that the stopwatch's own cost hardly counts
                return fitting
            calls = fitting

    def _batches(self, loop: Loop, calls: int, count: int) -> List[Tuple[int, int]]:
        """Times `count` batches, and returns (elapsed_ns, runs) for each.

        An extra batch runs first, to warm the caches and to reach a tick.
        """
        output = self._native.libc.buffer((count + 1) * _BATCH.size)
        output.memory.write(bytes(len(output.memory)))  # takes the page faults before the stopwatch starts
        filled = self._native.call(
            "tk_time_batches", loop.address, calls, self._gettime, CLOCK_IDS[self._clock], output.address, count + 1
        )
        if filled <= count:
            raise Unmeasurable(f"{self._clock} stands still, so nothing can be timed. Is libfaketime preloaded?")
        return list(_BATCH.iter_unpack(output.memory[_BATCH.size :]))
