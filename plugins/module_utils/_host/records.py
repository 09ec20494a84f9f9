"""The records that describe a host, as the readers return them. None always means unknown."""

from typing import AbstractSet, Any, Dict, List, NamedTuple, Optional, Sequence

from .._limits import OFFSET_LIMIT_S


class Vdso(NamedTuple):
    mapped: Optional[bool]
    symbols: Optional[List[str]]
    method: str  # seccomp, timing or none
    paths: Dict[str, Optional[str]]  # by call: vdso, syscall or unsupported


class ClockProbe(NamedTuple):
    """The path and the cost of a clock read, which only a running host can measure."""

    vdso: Vdso
    read_ns: Optional[float]  # CLOCK_MONOTONIC through libc
    syscall_ns: Optional[float]  # the same as a raw system call
    native_error: Optional[str]  # why nothing could be timed
    proof_error: Optional[str]  # why seccomp could not prove the paths
    bare_syscall_ns: Optional[float] = None  # a raw system call that reads no counter


class OffsetReading(NamedTuple):
    source: str  # chronyc, ntpq, adjtimex, ptp, rtc or controller
    seconds: float  # how far the wall clock is ahead of the source
    error_s: float


class NtpStatus(NamedTuple):
    """One sample of adjtimex."""

    synchronized: bool  # a daemon disciplines the clock
    rate_ppm: float  # how fast the counter runs, if the correction in force only makes up for that
    offset: Optional[OffsetReading] = None  # the daemon's bound, which the kernel widens until the next update


class MeasuredRate(NamedTuple):
    ppm: float  # how much faster than the reference
    error_ppm: float  # the most that ppm can be off
    reference: str  # rtc, ptp, chronyc, or the name of a clocksource


class Frequency(NamedTuple):
    """The TSC's frequency, measured against the running clocksource."""

    khz: float
    error_ppm: float


FIGURE = r"([-+]?\d{1,12}(?:\.\d{1,12})?)"  # the pattern of a number in a statement


class Statement(NamedTuple):
    """One thing that the kernel, a time daemon or its client reported about the clock."""

    # A rate (ppm too fast), an offset (seconds ahead) or a step (seconds forward). With no figure: a daemon's
    # complaint of no_answer or that its servers_disagree, and that it has a source again.
    kind: str
    value: float
    error: Optional[float]  # the most that value can be off; without it, a statement only raises a doubt
    source: str  # the kernel, a daemon or its client
    line: str


class ClockSetter(NamedTuple):
    """A running program, or a kernel module, that can set the clock."""

    name: str
    pid: int = 0
    age_s: Optional[float] = None
    only_measures: bool = False


class TimeSource(NamedTuple):
    address: str
    state: str  # a SourceState
    poll_s: float


class DaemonReport(NamedTuple):
    """What a time daemon's client printed."""

    daemon: str
    synchronized: Optional[bool]
    sources: Optional[Sequence[TimeSource]] = None
    statements: Sequence[Statement] = ()
    sample_age_s: Optional[float] = None


class References(NamedTuple):
    """What the time daemon and the hypervisor's clock report. Reading these needs no waiting."""

    daemon: Optional[str] = None  # the name of its process; empty if none runs
    by_daemon: Optional[OffsetReading] = None
    daemon_rate: Optional[MeasuredRate] = None
    by_hypervisor: Optional[OffsetReading] = None  # its PTP clock, or else the RTC, which both follow the same clock
    problems: Sequence[str] = ()
    setters: Optional[Sequence[ClockSetter]] = None
    report: Optional[DaemonReport] = None


class Warp(NamedTuple):
    cpu: int
    peer: int
    warps: int
    max_warp_ns: float
    offset_ns: Optional[float]
    drifting: bool
    runs_backwards: List[int]


