"""Derives from an observation the properties that the verdict and the advice use, such as the TSC's state.

docs/reference/findings.md defines each of them.
"""

import re
from typing import List, NamedTuple, Optional, Sequence, Tuple

from .._front_end import FrontEnd
from .._host.boot_args import parse_boot_args, tsc_disabled_by
from .._host.records import DEMOTIONS, BootArgs, LogEvent, Machine, MeasuredRate, Observation
from .._host.sources import JIFFIES, TSC_SOURCES, usable
from .._limits import is_beyond_limit
from .._rules import NOBODY, can_fall_back, is_proved_wrong, tsc_watcher
from .rate import rate_on_tsc

SLOW_SOURCES = ("hpet", "acpi_pm", "pit", *JIFFIES, "hyperv_clocksource_msr", "hyperv_clocksource")
SLOW_COUNTER_NS = 1000  # a read in the vDSO costs some tens of ns, and under full emulation a few hundred
SUSPICIOUS_JUMPS = 3  # one is a daemon's first step after the boot, and a second may be a resume
GUESTS_LOSE_THEIR_CLOCK = (
    "KVM guests run here. Off tsc, their kvm-clock reads enter the kernel, and stay slow after a return to tsc."
)
TSC_FLAGS = ("tsc", "rdtscp", "constant_tsc", "nonstop_tsc", "tsc_reliable", "tsc_adjust", "tsc_known_freq")
# The first kernel that knows each argument. One that ends in = takes a value.
MINIMUM_KERNELS = {
    "tsc=nowatchdog": (5, 2),
    "tsc_early_khz=": (5, 8),
    "tsc=recalibrate": (6, 3),
    "tsc=watchdog": (6, 3),
}

# Red Hat and SUSE backport features into kernels with older numbers.
_BACKPORTING_KERNEL = re.compile(r"\.el\d|-default$")
_EXEMPTING_FLAGS = {"constant_tsc", "nonstop_tsc", "tsc_adjust"}  # with all three, newer kernels run no TSC watchdog
_X86_ONLY_SOURCES = (*TSC_SOURCES, "hpet", "acpi_pm", "kvm-clock", "xen")
_HYPERVISORS = (("KVM", "kvm"), ("Xen", "xen"), ("Microsoft Hyper", "hyperv"), ("VMware", "vmware"))
_VIRTUAL_MACHINES = re.compile(r"QEMU|KVM|Bochs|Virtual|VMware|Xen|Parallels|BHYVE|OpenStack|Google Compute")
_PARAVIRT_SOURCES = (("kvm-clock", "kvm"), ("xen", "xen"), ("hyperv", "hyperv"))


class Tsc(NamedTuple):
    state: Optional[str] = None
    invariant: Optional[bool] = None
    trusted: Optional[bool] = None
    flags: Optional[List[str]] = None
    xen_hvm: bool = False
    watchdog: Optional[bool] = None
    khz: Optional[int] = None
    demotion_cause: Optional[str] = None  # `diagnose` sets it later, since it is derived from an ObservedHost
    watched_by: Optional[str] = None


