"""Times each clock call and its raw system call. On request, it also makes each call a fixed number of times."""

import resource
import time
from typing import Any, Dict, NamedTuple, Optional, Sequence, Tuple

from .._codes import Code
from .._errors import TimekeepingError
from .._plain import plain
from .calls import CLOCK_IDS, Call
from .libc import Libc
from .native import Native, NativeLoader
from .paths import find_paths
from .results import Benchmark, CallCost
from .timing import Cost, Loop, Stopwatch, smallest_step_ns

SECONDS_PER_CALL = 0.01  # by default, shared between the call and its system call
EMPTY_LOOP_SECONDS = 0.001
SLICE_S = 0.1  # a fixed count runs in slices, since Python handles signals only between them


class FixedCount(NamedTuple):
    iterations: Optional[int] = None
    real_s: Optional[float] = None
    user_s: Optional[float] = None
    sys_s: Optional[float] = None


def run_benchmark(native: Native, names: Sequence[str], duration: Optional[float] = None) -> Benchmark:
    """Returns the path and the cost of each named call. `duration` is the seconds for all of them together."""
    calls = [Call(native.libc, name) for name in dict.fromkeys(names)]
    paths = find_paths(native.libc, native, calls)
    supported = [call for call in calls if paths.by_call[call.name] != "unsupported"]
    loops: Dict[Tuple[str, bool], Loop] = {}  # by the call's name, and whether it is the raw system call
    for call in supported:
        loops[call.name, False] = Loop(native, call)
        if call.make_raw():
            loops[call.name, True] = Loop(native, call, raw=True)
    seconds_each = duration / max(len(loops), 1) if duration else SECONDS_PER_CALL / 2

    figures = {call.name: CallCost("unsupported") for call in calls}
    with native.libc.staying_on_this_cpu():
        stopwatch = Stopwatch(native)
        costs = dict(zip(loops, stopwatch.costs(list(loops.values()), seconds_each)))
        (empty,) = stopwatch.costs([Loop(native)], EMPTY_LOOP_SECONDS)
        for call in supported:
            path = paths.by_call[call.name]
            figures[call.name] = _call_cost(native, call, path, costs[call.name, False], costs.get((call.name, True)))
    return Benchmark(figures, empty.median_ns, paths.method, native.libc.binding.name)


def try_benchmark(loader: NativeLoader, names: Sequence[str]) -> Dict[str, Any]:
    """Returns `benchmark` or `benchmark_error`, for a diagnosis that is valid with or without it."""
    try:
        return {"benchmark": plain(run_benchmark(loader.load(Libc()), names))}
    except (TimekeepingError, OSError) as error:
        return {"benchmark_error": str(error)}


def _call_cost(native: Native, call: Call, path: Optional[str], cost: Cost, raw: Optional[Cost]) -> CallCost:
    has_steps = call.name not in ("time", "getcpu")  # time() changes only once a second
    return CallCost(
        path=path,
        median_ns=cost.median_ns,
        min_ns=cost.min_ns,
        max_ns=cost.max_ns,
        syscall_ns=raw.median_ns if raw else None,
        speedup=round(raw.median_ns / cost.median_ns, 2) if raw and cost.median_ns else None,
        resolution_ns=_resolution_ns(call.name),
        step_ns=smallest_step_ns(native, call) if has_steps else None,
    )


def _resolution_ns(name: str) -> Optional[int]:
    if name not in CLOCK_IDS:
        return {"gettimeofday": 1000, "time": 1_000_000_000}.get(name)
    try:
        return round(time.clock_getres(CLOCK_IDS[name]) * 1e9)
    except OSError:
        return None


def run_fixed_counts(
    native: Native, figures: Dict[str, CallCost], iterations: int, time_limit: float
) -> Dict[str, FixedCount]:
    """Makes each call that many times, unless the measured costs show that this would exceed the time limit."""
    costs_ns = {name: found.median_ns for name, found in figures.items() if found.median_ns is not None}
    estimate_s = iterations * sum(costs_ns.values()) / 1e9
    if estimate_s > time_limit:
        raise TimekeepingError(
            f"{iterations:,} iterations would keep a CPU busy for about {estimate_s:,.0f} seconds on this host, and "
            f"time_limit is {time_limit:g}. Ask for at most {int(iterations * time_limit / estimate_s):,}, "
            "name fewer calls, or raise time_limit.",
            Code.TOO_LONG,
        )
    counts = dict.fromkeys(figures, FixedCount())
    with native.libc.staying_on_this_cpu():
        for name, cost_ns in costs_ns.items():
            counts[name] = _time_fixed_count(native, Call(native.libc, name), iterations, cost_ns)
    return counts


def _time_fixed_count(native: Native, call: Call, iterations: int, cost_ns: float) -> FixedCount:
    loop = Loop(native, call)
    slice_calls = max(1, int(SLICE_S * 1e9 / max(cost_ns, 1)))
    before = resource.getrusage(resource.RUSAGE_SELF)
    started = time.monotonic()
    for done in range(0, iterations, slice_calls):
        native.call("tk_repeat", loop.address, min(slice_calls, iterations - done))
    real_s = time.monotonic() - started
    after = resource.getrusage(resource.RUSAGE_SELF)
    seconds = (real_s, after.ru_utime - before.ru_utime, after.ru_stime - before.ru_stime)
    return FixedCount(iterations, *(round(value, 6) for value in seconds))
