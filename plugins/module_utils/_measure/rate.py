"""Measures the clock's rate and offset against references that are independent of the clocksource: an RTC or PTP clock.

The rate is that of CLOCK_MONOTONIC_RAW, which no time daemon corrects, so a daemon that is slewing changes nothing.
"""

import functools
import itertools
import os
import time
from contextlib import contextmanager, suppress
from typing import Callable, Iterator, List, NamedTuple, Optional, Tuple

from .._host.records import MeasuredRate, OffsetReading
from .._limits import RATE_EXACT_PPM, RATE_LIMIT_PPM, is_beyond_limit
from .._root import Root
from .bindings import Unmeasurable

RTC_SECONDS = "sys/class/rtc/rtc0/since_epoch"
PTP_CLASS = "sys/class/ptp"
# These give the hypervisor's own time. A network card's clock may stand still, or be steered from the system clock.
HYPERVISOR_CLOCKS = ("KVM virtual PTP", "hyperv", "ptp_vmw")
# Hyper-V's clock gives no rate: between two samples of its host, it follows the guest's own counter.
RATE_CLOCKS = ("KVM virtual PTP", "ptp_vmw")

REFERENCE_TOLERANCE_PPM = 100  # of an RTC's crystal
MAX_SAMPLES = 5  # an RTC cannot be read while it updates, so only a longer span narrows the error
RTC_REST_S = 0.75  # the sleep after a tick. Even on a clock that is 25% slow, it ends before the next tick
RTC_POLL_S = 0.0002
RTC_FOLLOWING_POLL_S = 0.001  # for samples that are seconds apart
SLOW_READ_S = 0.001  # an RTC that takes this long to read is behind a firmware call, as rtc-efi is
PAUSES_PER_SLOW_READ = 4  # such an RTC is left alone for this many times as long as a read takes
RTC_EARLY_S = 0.005  # how long before an expected tick the sampler wakes
RTC_TIMEOUT_S = 4.0  # for one tick. Polls are counted instead of reading the clock, which may be faulty
PTP_GAP_S = 0.25
CLOCK_BOOTTIME = 7  # Python 3.6 has no name for it


class Sample(NamedTuple):
    """The reference showed `seconds` at some moment between two readings of our clock."""

    seconds: float
    earliest: float
    latest: float


class ClockSnapshot(NamedTuple):
    """The readings of all clocks at one moment."""

    asleep_s: float  # how long the host has been suspended in this boot
    wall_s: float  # the wall clock less CLOCK_MONOTONIC, which changes only when it is set
    sample: Optional[Sample] = None
    offset: Optional[OffsetReading] = None  # from the reference of that sample
    read_s: float = 0.0  # what one read of that reference takes


Sampler = Callable[[], Sample]


def measure_rate(root: Root) -> Tuple[MeasuredRate, OffsetReading]:
    """Returns the clock's rate and its offset, against the first reference that works. Raises Unmeasurable.

    It takes up to 3 s, or 5 s for a doubtful rate.
    """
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
    """Returns the wall clock's offset from the hypervisor's PTP clock or the RTC, or None.

    It does not wait for a tick, so the RTC gives only whole seconds.
    """
    with suppress(OSError), _ptp_clock(root, HYPERVISOR_CLOCKS) as read_seconds:  # it needs root
        if read_seconds:
            return _offset_at(_narrowest_sample(read_seconds), "ptp")
    earliest = _raw()
    text = root.text(RTC_SECONDS) or ""
    latest = _raw()
    if not text.isdigit():
        return None
    return _offset_at(Sample(int(text) + 0.5, earliest - 0.5, latest + 0.5), "rtc")