class ObservedHost:
    """An observation, with the properties derived from it. `front_end` words the commands that the advice names."""

    def __init__(self, seen: Observation, front_end: FrontEnd) -> None:
        self.seen = seen
        self.front_end = front_end
        self.is_saved = seen.probe is None and seen.gathered_at is None and seen.checks is None
        self.read_path = seen.probe.vdso.paths.get("CLOCK_MONOTONIC") if seen.probe else None
        self.current = seen.sources.current
        self.available = seen.sources.available or []
        self.first_listed = self.available[0] if self.available else None
        references = seen.checks.references if seen.checks else None
        self.daemon_report = references.report if references else seen.daemon_report
        self.setters = (references.setters or ()) if references else seen.setters
        self.args: BootArgs = seen.boot_args or parse_boot_args([])
        self.flags = seen.machine.cpu_flags or []
        self.on_slow_source = self.current in SLOW_SOURCES
        self.on_tsc = self.current in TSC_SOURCES
        # The order matters from here on: each step reads what the steps above it have set.
        self.x86 = self._is_x86()
        self.hypervisor = self._hypervisor()
        self.is_guest = self.hypervisor not in (None, "none")
        self.slow_counter = self._has_slow_counter()
        self.tsc = self._tsc()
        self.tsc = self.tsc._replace(watched_by=self._tsc_watcher())
        self.jumps_repeatedly = sum(event.kind == "time_jumped" for event in seen.log.events) >= SUSPICIOUS_JUMPS
        self.wrong_rate_on_tsc = self._wrong_rate_on_tsc()
        self.best = self._best_source()
        self.at_boot = self.args.source if self.args.source in self.available else self.first_listed

    def logged(self, *kinds: str) -> Optional[str]:
        """Returns this boot's first log line of one of these kinds, or None. An earlier kind is preferred."""
        return first_logged(self.seen.log.events, *kinds)

    def kernel_before(self, version: Tuple[int, int]) -> Optional[bool]:
        """Whether the kernel is older than `version`. None if its release is not known."""
        series = kernel_series(self.seen.machine.kernel)
        return (series < version) if series else None

    def kernel_lacks(self, argument: str) -> Optional[bool]:
        """Whether the kernel is too old for an argument of MINIMUM_KERNELS.

        None if its release is not known, or if it is old and may have a backport.
        """
        too_old = self.kernel_before(MINIMUM_KERNELS[argument])
        watchdog_ran_anyway = argument == "tsc=nowatchdog" and argument in self.args.words and self.logged("watchdog")
        may_be_too_old = too_old in (True, None)
        if watchdog_ran_anyway and may_be_too_old:  # the kernel ignored the argument, so it has no backport
            return True
        depends_on_backports = too_old and _BACKPORTING_KERNEL.search(self.seen.machine.kernel or "")
        return None if depends_on_backports else too_old

    def _has_slow_counter(self) -> bool:
        """Whether a read that stays in the vDSO still costs more than a system call, or than SLOW_COUNTER_NS."""
        probe = self.seen.probe
        if probe is None or not probe.read_ns or self.read_path != "vdso":
            return False
        return probe.read_ns > min(probe.bare_syscall_ns or SLOW_COUNTER_NS, SLOW_COUNTER_NS)

    def _named_sources(self) -> List[Optional[str]]:
        """Returns every clocksource that sysfs or the kernel's log names."""
        return [*self.available, self.current, *self.seen.log.named_sources]

    def _is_x86(self) -> Optional[bool]:
        """Whether the host is x86, or None if nothing shows it. Without an architecture, a sign of x86 decides."""
        architecture = self.seen.machine.architecture
        if architecture:
            return re.fullmatch(r"x86_64|i[3-6]86", architecture) is not None
        x86_only = "tsc" in self.flags or any(name in _X86_ONLY_SOURCES for name in self._named_sources())
        log_shows_tsc = self.seen.log.tsc_khz or self.logged(*DEMOTIONS)
        return True if x86_only or log_shows_tsc else None

    def _hypervisor(self) -> Optional[str]:
        """Returns the kind of the hypervisor, "none" for a physical machine, or None if nothing shows it."""
        machine = self.seen.machine
        name_in_log = self.seen.log.hypervisor
        if name_in_log:
            return next((kind for prefix, kind in _HYPERVISORS if name_in_log.startswith(prefix)), "other")
        if machine.hypervisor_type:
            return "xen" if machine.hypervisor_type == "xen" else "other"
        source_owner = next(filter(None, map(paravirt_owner, self._named_sources())), None)
        if source_owner:
            return source_owner
        if self._is_demoted_for_hyperv():
            return "hyperv"
        if machine.dmi_vendor.startswith("VMware"):
            return "vmware"
        if self.x86 and self.flags:
            return "other" if "hypervisor" in self.flags else "none"
        return self._hypervisor_by_dmi()

    def _hypervisor_by_dmi(self) -> Optional[str]:
        """Returns "other", "none" or None by the DMI line of the log, for a host of which only a log is known.

        That line is needed because a kernel that finds no hypervisor's interface may still run in an emulator.
        """
        log = self.seen.log
        if log.dmi is None:
            return None
        if _VIRTUAL_MACHINES.search(log.dmi):
            return "other"
        return "none" if log.bare_hardware else None

    def _is_demoted_for_hyperv(self) -> bool:
        """Whether the kernel marked the TSC unstable only because it runs on Hyper-V."""
        return "running on Hyper-V" in (self.logged("other_cause") or "")

    def _is_xen_hvm(self) -> bool:
        # What the kernel reports comes first: a PV guest of a nested Xen sees the outer guest's DMI.
        if self.seen.machine.xen_guest_type:
            return self.seen.machine.xen_guest_type in ("HVM", "PVH")
        if (self.seen.log.hypervisor or "").startswith("Xen "):
            return self.seen.log.hypervisor == "Xen HVM"
        return self.seen.machine.dmi_product == "HVM domU"

    def _tsc(self) -> Tsc:
        """Returns what is known of the TSC, except `watched_by` and `demotion_cause`, which are set later."""
        if not self.x86:
            return Tsc(None if self.x86 is None else "not_applicable")
        invariant = "constant_tsc" in self.flags and "nonstop_tsc" in self.flags
        xen_hvm = self._is_xen_hvm()
        guaranteed = self.hypervisor != "xen" and (invariant or "tsc_reliable" in self.flags)
        trusted = self.first_listed in TSC_SOURCES or xen_hvm or guaranteed
        watchdog = _has_watchdog(self.seen.machine, self.args, kernel_series(self.seen.machine.kernel))
        if watchdog is None and self.logged("watchdog"):
            watchdog = True
        tsc = Tsc(state=self._tsc_state(), xen_hvm=xen_hvm, watchdog=watchdog, khz=self.seen.log.tsc_khz)
        if not self.flags:  # without the CPU's flags, nothing shows that the TSC is not to be trusted
            return tsc._replace(trusted=trusted or None)
        flags = [flag for flag in TSC_FLAGS if flag in self.flags]
        return tsc._replace(invariant=invariant, trusted=trusted, flags=flags)

    def _tsc_watcher(self) -> Optional[str]:
        """Returns who would notice a wrong TSC, or None if that is not known or the host is not on tsc."""
        seen = self.seen
        if not self.on_tsc:
            return None
        guards = []
        if not seen.guard_untested:
            guards = [seen.observing_guard, None if seen.guard_silent else seen.guard]
        acting_guard = next(filter(can_fall_back, guards), None)
        watcher = tsc_watcher(self.tsc.watchdog, acting_guard, seen.reserved_cpus)
        # Saved files and a container may not show the host's units.
        in_plain_container = seen.machine.container and seen.machine.node is None
        may_miss_guard = seen.guard is None and (self.is_saved or in_plain_container)
        return None if watcher == NOBODY and may_miss_guard else watcher

    def _tsc_state(self) -> Optional[str]:
        """Returns "in_use", "available", "demoted" or "absent", or None if nothing shows the state."""
        if self.on_tsc:
            return "in_use"
        log = self.seen.log
        # Without the list, a log that reaches up to the running source shows what the kernel registered.
        is_up_to_date = self.current is not None and log.current == self.current and not (log.ends_early or log.damaged)
        offered = usable(self.available) or (log.named_sources if is_up_to_date else ())
        if "tsc" in offered and not self.logged(*DEMOTIONS):
            return "available"
        no_flag = bool(self.flags) and "tsc" not in self.flags
        has_evidence = self.flags or self.available or self._is_demoted_for_hyperv()
        withheld_by_hyperv = self.hypervisor == "hyperv" and has_evidence and "tsc_reliable" not in self.flags
        if no_flag or withheld_by_hyperv or tsc_disabled_by(self.args):
            return "absent"
        if self.logged(*DEMOTIONS) or "tsc" in self.available:
            return "demoted"
        if not (self.available and self.flags):
            return None
        # Only a log of the whole boot, up to now, can show that the kernel never registered a TSC.
        log_covers_boot = log.complete and not log.ends_early and log.current in (None, self.current)
        return "absent" if log_covers_boot and not log.used_tsc else "demoted"

    def _wrong_rate_on_tsc(self) -> Optional[MeasuredRate]:
        """Returns the rate that time would have on tsc if that rate is wrong, or None.

        It is for a host on another clocksource. Timer ticks get lost, so jiffies cannot measure a rate.
        """
        checks = self.seen.checks
        if not (checks and checks.tsc_frequency and self.tsc.khz) or self.current in JIFFIES:
            return None
        running = checks.rate or (checks.references.daemon_rate if checks.references else None)
        rate = rate_on_tsc(checks.tsc_frequency, self.tsc.khz, str(self.current), running)
        return rate if is_beyond_limit(rate.ppm, rate.error_ppm) else None

    def _best_source(self) -> Optional[str]:
        """Returns the clocksource that the host should move to, or None if no better one is on offer."""
        fault = self.seen.fallback
        tsc_is_wrong = is_proved_wrong(fault, "tsc") or self.wrong_rate_on_tsc
        if self.tsc.state == "available" and self.tsc.trusted and not tsc_is_wrong:
            return "tsc"
        others = (name for name in self.available if name not in TSC_SOURCES and not is_proved_wrong(fault, name))
        best_other = next(others, None)
        return best_other if self.on_slow_source and best_other not in SLOW_SOURCES else None


