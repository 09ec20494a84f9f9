"""The ring and the tally, against a model of the kernel's side that writes to a scratch file."""

import mmap
import random
import struct
import time
from contextlib import closing

import pytest
from ansible_collections.timekeeping.linux.plugins.module_utils._root import Root
from ansible_collections.timekeeping.linux.plugins.module_utils._trace.callers import summarize
from ansible_collections.timekeeping.linux.plugins.module_utils._trace.processes import Identity, Processes
from ansible_collections.timekeeping.linux.plugins.module_utils._trace.ring import DATA_BYTES, Ring, parse
from ansible_collections.timekeeping.linux.plugins.module_utils._trace.watch import CallCounts, CpuWatch, tally

SAMPLES_PER_SECOND = 5000
OWN_PID = 999


def record(kind, body):
    return struct.pack("=IHH", kind, 0, 8 + len(body)) + body


def sample(pid, thread=0, event=7):
    return record(9, struct.pack("=IIQ", pid, thread, event))


class ModelEvent:
    cpu_time = False

    def __init__(self, descriptor):
        self.descriptor = descriptor
        self.memory = mmap.mmap(descriptor, 0)
        self.stride, self.count, self.samples = 1, 0, 0

    def read(self):
        return self.count, 7

    def set_stride(self, stride):
        self.stride = stride

    def call(self, pid, times):
        due = (self.count + times) // self.stride - self.count // self.stride
        self.count += times
        head, tail = struct.unpack_from("=QQ", self.memory, 1024)
        fitting = min(due, (DATA_BYTES - (head - tail)) // len(sample(pid)))
        self.samples += fitting
        for byte in sample(pid) * fitting:
            self.memory[mmap.PAGESIZE + head % DATA_BYTES] = byte
            head += 1
        struct.pack_into("=Q", self.memory, 1024, head)


class ModelCpu:
    def __init__(self, descriptor, ring, root):
        self.now = 0.0
        self.event = ModelEvent(descriptor)
        self.watch = CpuWatch([self.event], ring, Processes(root))

    def collect_after(self, seconds):
        self.now += seconds
        self.watch.collect(SAMPLES_PER_SECOND)

    def tally(self):
        return tally([self.watch], self.now, OWN_PID)


@pytest.fixture
def cpu(tmp_path, monkeypatch):
    with open(tmp_path / "ring", "w+b") as file:
        file.truncate(mmap.PAGESIZE + DATA_BYTES)
        with closing(Ring(file.fileno())) as ring:
            model = ModelCpu(file.fileno(), ring, Root(str(tmp_path)))
            monkeypatch.setattr(time, "monotonic", lambda: model.now)
            model.watch.restart()
            yield model


def test_parses_each_kind_of_record():
    data = b"".join(
        [
            sample(10, thread=11),
            record(3, struct.pack("=II8s", 20, 20, b"d\xffte")),
            record(3, struct.pack("=II8s", 10, 11, b"worker")),
            record(7, struct.pack("=IIIIQ", 20, 10, 20, 11, 0)),
            record(7, struct.pack("=IIIIQ", 10, 10, 12, 11, 0)),
            record(4, bytes(24)),
            sample(10, thread=12),
        ]
    )
    assert parse(data) == ({(10, 7): 2}, {20: "d\ufffdte"}, {20: 10})


def test_few_calls_are_exact_however_often_the_ring_wraps(cpu):
    for __ in range(100):
        cpu.event.call(10, 300)
        cpu.event.call(20, 1)
        cpu.collect_after(0.1)
    counted = cpu.tally()
    assert counted.calls == {(10, False): 30_000, (20, False): 100}
    assert (counted.total[False], counted.lost, counted.stride) == (30_100, 0, 1)


@pytest.mark.parametrize("rate", [100_000, 5_000_000, 50_000_000])
def test_samples_stay_bounded_and_shares_right_at_any_rate(cpu, rate):
    chance = random.Random(rate)
    cpu.event.call(10, rate // 10)
    cpu.collect_after(0.1)
    cpu.watch.restart()
    cpu.event.samples = 0
    made = {10: 0, 20: 0}
    for __ in range(50):
        for pid, share in [(10, 0.9), (20, 0.1)] * 10:
            calls = round(rate / 100 * share * chance.uniform(0.5, 1.5))
            cpu.event.call(pid, calls)
            made[pid] += calls
        cpu.collect_after(0.1)

    counted = cpu.tally()
    assert cpu.event.samples <= 5 * SAMPLES_PER_SECOND
    assert (counted.total[False], counted.lost) == (sum(made.values()), 0)
    assert {pid: counted.calls[pid, False] for pid in made} == pytest.approx(made, rel=0.03)


def test_overrun_is_lost_and_not_blamed_on_a_bystander(cpu):
    cpu.event.call(10, 100)
    cpu.event.call(20, 1_000_000)
    cpu.collect_after(0.1)
    counted = cpu.tally()
    assert counted.calls[10, False] == 100
    assert counted.calls[20, False] + counted.lost == 1_000_000
    assert counted.lost > 0


def test_own_calls_are_left_out_and_unseen_callers_are_lost(cpu):
    for pid, times in [(10, 5), (OWN_PID, 7), (0, 11)]:
        cpu.event.call(pid, times)
    cpu.collect_after(0.1)
    counted = cpu.tally()
    assert (counted.calls, counted.total[False], counted.lost) == ({(10, False): 5}, 16, 11)


TALLY = CallCounts(
    seconds=2.0,
    calls={(1, False): 600_000, (2, False): 500_000, (3, False): 100_000, (3, True): 200_000},
    total={False: 1_800_000, True: 200_000},
    lost=600_000,
    stride=61,
)
IDENTITIES = {
    1: Identity("java", "kafka.service"),
    2: Identity("php", "web.service"),
    3: Identity("php", "web.service"),
}


def test_units_and_the_host_cover_processes_beyond_the_top():
    callers = summarize(TALLY, IDENTITIES.get, syscall_ns=500, top=1)
    assert callers.processes == [(1, "java", "kafka.service", 300_000, 0, 0.15, None)]
    assert callers.units == [("web.service", 400_000, 100_000, 0.2)]
    assert (callers.calls_per_second, callers.cpu_cores, callers.avoidable_cpu_cores) == (1_000_000, 0.5, 0.45)


def test_a_pod_is_one_service_with_all_its_containers():
    identities = {pid: Identity("php", f"cri-containerd-{pid}f.scope", "shop/web-0") for pid in (2, 3)}
    callers = summarize(TALLY, {**IDENTITIES, **identities}.get, syscall_ns=500, top=3)
    assert callers.services == [(None, "shop/web-0", 400_000, 100_000, 0.2), ("kafka.service", None, 300_000, 0, 0.15)]
    assert [process.pod for process in callers.processes] == [None, "shop/web-0", "shop/web-0"]
    assert len(callers.units) == 3


def test_cores_are_unknown_without_the_cost_of_a_call():
    callers = summarize(TALLY, IDENTITIES.get, syscall_ns=None, top=3)
    assert {row.cpu_cores for row in [callers, *callers.processes, *callers.units]} == {None}
