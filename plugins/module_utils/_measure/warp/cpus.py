"""Which CPUs a host has, and which of them the warp test may use."""

import os
import re
from typing import Dict, Iterable, List, NamedTuple, Optional, Sequence, Set

from ..._codes import Code
from ..._errors import TimekeepingError
from ..._host.machine import isolated_cpus, parse_cpu_list, read_cpu_list
from ..._root import Root

# Why a CPU was not tested.
NOT_CHOSEN = "not_chosen"
RESERVED = "reserved"
FORBIDDEN = "forbidden"
TOO_LITTLE_EVIDENCE = "too_little_evidence"


class CpuSelection(NamedTuple):
    chosen: List[int]
    left_out: Dict[int, str]  # with the reason


def format_cpu_list(cpus: Iterable[int]) -> str:
    runs: List[List[int]] = []
    for cpu in sorted(cpus):
        if runs and runs[-1][1] == cpu - 1:
            runs[-1][1] = cpu
        else:
            runs.append([cpu, cpu])
    return ",".join(str(first) if first == last else f"{first}-{last}" for first, last in runs)


def online_cpus(root: Root) -> Set[int]:
    """Returns the online CPUs. The set is empty if neither /sys nor /proc lists them."""
    online = read_cpu_list(root, "cpu/online")
    return online or set(map(int, re.findall(r"(?m)^cpu(\d+) ", root.text("/proc/stat") or "")))


def reserved_cpus(root: Root) -> Set[int]:
    """Returns the CPUs that are isolated, or that taskset, CPUAffinity= or a cpuset keeps from this process."""
    return isolated_cpus(root) | cpus_kept_from_us(root, online_cpus(root))


def cpus_kept_from_us(root: Root, online: Set[int]) -> Set[int]:
    """Returns the online CPUs outside this process's affinity. A saved host has none."""
    return online - os.sched_getaffinity(0) if root.directory == "/" else set()


def select_cpus(online: Set[int], reserved: Set[int], requested: Optional[Sequence[object]]) -> CpuSelection:
    """Returns the CPUs to test, and why each of the others is left out.

    `requested` holds numbers and ranges as the user wrote them. None means all CPUs.
    """
    wanted = online if requested is None else _parse_request(requested, online)
    left_out = dict.fromkeys(online - wanted, NOT_CHOSEN)
    left_out.update(dict.fromkeys(online & reserved, RESERVED))
    return CpuSelection(sorted(wanted - reserved), left_out)


def _parse_request(requested: Sequence[object], online: Set[int]) -> Set[int]:
    text = ",".join(map(str, requested))
    valid = f"Give numbers or ranges among the online CPUs, {format_cpu_list(online)}, or leave cpus out to test all."
    try:
        wanted = parse_cpu_list(text)
    except ValueError:
        raise TimekeepingError(f"cpus: {text!r} is not a list of CPUs. {valid}", Code.BAD_OPTION) from None
    if wanted - online:
        raise TimekeepingError(f"cpus: not online: {format_cpu_list(wanted - online)}. {valid}", Code.BAD_OPTION)
    return wanted
