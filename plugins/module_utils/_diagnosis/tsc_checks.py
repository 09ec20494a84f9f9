"""Which of its own checks the kernel runs on the TSC, and which of them a boot argument can turn off."""

from typing import Iterable, Optional, Tuple

from .._host.records import BootArgs, LogEvent, Machine

NOWATCHDOG_SINCE = (5, 2)
# tsc=reliable spares only the watchdog, the sync check at boot and the guess "TSCs unsynchronized".
_UNPREVENTABLE = ("TSC halts in idle", "TSC halt in AMD C1E", "cpufreq changes", "calculate TSC khz", "UV BIOS")
_EXEMPTING_FLAGS = {"constant_tsc", "nonstop_tsc", "tsc_adjust"}


def unpreventable_demotion(events: Iterable[LogEvent]) -> Optional[str]:
    """The line that marked the TSC unstable for a cause that no tsc= argument prevents."""
    lines = (event.line for event in events if event.kind == "other_cause")
    return next((line for line in lines if any(cause in line for cause in _UNPREVENTABLE)), None)


def has_watchdog(machine: Machine, args: BootArgs, kernel: Optional[Tuple[int, int]]) -> Optional[bool]:
    """None where the answer depends on a fact that is missing, or on a distribution's backports."""
    flags = set(machine.cpu_flags or [])
    if "reliable" in args.tsc_options or "tsc_reliable" in flags:
        return False
    if "nowatchdog" in args.tsc_options:
        return False if kernel and kernel >= NOWATCHDOG_SINCE else None
    if not flags:
        return None
    if not flags >= _EXEMPTING_FLAGS or (kernel and kernel >= (7, 2) and "watchdog" in args.tsc_options):
        return True
    if kernel is None:
        return None
    # Older kernels count NUMA nodes in place of sockets, and exempt only two.
    size = (machine.sockets if kernel >= (6, 11) else machine.numa_nodes or machine.sockets) or 1
    if size > 4:
        return True
    return False if kernel >= (6, 5) or (kernel >= (5, 16) and size <= 2) else None
