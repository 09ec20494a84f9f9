"""The findings that are added whatever the advice. Each comes from the log, the boot arguments or our records."""

from typing import Iterator, List, NamedTuple

from .._codes import CodeName, FindingCode
from .._errors import with_full_stop
from .._host.boot_args import watchdog_disabled_by
from .._host.records import DEMOTIONS
from .._host.sources import JIFFIES
from .._units.rounds import SILENT_INTERVALS
from .advice_text import earlier_fallback, slow_counter, unverified_change
from .daemon import what_may_step_the_clock
from .demotion import earlier_demotion, fix_out_of_sync, fix_unusable, unpreventable_demotion, watchdog_remedy
from .observed_host import MINIMUM_KERNELS, SUSPICIOUS_JUMPS, ObservedHost
from .reliable import describe_skipped_repair, has_several_sockets, reliable_set_by
from .stated import corrections

VALID_TSC_OPTIONS = ("reliable", "nowatchdog", "unstable", "noirqtime", "recalibrate", "watchdog")


class Finding(NamedTuple):
    code: CodeName
    severity: str
    message: str


def added_findings(host: ObservedHost, verdict: str) -> List[Finding]:
    """Returns the findings that stand beside the advice. `verdict` is the one on the host's reads."""
    return [
        *_demotions(host, verdict),
        *_other_faults(host),
        *_corrections(host),
        *_ignored_arguments(host),
        *_risks(host),
        *_missing_evidence(host),
    ]


def _demotions(host: ObservedHost, verdict: str) -> Iterator[Finding]:
    """Yields the findings about a TSC that the kernel marked unstable."""
    costs_nothing = verdict == "fast" or (verdict == "unknown" and host.current == "kvm-clock")
    severity = "info" if costs_nothing else "warning"
    if host.tsc.state == "demoted":
        line = host.logged(*DEMOTIONS)
        evidence = f"The kernel marked the TSC unstable: '{line}'." if line else "The kernel no longer offers tsc."
        if host.logged("watchdog") and not host.logged("out_of_sync"):
            evidence += f" {watchdog_remedy(host).cause}"
        consequence = (
            f"That costs nothing while the host stays on {host.current}."
            if costs_nothing
            else "It cannot be chosen again during this boot."
        )
        yield Finding(FindingCode.TSC_DEMOTED, severity, f"{evidence} {consequence}")
        earlier = earlier_demotion(host)
        if earlier:
            message = f"An earlier boot marked the TSC unstable for the same reason: '{earlier}'."
            yield Finding(FindingCode.DEMOTION_RECURS, severity, f"{message} Another reboot will not fix it.")
    unusable = unpreventable_demotion(host)
    if unusable:
        message = f"The kernel cannot use this TSC: '{unusable}'. {fix_unusable(host, unusable)}"
        yield Finding(FindingCode.TSC_UNUSABLE, severity, message)
    if host.logged("out_of_sync"):
        yield Finding(
            FindingCode.TSC_OUT_OF_SYNC,
            "warning",
            f"The kernel measured the CPUs' TSCs out of sync: '{host.logged('out_of_sync')}'. "
            f"On tsc, time would run backwards between CPUs. {fix_out_of_sync(host)}",
        )


