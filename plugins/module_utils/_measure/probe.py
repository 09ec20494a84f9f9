"""Measures the running host for the facts: the vDSO, the path of each call, and the cost of a read."""

from typing import List, Optional, Tuple

from .._host.records import ClockProbe, Vdso
from .bindings import Unmeasurable
from .calls import CALL_NAMES, Call
from .libc import Libc
from .native import DEFAULT_LOADER, Native, NativeLoader
from .paths import find_paths
from .timing import Loop, Stopwatch
from .vdso import vdso_address, vdso_symbols

SECONDS_EACH = 0.0017


def probe_clock(loader: NativeLoader = DEFAULT_LOADER) -> ClockProbe:
    """Whatever cannot be measured on this host is None, and comes with the reason."""
    mapped = symbols = None
    try:
        libc = Libc()
        mapped, symbols = _describe_vdso(libc)
        calls = [Call(libc, name) for name in CALL_NAMES]
    except (Unmeasurable, OSError) as error:
        return ClockProbe(Vdso(mapped, symbols, "none", dict.fromkeys(CALL_NAMES)), None, None, str(error), str(error))

    native = read_ns = syscall_ns = bare_syscall_ns = native_error = None
    try:
        native = loader.load(libc)
        read_ns, syscall_ns, bare_syscall_ns = time_a_read(native)
    except (Unmeasurable, OSError) as error:
        native, native_error = None, str(error)
    paths = find_paths(libc, native, calls)
    vdso = Vdso(mapped, symbols, paths.method, paths.by_call)
    return ClockProbe(vdso, read_ns, syscall_ns, native_error, paths.proof_error, bare_syscall_ns)


def _describe_vdso(libc: Libc) -> Tuple[Optional[bool], Optional[List[str]]]:
    if not libc.has("getauxval"):
        return None, None
    address = vdso_address(libc)
    return (True, vdso_symbols(libc, address)) if address else (False, [])


def time_a_read(native: Native) -> List[Optional[float]]:
    """Returns the cost through libc, as a system call, and as a system call that does not read the counter."""
    call, coarse = Call(native.libc, "CLOCK_MONOTONIC"), Call(native.libc, "CLOCK_MONOTONIC_COARSE")
    if not call.make():
        raise Unmeasurable("CLOCK_MONOTONIC cannot be read: a sandbox refuses clock_gettime.")
    loops = [Loop(native, call)]
    if call.make_raw() and coarse.make_raw():
        loops += [Loop(native, call, raw=True), Loop(native, coarse, raw=True)]
    with native.libc.staying_on_this_cpu():
        costs = Stopwatch(native).costs(loops, SECONDS_EACH)
    return [*(cost.median_ns for cost in costs), None, None][:3]
