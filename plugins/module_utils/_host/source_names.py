"""Checks the name of a clocksource, also for an image, whose kernel cannot be asked."""

import re
from typing import Optional

from .._codes import Code
from .._errors import TimekeepingError
from .._root import Root
from .sources import read_sources

SOURCE_NAME = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.:@,+-]{0,30}\Z")  # the kernel holds 31 bytes
KNOWN_SOURCES = (
    *("tsc", "tsc-early", "hpet", "acpi_pm", "pit", "jiffies", "refined-jiffies", "kvm-clock", "xen"),
    *("hyperv_clocksource_tsc_page", "hyperv_clocksource_msr", "hyperv_clocksource", "sgi_rtc"),
    *("arch_sys_counter", "arch_mmio_counter", "timebase", "tod", "riscv_clocksource", "Constant"),
)


def require_source_name(name: str) -> None:
    if not SOURCE_NAME.match(name):
        raise TimekeepingError(f"{name!r} is not a clocksource name. Give one such as tsc or kvm-clock.", Code.BAD_NAME)


def misspelling_warning(root: Root, name: str) -> Optional[str]:
    """Returns a warning if `name` is no known clocksource, or None.

    It is not an error, since many boards have a clocksource of their own.
    """
    if name in KNOWN_SOURCES or name in (read_sources(root).available or []):
        return None
    import difflib  # pylint: disable=import-outside-toplevel  # the facts never need it

    similar = difflib.get_close_matches(name.lower(), KNOWN_SOURCES, n=1)
    guess = f" Did you mean {similar[0]}?" if similar else ""
    return f"{name} is not a clocksource of any common kernel, and a kernel that lacks it ignores it.{guess}"
