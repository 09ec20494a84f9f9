"""The rate against a second clock, and the kernel's NTP status."""

import functools
import random
import struct
import time

import pytest
from ansible_collections.timekeeping.linux.plugins.module_utils._measure import rate
from ansible_collections.timekeeping.linux.plugins.module_utils._measure.bindings import Unmeasurable
from ansible_collections.timekeeping.linux.plugins.module_utils._measure.cheap_checks import ntp_status, steal_percent
from ansible_collections.timekeeping.linux.plugins.module_utils._root import Root

from tests.support.hosts import write_files


class World:
    """True time, an RTC that shows it, and a system clock that is `ppm` off. Any call may be preempted."""

    def __init__(self, monkeypatch, ppm, seed, stall_s=0.0, set_rtc=(0, 0), read_s=50e-6):
        self.chance, self.stall_s, self.set_rtc, self.read_s = random.Random(seed), stall_s, set_rtc, read_s
        self.now = self.start = 1000 + self.chance.random()
        monkeypatch.setattr(rate, "_raw", lambda: self.spend(1e-6) * (1 + ppm / 1e6))
        monkeypatch.setattr(rate.time, "sleep", self.spend)

    def spend(self, seconds):
        self.now += seconds + (self.chance.random() < 0.02) * self.chance.random() * self.stall_s
        return self.now

    def rtc(self):
        after_s, by_s = self.set_rtc
        seconds = int(self.now + by_s * (self.now - self.start > after_s))
        self.spend(self.read_s)
        return seconds

    def measure(self):
        return rate.compare(lambda: rate.next_tick(self.rtc), "rtc", rate.RTC_REST_S)[0]


@pytest.mark.parametrize("stall_s", [0, 0.3])
@pytest.mark.parametrize("ppm", [0, 90, -6000, 220_000])
def test_the_true_rate_lies_within_the_stated_error(monkeypatch, ppm, stall_s):
    for seed in range(5):
        measured = World(monkeypatch, ppm, seed, stall_s).measure()
        assert abs(measured.ppm - ppm) <= measured.error_ppm
        assert stall_s or measured.error_ppm < 600


@pytest.mark.parametrize("by_s", [0.4, -0.4, 3600, -3600])
@pytest.mark.parametrize("after_s", [1.2, 1.7, 3.1])
def test_an_rtc_that_is_set_meanwhile_never_makes_a_right_rate_wrong(monkeypatch, after_s, by_s):
    for seed in range(3):
        try:
            measured = World(monkeypatch, 0, seed, set_rtc=(after_s, by_s)).measure()
        except Unmeasurable:
            continue
        assert abs(measured.ppm) <= measured.error_ppm


def test_a_pause_that_lies_evenly_around_a_tick_is_no_wrong_rate(monkeypatch):
    monkeypatch.setattr(rate.time, "sleep", lambda seconds: None)
    ours = [0.0, 0.94, 1.88, 2.88, 3.88]
    samples = iter(rate.Sample(tick, at - 0.002, at + 0.002) for tick, at in enumerate(ours))
    with pytest.raises(Unmeasurable, match="set or paused"):
        rate.compare(lambda: next(samples), "rtc", 0)


def test_a_host_without_a_working_second_clock_says_so(tmp_path, monkeypatch):
    monkeypatch.setattr(rate.time, "sleep", lambda seconds: None)
    write_files(tmp_path, {"sys/class/ptp/ptp0/clock_name": "a network card\n"})
    with pytest.raises(Unmeasurable, match="neither an RTC nor"):
        rate.measure_rate(Root(str(tmp_path)))
    write_files(tmp_path, {rate.RTC_SECONDS: "1700000000\n", "sys/class/ptp/ptp1/clock_name": "KVM virtual PTP\n"})
    with pytest.raises(Unmeasurable, match=r"PTP clock gave no rate: .*ptp1.*RTC clock gave no rate: it stood still"):
        rate.measure_rate(Root(str(tmp_path)))


def test_a_fine_reference_clock_gives_a_narrow_bound():
    fast = functools.partial(rate._narrowest_sample, lambda: 1.01 * time.clock_gettime(time.CLOCK_MONOTONIC_RAW))
    measured, __ = rate.compare(fast, "ptp", rate.PTP_GAP_S)
    assert abs(measured.ppm - (1 / 1.01 - 1) * 1e6) <= measured.error_ppm < 5000


@pytest.mark.parametrize(
    ("freq_ppm", "status", "tick", "expected"),
    [
        (0, 0x40, 10000, (False, 0.0)),
        (-12.4, 0x2001, 10000, (True, 12.4)),
        (0, 0, 9400, (True, 63829.8)),
        (0, 0, 0, None),
    ],
)
def test_a_daemons_correction_is_the_opposite_of_the_counters_rate(freq_ppm, status, tick, expected):
    timex = struct.pack("@Iqqqqiqqqqqq", 0, 7, round(freq_ppm * 65536), 7, 7, status, 7, 7, 7, 7, 7, tick)
    found = ntp_status(timex, 100)
    assert (found and found[:2]) == expected


@pytest.mark.parametrize(
    ("offset", "max_error", "status", "expected"),
    [(0, 16_000_000, 0x40, None), (0, 2000, 0x40, (0, 0.002)), (3 * 10**8, 500, 0x2001, (-0.3, 0.0005))],
)
def test_the_bound_that_a_daemon_gave_the_kernel(offset, max_error, status, expected):
    timex = struct.pack("@Iqqqqiqqqqqq", 0, offset, 0, max_error, 7, status, 7, 7, 7, 7, 7, 10000)
    assert ntp_status(timex, 100).offset == (expected and ("adjtimex", *expected))


def test_the_offset_from_an_rtcs_whole_seconds(tmp_path):
    write_files(tmp_path, {rate.RTC_SECONDS: f"{int(time.time()) - 600}\n"})
    source, seconds, error_s = rate.read_offset(Root(str(tmp_path)))
    assert (source, 599.5 <= seconds < 630, error_s >= 0.5) == ("rtc", True, True)


@pytest.mark.parametrize(
    ("stat", "expected"),
    [("cpu  10 0 10 70 0 0 0 10 5 0\ncpu0 1", 10.0), ("cpu 1 2 3 4", None), ("cpu" + " 0" * 10, None), ("", None)],
)
def test_steal_time(stat, expected):
    assert steal_percent(stat) == expected


@pytest.mark.parametrize(("ppm", "read_s", "most_s"), [(0, 50e-6, 2), (220_000, 50e-6, 4), (0, 1.1e-3, 5)])
def test_it_measures_only_until_it_can_decide(monkeypatch, ppm, read_s, most_s):
    for seed in range(5):
        world = World(monkeypatch, ppm, seed, read_s=read_s)
        assert (world.measure().error_ppm <= 1000, world.now - world.start < most_s + 0.01) == (True, True)