def read_moment(
    root: Root, before: Optional[ClockSnapshot], rate: Optional[MeasuredRate], samples: bool
) -> ClockSnapshot:
    """Reads all clocks. With `samples`, it also samples the reference.

    That can mean waiting up to a second for the RTC's tick. It sleeps meanwhile if `before` shows when the tick is due.
    """
    sample = None
    source = "ptp"
    read_s = 0.0
    if samples:
        with suppress(OSError), _ptp_clock(root, RATE_CLOCKS) as read_seconds:
            sample = read_seconds and _narrowest_sample(read_seconds)
    if samples and sample is None:
        with suppress(Unmeasurable, OSError, ValueError), _rtc_ticks(root, RTC_FOLLOWING_POLL_S) as (tick, read_s):
            if before and before.sample:
                _sleep_until_tick(before.sample, rate)
            sample = tick()
            source = "rtc"
    offset = _offset_at(sample, source) if sample else None
    asleep_s = _lead_over_monotonic(CLOCK_BOOTTIME)
    wall_s = _lead_over_monotonic(time.CLOCK_REALTIME)
    return ClockSnapshot(asleep_s, wall_s, sample, offset, read_s)


def _lead_over_monotonic(clock: int) -> float:
    """Returns the seconds by which `clock` is ahead of CLOCK_MONOTONIC.

    It takes the smaller of two tries, since preemption between the two readings can only add to the result.
    """
    return min(-time.monotonic() + time.clock_gettime(clock) for __ in range(2))


def _sleep_until_tick(last: Sample, rate: Optional[MeasuredRate]) -> None:
    """Sleeps until shortly before the RTC's next tick, as predicted from the `last` one."""
    period_s = 1 + rate.ppm / 1e6 if rate else 1.0
    error = (rate.error_ppm if rate else RATE_EXACT_PPM) / 1e6
    now = _raw()
    early_s = RTC_EARLY_S + error * (now - last.earliest)
    wake = now + (last.earliest - early_s - now) % period_s
    for __ in range(3):  # in steps, since a daemon may slew the clock by which we sleep
        time.sleep(min(period_s, max(0.0, wake - _raw())) * 0.9)


def _offset_at(sample: Sample, source: str) -> OffsetReading:
    """Returns how far the wall clock was ahead of the reference at this sample, with the error."""
    before, wall, after = _raw(), time.time(), _raw()
    earliest = wall - after + sample.earliest
    latest = wall - before + sample.latest
    return OffsetReading(source, round((earliest + latest) / 2 - sample.seconds, 6), round((latest - earliest) / 2, 6))


def compare(sample: Sampler, reference: str, rest_s: float) -> Tuple[MeasuredRate, Sample]:
    """Samples the reference until the clock's rate is clear. Returns that rate and the last sample.

    The rate must be the same between every two samples, since the reference may have been set. Else this raises
    Unmeasurable.
    """
    samples = [sample()]
    while True:
        time.sleep(rest_s)
        samples.append(sample())
        rates = [rate_between(first, last, reference) for first, last in itertools.combinations(samples, 2)]
        if max(rate.ppm - rate.error_ppm for rate in rates) > min(rate.ppm + rate.error_ppm for rate in rates):
            raise Unmeasurable("it did not run evenly against the system clock, so one of them was set or paused")
        best = min(rates, key=lambda rate: rate.error_ppm)
        is_exact = best.error_ppm <= RATE_EXACT_PPM
        is_wrong = is_beyond_limit(best.ppm, best.error_ppm)
        is_clearly_right = is_exact and abs(best.ppm) <= RATE_LIMIT_PPM
        # One pause around a tick shortens the spans on both sides of it, so a wrong rate needs three spans.
        samples_needed = 4 if is_wrong else 3
        is_settled = (is_wrong or is_exact) and len(samples) >= samples_needed
        if is_clearly_right or is_settled or len(samples) == MAX_SAMPLES:
            return best, samples[-1]


def rate_between(first: Sample, last: Sample, reference: str) -> MeasuredRate:
    """Returns the clock's rate between two samples. Raises Unmeasurable if the reference did not advance."""
    span = last.seconds - first.seconds
    if span <= 0:
        raise Unmeasurable("it stood still or was set back")
    least = last.earliest - first.latest
    most = last.latest - first.earliest
    ppm = ((least + most) / 2 / span - 1) * 1e6
    error = (most - least) / 2 / span * 1e6
    return MeasuredRate(round(ppm, 1), round(abs(error) + REFERENCE_TOLERANCE_PPM, 1), reference)


