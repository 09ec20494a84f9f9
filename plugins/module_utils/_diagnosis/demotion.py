"""Why the kernel marked the TSC unstable, and what would really help."""

import re
from typing import NamedTuple, Optional

from .._host.records import DEMOTIONS, KernelLog
from .._limits import RATE_LIMIT_PPM
from .terms import JIFFIES, ObservedHost, first_logged

STALL_NS = 1.5e9  # the watchdog compares its clocks every 0.5 s
# tsc=reliable spares only the watchdog, the sync check at boot and the guess "TSCs unsynchronized".
_UNPREVENTABLE = ("TSC halts in idle", "TSC halt in AMD C1E", "cpufreq changes", "calculate TSC khz", "UV BIOS")
_TSC = r"tsc(?:-early)?"


class Remedy(NamedTuple):
    cause: str
    fix: str


class WatchdogComparison(NamedTuple):
    reference: Optional[str]  # the clock that the TSC was compared with
    reference_ns: Optional[float]  # how much time passed by that clock
    tsc_ns: Optional[float]
    read_back: bool  # it compared nothing: reading the clocks took too long


def _read_comparison(log: KernelLog) -> WatchdogComparison:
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


def fix_platform(hypervisor: Optional[str]) -> str:
    """A guest has no firmware that its owner could update."""
    if hypervisor == "none":
        return "Update the firmware, or replace the machine."
    if hypervisor is None:
        return "On a physical machine, update the firmware; move a guest to another hypervisor host."
    return "Move the guest to another hypervisor host, or have the hypervisor's owner check that host's clock."


def fix_out_of_sync(host: ObservedHost) -> str:
    return f"{fix_platform(host.hypervisor)} Do not force tsc here."


def unpreventable_demotion(host: ObservedHost) -> Optional[str]:
    """The line that marked the TSC unstable for a cause that no tsc= argument prevents."""
    lines = (event.line for event in host.seen.log.events if event.kind == "other_cause")
    return next((line for line in lines if any(cause in line for cause in _UNPREVENTABLE)), None)


def fix_unusable(host: ObservedHost, line: str) -> str:
    if "halts in idle" in line:
        fix = "Boot with processor.max_cstate=1, at a cost in power, or use a machine with an invariant TSC."
    elif "calculate TSC khz" in line:
        fix = "Find the TSC's frequency, and boot with it in tsc_early_khz=."
    else:
        fix = fix_platform(host.hypervisor)
    return f"No tsc= argument prevents that. {fix}"


def earlier_demotion(host: ObservedHost) -> Optional[str]:
    """The latest line of an earlier boot that had the same demotion as this one."""
    kind = next((kind for kind in DEMOTIONS if host.logged(kind)), None)
    if kind is None:
        return None
    cause = str(host.logged(kind)).partition(" due to ")[2] if kind == "other_cause" else ""
    lines = (first_logged(boot.events, kind) for boot in reversed(host.seen.log.earlier))
    return next((line for line in lines if line and cause in line), None)


def judged_by_jiffies_without_acpi(host: ObservedHost) -> bool:
    reference = _read_comparison(host.seen.log).reference or host.current
    by_jiffies = bool(host.logged("watchdog")) and reference in JIFFIES
    return by_jiffies and "acpi=off" in host.args.words and host.tsc.invariant is not False


def miscalibration(host: ObservedHost) -> Optional[Remedy]:
    """For a TSC frequency that no earlier boot found. Guests are left out, since one may have changed hardware."""
    khz = host.seen.log.tsc_khz
    others = [boot.tsc_khz for boot in host.seen.log.earlier if boot.tsc_khz]
    if (
        not khz
        or not others
        or host.is_guest
        or any(abs(khz - other) * 1e6 <= RATE_LIMIT_PPM * khz for other in others)
    ):
        return None
    return Remedy(
        f"The kernel calibrated the TSC to {khz:,} kHz in this boot, but to {others[-1]:,} kHz in an earlier one.",
        "Find the TSC's true frequency, and boot with it in tsc_early_khz=.",
    )


def watchdog_remedy(host: ObservedHost) -> Remedy:
    """The table "The real fix" of docs/findings.md, row for row."""
    seen = _read_comparison(host.seen.log)
    nowatchdog = "boot with tsc=nowatchdog, which keeps the check at boot"
    if judged_by_jiffies_without_acpi(host):
        return Remedy(
            "With acpi=off there is no hpet or acpi_pm, so the watchdog compared the TSC with jiffies, which lose "
            "ticks. That is probably a false alarm.",
            f"Remove the boot argument acpi=off {host.front_end.from_boot_line}, and reboot.",
        )
    if seen.read_back:
        return Remedy(
            "It measured no skew: reading the clocks took too long, as it can on many sockets or under load. That is "
            "probably a false alarm.",
            f"Use a newer kernel, or {nowatchdog}.",
        )
    figures = _figures(seen)
    intel_client = re.search(r"Intel.*\b(?:Core|Celeron|Pentium|Atom)\b", host.seen.machine.cpu_model or "")
    if seen.reference == "hpet" and intel_client and host.kernel_before((5, 4)) and not host.is_guest:
        return Remedy(
            f"{figures} On Intel's client CPUs the HPET can stop in deep idle, so that is probably a false alarm.",
            "Boot with nohpet, or use a newer kernel.",
        )
    longest = max(seen.reference_ns or 0, seen.tsc_ns or 0)
    if host.is_guest and longest > STALL_NS:
        return Remedy(
            f"{figures} The check is due every 0.5 s, so the hypervisor stalled or suspended this guest. That is "
            "probably a false alarm.",
            f"Have the hypervisor's owner stop the stalls, or {nowatchdog}.",
        )
    # acpi_pm wraps after 4.7 s, so in a long stall it shows too little time.
    if (seen.reference_ns or 0) > STALL_NS or (seen.reference == "acpi_pm" and longest > STALL_NS):
        return Remedy(
            f"{figures} The check is due every 0.5 s, so the machine stalled. That is probably a false alarm.",
            f"Find the cause of the stall, use a newer kernel, or {nowatchdog}.",
        )
    calibration = miscalibration(host)
    if calibration:
        return Remedy(f"{figures} {calibration.cause}".strip(), calibration.fix)
    fix = fix_platform(host.hypervisor)
    if seen.reference in JIFFIES:
        return Remedy(
            f"{figures} Jiffies lose ticks, so that may be a false alarm.", f"Enable an HPET, or {nowatchdog}."
        )
    if seen.reference_ns and seen.tsc_ns is not None:
        return Remedy(f"{figures} No stall explains that, so one of the two clocks was really wrong.", fix)
    return Remedy(
        f"{figures} The log does not show whether that was a false alarm or a real fault.".strip(),
        f"{fix} If you know that the TSC is stable, {host.front_end.trust_tsc('tsc=nowatchdog')}.",
    )


def _figures(seen: WatchdogComparison) -> str:
    if seen.reference is None:
        return ""
    if seen.tsc_ns is None:
        return f"It compared the TSC with {seen.reference}."
    if seen.reference_ns is None:
        return f"It compared the TSC, which counted {seen.tsc_ns / 1e6:,.3f} ms, with {seen.reference}."
    return (
        f"The TSC counted {seen.tsc_ns / 1e6:,.3f} ms while {seen.reference} counted {seen.reference_ns / 1e6:,.3f} ms."
    )
