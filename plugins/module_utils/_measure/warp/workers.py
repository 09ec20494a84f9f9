"""The two workers of the warp test.

Each is a process of its own: a starved Python thread could hold the interpreter's lock, and cannot be killed.
"""

import math
import os
import struct
import time
from contextlib import suppress
from typing import List, NamedTuple, Optional, Sequence

from ..bindings import Unmeasurable
from ..child import Child
from ..libc import Buffer, Libc
from .evidence import DRIFT_GAP_S, LEAST_HANDOFFS, Tally, Visit
from .source import NO_FAULT, InjectedFault, WarpSource

STOP_GRACE_S = 0.005  # for a running worker to see the stop flag
MOVED_GRACE_S = 0.3  # for a worker that had to be moved. It is longer than a CPU quota's usual period
CACHE_LINE = 256  # the widest, on s390x
STUCK_S = 0.02  # a walking worker is moved back after this time, as from a CPU that a real-time task holds

_TALLY = struct.Struct("=5q")
_REPORT = struct.Struct("=5qq")  # the tally, and the CPU that the worker was on throughout, or -1
_EXCHANGE = b"x"
_ALONE = b"a"
_WALK = b"w"
_LONGEST_ROUTE = 1 << 15  # a sweep's retry has two stops for each CPU
# The shared memory has the baton, in the next cache line the stop flag, and then a route: its length and its stops.
_ROUTE_OFFSET = 2 * CACHE_LINE


class Pace(NamedTuple):
    """How hard the warp test uses the CPUs."""

    handoffs: int  # in one exchange
    burst_s: Optional[float] = None  # the longest that an exchange holds a CPU; a visit then makes several, with pauses
    drift_gap_s: float = DRIFT_GAP_S  # between the two visits that a CPU needs. With none, one visit is enough


THOROUGH = Pace(10_000)  # more hand-offs would hardly narrow the bound
GENTLE = Pace(2 * LEAST_HANDOFFS, 0.003)  # for a test beside a host's real work
# For a test that runs every few seconds. A drift grows into an offset between two of those.
BRIEF = Pace(LEAST_HANDOFFS + 100, burst_s=0.0005, drift_gap_s=0.0)
PATIENT = GENTLE._replace(drift_gap_s=0.0)  # the same, where a CPU is slow to wake


def _walk(libc: Libc, shared: Buffer) -> None:
    """Moves this process along the route in `shared`, and puts the clock's reading in the place of each CPU."""
    stops = memoryview(shared.memory)[_ROUTE_OFFSET:].cast("d")
    for index in range(1, int(stops[0]) + 1):
        cpu = int(stops[index])
        stops[index] = math.nan
        if not shared.memory[CACHE_LINE]:  # the stop flag
            with suppress(OSError):  # the CPU has gone offline
                os.sched_setaffinity(0, (cpu,))
                reading = time.monotonic()
                if libc.current_cpu() == cpu:  # else it was fetched back meanwhile
                    stops[index] = reading


