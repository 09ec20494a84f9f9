"""Watches every CPU's clock system calls for a while.

The kernel counts each call, which gives the host's total. Samples say whose they were: every call while they are few,
then one in a stride that grows with their rate. So memory and our own CPU time do not grow with the rate.
"""

import os
import re
import resource
import select
import time
from collections import Counter
from contextlib import ExitStack, closing, suppress
from typing import Dict, List, NamedTuple, Tuple

from .._codes import Code
from .._errors import TimekeepingError
from .._measure.libc import Libc
from .._root import Root
from .perf import CpuOffline, Event
from .processes import Processes
from .ring import DATA_BYTES, Ring, parse
from .tracepoints import Tracepoint

STRIDES = (1, 13, 61, 251, 1021, 4093, 16381, 65521)  # primes, so that no stride matches a program's loop
SAMPLES_PER_SECOND = 10_000  # shared among the CPUs
LEAST_SAMPLES_PER_SECOND = 500  # for each
SHORTEST_SPAN_S = 0.02  # a rate is taken over at least this, so that a brief burst does not set the stride
WARM_UP_S = 0.2  # not counted, so that the strides can adapt first
COLLECT_EVERY_S = 0.1
OTHER_NAMESPACE = 0  # the id of a process that our PID namespace cannot see


class CallCounts(NamedTuple):
    seconds: float
    calls: Dict[Tuple[int, bool], int]  # (process, whether of a CPU-time clock): estimated from samples
    total: Dict[bool, int]  # by the same flag: counted
    lost: int  # in the total, but in no process
    stride: int  # the largest


def stride_for(calls: int, seconds: float, samples_per_second: float) -> int:
    """Returns the smallest stride that keeps this rate of calls within `samples_per_second`, or else the largest."""
    rate = calls / max(seconds, SHORTEST_SPAN_S)
    return next((stride for stride in STRIDES if rate <= stride * samples_per_second), STRIDES[-1])


class CpuWatch:
    """Counts and samples the clock system calls of one CPU."""

    def __init__(self, events: List[Event], ring: Ring, processes: Processes) -> None:
        self.events = {event.read()[1]: event for event in events}
        self.descriptor = events[0].descriptor
        self._ring = ring
        self._processes = processes
        self.restart()

    def restart(self) -> None:
        """Discards all that was counted so far."""
        self._ring.take()
        self._ring.has_overflowed = False
        self.calls: Dict[Tuple[int, bool], int] = Counter()
        self._first = self._latest = self._counts()
        self._collected_at = time.monotonic()

    def collect(self, samples_per_second: float) -> None:
        """Adds the ring buffer's samples to `calls`, and raises each stride that gives too many samples."""
        if self._ring.is_empty():  # reading a counter interrupts its CPU, so a quiet one is left alone
            return
        now = time.monotonic()
        seconds = now - self._collected_at
        self._collected_at = now
        strides = {key: event.stride for key, event in self.events.items()}
        earlier = self._latest
        self._latest = self._counts()
        # Strides change before the ring is emptied, and never shrink: a sample may count too little, never too much.
        for key, event in self.events.items():
            wanted = stride_for(self._latest[key] - earlier[key], seconds, samples_per_second)
            if wanted > event.stride:
                event.set_stride(wanted)
        records = parse(self._ring.take())
        for (pid, key), samples in records.samples.items():
            self.calls[pid, self.events[key].cpu_time] += samples * strides[key]
        self._processes.note({pid for pid, __ in records.samples}, records.names, records.parents)

    def total(self, cpu_time: bool) -> int:
        """Returns how many calls the kernel counted since `restart`, of the CPU-time clocks or of the others."""
        keys = [key for key, event in self.events.items() if event.cpu_time == cpu_time]
        return sum(self._latest[key] - self._first[key] for key in keys)

    def lost(self) -> int:
        """Returns the number of calls whose samples were lost because the ring buffer overflowed."""
        if not self._ring.has_overflowed:
            return 0
        return max(0, self.total(cpu_time=False) + self.total(cpu_time=True) - sum(self.calls.values()))

    def _counts(self) -> Dict[int, int]:
        return {key: event.read()[0] for key, event in self.events.items()}


def watch(tracepoints: List[Tracepoint], seconds: float, processes: Processes) -> CallCounts:
    _allow_many_descriptors()
    libc = Libc()
    with ExitStack() as cleanup:
        cpus = []
        for number in _cpu_numbers():
            with suppress(CpuOffline):
                cpus.append(_open_cpu(libc, tracepoints, number, processes, cleanup))
        if not cpus:
            raise TimekeepingError("No CPU could be watched. Is /sys mounted?", Code.NO_TRACEPOINTS)
        _collect_for(cpus, WARM_UP_S)
        for cpu in cpus:
            cpu.restart()
        elapsed = _collect_for(cpus, seconds)
        return tally(cpus, elapsed, os.getpid())


def tally(cpus: List[CpuWatch], seconds: float, own_pid: int) -> CallCounts:
    """Adds up the counts of all CPUs, without the calls of `own_pid`."""
    calls: Counter[Tuple[int, bool]] = Counter()
    for cpu in cpus:
        calls.update(cpu.calls)
    lost = sum(cpu.lost() for cpu in cpus)
    stride = max(event.stride for cpu in cpus for event in cpu.events.values())
    total = {}
    for cpu_time in (False, True):
        lost += calls.pop((OTHER_NAMESPACE, cpu_time), 0)
        counted = sum(cpu.total(cpu_time) for cpu in cpus) - calls.pop((own_pid, cpu_time), 0)
        # Counters and rings are not read at one instant, and a quiet host must not show fewer calls than its processes.
        seen = sum(number for (__, flag), number in calls.items() if flag == cpu_time) if stride == 1 else 0
        total[cpu_time] = max(counted, seen)
    return CallCounts(seconds, calls, total, lost, stride)


def _open_cpu(
    libc: Libc, tracepoints: List[Tracepoint], cpu: int, processes: Processes, cleanup: ExitStack
) -> CpuWatch:
    events: List[Event] = []
    for tracepoint in tracepoints:
        event = Event(libc, tracepoint, cpu, wake_at_bytes=DATA_BYTES // 16, with_tasks=not events)
        events.append(cleanup.enter_context(closing(event)))
        if tracepoint.filter:
            event.set_filter(tracepoint.filter)
    ring = cleanup.enter_context(closing(Ring(events[0].descriptor)))
    for event in events[1:]:
        event.write_to_ring_of(events[0])
    return CpuWatch(events, ring, processes)


def _collect_for(cpus: List[CpuWatch], seconds: float) -> float:
    """Empties the rings as they fill. Returns the seconds that had passed when they were last emptied."""
    samples_per_second = max(LEAST_SAMPLES_PER_SECOND, SAMPLES_PER_SECOND / len(cpus))
    filling = select.poll()
    for cpu in cpus:
        filling.register(cpu.descriptor, select.POLLIN)
    start = time.monotonic()
    elapsed = 0.0
    while elapsed < seconds:
        filling.poll(1000 * max(0, min(COLLECT_EVERY_S, start + seconds - time.monotonic())))
        elapsed = time.monotonic() - start
        for cpu in cpus:
            cpu.collect(samples_per_second)
    return elapsed


def _cpu_numbers() -> List[int]:
    return [int(name[3:]) for name in Root().names("sys/devices/system/cpu") if re.fullmatch(r"cpu\d+", name)]


def _allow_many_descriptors() -> None:
    """Raises the soft limit on open files. Four events and a ring for each CPU exceed the usual one from about 200
    CPUs.
    """
    __, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(OSError, ValueError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