class WarpResult(NamedTuple):
    """The result of a warp test. The module time_warp_test documents each field."""

    verdict: str
    reason: str
    warps: int
    max_warp_ns: Optional[float]
    offset_bound_ns: Optional[float]
    handoffs: int
    cpus_tested: List[int]
    cpus_untested: List[int]
    warped_pairs: List[Warp]
    tsc_khz: Optional[float] = None
    tsc_khz_error_ppm: Optional[float] = None
    cpus_reserved: Sequence[int] = ()


class ClockChecks(NamedTuple):
    """The checks of whether a running host's time is right. Only ntp and steal_percent cost nothing."""

    ntp: Optional[NtpStatus] = None
    steal_percent: Optional[float] = None  # of all CPU time since the boot
    warp_test: Optional[WarpResult] = None  # on CLOCK_MONOTONIC
    vdso_error_ns: Optional[int] = None  # how far a vDSO reading lay outside two system calls'; 0 if none did
    rate: Optional[MeasuredRate] = None  # of the running clocksource, before any daemon's correction
    rate_problem: Optional[str] = None  # why it could not be measured, where that was tried
    references: Optional[References] = None
    tsc_frequency: Optional[Frequency] = None  # only where the host could move to tsc
    rate_wrong_for_s: float = 0.0  # how long a guard has measured a wrong rate


class Fallback(NamedTuple):
    """The record that the time was proved wrong on tsc, which keeps the host off that clocksource."""

    code: str  # time_runs_backwards or clock_rate_wrong
    reason: str
    at: str  # UTC
    wrong: List[str] = ["tsc"]  # tsc, and each other clocksource that failed after it
    source: Optional[str] = None  # the clocksource that each boot selects instead
    machine: Optional[str] = None  # `machine_digest` of the machine on which the fault was proved


class Guard(NamedTuple):
    """How the guard is set up."""

    interval: int = 5  # seconds between rounds
    action: str = "fall_back"  # or report
    switch: bool = False
    metrics: Optional[str] = None  # empty if it was asked to write none
    native_code: bool = True
    max_offset: float = OFFSET_LIMIT_S
    lasting: bool = True  # false for one that release 2.0.0 installed in /run
    version: Optional[str] = None  # the release of its tool

    @property
    def settings(self) -> "Guard":
        """Returns this guard without the fields that depend on the release that installed it."""
        return self._replace(lasting=True, version=None)


class Sources(NamedTuple):
    current: Optional[str]
    available: Optional[List[str]]  # best rating first


class Machine(NamedTuple):
    architecture: Optional[str]
    kernel: Optional[str]
    cpus: Optional[int]
    cpu_flags: Optional[List[str]]  # x86 only
    arm_version: Optional[str]
    dmi_vendor: str
    dmi_product: str
    bios_version: str
    hypervisor_type: Optional[str]
    xen_guest_type: Optional[str]
    container: bool
    sockets: Optional[int] = None
    numa_nodes: Optional[int] = None
    cpus_offline: Optional[int] = None  # of those that are present
    cpu_model: Optional[str] = None
    musl: bool = False  # read only where that libc makes no vDSO call
    runs_guests: Optional[bool] = None  # under KVM
    node: Optional[str] = None  # in a Kubernetes pod, the name of its node, or empty if that is not given


class BootArgs(NamedTuple):
    words: List[str]  # those that bear on timekeeping
    source: Optional[str]  # the override that is in force
    tsc_options: List[str]
    vdso_off: bool
    vdso_word: Optional[str] = None  # the word in force that turns the vDSO off


DEMOTIONS = ("out_of_sync", "watchdog", "other_cause")  # the events that mark the TSC unstable


class LogEvent(NamedTuple):
    kind: str  # out_of_sync, watchdog, other_cause, erratum, skipped_check, repaired or time_jumped
    line: str


