"""Finds the kernel's tracepoints for the clock system calls. It only reads tracefs."""

import os
from typing import List, NamedTuple, Optional

from .._codes import Code
from .._errors import TimekeepingError
from .._root import Root

USUAL_MOUNTS = ["/sys/kernel/tracing", "/sys/kernel/debug/tracing"]

# The kernel compares the clock id as unsigned, so the negative ids (another task's CPU time) are large.
CPU_TIME_CLOCKS = "which_clock == 2 || which_clock == 3 || which_clock > 15"
OTHER_CLOCKS = "which_clock != 2 && which_clock != 3 && which_clock <= 15"


class Tracepoint(NamedTuple):
    id: int
    filter: Optional[str] = None
    cpu_time: bool = False  # such calls enter the kernel on every clocksource


def needs_privilege(detail: object, root: Root) -> TimekeepingError:
    """Returns the error for a denied access to tracing. It names SELinux if that is the likely cause."""
    if os.geteuid() == 0 and root.text("sys/fs/selinux/enforce") == "1":
        return TimekeepingError(
            f"SELinux is enforcing, and root may not watch system calls ({detail}). The policy must allow the class "
            f"perf_event, and reading tracefs, to {root.text('proc/self/attr/current') or 'this process'}. For the "
            "denial, run: journalctl -b -g 'avc:.*(perf_event|tracefs)'",
            Code.DENIED_BY_SELINUX,
        )
    return TimekeepingError(
        f"Watching system calls needs root ({detail}). Use sudo, or set become: true. If this was root already, then "
        "a container, a security module or kernel lockdown forbids tracing.",
        Code.NEEDS_ROOT,
    )


def clock_tracepoints(root: Root) -> List[Tracepoint]:
    tracefs = _find_tracefs(root)
    gettime = _read_id(root, f"{tracefs}/events/syscalls/sys_enter_clock_gettime/id")
    if gettime is None:
        raise TimekeepingError(
            f"{tracefs} has no tracepoint for clock_gettime: the kernel was built without CONFIG_FTRACE_SYSCALLS, or "
            "is locked down. Use strace -c -p PID on the processes that you suspect.",
            Code.NO_TRACEPOINTS,
        )
    found = [Tracepoint(gettime, OTHER_CLOCKS), Tracepoint(gettime, CPU_TIME_CLOCKS, cpu_time=True)]
    for name in ("gettimeofday", "time"):  # some architectures have no time()
        number = _read_id(root, f"{tracefs}/events/syscalls/sys_enter_{name}/id")
        if number is not None:
            found.append(Tracepoint(number))
    return found


def _find_tracefs(root: Root) -> str:
    mounts = [line.split() for line in (root.text("proc/self/mounts") or "").splitlines()]
    mounted = [fields[1] for fields in mounts if fields[2:3] == ["tracefs"]]
    for directory in mounted + USUAL_MOUNTS:
        if _read(root, f"{directory}/events/header_page") is not None:
            return directory
    raise TimekeepingError(
        "No tracefs is mounted, so the kernel's tracepoints cannot be found. "
        "Mount it with: mount -t tracefs tracefs /sys/kernel/tracing",
        Code.NO_TRACEFS,
    )


def _read_id(root: Root, path: str) -> Optional[int]:
    text = _read(root, path)
    return int(text) if text and text.isdigit() else None


def _read(root: Root, path: str) -> Optional[bytes]:
    """Returns the file's content, or None if it is missing. Unlike Root.text, it raises if the file is forbidden."""
    try:
        with root.open(path) as file:
            return file.read().strip()
    except PermissionError as error:
        raise needs_privilege(error, root) from None
    except OSError:
        return None
