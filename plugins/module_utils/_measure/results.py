"""What the benchmark and the count of callers return. Their modules document each field."""

from typing import Dict, List, NamedTuple, Optional


class CallCost(NamedTuple):
    path: Optional[str]
    median_ns: Optional[float] = None
    min_ns: Optional[float] = None
    max_ns: Optional[float] = None
    syscall_ns: Optional[float] = None
    speedup: Optional[float] = None
    resolution_ns: Optional[int] = None
    step_ns: Optional[int] = None


class Benchmark(NamedTuple):
    benchmarks: Dict[str, CallCost]
    loop_ns: float
    method: str
    binding: str


class Process(NamedTuple):
    pid: int
    name: Optional[str]
    unit: Optional[str]
    calls_per_second: float
    cpu_time_calls_per_second: float
    cpu_cores: Optional[float]
    pod: Optional[str] = None


class Unit(NamedTuple):
    unit: Optional[str]
    calls_per_second: float
    cpu_time_calls_per_second: float
    cpu_cores: Optional[float]


class Service(NamedTuple):
    """A pod with all its containers, or a unit's processes outside pods."""

    unit: Optional[str]
    pod: Optional[str]
    calls_per_second: float
    cpu_time_calls_per_second: float
    cpu_cores: Optional[float]


class Callers(NamedTuple):
    calls_per_second: float
    cpu_time_calls_per_second: float
    cpu_cores: Optional[float]
    avoidable_cpu_cores: Optional[float]
    processes: List[Process]
    units: List[Unit]
    services: List[Service]
    syscall_ns: Optional[float]
    sampled_one_in: int
    lost_events: int
    duration: float
    cost_error: Optional[str] = None  # why syscall_ns is None
    not_seen: str = "The calls of 32-bit programs are not seen."
