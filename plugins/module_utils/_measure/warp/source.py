"""Sets up the counter that the warp test reads, and measures how long one of its ticks is."""

import struct
import time
from typing import NamedTuple, Optional

from ..bindings import Unmeasurable
from ..calls import CLOCK_IDS, Call
from ..libc import Buffer
from ..native import Native
from ..timing import smallest_step_ns

DRIFT_UNIT = 1 << 24
MARK_TRIES = 4

_READER = struct.Struct("=QqqqqQq")  # struct tk_reader
_MARK = struct.Struct("=qqq")  # struct tk_mark


class TscDidNotAdvance(Unmeasurable):
    """The TSC stood still or stepped backwards. Its rate cannot be measured, and the test fails."""


class InjectedFault(NamedTuple):
    """The error that our tests add to the readings of one CPU of every pair. No option of a module can set it."""

    offset: int = 0  # ticks
    drift: float = 0.0  # ticks gained for each tick: 1e-6 is a part per million, and below -1 time runs backwards


class Scale(NamedTuple):
    ns_per_tick: float
    step_ns: float  # readings cannot show an offset below this
    error_ppm: Optional[float] = None  # of ns_per_tick; None for the clock, whose ticks are nanoseconds


class TscMark(NamedTuple):
    clock_ns: int
    ticks: int
    width: int


NO_FAULT = InjectedFault()


class WarpSource:
    """The counter that the warp test reads. Its name is `tsc`, or `clock` for CLOCK_MONOTONIC through libc."""

    def __init__(self, native: Native, name: str) -> None:
        self.native = native
        self.name = name
        self._gettime = native.libc.address("clock_gettime")
        self._has_rdtscp = native.call("tk_has_rdtscp")

    def reader(self, fault: InjectedFault = NO_FAULT, budget_s: Optional[float] = None) -> Buffer:
        """Returns a struct tk_reader. A loop that uses it ends after `budget_s`."""
        reader = self.native.libc.buffer(_READER.size)
        how = (self._gettime if self.name == "clock" else 0, self._has_rdtscp)
        _READER.pack_into(reader.memory, 0, *how, 0, 0, 0, 0, 0)
        now = self.native.call("tk_read", reader.address)
        limit = (self._gettime, round(budget_s * 1e9)) if budget_s else (0, 0)
        _READER.pack_into(reader.memory, 0, *how, fault.offset, round(fault.drift * DRIFT_UNIT), now, *limit)
        return reader

    def measure_scale(self, seconds: float) -> Scale:
        """Returns the length of a tick. It always sleeps for `seconds`, since the caller uses that as a pause."""
        if self.name == "clock":
            step_ns = smallest_step_ns(self.native, Call(self.native.libc, "CLOCK_MONOTONIC"))
            if step_ns is None:
                raise Unmeasurable("CLOCK_MONOTONIC stands still.")
            time.sleep(seconds)
            return Scale(1.0, step_ns)
        with self.native.libc.staying_on_this_cpu():  # the TSC of another CPU may be out of sync
            start = self._mark()
            time.sleep(seconds)
            end = self._mark()
        if end.ticks <= start.ticks:
            raise TscDidNotAdvance(f"The TSC stood still or stepped backwards during a sleep of {seconds} seconds.")
        if end.clock_ns <= start.clock_ns:
            raise Unmeasurable("CLOCK_MONOTONIC_RAW stepped backwards, so the TSC's rate cannot be measured.")
        ticks = end.ticks - start.ticks
        ns_per_tick = (end.clock_ns - start.clock_ns) / ticks
        error_ppm = (abs(start.width) + abs(end.width)) / ticks * 1e6
        return Scale(ns_per_tick, 0, error_ppm)

    def _mark(self) -> TscMark:
        """Reads the TSC and CLOCK_MONOTONIC_RAW together. It returns the narrowest try, since one may be preempted."""
        reader = self.reader()
        output = self.native.libc.buffer(_MARK.size)
        clock = CLOCK_IDS["CLOCK_MONOTONIC_RAW"]
        marks = []
        for __ in range(MARK_TRIES):
            if not self.native.call("tk_mark_step", reader.address, self._gettime, clock, output.address):
                raise Unmeasurable("CLOCK_MONOTONIC_RAW stands still, so the TSC's rate cannot be measured.")
            marks.append(TscMark(*_MARK.unpack_from(output.memory)))
        return min(marks, key=lambda mark: abs(mark.width))