def _raw() -> float:
    """Returns the seconds of CLOCK_MONOTONIC_RAW, which no time daemon corrects."""
    return time.clock_gettime(time.CLOCK_MONOTONIC_RAW)


def _against_rtc(root: Root) -> Optional[Tuple[MeasuredRate, Sample]]:
    if not root.exists(RTC_SECONDS):
        return None
    with _rtc_ticks(root, RTC_POLL_S) as (tick, __):
        return compare(tick, "rtc", RTC_REST_S)


@contextmanager
def _rtc_ticks(root: Root, poll_s: float) -> Iterator[Tuple[Sampler, float]]:
    """Yields a sampler, and the seconds that one read takes."""
    step = time.clock_getres(time.CLOCK_MONOTONIC_RAW)
    with open(root.path(RTC_SECONDS), "rb", buffering=0) as file:

        def read_seconds() -> int:
            return int(os.pread(file.fileno(), 32, 0))

        read_s = time_one_read(read_seconds)
        pause_s = PAUSES_PER_SLOW_READ * read_s if read_s >= SLOW_READ_S else poll_s
        yield functools.partial(next_tick, read_seconds, step, pause_s), read_s


def time_one_read(read_seconds: Callable[[], int]) -> float:
    """Returns the seconds that one read of the RTC takes.

    A read that looks slow is tried again, since it may have been preempted, or have met the RTC's own update.
    """
    shortest = float("inf")
    for __ in range(3):
        started = _raw()
        read_seconds()
        shortest = min(shortest, _raw() - started)
        if shortest < SLOW_READ_S:
            break
    return shortest


def next_tick(read_seconds: Callable[[], int], step: float = 0.0, poll_s: float = RTC_POLL_S) -> Sample:
    """Polls the RTC until its second changes, and returns that tick as a sample.

    An RTC shows whole seconds, so only the moment of its tick is exact. `step` is our own clock's resolution.
    """
    earliest, old = _raw(), read_seconds()
    for __ in range(round(RTC_TIMEOUT_S / poll_s)):
        time.sleep(poll_s)
        before, seconds = _raw(), read_seconds()
        if seconds != old:
            return Sample(seconds, earliest - step, _raw() + step)
        earliest = before
    raise Unmeasurable("it stood still")


def _against_ptp(root: Root) -> Optional[Tuple[MeasuredRate, Sample]]:
    with _ptp_clock(root, RATE_CLOCKS) as read_seconds:
        return compare(functools.partial(_narrowest_sample, read_seconds), "ptp", PTP_GAP_S) if read_seconds else None


@contextmanager
def _ptp_clock(root: Root, kinds: Tuple[str, ...]) -> Iterator[Optional[Callable[[], float]]]:
    """Yields a function that reads the first PTP clock of one of these kinds, or None if the host has none."""
    name = next((name for name in root.names(PTP_CLASS) if root.text(f"{PTP_CLASS}/{name}/clock_name") in kinds), None)
    if name is None:
        yield None
        return
    with open(root.path(f"dev/{name}"), "rb", buffering=0) as device:
        yield functools.partial(time.clock_gettime, (~device.fileno() << 3) | 3)  # the kernel's FD_TO_CLOCKID


def _narrowest_sample(read_seconds: Callable[[], float]) -> Sample:
    """Reads the reference several times, and returns the sample whose moment is known most exactly."""
    step = time.clock_getres(time.CLOCK_MONOTONIC_RAW)
    samples: List[Sample] = []
    for __ in range(5):  # the narrowest sample is used, since the process may be preempted during one
        earliest, seconds = _raw(), read_seconds()
        samples.append(Sample(seconds, earliest - step, _raw() + step))
    return min(samples, key=lambda sample: sample.latest - sample.earliest)
