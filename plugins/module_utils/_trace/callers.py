"""Who makes clock system calls on this host, and what they cost."""

from .._limits import CALLERS_DURATION, CALLERS_TOP, require_between
from .._measure.native import Directory, temporary_directory
from .._measure.probe import probe_clock
from .._root import Root
from .processes import Processes
from .summary import Callers, summarize
from .tracepoints import clock_tracepoints
from .watch import watch


def find_callers(duration: float, top: int, directory: Directory = temporary_directory) -> Callers:
    require_between("duration", duration, *CALLERS_DURATION)
    require_between("top", top, *CALLERS_TOP)
    tracepoints = clock_tracepoints(Root())
    syscall_ns = probe_clock(directory).syscall_ns  # first, since tracing makes a call slower
    processes = Processes(Root())
    return summarize(watch(tracepoints, duration, processes), processes.identify, syscall_ns, top)
