"""Finds why the kernel marked the TSC unstable (a demotion), and what would fix that."""

import re
from typing import NamedTuple, Optional

from .._host.records import DEMOTIONS
from .._host.sources import JIFFIES
from .._limits import RATE_LIMIT_PPM, is_beyond_limit
from .observed_host import MINIMUM_KERNELS, ObservedHost, first_logged, kernel_series
from .rate import how_fast
from .watchdog import WatchdogComparison, missed_turn_ns, read_comparison

STALL_NS = 1.5e9  # the watchdog compares its clocks every 0.5 s
TOO_SOON_NS = 5e7  # from kernel 7.1, it can compare them again at once after a stall
TINY_SKEW_NS = 1e6  # one slow read of the reference can explain a skew below this
MANY_SOCKETS = 4
# tsc=reliable turns off only the watchdog, the sync check at boot and the guess "TSCs unsynchronized".
# So no tsc= argument prevents a demotion for one of these causes.
_UNPREVENTABLE_CAUSES = ("TSC halts in idle", "TSC halt in AMD C1E", "cpufreq changes", "calculate TSC khz", "UV BIOS")
_TRIGGERS = {"resume": "as the machine resumed from sleep", "lockup": "while a CPU was stalled"}


class Remedy(NamedTuple):
    """The cause of a demotion and its fix, each as sentences for the user."""

    kind: str  # stall, false_alarm, wrong_frequency, fault or unknown
    cause: str
    fix: str


def fix_platform(hypervisor: Optional[str]) -> str:
    """Returns the advice for a fault of the hardware or of the hypervisor.

    A guest gets other advice than a physical machine, since it has no firmware that its owner could update.
    """
    if hypervisor == "none":
        return "Update the firmware, or replace the machine."
    if hypervisor is None:
        return "On a physical machine, update the firmware; move a guest to another hypervisor host."
    return "Move the guest to another hypervisor host, or have the hypervisor's owner check that host's clock."


def fix_out_of_sync(host: ObservedHost) -> str:
    """Returns the advice for a host whose kernel found the CPUs' TSCs out of sync."""
    fix = f"{fix_platform(host.hypervisor)} Do not force tsc here."
    was_healthy = any(boot.complete and boot.current == "tsc" for boot in host.seen.log.earlier)
    if was_healthy and not host.is_guest:  # some firmware leaves the TSCs apart only in a warm reboot
        return f"An earlier boot kept tsc, so power the machine off and on. If it happens again: {fix}"
    return fix


def boot_with(host: ObservedHost, argument: str) -> str:
    """Returns the phrase "boot with `argument`", with the kernel version that it needs if this one may be too old.

    `argument` is a key of MINIMUM_KERNELS.
    """
    kernel = "kernel {}.{} or newer".format(*MINIMUM_KERNELS[argument])
    lacks = host.kernel_lacks(argument)
    if lacks:
        return f"update to {kernel} and boot with {argument}"
    return f"boot with {argument}" if lacks is False else f"boot with {argument} (it needs {kernel})"


def trusting_argument(kernel: Optional[str]) -> str:
    """Returns the boot argument that turns the TSC watchdog off on this kernel.

    A kernel that is too old for tsc=nowatchdog gets tsc=reliable, which every kernel knows.
    """
    series = kernel_series(kernel)
    return "tsc=reliable" if series and series < MINIMUM_KERNELS["tsc=nowatchdog"] else "tsc=nowatchdog"


def describe_trigger(host: ObservedHost) -> str:
    """Returns a sentence on the resume or the stall during which the TSC was demoted, or ""."""
    trigger = host.seen.log.trigger
    return f"That happened {_TRIGGERS[trigger.kind]}: '{trigger.line}'." if trigger else ""