def _other_faults(host: ObservedHost) -> Iterator[Finding]:
    """Yields the findings about the counter, our records, the guard and the time daemon."""
    if host.slow_counter:
        yield Finding(FindingCode.SLOW_COUNTER, "warning", " ".join(slow_counter(host)))
    if host.seen.fallback:
        yield Finding(FindingCode.TSC_FALLBACK, "warning", " ".join(earlier_fallback(host)))
    if host.seen.pending:
        yield Finding(FindingCode.CHANGE_UNVERIFIED, "warning", " ".join(unverified_change(host)))
    if host.seen.guard and host.seen.guard_silent:
        yield Finding(
            FindingCode.GUARD_SILENT,
            "warning",
            f"The guard should check the clock every {host.seen.guard.interval} s, and has not finished a round in "
            f"{SILENT_INTERVALS} times that. For the cause, run: journalctl -u timekeeping-guard",
        )
    inabilities = {
        "The guard cannot test whether the CPUs agree, so it would miss a warp.": host.seen.guard_untested,
        "The guard cannot record a fallback, so the next boot could return to a wrong TSC.": host.seen.guard_unrecorded,
    }
    sentences = [f"{inability} {with_full_stop(cause)}" for inability, cause in inabilities.items() if cause]
    if sentences:
        yield Finding(FindingCode.GUARD_BLIND, "warning", " ".join(sentences))
    references = host.seen.checks.references if host.seen.checks else None
    runs_no_daemon = references and references.daemon == "" and references.by_daemon is None
    if runs_no_daemon:
        message = "No time daemon keeps this clock, so it drifts, and nothing corrects it after a pause."
        yield Finding(
            FindingCode.NO_TIME_DAEMON, "warning", f"{message} Install chrony, or run timedatectl set-ntp true."
        )
    if host.jumps_repeatedly:
        yield Finding(
            FindingCode.TIME_JUMPED_BACKWARDS,
            "warning",
            f"Time jumped backwards at least {SUSPICIOUS_JUMPS} times in this boot: '{host.logged('time_jumped')}'. If "
            f"the warp test passes, look for {what_may_step_the_clock(host)}.",
        )
    if host.current in JIFFIES:
        yield Finding(
            FindingCode.COARSE_CLOCK,
            "warning",
            f"On {host.current} every clock moves only once a tick (1 to 10 ms), so shorter intervals measure as zero. "
            f"Enable HPET or ACPI in the {'virtual machine' if host.is_guest else 'firmware'} and on the kernel's "
            "command line.",
        )


def _corrections(host: ObservedHost) -> Iterator[Finding]:
    """Yields a finding if the time daemon logged that it found the clock far off."""
    corrected = corrections(host)
    if not corrected:
        return
    last = corrected[-1]
    evidence = f"{last.source} found the clock {abs(last.value):,.3f} s off: '{last.line}'."
    if len(corrected) == 1:
        yield Finding(FindingCode.CLOCK_CORRECTED, "info", f"{evidence} Once is usual, after a boot or a resume.")
        return
    yield Finding(
        FindingCode.CLOCK_CORRECTED,
        "warning",
        f"{evidence} That happened at least {len(corrected)} times in this boot, so the clock runs at a wrong rate, "
        f"the host is paused, or something else sets the time. Run {host.front_end.audit_rate}.",
    )


def _ignored_arguments(host: ObservedHost) -> Iterator[Finding]:
    """Yields a finding for each boot argument about the clock that has no effect on this kernel."""
    if host.args.source and host.available and host.args.source not in host.available:
        yield Finding(
            FindingCode.BOOT_ARG_IGNORED,
            "warning",
            f"The command line asks for the clocksource {host.args.source}, which the kernel does not offer "
            f"(it lists: {' '.join(host.available)}), so it has no effect. Correct or remove it.",
        )
    for argument, series in MINIMUM_KERNELS.items():
        if any(word.startswith(argument) for word in host.args.words) and host.kernel_lacks(argument):
            yield Finding(
                FindingCode.BOOT_ARG_IGNORED,
                "warning",
                f"The kernel ignores {argument}, which needs kernel {series[0]}.{series[1]} or newer. Update the "
                "kernel, or remove the argument.",
            )
    for option in host.args.tsc_options:
        if option not in VALID_TSC_OPTIONS:
            yield Finding(
                FindingCode.BOOT_ARG_IGNORED,
                "warning",
                f"The kernel ignores tsc={option}. Write one tsc= for each option, without commas; "
                f"the options are {', '.join(VALID_TSC_OPTIONS)}.",
            )


