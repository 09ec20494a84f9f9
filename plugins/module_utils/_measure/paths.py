"""Finds out whether each call enters the kernel. Seccomp proves it, and without seccomp the cost suggests it."""

from typing import Dict, NamedTuple, Optional, Sequence

from .bindings import Unmeasurable
from .calls import Call
from .libc import Libc
from .native import Native
from .proof import prove_paths
from .timing import Loop, Stopwatch

# The cost through libc as a share of the raw system call's. Between the two, timing cannot tell.
SURELY_VDSO = 0.5
SURELY_SYSCALL = 0.85
TRIES_S = (0.001, 0.005)  # the time for each loop. The second try is made only if noise left the first undecided


class Paths(NamedTuple):
    method: str  # seccomp, timing or none
    by_call: Dict[str, Optional[str]]
    proof_error: Optional[str]


def find_paths(libc: Libc, native: Optional[Native], calls: Sequence[Call]) -> Paths:
    """Returns the path of each call: vdso, syscall, unsupported, or None if unknown. Timing needs `native`."""
    supported = [call for call in calls if call.make()]
    by_call: Dict[str, Optional[str]] = {call.name: None if call in supported else "unsupported" for call in calls}
    try:
        by_call.update(prove_paths(libc, supported))
        return Paths("seccomp", by_call, None)
    except Unmeasurable as error:
        proof_error = str(error)
    if native is None:
        return Paths("none", by_call, proof_error)
    try:
        by_call.update(_infer_paths(native, supported))
    except (Unmeasurable, OSError):
        return Paths("none", by_call, proof_error)
    return Paths("timing", by_call, proof_error)


def path_by_cost(libc_ns: float, syscall_ns: float) -> Optional[str]:
    """Returns the path that the two costs suggest, or None if they do not decide it."""
    if libc_ns < SURELY_VDSO * syscall_ns:
        return "vdso"
    return "syscall" if libc_ns > SURELY_SYSCALL * syscall_ns else None


def _infer_paths(native: Native, calls: Sequence[Call]) -> Dict[str, Optional[str]]:
    paths = {}
    with native.libc.staying_on_this_cpu():
        stopwatch = Stopwatch(native)
        for call in calls:
            # Where the kernel has no time(), libc asks for this clock instead.
            raw = call if call.number is not None else Call(native.libc, "CLOCK_REALTIME_COARSE")
            if raw.make_raw():
                paths[call.name] = _infer_path(stopwatch, Loop(native, call), Loop(native, raw, raw=True))
    return paths


def _infer_path(stopwatch: Stopwatch, through_libc: Loop, raw: Loop) -> Optional[str]:
    for seconds in TRIES_S:
        path = path_by_cost(*(cost.median_ns for cost in stopwatch.costs([through_libc, raw], seconds)))
        if path:
            return path
    return None
