"""The kernel's clocksource files."""

from .._root import Root
from .records import Sources

DIRECTORY = "sys/devices/system/clocksource/clocksource0"
CURRENT = DIRECTORY + "/current_clocksource"
AVAILABLE = DIRECTORY + "/available_clocksource"
TSC_SOURCES = ("tsc", "tsc-early")


def read_sources(root: Root) -> Sources:
    return Sources(root.text(CURRENT) or None, (root.text(AVAILABLE) or "").split() or None)
