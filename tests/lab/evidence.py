"""What a guest really does, found without the collection."""

import shlex

BOOT_FILES = "/etc/default/grub* /etc/kernel /boot/grub/grub.cfg* /boot/loader/entries/ /boot/efi/loader/entries/"

REPEATS = 3
CLOCKS = {
    "REALTIME": 0,
    "MONOTONIC": 1,
    "PROCESS_CPUTIME_ID": 2,
    "THREAD_CPUTIME_ID": 3,
    "MONOTONIC_RAW": 4,
    "REALTIME_COARSE": 5,
    "MONOTONIC_COARSE": 6,
    "BOOTTIME": 7,
    "REALTIME_ALARM": 8,
    "BOOTTIME_ALARM": 9,
    "TAI": 11,
}
CALLS = {
    "gettimeofday": "gettimeofday(output, None)",
    "time": "time(None)",
    "getcpu": "getcpu(output, None)",
    **{f"CLOCK_{name}": f"clock_gettime({number}, output)" for name, number in CLOCKS.items()},
}
# getppid marks the start of each call in the trace.
MAKE_CALLS = "import ctypes; libc = ctypes.CDLL(None); output = ctypes.create_string_buffer(16); " + "".join(
    "libc.getppid(); " + f"libc.{call}; " * REPEATS for call in CALLS.values()
)
# Without --seccomp-bpf strace stops at every system call, which takes a minute in an inner guest.
STRACE = "strace -f -qq --seccomp-bpf -e 'trace=getppid,clock_gettime,gettimeofday,?time,getcpu'"


def traced_paths(guest):
    """{clock call: vdso, syscall or unsupported}"""
    __, *traces = guest.ssh(f"{STRACE} python3 -ISc {shlex.quote(MAKE_CALLS + 'libc.getppid()')} 2>&1").split("getppid")
    return {name: path_of(trace) for name, trace in zip(CALLS, traces[:-1], strict=True)}


def path_of(trace):
    if "EINVAL" in trace:
        return "unsupported"
    return {0: "vdso", REPEATS: "syscall"}.get(trace.count("\n") - 1, "mixed")


def source_and_path(guest):
    return guest.clocksource, traced_paths(guest)["CLOCK_MONOTONIC"]


def running_arguments(guest):
    """Without ostree=, which names a new directory after each deployment."""
    return [word for word in guest.ssh("cat /proc/cmdline").split() if not word.startswith("ostree=")]


def boot_files(guest):
    """{path: checksum} for the files that kernel arguments come from."""
    listing = guest.ssh(f"for f in {BOOT_FILES}; do [ ! -e $f ] || find $f -type f -exec md5sum {{}} +; done")
    return {path: checksum for checksum, path in map(str.split, listing.splitlines())}