def demotion_cause(host: ObservedHost) -> Optional[str]:
    """Returns the kind of the demotion's cause, as in `Remedy.kind`, or None if there was no demotion."""
    unusable = unpreventable_demotion(host)
    if host.logged("out_of_sync"):
        return "fault"
    if host.logged("watchdog"):
        return watchdog_remedy(host).kind
    if unusable:
        return "wrong_frequency" if "calculate TSC khz" in unusable else "fault"
    return "unknown" if host.tsc.state == "demoted" else None


def unpreventable_demotion(host: ObservedHost) -> Optional[str]:
    """Returns the log line that marked the TSC unstable for a cause that no tsc= argument prevents, or None."""
    lines = (event.line for event in host.seen.log.events if event.kind == "other_cause")
    return next((line for line in lines if any(cause in line for cause in _UNPREVENTABLE_CAUSES)), None)


def fix_unusable(host: ObservedHost, line: str) -> str:
    """Returns the advice for a log line that `unpreventable_demotion` found."""
    if "halts in idle" in line:
        fix = "Boot with processor.max_cstate=1, at a cost in power, or use a machine with an invariant TSC."
    elif "calculate TSC khz" in line:
        fix = _fix_frequency(host)
    else:
        fix = fix_platform(host.hypervisor)
    return f"No tsc= argument prevents that. {fix}"


def _fix_frequency(host: ObservedHost) -> str:
    """Returns the advice to give the kernel the TSC's frequency as a boot argument."""
    return f"Find the TSC's true frequency in kHz. Then {boot_with(host, 'tsc_early_khz=')} and that figure."


def earlier_demotion(host: ObservedHost) -> Optional[str]:
    """Returns the latest log line in which an earlier boot had the same demotion as this boot, or None."""
    kind = next((kind for kind in DEMOTIONS if host.logged(kind)), None)
    if kind is None:
        return None
    # The kind "other_cause" covers many causes, so there the words after "due to" must match too.
    cause = str(host.logged(kind)).partition(" due to ")[2] if kind == "other_cause" else ""
    lines = (first_logged(boot.events, kind) for boot in reversed(host.seen.log.earlier))
    return next((line for line in lines if line and cause in line), None)


def judged_by_jiffies_without_acpi(host: ObservedHost) -> bool:
    """Whether the watchdog demoted the TSC by comparing it with jiffies, on a host booted with acpi=off."""
    reference = read_comparison(host.seen.log).reference or host.current
    by_jiffies = bool(host.logged("watchdog")) and reference in JIFFIES
    may_be_invariant = host.tsc.invariant in (True, None)
    return by_jiffies and "acpi=off" in host.args.words and may_be_invariant


def miscalibration(host: ObservedHost) -> Optional[Remedy]:
    """Returns a remedy if this boot's TSC frequency differs from that of every earlier boot, or None.

    Guests are left out, since a guest may have moved to other hardware.
    """
    khz = host.seen.log.tsc_khz
    others = [boot.tsc_khz for boot in host.seen.log.earlier if boot.tsc_khz]
    if not khz or not others or host.is_guest:
        return None
    if not all(_frequencies_differ(khz, other) for other in others):
        return None
    return Remedy(
        "wrong_frequency",
        f"The kernel calibrated the TSC to {khz:,} kHz in this boot, but to {others[-1]:,} kHz in an earlier one.",
        _fix_frequency(host),
    )


def measured_wrong_frequency(host: ObservedHost) -> Optional[Remedy]:
    """Returns a remedy if the kernel, in any boot, found the TSC frequency wrong that it assumes now, or None.

    Without the watchdog, time would run at that wrong rate.
    """
    log = host.seen.log
    for boot in (log, *reversed(log.earlier)):
        has_other_frequency = boot.tsc_khz and log.tsc_khz and _frequencies_differ(boot.tsc_khz, log.tsc_khz)
        if has_other_frequency:  # that boot's finding is not about the frequency that the kernel assumes now
            continue
        for stated in boot.statements:
            if stated.source == "kernel" and is_beyond_limit(stated.value, stated.error or 0.0):
                when = "this boot" if boot is log else "an earlier boot"
                cause = f"In {when}, the kernel found that time on tsc runs {how_fast(stated.value)}: '{stated.line}'."
                return Remedy("wrong_frequency", cause, _fix_frequency(host))
    return None


