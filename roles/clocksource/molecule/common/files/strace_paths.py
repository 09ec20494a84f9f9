"""Prints, as JSON, which of libc's clock calls enter the kernel, as strace sees it."""

import ctypes
import json
import os
import subprocess
import sys
import tempfile

REPEATS = 20
CLOCKS = {
    "CLOCK_REALTIME": 0,
    "CLOCK_MONOTONIC": 1,
    "CLOCK_PROCESS_CPUTIME_ID": 2,
    "CLOCK_THREAD_CPUTIME_ID": 3,
    "CLOCK_MONOTONIC_RAW": 4,
    "CLOCK_REALTIME_COARSE": 5,
    "CLOCK_MONOTONIC_COARSE": 6,
    "CLOCK_BOOTTIME": 7,
    "CLOCK_REALTIME_ALARM": 8,
    "CLOCK_BOOTTIME_ALARM": 9,
    "CLOCK_TAI": 11,
}
OUTPUT = ctypes.create_string_buffer(16)
CALLS = {
    "gettimeofday": ("gettimeofday", OUTPUT, None),
    "time": ("time", None),
    "getcpu": ("getcpu", OUTPUT, None),
    **{name: ("clock_gettime", number, OUTPUT) for name, number in CLOCKS.items()},
}


def make_calls() -> None:
    libc = ctypes.CDLL(None)
    for function, *arguments in CALLS.values():
        os.getppid()  # marks the start of the next call in the trace
        for __ in range(REPEATS):
            getattr(libc, function)(*arguments)
    os.getppid()


def path_of(trace: str) -> str:
    if "EINVAL" in trace:
        return "unsupported"
    return {0: "vdso", REPEATS: "syscall"}.get(len(trace.splitlines()) - 1, "mixed")


def trace_calls() -> None:
    with tempfile.NamedTemporaryFile("r") as log:
        watched = "trace=getppid,clock_gettime,gettimeofday,time,getcpu"
        subprocess.run(["strace", "-o", log.name, "-e", watched, sys.executable, __file__, "traced"], check=True)
        traces = log.read().split("getppid")[1:]
    print(json.dumps({name: path_of(trace) for name, trace in zip(CALLS, traces)}))


if __name__ == "__main__":
    if sys.argv[1:]:
        make_calls()
    else:
        trace_calls()