class _Worker:
    def __init__(self, source: WarpSource, side: int, fault: InjectedFault, pace: Pace, shared: Buffer) -> None:
        native = source.native
        baton = shared.address
        stop = shared.address + CACHE_LINE
        reader = source.reader(fault, pace.burst_s)
        commands, self._commands = os.pipe()
        self.is_busy = False

        def serve(reports: int) -> None:
            os.close(self._commands)
            tally = native.libc.buffer(_TALLY.size)
            for command in iter(lambda: os.read(commands, 1), b""):
                cpu = native.libc.current_cpu()
                if command == _WALK:
                    _walk(native.libc, shared)
                elif command == _ALONE:
                    native.call("tk_read_alone", reader.address, stop, pace.handoffs, tally.address)
                else:
                    native.call("tk_exchange", reader.address, side, baton, stop, pace.handoffs // 2, tally.address)
                stayed_on = cpu if cpu == native.libc.current_cpu() else -1
                os.write(reports, _REPORT.pack(*_TALLY.unpack_from(tally.memory), stayed_on))

        try:
            self.child = Child(native.libc, serve)
        except OSError as error:
            os.close(self._commands)
            raise Unmeasurable(f"No process could be started for the test: {error.strerror}.") from error
        finally:
            os.close(commands)

    def pin(self, cpu: int) -> bool:
        """Pins the worker to `cpu`, and returns whether that worked.

        The kernel allows any online CPU of the cpuset, whatever mask was inherited.
        """
        try:
            os.sched_setaffinity(self.child.pid, {cpu})
        except ProcessLookupError as error:
            raise Unmeasurable("A process of the test died.") from error
        except (OSError, ValueError):
            return False
        return True

    def start(self, command: bytes) -> None:
        self.is_busy = True
        with suppress(BrokenPipeError):  # `report` notices that the worker has died
            os.write(self._commands, command)

    def report(self, deadline: float) -> Optional[bytes]:
        """Returns the worker's report, or None if none came by the deadline. Raises if the worker has died."""
        message = self.child.receive(deadline - time.monotonic())
        if message == b"":
            raise Unmeasurable("A process of the test died.")
        self.is_busy = message is None
        return message

    def is_ready(self) -> bool:
        """Returns whether the worker is alive and has no command outstanding."""
        return not self.is_busy and self.child.receive(0) is None

    def end(self) -> None:
        os.close(self._commands)
        self.child.end()


class Workers:
    def __init__(self, source: WarpSource, fault: InjectedFault = NO_FAULT, pace: Pace = THOROUGH) -> None:
        self.libc = source.native.libc
        self.pace = pace
        # A page costs memory only once it is used.
        self._shared = self.libc.buffer(_ROUTE_OFFSET + 8 * (1 + _LONGEST_ROUTE))
        self._workers: List[_Worker] = []
        self._source = source
        self._fault = fault

    def __enter__(self) -> "Workers":
        return self.start()

    def __exit__(self, *__: object) -> None:
        self.end()

    def start(self) -> "Workers":
        try:
            for side, fault in enumerate((NO_FAULT, self._fault)):
                self._workers.append(_Worker(self._source, side, fault, self.pace, self._shared))
            if self.pace == BRIEF:
                self._warm_up()
        except BaseException:
            self.end()
            raise
        return self

    def end(self) -> None:
        self._stop()
        for worker in self._workers:
            if worker.child.is_running():  # the id of one that was reaped may be another process's by now
                self._move_to_this_cpu(worker)
            worker.end()

    def are_ready(self) -> bool:
        return all(worker.is_ready() for worker in self._workers)

    def walk(self, route: Sequence[int], deadline: float) -> List[Optional[float]]:
        """Moves one worker along these CPUs. Returns its reading of CLOCK_MONOTONIC on each that it reached."""
        worker = self._workers[0]
        route = route[:_LONGEST_ROUTE]
        self._shared.memory[CACHE_LINE] = time.monotonic() >= deadline  # the stop flag
        struct.pack_into(f"={1 + len(route)}d", self._shared.memory, _ROUTE_OFFSET, len(route), *route)
        self._move_to_this_cpu(worker)
        worker.start(_WALK)
        while worker.report(time.monotonic() + STUCK_S) is None:
            if time.monotonic() >= deadline:
                self._stop()
                self._report_from_this_cpu(worker)
                break
            self._move_to_this_cpu(worker)
        readings = struct.unpack_from(f"={len(route)}d", self._shared.memory, _ROUTE_OFFSET + 8)
        return [None if math.isnan(reading) else reading for reading in readings]

    def can_use(self, cpu: int) -> bool:
        """Returns whether a worker can be pinned to `cpu`, without running anything there."""
        return self._workers[1].pin(cpu)

    def visit(self, hub: int, cpu: Optional[int], seconds: float) -> Optional[Visit]:
        """Tests the hub against `cpu`, or against itself if that is None. Returns None if pinning fails."""
        places = [hub] if cpu is None else [hub, cpu]
        workers = self._workers[-len(places) :]
        if not all(worker.pin(place) for worker, place in zip(workers, places)):
            return None
        deadline = time.monotonic() + seconds
        burst_s = self.pace.burst_s
        visit = self._exchange(workers, places, deadline)
        while burst_s and _needs_more_handoffs(visit) and time.monotonic() + 3 * burst_s < deadline:
            time.sleep(2 * burst_s)
            visit = visit.joined(self._exchange(workers, places, deadline))
        return visit

    def _warm_up(self) -> None:
        """Runs an empty exchange on this CPU, since a new process's page faults would outlast a brief burst."""
        self._stop()
        for worker in self._workers:
            self._move_to_this_cpu(worker)
            worker.start(_EXCHANGE)
            self._report_from_this_cpu(worker)

    def _exchange(self, workers: List[_Worker], places: List[int], deadline: float) -> Visit:
        """Runs one exchange between workers that are pinned to `places`, and returns what they counted."""
        self._shared.memory[:_ROUTE_OFFSET] = bytes(_ROUTE_OFFSET)  # clears the baton and the stop flag
        started = time.monotonic()
        # A worker woken on our own CPU may preempt this process, so it is started last.
        here = self.libc.current_cpu()
        for worker, __ in sorted(zip(workers, places), key=lambda member: member[1] == here):
            worker.start(_ALONE if len(workers) == 1 else _EXCHANGE)

        reports = [_REPORT.unpack(report) for report in self._collect(workers, deadline)]
        stayed = all(report[-1] == place for report, place in zip(reports, places))
        return Visit(places[-1], started, [Tally(*report[:-1]) for report in reports], stayed)

    def _collect(self, workers: List[_Worker], deadline: float) -> List[bytes]:
        """Returns each worker's report. At the deadline it stops the workers, and moves one that does not answer."""
        reports = {worker: worker.report(deadline) for worker in workers}
        self._stop()
        deadline = time.monotonic() + STOP_GRACE_S
        reports = {worker: report or worker.report(deadline) for worker, report in reports.items()}
        return [reports[worker] or self._report_from_this_cpu(worker) for worker in workers]

    def _report_from_this_cpu(self, worker: _Worker) -> bytes:
        """Moves a worker to this CPU and returns its report, which then shows that it was moved.

        A starved worker can answer only from another CPU.
        """
        self._move_to_this_cpu(worker)
        report = worker.report(time.monotonic() + MOVED_GRACE_S)
        if report is None:
            raise Unmeasurable("A process of the test got no CPU time. Try again when the host is less busy.")
        return report

    def _stop(self) -> None:
        """Sets the stop flag in the shared memory, which ends the loop of each worker."""
        self._shared.memory[CACHE_LINE] = 1

    def _move_to_this_cpu(self, worker: _Worker) -> None:
        """Pins the worker to the CPU that runs this process, which therefore is not starved."""
        with suppress(Unmeasurable):
            worker.pin(self.libc.current_cpu())


def _needs_more_handoffs(visit: Visit) -> bool:
    return visit.stayed and not visit.warps and visit.handoffs < LEAST_HANDOFFS
