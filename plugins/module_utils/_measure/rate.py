"""Reads the clocks that do not depend on the running clocksource: for how fast that runs, and for its offset.

The rate is of CLOCK_MONOTONIC_RAW, which no time daemon corrects, so a daemon that is slewing changes nothing.
"""

import functools
import itertools
import os
import time
from contextlib import contextmanager, suppress
from typing import Callable, Iterator, List, NamedTuple, Optional, Tuple

from .._host.records import MeasuredRate, OffsetReading
from .._limits import RATE_EXACT_PPM, RATE_LIMIT_PPM
from .._root import Root
from .bindings import Unmeasurable

RTC_SECONDS = "sys/class/rtc/rtc0/since_epoch"
PTP_CLASS = "sys/class/ptp"
# These give the hypervisor's own time. A network card's clock may stand still, or be steered from the system clock.
HYPERVISOR_CLOCKS = ("KVM virtual PTP", "hyperv", "ptp_vmw")
RATE_CLOCKS = (
    "KVM virtual PTP",
    "ptp_vmw",
)  # between two samples of its host, Hyper-V's follows the guest's own counter

REFERENCE_TOLERANCE_PPM = 100  # of an RTC's crystal
MAX_SAMPLES = 5  # an RTC cannot be read while it updates, so only a longer span narrows the error
RTC_REST_S = 0.75  # after a tick. A clock that is a quarter slow still wakes before the next
RTC_POLL_S = 0.0002
MAX_RTC_POLLS = 20_000  # for one tick. Polls are counted instead of reading the clock, which may be faulty
PTP_GAP_S = 0.25


class Sample(NamedTuple):
    """The reference showed `seconds` at some moment between two readings of our clock."""

    seconds: float
    earliest: float
    latest: float


Sampler = Callable[[], Sample]


def measure_rate(root: Root) -> Tuple[MeasuredRate, OffsetReading]:
    """Also returns the offset from that clock. It takes up to 3 s, or 5 with a coarse RTC. Raises Unmeasurable."""
    problems = []
    for name, measure in (("ptp", _against_ptp), ("rtc", _against_rtc)):
        try:
            measured = measure(root)
        except (Unmeasurable, OSError, ValueError) as error:
            problems.append(f"The {name.upper()} clock gave no rate: {str(error).rstrip('.')}.")
        else:
            if measured:
                return measured[0], _offset_at(measured[1], name)
    raise Unmeasurable(" ".join(problems) or "This host has neither an RTC nor a hypervisor's PTP clock.")


def read_offset(root: Root) -> Optional[OffsetReading]:
    """With no wait, so the RTC gives only its whole seconds."""
    with suppress(OSError), _ptp_clock(root, HYPERVISOR_CLOCKS) as read_seconds:  # it needs root
        if read_seconds:
            return _offset_at(_narrowest(read_seconds), "ptp")
    earliest, text, latest = _raw(), root.text(RTC_SECONDS) or "", _raw()
    return _offset_at(Sample(int(text) + 0.5, earliest - 0.5, latest + 0.5), "rtc") if text.isdigit() else None


def _offset_at(sample: Sample, source: str) -> OffsetReading:
    before, wall, after = _raw(), time.time(), _raw()
    earliest, latest = wall - after + sample.earliest, wall - before + sample.latest
    return OffsetReading(source, round((earliest + latest) / 2 - sample.seconds, 6), round((latest - earliest) / 2, 6))


def compare(sample: Sampler, reference: str, rest_s: float) -> Tuple[MeasuredRate, Sample]:
    """A rate that looks wrong must be the same between every two samples: the reference may have been set."""
    samples = [sample()]
    while True:
        time.sleep(rest_s)
        samples.append(sample())
        rates = [_between(first, last, reference) for first, last in itertools.combinations(samples, 2)]
        if max(rate.ppm - rate.error_ppm for rate in rates) > min(rate.ppm + rate.error_ppm for rate in rates):
            raise Unmeasurable("it did not run evenly against the system clock, so one of them was set or paused")
        best = min(rates, key=lambda rate: rate.error_ppm)
        is_exact, is_wrong = best.error_ppm <= RATE_EXACT_PPM, abs(best.ppm) - best.error_ppm > RATE_LIMIT_PPM
        is_plain = is_exact and abs(best.ppm) <= RATE_LIMIT_PPM
        if is_plain or (len(samples) > 2 and (is_exact or is_wrong)) or len(samples) == MAX_SAMPLES:
            return best, samples[-1]


def _between(first: Sample, last: Sample, reference: str) -> MeasuredRate:
    span = last.seconds - first.seconds
    if span <= 0:
        raise Unmeasurable("it stood still or was set back")
    least, most = last.earliest - first.latest, last.latest - first.earliest
    ppm, error = ((least + most) / 2 / span - 1) * 1e6, (most - least) / 2 / span * 1e6
    return MeasuredRate(round(ppm, 1), round(abs(error) + REFERENCE_TOLERANCE_PPM, 1), reference)


def _raw() -> float:
    return time.clock_gettime(time.CLOCK_MONOTONIC_RAW)


def _against_rtc(root: Root) -> Optional[Tuple[MeasuredRate, Sample]]:
    if not root.exists(RTC_SECONDS):
        return None
    step = time.clock_getres(time.CLOCK_MONOTONIC_RAW)
    with open(root.path(RTC_SECONDS), "rb", buffering=0) as file:
        return compare(lambda: next_tick(lambda: int(os.pread(file.fileno(), 32, 0)), step), "rtc", RTC_REST_S)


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


def _against_ptp(root: Root) -> Optional[Tuple[MeasuredRate, Sample]]:
    with _ptp_clock(root, RATE_CLOCKS) as read_seconds:
        return compare(functools.partial(_narrowest, read_seconds), "ptp", PTP_GAP_S) if read_seconds else None


@contextmanager
def _ptp_clock(root: Root, kinds: Tuple[str, ...]) -> Iterator[Optional[Callable[[], float]]]:
    name = next((name for name in root.names(PTP_CLASS) if root.text(f"{PTP_CLASS}/{name}/clock_name") in kinds), None)
    if name is None:
        yield None
        return
    with open(root.path(f"dev/{name}"), "rb", buffering=0) as device:
        yield functools.partial(time.clock_gettime, (~device.fileno() << 3) | 3)  # the kernel's FD_TO_CLOCKID


def _narrowest(read_seconds: Callable[[], float]) -> Sample:
    step = time.clock_getres(time.CLOCK_MONOTONIC_RAW)
    samples: List[Sample] = []
    for __ in range(5):  # the narrowest sample is used, since the process may be preempted during one
        earliest, seconds = _raw(), read_seconds()
        samples.append(Sample(seconds, earliest - step, _raw() + step))
    return min(samples, key=lambda sample: sample.latest - sample.earliest)
