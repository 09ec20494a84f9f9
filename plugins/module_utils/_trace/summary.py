"""Turns counted calls into rates and CPU cores, by process and by unit."""

from collections import Counter
from typing import Callable, Dict, List, NamedTuple, Optional, Tuple

from .processes import Identity
from .watch import Tally


class Process(NamedTuple):
    pid: int
    name: Optional[str]
    unit: Optional[str]
    calls_per_second: float
    cpu_time_calls_per_second: float
    cpu_cores: Optional[float]


class Unit(NamedTuple):
    unit: Optional[str]
    calls_per_second: float
    cpu_time_calls_per_second: float
    cpu_cores: Optional[float]


class Callers(NamedTuple):
    calls_per_second: float
    cpu_time_calls_per_second: float
    cpu_cores: Optional[float]
    avoidable_cpu_cores: Optional[float]
    processes: List[Process]
    units: List[Unit]
    syscall_ns: Optional[float]
    sampled_one_in: int
    lost_events: int
    duration: float


def summarize(tally: Tally, identify: Callable[[int], Identity], syscall_ns: Optional[float], top: int) -> Callers:
    def cores(calls: int) -> Optional[float]:
        return None if syscall_ns is None else round(calls / tally.seconds * syscall_ns / 1e9, 6)

    def figures(calls: int, cpu_time_calls: int) -> Tuple[float, float, Optional[float]]:
        return round(calls / tally.seconds, 1), round(cpu_time_calls / tally.seconds, 1), cores(calls)

    by_process: Counter[int] = Counter()
    by_unit: Counter[Optional[str]] = Counter()
    cpu_time_by_unit: Dict[Optional[str], int] = Counter()
    for (pid, cpu_time), calls in sorted(tally.calls.items()):  # sorted, so that ties fall the same way each time
        unit = identify(pid).unit
        by_process[pid] += calls
        by_unit[unit] += calls
        cpu_time_by_unit[unit] += calls if cpu_time else 0

    def process(pid: int, calls: int) -> Process:
        name, unit = identify(pid)
        return Process(pid, name, unit, *figures(calls, tally.calls.get((pid, True), 0)))

    return Callers(
        *figures(sum(tally.total.values()), tally.total[True]),
        avoidable_cpu_cores=cores(tally.total[False]),
        processes=[process(pid, calls) for pid, calls in by_process.most_common(top)],
        units=[Unit(unit, *figures(calls, cpu_time_by_unit[unit])) for unit, calls in by_unit.most_common(top)],
        syscall_ns=syscall_ns,
        sampled_one_in=tally.stride,
        lost_events=tally.lost,
        duration=round(tally.seconds, 3),
    )
