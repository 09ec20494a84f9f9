"""Finds the processes that make clock system calls on this host, and what those cost."""

from collections import Counter
from typing import Callable, List, Optional, Tuple, TypeVar

from .._limits import CALLERS_DURATION, CALLERS_TOP, require_between
from .._measure.bindings import Unmeasurable
from .._measure.libc import Libc
from .._measure.native import NativeLoader
from .._measure.probe import time_a_read
from .._measure.results import Callers, Process, Service, Unit
from .._root import Root
from .processes import Identity, Processes
from .tracepoints import clock_tracepoints, needs_privilege
from .watch import CallCounts, watch

Key = TypeVar("Key")
Rates = Tuple[float, float, Optional[float]]


def find_callers(duration: float, top: int, loader: NativeLoader) -> Callers:
    """Traces the clock system calls for `duration` seconds, and returns the `top` callers with their cost."""
    require_between("duration", duration, *CALLERS_DURATION)
    require_between("top", top, *CALLERS_TOP)
    tracepoints = clock_tracepoints(Root())
    syscall_ns, cost_error = _time_a_system_call(loader)  # first, since tracing makes a call slower
    processes = Processes(Root())
    try:
        counts = watch(tracepoints, duration, processes)
    except PermissionError as error:  # SELinux can let an event be opened, and deny its filter
        raise needs_privilege(error.strerror, Root()) from None
    return summarize(counts, processes.identify, syscall_ns, top)._replace(cost_error=cost_error)


def _time_a_system_call(loader: NativeLoader) -> Tuple[Optional[float], Optional[str]]:
    """Returns (the cost of clock_gettime in nanoseconds, None), or (None, the reason why it is unknown)."""
    try:
        syscall_ns = time_a_read(loader.load(Libc()))[1]
    except (Unmeasurable, OSError) as error:
        return None, str(error)
    if syscall_ns is None:
        return None, "A sandbox refuses the clock_gettime system call."
    return syscall_ns, None


def summarize(
    counts: CallCounts, identify: Callable[[int], Identity], syscall_ns: Optional[float], top: int
) -> Callers:
    """Turns the counts into calls per second and CPU cores, for the host and for its `top` callers."""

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
