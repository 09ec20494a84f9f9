"""Finds the processes that make clock system calls on this host, and what those cost."""

from typing import Optional, Tuple

from .._limits import CALLERS_DURATION, CALLERS_TOP, require_between
from .._measure.bindings import Unmeasurable
from .._measure.libc import Libc
from .._measure.native import NativeLoader
from .._measure.probe import time_a_read
from .._root import Root
from .processes import Processes
from .summary import Callers, summarize
from .tracepoints import clock_tracepoints
from .watch import watch


def find_callers(duration: float, top: int, loader: NativeLoader) -> Callers:
    require_between("duration", duration, *CALLERS_DURATION)
    require_between("top", top, *CALLERS_TOP)
    tracepoints = clock_tracepoints(Root())
    syscall_ns, cost_error = _time_a_system_call(loader)  # first, since tracing makes a call slower
    processes = Processes(Root())
    callers = summarize(watch(tracepoints, duration, processes), processes.identify, syscall_ns, top)
    return callers._replace(cost_error=cost_error)


def _time_a_system_call(loader: NativeLoader) -> Tuple[Optional[float], Optional[str]]:
    """Returns its cost in nanoseconds, or the reason why that is unknown."""
    try:
        syscall_ns = time_a_read(loader.load(Libc()))[1]
    except (Unmeasurable, OSError) as error:
        return None, str(error)
    return syscall_ns, "A sandbox refuses the clock_gettime system call." if syscall_ns is None else None
