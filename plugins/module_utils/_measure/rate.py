"""Measures how fast the current clocksource runs, against a clock that does not depend on it.

It reads CLOCK_MONOTONIC_RAW, which no time daemon corrects, so a daemon that is slewing changes nothing.
"""

import os
import time
from typing import Callable, List, NamedTuple, Optional

from .._host.records import MeasuredRate
from .._limits import RATE_LIMIT_PPM
from .._root import Root
from .bindings import Unmeasurable

RTC_SECONDS = "sys/class/rtc/rtc0/since_epoch"
PTP_CLASS = "sys/class/ptp"
# These give the hypervisor's own time. A network card's clock may stand still, or be steered from the system clock.
HYPERVISOR_CLOCKS = ("KVM virtual PTP", "hyperv", "ptp_vmw")

REFERENCE_TOLERANCE_PPM = 100  # of an RTC's crystal
MAX_SAMPLES = 5
RTC_POLL_S = 0.0002
MAX_RTC_POLLS = 20_000  # for one tick. Polls are counted instead of reading the clock, which may be faulty
PTP_GAP_S = 0.25


class Sample(NamedTuple):
    """The reference showed `seconds` at some moment between two readings of our clock."""

    seconds: float
    earliest: float
    latest: float


Sampler = Callable[[], Sample]


def measure_rate(root: Root) -> MeasuredRate:
    """It takes up to 2 seconds, or 5 if the rate looks wrong. Raises Unmeasurable."""
    problems = []
    for name, measure in (("ptp", _against_ptp), ("rtc", _against_rtc)):
        try:
            rate = measure(root)
        except (Unmeasurable, OSError, ValueError) as error:
            problems.append(f"The {name.upper()} clock gave no rate: {str(error).rstrip('.')}.")
        else:
            if rate:
                return rate
    raise Unmeasurable(" ".join(problems) or "This host has neither an RTC nor a hypervisor's PTP clock.")


def compare(sample: Sampler, reference: str) -> MeasuredRate:
    """A rate that looks wrong must be the same between every two samples: the reference may have been set."""
    samples = [sample(), sample()]
    while abs(_between(samples[0], samples[-1], reference).ppm) > RATE_LIMIT_PPM and len(samples) < MAX_SAMPLES:
        samples.append(sample())
    pairs = [(first, last) for index, first in enumerate(samples) for last in samples[index + 1 :]]
    rates = [_between(first, last, reference) for first, last in pairs]
    if max(rate.ppm - rate.error_ppm for rate in rates) > min(rate.ppm + rate.error_ppm for rate in rates):
        raise Unmeasurable("it did not run evenly against the system clock, so one of them was set or paused")
    return min(rates, key=lambda rate: rate.error_ppm)


def _between(first: Sample, last: Sample, reference: str) -> MeasuredRate:
    span = last.seconds - first.seconds
    if span <= 0:
        raise Unmeasurable("it stood still or was set back")
    least, most = last.earliest - first.latest, last.latest - first.earliest
    ppm, error = ((least + most) / 2 / span - 1) * 1e6, (most - least) / 2 / span * 1e6
    return MeasuredRate(round(ppm, 1), round(abs(error) + REFERENCE_TOLERANCE_PPM, 1), reference)


def _raw() -> float:
    return time.clock_gettime(time.CLOCK_MONOTONIC_RAW)


def _against_rtc(root: Root) -> Optional[MeasuredRate]:
    if not root.exists(RTC_SECONDS):
        return None
    step = time.clock_getres(time.CLOCK_MONOTONIC_RAW)
    with open(root.path(RTC_SECONDS), "rb", buffering=0) as file:
        return compare(lambda: next_tick(lambda: int(os.pread(file.fileno(), 32, 0)), step), "rtc")


def next_tick(read_seconds: Callable[[], int], step: float = 0.0) -> Sample:
    """An RTC shows whole seconds, so only the moment of its tick is exact. `step` is our own clock's resolution."""
    earliest, old = _raw(), read_seconds()
    for __ in range(MAX_RTC_POLLS):
        time.sleep(RTC_POLL_S)
        before, seconds = _raw(), read_seconds()
        if seconds != old:
            return Sample(seconds, earliest - step, _raw() + step)
        earliest = before
    raise Unmeasurable("it stood still")


def _against_ptp(root: Root) -> Optional[MeasuredRate]:
    names = (name for name in root.names(PTP_CLASS) if root.text(f"{PTP_CLASS}/{name}/clock_name") in HYPERVISOR_CLOCKS)
    name = next(names, None)
    if name is None:
        return None
    descriptor = os.open(root.path(f"dev/{name}"), os.O_RDONLY)
    try:
        clock = (~descriptor << 3) | 3  # the kernel's FD_TO_CLOCKID
        return compare(lambda: _after_gap(lambda: time.clock_gettime(clock)), "ptp")
    finally:
        os.close(descriptor)


def _after_gap(read_seconds: Callable[[], float]) -> Sample:
    time.sleep(PTP_GAP_S)
    step = time.clock_getres(time.CLOCK_MONOTONIC_RAW)
    samples: List[Sample] = []
    for __ in range(5):  # the narrowest sample is used, since the process may be preempted during one
        earliest, seconds = _raw(), read_seconds()
        samples.append(Sample(seconds, earliest - step, _raw() + step))
    return min(samples, key=lambda sample: sample.latest - sample.earliest)
