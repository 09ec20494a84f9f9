"""The kernel's clocksource files, and what their lists mean."""

from typing import List, Optional, Sequence

from .._root import Root
from .records import Sources

DIRECTORY = "sys/devices/system/clocksource/clocksource0"
CURRENT = DIRECTORY + "/current_clocksource"
AVAILABLE = DIRECTORY + "/available_clocksource"
TSC_SOURCES = ("tsc", "tsc-early")
JIFFIES = ("jiffies", "refined-jiffies")
LOW_RESOLUTION = (*JIFFIES, "pit")


def read_sources(root: Root) -> Sources:
    return Sources(root.text(CURRENT) or None, (root.text(AVAILABLE) or "").split() or None)


def usable(available: Sequence[str]) -> List[str]:
    """Returns the available clocksources without those that the kernel marked unstable.

    An unstable clocksource is rated 0: if it is listed at all, it comes after jiffies.
    """
    names = list(available)
    return names[: names.index("jiffies") + 1] if "jiffies" in names else names


def fallback_candidates(available: Sequence[str]) -> List[str]:
    """Returns the clocksources that a host can switch to if its TSC is wrong, best rated first."""
    return [name for name in usable(available) if name not in (*TSC_SOURCES, *LOW_RESOLUTION)]


def has_own_crystal(source: Optional[str]) -> bool:
    """Returns whether a clocksource keeps time independently of the TSC.

    A hypervisor's clocksource is computed from the TSC, and jiffies lose ticks.
    """
    return source in ("hpet", "acpi_pm")
