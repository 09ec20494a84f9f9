"""The two workers of the warp test.

Each is a process of its own: a starved Python thread could hold the interpreter's lock, and cannot be killed.
"""

import os
import struct
import time
from contextlib import suppress
from typing import List, NamedTuple, Optional

from ..bindings import Unmeasurable
from ..child import Child
from ..libc import Buffer
from .evidence import LEAST_HANDOFFS, Tally, Visit
from .source import NO_FAULT, InjectedFault, Source

STOP_GRACE_S = 0.005  # for a running worker to see the stop flag
MOVED_GRACE_S = 0.3  # for a worker that had to be moved. It is longer than a CPU quota's usual period
CACHE_LINE = 256  # the widest, on s390x

_TALLY = struct.Struct("=5q")
_REPORT = struct.Struct("=5qq")  # the tally, and the CPU that the worker was on throughout, or -1
_EXCHANGE, _ALONE = b"x", b"a"


class Pace(NamedTuple):
    handoffs: int  # in one exchange
    burst_s: Optional[float] = None  # the longest that it may hold a CPU; a visit then takes several, with pauses


THOROUGH = Pace(10_000)  # more hand-offs would hardly narrow the bound
GENTLE = Pace(2 * LEAST_HANDOFFS, 0.003)  # for a test beside a host's real work
BRIEF = Pace(LEAST_HANDOFFS + 100, 0.0005)  # for one that runs every few seconds


class _Worker:
    def __init__(self, source: Source, side: int, fault: InjectedFault, pace: Pace, baton: int, stop: int) -> None:
        native = source.native
        reader = source.reader(fault, pace.burst_s)
        commands, self._commands = os.pipe()

        def serve(reports: int) -> None:
            os.close(self._commands)
            tally = native.libc.buffer(_TALLY.size)
            for command in iter(lambda: os.read(commands, 1), b""):
                cpu = native.libc.current_cpu()
                if command == _ALONE:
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
        """The kernel allows any online CPU of the cpuset, whatever mask was inherited."""
        try:
            os.sched_setaffinity(self.child.pid, {cpu})
        except ProcessLookupError as error:
            raise Unmeasurable("A process of the test died.") from error
        except (OSError, ValueError):
            return False
        return True

    def start(self, command: bytes) -> None:
        with suppress(BrokenPipeError):  # `report` notices that the worker has died
            os.write(self._commands, command)

    def report(self, deadline: float) -> Optional[bytes]:
        message = self.child.receive(deadline - time.monotonic())
        if message == b"":
            raise Unmeasurable("A process of the test died.")
        return message

    def end(self) -> None:
        os.close(self._commands)
        self.child.end()


class Workers:
    def __init__(self, source: Source, fault: InjectedFault = NO_FAULT, pace: Pace = THOROUGH) -> None:
        self._libc = source.native.libc
        self._shared: Buffer = self._libc.buffer(2 * CACHE_LINE)  # the baton, and in the next cache line the stop flag
        self._workers: List[_Worker] = []
        self._source = source
        self._fault = fault
        self._pace = pace

    def __enter__(self) -> "Workers":
        baton = self._shared.address
        try:
            for side, fault in enumerate((NO_FAULT, self._fault)):
                self._workers.append(_Worker(self._source, side, fault, self._pace, baton, baton + CACHE_LINE))
            if self._pace == BRIEF:
                self._warm_up()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *__: object) -> None:
        self._stop()
        for worker in self._workers:
            self._move_to_this_cpu(worker)
            worker.end()

    def can_use(self, cpu: int) -> bool:
        """Checks without running anything on that CPU."""
        return self._workers[1].pin(cpu)

    def visit(self, hub: int, cpu: Optional[int], seconds: float) -> Optional[Visit]:
        """Tests the hub against `cpu`, or against itself if that is None. Returns None if pinning fails."""
        places = [hub] if cpu is None else [hub, cpu]
        workers = self._workers[-len(places) :]
        if not all(worker.pin(place) for worker, place in zip(workers, places)):
            return None
        deadline, burst_s = time.monotonic() + seconds, self._pace.burst_s
        visit = self._exchange(workers, places, deadline)
        while burst_s and _needs_more(visit) and time.monotonic() + 3 * burst_s < deadline:
            time.sleep(2 * burst_s)
            visit = visit.joined(self._exchange(workers, places, deadline))
        return visit

    def _warm_up(self) -> None:
        """A new process's page faults outlast a brief burst, so it takes them on this CPU, in an empty exchange."""
        self._stop()
        for worker in self._workers:
            self._move_to_this_cpu(worker)
            worker.start(_EXCHANGE)
            self._report_from_this_cpu(worker)

    def _exchange(self, workers: List[_Worker], places: List[int], deadline: float) -> Visit:
        self._shared.memory[:] = bytes(2 * CACHE_LINE)
        started = time.monotonic()
        # A worker woken on our own CPU may preempt this process, so it is started last.
        here = self._libc.current_cpu()
        for worker, __ in sorted(zip(workers, places), key=lambda member: member[1] == here):
            worker.start(_ALONE if len(workers) == 1 else _EXCHANGE)

        reports = [_REPORT.unpack(report) for report in self._collect(workers, deadline)]
        stayed = all(report[-1] == place for report, place in zip(reports, places))
        return Visit(places[-1], started, [Tally(*report[:-1]) for report in reports], stayed)

    def _collect(self, workers: List[_Worker], deadline: float) -> List[bytes]:
        reports = {worker: worker.report(deadline) for worker in workers}
        self._stop()
        deadline = time.monotonic() + STOP_GRACE_S
        reports = {worker: report or worker.report(deadline) for worker, report in reports.items()}
        return [reports[worker] or self._report_from_this_cpu(worker) for worker in workers]

    def _report_from_this_cpu(self, worker: _Worker) -> bytes:
        """A starved worker can answer only from another CPU. Its report then shows that it was moved."""
        self._move_to_this_cpu(worker)
        report = worker.report(time.monotonic() + MOVED_GRACE_S)
        if report is None:
            raise Unmeasurable("A process of the test got no CPU time. Try again when the host is less busy.")
        return report

    def _stop(self) -> None:
        self._shared.memory[CACHE_LINE] = 1

    def _move_to_this_cpu(self, worker: _Worker) -> None:
        """This CPU is evidently not starved, since this process runs on it."""
        with suppress(Unmeasurable):
            worker.pin(self._libc.current_cpu())


def _needs_more(visit: Visit) -> bool:
    return visit.stayed and not visit.warps and visit.handoffs < LEAST_HANDOFFS
