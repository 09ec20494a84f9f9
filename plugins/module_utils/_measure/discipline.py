"""Reads the correction that a time daemon applies, and the stolen CPU time. Neither needs a measurement."""

import os
import struct
from typing import Optional

from .._host.records import ClockChecks, NtpStatus
from .._root import Root
from .bindings import Unmeasurable
from .libc import Libc

STA_UNSYNC = 0x40
TIMEX_SIZE = 208
_FREQ_STATUS_TICK = struct.Struct("=16xq16xi44xq")  # of struct timex, on every 64-bit architecture


def read_discipline(root: Root) -> ClockChecks:
    return ClockChecks(ntp=_read_ntp_status(), steal_percent=steal_percent(root.text("proc/stat") or ""))


def _read_ntp_status() -> Optional[NtpStatus]:
    try:
        libc = Libc()
        timex = libc.buffer(TIMEX_SIZE)  # zeroed, and with no mode bits adjtimex only reads
        libc.syscall("adjtimex", timex.address)
    except (Unmeasurable, OSError):
        return None
    return ntp_status(timex.memory[:], os.sysconf("SC_CLK_TCK"))


def ntp_status(timex: bytes, ticks_per_second: int) -> Optional[NtpStatus]:
    freq, status, tick_us = _FREQ_STATUS_TICK.unpack_from(timex)
    if tick_us <= 0:  # a sandbox pretended that the call succeeded
        return None
    speed = (tick_us * ticks_per_second + freq / 65536) / 1e6
    return NtpStatus(not status & STA_UNSYNC, round((1 / speed - 1) * 1e6, 1) + 0.0)


def steal_percent(stat: str) -> Optional[float]:
    """`stat` is the text of /proc/stat. The columns after steal are already included in the first two."""
    name, *columns = stat.partition("\n")[0].split()[:9] or [""]
    if name != "cpu" or len(columns) < 8 or not "".join(columns).isdigit():
        return None
    total = sum(map(int, columns))
    return round(100 * int(columns[7]) / total, 2) if total else None