def _risks(host: ObservedHost) -> Iterator[Finding]:
    """Yields the findings about a check of the TSC that the kernel skipped, or that the TSC depends on."""
    if host.logged("skipped_check"):
        yield Finding(
            FindingCode.WATCHDOG_SKIPPED,
            "info",
            f"The clocksource watchdog skipped a check: '{host.logged('skipped_check')}'. That is a stall, and no "
            "evidence against the TSC. If it is frequent, look for overload or stolen CPU time.",
        )
    if host.logged("repaired"):
        yield Finding(
            FindingCode.TSC_REPAIRED_AT_BOOT,
            "info",
            f"The kernel brought a CPU's TSC into sync during this boot: '{host.logged('repaired')}'. Never boot this "
            "host with tsc=reliable, which skips that repair.",
        )
    if "reliable" in host.args.tsc_options and "tsc_adjust" in host.flags:
        is_at_risk = has_several_sockets(host) and host.tsc.watched_by != "guard"
        yield Finding(
            FindingCode.BOOT_REPAIR_DISABLED, "warning" if is_at_risk else "info", describe_skipped_repair(host)
        )
    argument = watchdog_disabled_by(host.args)
    # A kernel that is too old for that argument keeps its watchdog on.
    if argument == "tsc=nowatchdog" and host.kernel_lacks(argument):
        return
    tsc_may_drift = not host.tsc.invariant and "tsc_reliable" not in host.flags
    if host.tsc.state == "in_use" and argument and tsc_may_drift:
        yield Finding(
            FindingCode.TSC_UNGUARDED,
            "info",
            f"{argument} turns the watchdog off, and the CPU does not guarantee an invariant TSC, so the kernel would "
            f"not notice it drift. {_watch_for_drift(host)}",
        )


def _watch_for_drift(host: ObservedHost) -> str:
    """Returns the next step for a TSC whose drift the kernel would not notice."""
    if host.tsc.watched_by == "guard":
        return "The guard checks the rate in its place."
    if reliable_set_by(host):
        return "Install the guard, or watch NTP's frequency error."
    return "Watch NTP's frequency error, or remove the argument."


def _missing_evidence(host: ObservedHost) -> Iterator[Finding]:
    """Yields a finding for each thing that could not be read or measured."""
    log = host.seen.log
    probe = host.seen.probe
    if not log.complete:
        extent = "is incomplete" if log.readable else "could not be read"
        unknown = "What else it logged" if host.logged(*DEMOTIONS) else "Whether and why it marked the TSC unstable"
        message = f"The kernel's log {extent} ({log.problem}). {unknown} during this boot is unknown."
        yield Finding(FindingCode.LOG_INCOMPLETE, "info", message)
    if log.foreign:
        message = f"{'; '.join(log.foreign)}. Such a log counts only as an earlier boot."
        yield Finding(FindingCode.LOG_FROM_ANOTHER_KERNEL, "info" if log.complete else "warning", message)
    if host.current is None and host.is_saved and not host.logged(*DEMOTIONS):
        yield Finding(FindingCode.NO_CLOCKSOURCE, "info", "Nothing that was saved shows the running clocksource.")
    if host.current is None and not host.is_saved:
        yield Finding(
            FindingCode.NO_CLOCKSOURCE,
            "info",
            "There is no readable /sys/devices/system/clocksource, so the clocksource is unknown. Mount sysfs, or "
            "audit the running host outside its sandbox.",
        )
    if host.seen.record_error:
        message = f"Nothing can be persisted or undone here. {with_full_stop(host.seen.record_error)}"
        yield Finding(FindingCode.RECORD_UNREADABLE, "warning", message)
    if host.seen.records_denied:
        message = f"This user may not read {host.seen.records_denied}, so earlier changes here are unknown."
        yield Finding(FindingCode.RECORDS_NEED_ROOT, "info", f"{message} {host.front_end.as_root}")
    if probe and probe.native_error:
        message = f"The cost of a read is unknown. {with_full_stop(probe.native_error)}"
        yield Finding(FindingCode.NATIVE_UNAVAILABLE, "info", message)
    if probe and probe.proof_error:
        instead = "inferred from timing" if probe.vdso.method == "timing" else "unknown"
        message = f"Which calls enter the kernel is {instead}, not proved. {with_full_stop(probe.proof_error)}"
        yield Finding(FindingCode.PROOF_UNAVAILABLE, "info", message)