class KernelLog(NamedTuple):
    """The log of the latest boot."""

    source: Optional[str]
    readable: bool
    complete: bool  # it reaches back to the start of that boot
    events: List[LogEvent]
    release: Optional[str] = None
    hypervisor: Optional[str] = None  # as the kernel names it
    unstable_sched_clock: bool = False
    no_pvclock: bool = False
    problem: Optional[str] = None  # why the log is unreadable or incomplete, and what to do
    tsc_khz: Optional[int] = None  # the kernel's own figure
    current: Optional[str] = None  # the source that it last switched to
    earlier: Sequence["KernelLog"] = ()  # earlier boots, oldest first
    cmdline: Optional[str] = None
    cpu_model: Optional[str] = None  # only Intel's
    used_tsc: bool = False  # it shows that the kernel had a TSC to use
    ends_early: bool = False  # it ends where the boot did, as var/log/dmesg does
    watchdog_details: Sequence[str] = ()  # the lines with the watchdog's reference clock and figures
    foreign: Sequence[str] = ()  # which logs were set aside, since they are from another kernel
    named_sources: Sequence[str] = ()  # those that it registered, switched to or compared
    architecture: Optional[str] = None
    dmi: Optional[str] = None  # as in "Xen HVM domU, BIOS 4.11.amazon"
    hpet_hz: Optional[float] = None
    trigger: Optional[LogEvent] = None  # a resume or a lockup at the time of the demotion
    statements: Sequence[Statement] = ()  # oldest first
    damaged: bool = False  # lines are missing from its middle or its end, or may belong elsewhere
    first_date: Optional[str] = None  # of the file's first line
    nodes: Optional[int] = None  # NUMA nodes
    bare_hardware: bool = False  # the kernel found no hypervisor's interface


class Manager(NamedTuple):
    """Another tool that sets the clocksource."""

    name: str
    source: Optional[str]  # None where the tool picks by platform


class Persisted(NamedTuple):
    """What the role last persisted."""

    target: str
    method: str
    add: List[str]
    remove: List[str]
    this_boot: bool  # no reboot has happened since


class Observation(NamedTuple):
    """Everything that was read and measured on one host. It is the input of the diagnosis."""

    sources: Sources
    machine: Machine
    boot_args: Optional[BootArgs]
    log: KernelLog
    managers: List[Manager]
    boot_service: Optional[str]  # the source that our enabled unit selects
    persisted: Optional[Persisted]
    record_error: Optional[str]  # why the role's record cannot be read
    probe: Optional[ClockProbe]  # None for a saved host
    boot_id: Optional[str] = None
    pending: Optional[Dict[str, Any]] = None  # a change that the role has not yet verified
    gathered_at: Optional[str] = None  # None for a saved host
    checks: Optional[ClockChecks] = None  # None for a saved host
    fallback: Optional[Fallback] = None
    statements: Sequence[Statement] = ()  # from a saved host's chronyc and timedatectl; the log has its own
    synchronized: Optional[bool] = None  # also from a saved host's chronyc and timedatectl
    daemon_report: Optional[DaemonReport] = None  # of a saved host; a running one has it in its checks
    setters: Sequence[ClockSetter] = ()  # of a saved host; a running one has them in its checks
    shared_rate_ppm: Optional[float] = None  # the wrong rate that two clocksources have both shown in this boot
    reliable_by: Optional[str] = None  # the other tool that puts tsc=reliable on the command line
    guard: Optional[Guard] = None
    chosen: Optional[str] = None  # the source that somebody named or persisted
    records_denied: Optional[str] = None  # the path of a record that this user may not read
    max_offset_s: float = OFFSET_LIMIT_S
    guard_silent: bool = False
    guard_untested: Optional[str] = None  # why the guard cannot run the warp test
    guard_unrecorded: Optional[str] = None  # why it cannot record a fallback
    observing_guard: Optional[Guard] = None  # the guard that makes this observation, which need not be installed
    reserved_cpus: AbstractSet[int] = frozenset()  # the CPUs on which no guard runs