def _frequencies_differ(khz: int, other_khz: int) -> bool:
    """Whether two frequencies are more than RATE_LIMIT_PPM apart."""
    return abs(khz - other_khz) * 1e6 > RATE_LIMIT_PPM * khz


def watchdog_remedy(host: ObservedHost) -> Remedy:
    """Returns the cause and the fix of a demotion by the watchdog.

    It follows the table "The real fix" of docs/reference/findings.md, row for row.
    """
    comparison = read_comparison(host.seen.log)
    by_frequency = measured_wrong_frequency(host) or miscalibration(host)
    remedy = (
        by_frequency or _false_alarm(host, comparison) or _stall(host, comparison) or _other_remedy(host, comparison)
    )
    cause = " ".join(filter(None, (describe_trigger(host), _describe_counts(comparison), remedy.cause)))
    return Remedy(remedy.kind, cause, f"{_avoid_sleep(host)}{remedy.fix}")


def _avoid_sleep(host: ObservedHost) -> str:
    """Returns the advice not to suspend if the demotion came at a resume, or ""."""
    trigger = host.seen.log.trigger
    return "Until it is fixed, do not suspend this machine. " if trigger and trigger.kind == "resume" else ""


def _boot_without_watchdog(host: ObservedHost) -> str:
    return f"{boot_with(host, 'tsc=nowatchdog')}, which keeps the check at boot"


def _false_alarm(host: ObservedHost, comparison: WatchdogComparison) -> Optional[Remedy]:
    """Returns a remedy if the demotion matches a known false alarm of the watchdog, or None."""
    if judged_by_jiffies_without_acpi(host):
        return Remedy(
            "false_alarm",
            "With acpi=off there is no hpet or acpi_pm, so the watchdog compared the TSC with jiffies, which lose "
            "ticks. That is probably a false alarm.",
            f"Remove the boot argument acpi=off {host.front_end.from_boot_line}, and reboot.",
        )
    if comparison.read_back:
        return Remedy(
            "false_alarm",
            "The watchdog measured no skew: reading the clocks took too long, as it can on many sockets or under load. "
            "That is probably a false alarm.",
            f"Use a newer kernel, or {_boot_without_watchdog(host)}.",
        )
    was_too_soon = (
        comparison.reference_ns and comparison.reference_ns < TOO_SOON_NS and 0 < comparison.least_tsc_ns < TOO_SOON_NS
    )
    if was_too_soon:
        return Remedy(
            "false_alarm",
            "The check is due every 0.5 s. So short an interval says nothing, and that is a false alarm.",
            "Use a newer kernel.",
        )
    sockets = max(host.seen.machine.sockets or 0, host.seen.machine.numa_nodes or 0, host.seen.log.nodes or 0)
    reads_may_be_slow = sockets >= MANY_SOCKETS or host.logged("skipped_check")
    if _is_tiny_skew(comparison) and reads_may_be_slow:
        return Remedy(
            "false_alarm",
            f"One slow read of {comparison.reference} explains a skew below 1 ms, so that is probably a false alarm.",
            f"Use a newer kernel, or {_boot_without_watchdog(host)}.",
        )
    intel_client = re.search(r"Intel.*\b(?:Core|Celeron|Pentium|Atom)\b", host.seen.machine.cpu_model or "")
    hpet_may_stop = intel_client and host.kernel_before((5, 4)) and not host.is_guest
    if comparison.reference == "hpet" and hpet_may_stop:
        return Remedy(
            "false_alarm",
            "On Intel's client CPUs the HPET can stop in deep idle, so that is probably a false alarm.",
            "Boot with nohpet, or use a newer kernel.",
        )
    return None


