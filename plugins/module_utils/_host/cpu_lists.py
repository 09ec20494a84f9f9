"""The kernel's lists of CPUs and of NUMA nodes."""

import re
from typing import Set

from .._root import Root

MAX_CPUS = 1 << 16  # far above any kernel's limit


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


def read_cpu_list(root: Root, name: str) -> Set[int]:
    """`name` is below /sys/devices/system."""
    try:
        return parse_cpu_list(root.text(f"sys/devices/system/{name}") or "")
    except ValueError:  # missing, empty or "(null)"
        return set()
