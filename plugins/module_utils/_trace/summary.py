"""Turns counted calls into rates and CPU cores, by process, by unit and by service."""

from collections import Counter
from typing import Callable, List, NamedTuple, Optional, Tuple, TypeVar

from .processes import Identity
from .watch import CallCounts

Key = TypeVar("Key")
Rates = Tuple[float, float, Optional[float]]


class Process(NamedTuple):
    pid: int
    name: Optional[str]
    unit: Optional[str]
    calls_per_second: float
    cpu_time_calls_per_second: float
    cpu_cores: Optional[float]
    pod: Optional[str]


class Unit(NamedTuple):
    unit: Optional[str]
    calls_per_second: float
    cpu_time_calls_per_second: float
    cpu_cores: Optional[float]


class Service(NamedTuple):
    """A pod with all its containers, or a unit's processes outside pods."""

    unit: Optional[str]
    pod: Optional[str]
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
    services: List[Service]
    syscall_ns: Optional[float]
    sampled_one_in: int
    lost_events: int
    duration: float
    cost_error: Optional[str] = None  # why syscall_ns is None


def summarize(
    counts: CallCounts, identify: Callable[[int], Identity], syscall_ns: Optional[float], top: int
) -> Callers:
    def cores(calls: int) -> Optional[float]:
        return None if syscall_ns is None else round(calls / counts.seconds * syscall_ns / 1e9, 6)

    def rates(calls: int, cpu_time_calls: int) -> Rates:
        return round(calls / counts.seconds, 1), round(cpu_time_calls / counts.seconds, 1), cores(calls)

    def busiest(key_of: Callable[[int], Key]) -> List[Tuple[Key, Rates]]:
        all_calls: Counter[Key] = Counter()
        cpu_time_calls: Counter[Key] = Counter()
        for (pid, cpu_time), calls in sorted(counts.calls.items()):  # sorted, so that ties fall the same way each time
            key = key_of(pid)
            all_calls[key] += calls
            cpu_time_calls[key] += calls if cpu_time else 0
        return [(key, rates(calls, cpu_time_calls[key])) for key, calls in all_calls.most_common(top)]

    def process(pid: int, counted: Rates) -> Process:
        name, unit, pod = identify(pid)
        return Process(pid, name, unit, *counted, pod)

    def service_of(pid: int) -> Tuple[Optional[str], Optional[str]]:
        __, unit, pod = identify(pid)
        return None if pod else unit, pod

    return Callers(
        *rates(sum(counts.total.values()), counts.total[True]),
        avoidable_cpu_cores=cores(counts.total[False]),
        processes=[process(pid, counted) for pid, counted in busiest(lambda pid: pid)],
        units=[Unit(unit, *counted) for unit, counted in busiest(lambda pid: identify(pid).unit)],
        services=[Service(unit, pod, *counted) for (unit, pod), counted in busiest(service_of)],
        syscall_ns=syscall_ns,
        sampled_one_in=counts.stride,
        lost_events=counts.lost,
        duration=round(counts.seconds, 3),
    )