def first_logged(events: Sequence[LogEvent], *kinds: str) -> Optional[str]:
    """Returns the first log line of one of these kinds, or None. An earlier kind is preferred."""
    return next((event.line for kind in kinds for event in events if event.kind == kind), None)


def kernel_series(release: Optional[str]) -> Optional[Tuple[int, int]]:
    """Returns the major and the minor version of a kernel release, or None."""
    match = re.match(r"(\d+)\.(\d+)", release or "")
    return (int(match.group(1)), int(match.group(2))) if match else None


def is_provable(target: Optional[str], read_path: Optional[str]) -> bool:
    """Whether a switch to `target` could be verified. A fast source must be seen to keep reads in the vDSO."""
    return target in SLOW_SOURCES or read_path is not None


def paravirt_owner(source: Optional[str]) -> Optional[str]:
    """Returns the hypervisor that provides this paravirtual clocksource, or None for any other source."""
    return next((owner for prefix, owner in _PARAVIRT_SOURCES if (source or "").startswith(prefix)), None)


def _has_watchdog(machine: Machine, args: BootArgs, kernel: Optional[Tuple[int, int]]) -> Optional[bool]:
    """Whether the kernel's clocksource watchdog checks the TSC.

    Returns None where the answer depends on a fact that is missing, or on a distribution's backports.
    """
    flags = set(machine.cpu_flags or [])
    asks_for_watchdog = "watchdog" in args.tsc_options and "nowatchdog" not in args.tsc_options
    if kernel and kernel >= (7, 1) and asks_for_watchdog:
        return True
    if "reliable" in args.tsc_options or "tsc_reliable" in flags:
        return False
    if "nowatchdog" in args.tsc_options:
        return False if kernel and kernel >= MINIMUM_KERNELS["tsc=nowatchdog"] else None
    if not flags:
        return None
    if not flags >= _EXEMPTING_FLAGS:
        return True
    if kernel is None:
        return None
    # Older kernels count NUMA nodes in place of sockets, and exempt only two.
    sockets = machine.sockets or 1
    if kernel < (6, 11) and machine.numa_nodes:
        sockets = machine.numa_nodes
    if sockets > 4:  # no kernel exempts a larger machine
        return True
    if kernel >= (6, 5) or (kernel >= (5, 16) and sockets <= 2):
        return False
    return None
