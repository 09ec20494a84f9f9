"""What the facts learn from the running host: the vDSO, the path of each call, and the cost of a read."""

import tempfile
from typing import List, Optional, Tuple

from .._host.records import ClockProbe, Vdso
from .bindings import Unmeasurable
from .calls import CALL_NAMES, Call
from .libc import Libc
from .native import Directory, Native
from .paths import find_paths
from .timing import Loop, Stopwatch
from .vdso import vdso_address, vdso_symbols

SECONDS_EACH = 0.0025


def probe_clock(directory: Directory = tempfile.gettempdir) -> ClockProbe:
    """What an odd host will not tell is None, with a reason. `directory` is for a host that has no memfd."""
    mapped = symbols = None
    try:
        libc = Libc()
        mapped, symbols = _mapping(libc)
        calls = [Call(libc, name) for name in CALL_NAMES]
    except (Unmeasurable, OSError) as error:
        return ClockProbe(Vdso(mapped, symbols, "none", dict.fromkeys(CALL_NAMES)), None, None, str(error), str(error))

    native = read_ns = syscall_ns = native_error = None
    try:
        native = Native(libc, directory)
        read_ns, syscall_ns = _time_a_read(native)
    except (Unmeasurable, OSError) as error:
        native, native_error = None, str(error)
    paths = find_paths(libc, native, calls)
    vdso = Vdso(mapped, symbols, paths.method, paths.by_call)
    return ClockProbe(vdso, read_ns, syscall_ns, native_error, paths.proof_error)


def _mapping(libc: Libc) -> Tuple[Optional[bool], Optional[List[str]]]:
    if not libc.has("getauxval"):
        return None, None
    address = vdso_address(libc)
    return (True, vdso_symbols(libc, address)) if address else (False, [])


def _time_a_read(native: Native) -> Tuple[float, Optional[float]]:
    call = Call(native.libc, "CLOCK_MONOTONIC")
    if not call.make():
        raise Unmeasurable("CLOCK_MONOTONIC cannot be read: a sandbox refuses clock_gettime.")
    loops = [Loop(native, call)]
    # A system call that reads the same slow counter would always cost more, and so show nothing.
    without_counter = Call(native.libc, "CLOCK_MONOTONIC_COARSE")
    if without_counter.make_raw():
        loops.append(Loop(native, without_counter, raw=True))
    with native.libc.staying_on_this_cpu():
        read, *raw = Stopwatch(native).costs(loops, SECONDS_EACH)
    return read.median_ns, raw[0].median_ns if raw else None
