"""What the clocksource watchdog compared when it marked the TSC unstable, from its own lines."""

import re
from typing import NamedTuple, Optional

from .._host.records import KernelLog

_TSC = r"tsc(?:-early)?"


class WatchdogComparison(NamedTuple):
    reference: Optional[str]  # the clock that the TSC was compared with
    reference_ns: Optional[float]  # how much time passed by that clock
    tsc_ns: Optional[float]
    read_back: bool  # it compared nothing: reading the clocks took too long


def read_comparison(log: KernelLog) -> WatchdogComparison:
    reference, reference_ns, tsc_ns, read_back = None, None, None, False
    for line in log.watchdog_details:
        read_back |= "read-back delay" in line
        theirs = re.search(r"'(\S+)' (?:wd_nsec: (-?\d{1,20}) )?wd_now|Watchdog +(\S+) interval: +(\d{1,20})", line)
        if theirs:
            reference = theirs.group(1) or theirs.group(3)
            figure = theirs.group(2) or theirs.group(4)
            reference_ns = float(figure) if figure else None
        ours = re.search(rf"'{_TSC}' cs_nsec: (-?\d{{1,20}})|Clocksource +{_TSC} interval: +(\d{{1,20}})", line)
        cycles = re.search(rf"'{_TSC}' cs_now: ([0-9a-f]{{1,16}}) cs_last: ([0-9a-f]{{1,16}})", line)
        if ours:
            tsc_ns = float(ours.group(1) or ours.group(2))
        elif cycles and log.tsc_khz:  # older kernels log only the counter
            tsc_ns = (int(cycles.group(1), 16) - int(cycles.group(2), 16)) * 1e6 / log.tsc_khz
        if ours or cycles:  # later lines are about another clocksource
            return WatchdogComparison(reference, reference_ns, tsc_ns, False)
    return WatchdogComparison(reference, reference_ns, None, read_back)