def _is_tiny_skew(comparison: WatchdogComparison) -> bool:
    """Whether the TSC and the reference differed by less than TINY_SKEW_NS, in an interval with no stall."""
    if comparison.reference_ns is None or comparison.tsc_ns is None or comparison.reference_ns > STALL_NS:
        return False
    return abs(comparison.tsc_ns - comparison.reference_ns) < TINY_SKEW_NS


def _stall(host: ObservedHost, comparison: WatchdogComparison) -> Optional[Remedy]:
    """Returns a remedy if the machine stalled between two checks of the watchdog, or None."""
    turn_ns = missed_turn_ns(host.seen.log, host.current)
    reference_shows_stall = (comparison.reference_ns or 0) > STALL_NS
    # acpi_pm wraps after 4.7 s, so in a long stall it shows too little time.
    may_have_wrapped = comparison.reference == "acpi_pm" and comparison.wraps is None
    tsc_shows_stall = comparison.least_tsc_ns > STALL_NS and (host.is_guest or may_have_wrapped)
    if not (turn_ns or reference_shows_stall or tsc_shows_stall):
        return None
    why = "The check is due every 0.5 s"
    if turn_ns:
        why = f"The clocks differed by {turn_ns / 1e9:.1f} s, which is one turn of {host.current}'s counter"
    if host.is_guest:
        return Remedy(
            "stall",
            f"{why}, so the hypervisor stalled or suspended this guest. That is probably a false alarm.",
            f"Have the hypervisor's owner stop the stalls, or {_boot_without_watchdog(host)}.",
        )
    return Remedy(
        "stall",
        f"{why}, so the machine stalled. That is probably a false alarm.",
        f"Find the cause of the stall, use a newer kernel, or {_boot_without_watchdog(host)}.",
    )


def _other_remedy(host: ObservedHost, comparison: WatchdogComparison) -> Remedy:
    """Returns the remedy for a demotion that no wrong frequency, known false alarm or stall explains."""
    fix = fix_platform(host.hypervisor)
    if comparison.reference in JIFFIES:
        return Remedy(
            "false_alarm",
            "Jiffies lose ticks, so that may be a false alarm.",
            f"Enable an HPET, or {_boot_without_watchdog(host)}.",
        )
    if _is_tiny_skew(comparison):
        return Remedy(
            "unknown",
            "A skew below 1 ms can be a wrong frequency, or one slow read of the other clock.",
            f"Use a newer kernel. To measure the rate while the host is on tsc, run {host.front_end.audit_rate}.",
        )
    if comparison.reference_ns and comparison.tsc_ns is not None:
        return Remedy("fault", "No stall explains that, so one of the two clocks was really wrong.", fix)
    argument = trusting_argument(host.seen.machine.kernel)
    return Remedy(
        "unknown",
        "The log does not show whether that was a false alarm or a real fault.",
        f"{fix} If you know that the TSC is stable, {host.front_end.trust_tsc(argument)}.",
    )


def _describe_counts(comparison: WatchdogComparison) -> str:
    """Returns a sentence on what the TSC and the reference each counted, as far as the log shows that.

    A filter may have dropped the line of either clock, and older kernels log only the raw counters.
    """
    tsc_count = None
    if comparison.tsc_ns is not None:
        tsc_count = f"{comparison.tsc_ns / 1e6:,.3f} ms"
    elif comparison.tsc_cycles is not None:
        tsc_count = f"{comparison.tsc_cycles:,} cycles"
    if comparison.reference_ns is None:
        compared = f"It compared the TSC with {comparison.reference}." if comparison.reference else ""
        if not tsc_count:
            return compared
        return f"{compared} The TSC counted {tsc_count} between two checks.".strip()
    reference_counted = f"{comparison.reference} counted {comparison.reference_ns / 1e6:,.3f} ms"
    if not tsc_count:
        return f"Between two checks, {reference_counted}."
    wrapped = ", and its counter wrapped" if comparison.wraps else ""
    return f"The TSC counted {tsc_count} while {reference_counted}{wrapped}."
