"""Reads the correction that a time daemon applies, and the stolen CPU time. Neither needs a measurement."""

import os
import struct
from typing import Optional

from .._host.records import ClockChecks, NtpStatus, OffsetReading
from .._root import Root
from .bindings import Unmeasurable
from .libc import Libc

STA_UNSYNC = 0x40
TIMEX_SIZE = 208
STA_NANO = 0x2000
UNBOUNDED_US = 16_000_000  # maxerror while no daemon has set it, and after a step or a switch of the clocksource
_TIMEX = struct.Struct("=8xqqq8xi44xq")  # offset, freq, maxerror, status and tick, on every 64-bit architecture


def read_cheap_checks(root: Root) -> ClockChecks:
    return ClockChecks(ntp=read_ntp_status(), steal_percent=steal_percent(root.text("proc/stat") or ""))


def read_ntp_status() -> Optional[NtpStatus]:
    try:
        libc = Libc()
        timex = libc.buffer(TIMEX_SIZE)  # zeroed, and with no mode bits adjtimex only reads
        libc.syscall("adjtimex", timex.address)
    except (Unmeasurable, OSError):
        return None
    return ntp_status(timex.memory[:], os.sysconf("SC_CLK_TCK"))


def ntp_status(timex: bytes, ticks_per_second: int) -> Optional[NtpStatus]:
    """Parses the struct timex that adjtimex filled in. Returns None if it was not filled in."""
    offset, freq, max_error_us, status, tick_us = _TIMEX.unpack_from(timex)
    if tick_us <= 0:  # a sandbox pretended that the call succeeded
        return None
    # The kernel gives freq in units of 1/65536 ppm.
    speed = (tick_us * ticks_per_second + freq / 65536) / 1e6
    # The offset is what is left to correct. chrony without rtcsync sets the bound, and leaves STA_UNSYNC set.
    bound = OffsetReading("adjtimex", -offset / (1e9 if status & STA_NANO else 1e6), max_error_us / 1e6)
    ppm = round((1 / speed - 1) * 1e6, 1) + 0.0  # adding 0.0 turns -0.0 into 0.0
    return NtpStatus(not status & STA_UNSYNC, ppm, bound if max_error_us < UNBOUNDED_US else None)


def steal_percent(stat: str) -> Optional[float]:
    """Returns the stolen share of CPU time since boot, from the text of /proc/stat, or None.

    The columns after steal are left out of the total, since the first two already include them.
    """
    name, *columns = stat.partition("\n")[0].split()[:9] or [""]
    if name != "cpu" or len(columns) < 8 or not "".join(columns).isdigit():
        return None
    total = sum(map(int, columns))
    return round(100 * int(columns[7]) / total, 2) if total else None
