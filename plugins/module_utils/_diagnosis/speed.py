"""Judges whether clock reads are fast.

It follows the verdict table of docs/reference/findings.md, row for row. The first row that matches wins.
"""

from typing import NamedTuple, Optional

from .._host.boot_args import has_switch
from .._host.sources import TSC_SOURCES
from .observed_host import ObservedHost, paravirt_owner
from .watchdog import read_comparison

# A platform's own choice, which saved files cannot prove to be fast.
USUAL_SOURCES = ("kvm-clock", "arch_sys_counter", "hyperv_clocksource_tsc_page")


class Verdict(NamedTuple):
    value: str  # fast, slow or unknown
    evidence: str  # a sentence


def judge_speed(host: ObservedHost) -> Verdict:
    return _by_proof(host) or _by_inference(host)


def _by_proof(host: ObservedHost) -> Optional[Verdict]:
    """Returns the verdict that the clocksource, a boot argument or the probe proves, or None."""
    probe = host.seen.probe
    path = host.read_path
    source = f"The clocksource is {host.current or 'unknown'}"
    if host.on_slow_source:
        how = "reads a slow device" if path == "vdso" else "enters the kernel"
        return Verdict("slow", f"{source}, on which every precise clock read {how}.")
    if host.x86 and host.args.vdso_off:
        return Verdict(
            "slow", f"{source}, but the host booted with {host.args.vdso_word}, so every read is a system call."
        )
    if path == "vdso":
        return Verdict("fast", f"{source}, and CLOCK_MONOTONIC was seen to stay in the vDSO.")
    if path == "syscall":
        return Verdict("slow", f"{source}, and CLOCK_MONOTONIC was seen to enter the kernel.")
    if probe and probe.vdso.mapped is False:
        return Verdict("slow", f"{source}, but no vDSO is mapped, so every clock read is a system call.")
    return None


def _by_inference(host: ObservedHost) -> Verdict:
    """Returns the likely verdict for a host on which nothing proves the path of a read, such as a saved one."""
    current = host.current
    log = host.seen.log
    machine = host.seen.machine

    def slow(why: str) -> Verdict:
        return Verdict("slow", f"The clocksource is {current}, and {why}, so reads enter the kernel.")

    reference = read_comparison(log).reference if current is None and host.logged("watchdog") else None
    if reference in ("hpet", "acpi_pm"):  # the watchdog's reference is the best other clocksource
        why = f"The kernel marked the TSC unstable, and its next best clocksource was {reference}"
        return Verdict("slow", f"{why}, on which every precise clock read enters the kernel.")
    if current in TSC_SOURCES:
        return Verdict("fast", f"The clocksource is {current}, which the vDSO reads in user space.")
    is_neither_tsc_nor_paravirt = current and "tsc" not in current and not paravirt_owner(current)
    if host.x86 and is_neither_tsc_nor_paravirt:
        return slow("on x86 the vDSO reads only the TSC and the hypervisors' clocks")
    if current == "kvm-clock" and has_switch(host.args, "no-kvmclock-vsyscall"):
        return slow("the host booted with no-kvmclock-vsyscall")
    if current == "kvm-clock" and log.unstable_sched_clock:
        return slow("the log's 'Unstable clock detected' shows that the hypervisor did not mark it stable")
    if current == "xen" and host.kernel_before((4, 15)):
        return slow("kernels before 4.15 cannot read it in the vDSO")
    if current == "xen" and log.no_pvclock:
        return slow("the log says 'PVCLOCK not supported'")
    if current == "xen" and "amazon" in machine.bios_version.lower():
        return slow("EC2's Xen is presumed not to mark it stable")
    if current == "arch_sys_counter" and host.logged("erratum"):
        return slow("the kernel works around a counter erratum")
    is_presumed_fast = (
        (current == "hyperv_clocksource_tsc_page" and host.kernel_before((4, 12)) is False)
        or current in ("timebase", "tod")
        or (current == "arch_sys_counter" and machine.arm_version == "8" and log.complete)
    )
    if is_presumed_fast:
        return Verdict("fast", f"The clocksource is {current}, which is presumed to be read in the vDSO.")
    return Verdict("unknown", f"The clocksource is {current or 'unknown'}, and nothing shows where its reads go.")
