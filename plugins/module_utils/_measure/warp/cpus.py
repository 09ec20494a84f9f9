"""Which CPUs a host has, and which of them the warp test may use."""

import re
from typing import Dict, Iterable, List, NamedTuple, Optional, Sequence, Set

from ..._errors import TimekeepingError
from ..._root import Root

CPU_DIRECTORY = "/sys/devices/system/cpu"
MAX_CPUS = 1 << 16  # far above any kernel's limit

# Why a CPU was not tested.
NOT_CHOSEN = "not_chosen"
ISOLATED = "isolated"
FORBIDDEN = "forbidden"
TOO_LITTLE_EVIDENCE = "too_little_evidence"


class Selection(NamedTuple):
    chosen: List[int]
    left_out: Dict[int, str]  # with the reason


def parse_cpu_list(text: str) -> Set[int]:
    """The kernel's notation, as in `0-3,8`. Raises ValueError."""
    cpus: Set[int] = set()
    for part in text.split(","):
        match = re.fullmatch(r"\s*([0-9]{1,6})(?:-([0-9]{1,6}))?\s*", part)
        if not match:
            raise ValueError(part)
        first, last = int(match.group(1)), int(match.group(2) or match.group(1))
        if not first <= last < MAX_CPUS:
            raise ValueError(part)
        cpus.update(range(first, last + 1))
    return cpus


def format_cpu_list(cpus: Iterable[int]) -> str:
    runs: List[List[int]] = []
    for cpu in sorted(cpus):
        if runs and runs[-1][1] == cpu - 1:
            runs[-1][1] = cpu
        else:
            runs.append([cpu, cpu])
    return ",".join(str(first) if first == last else f"{first}-{last}" for first, last in runs)


def _listed(root: Root, name: str) -> Set[int]:
    try:
        return parse_cpu_list(root.text(f"{CPU_DIRECTORY}/{name}") or "")
    except ValueError:  # missing, empty or "(null)"
        return set()


def online_cpus(root: Root) -> Set[int]:
    """Empty if the host will not say."""
    return _listed(root, "online") or set(map(int, re.findall(r"(?m)^cpu(\d+) ", root.text("/proc/stat") or "")))


def isolated_cpus(root: Root) -> Set[int]:
    return _listed(root, "isolated") | _listed(root, "nohz_full")


def select_cpus(online: Set[int], spared: Set[int], requested: Optional[Sequence[object]]) -> Selection:
    """`requested` holds numbers and ranges as the user wrote them; None means all."""
    wanted = online if requested is None else _parse_request(requested, online)
    left_out = dict.fromkeys(online - wanted, NOT_CHOSEN)
    left_out.update(dict.fromkeys(wanted & spared, ISOLATED))
    return Selection(sorted(wanted - spared), left_out)


def _parse_request(requested: Sequence[object], online: Set[int]) -> Set[int]:
    text = ",".join(map(str, requested))
    valid = f"Give numbers or ranges among the online CPUs, {format_cpu_list(online)}, or leave cpus out to test all."
    try:
        wanted = parse_cpu_list(text)
    except ValueError:
        raise TimekeepingError(f"cpus: {text!r} is not a list of CPUs. {valid}", "bad_option") from None
    if wanted - online:
        raise TimekeepingError(f"cpus: not online: {format_cpu_list(wanted - online)}. {valid}", "bad_option")
    return wanted
