"""The finding that gives the advice, and those that are added whatever the row."""

from typing import Iterator, List, NamedTuple

from .._host.boot_args import watchdog_disabled_by
from .phrases import FINISH_CHANGE, UNVERIFIED, describe_fallback, retest_tsc
from .terms import DEMOTIONS, JIFFIES, Host
from .tsc_checks import unpreventable_demotion
from .wording import FIX_OUT_OF_SYNC, FIX_UNUSABLE

VALID_TSC_OPTIONS = ("reliable", "nowatchdog", "unstable", "noirqtime", "recalibrate", "watchdog")


class Finding(NamedTuple):
    code: str
    severity: str
    message: str


def added_findings(host: Host, verdict: str) -> List[Finding]:
    return [*_faults(host, verdict), *_ignored_arguments(host), *_caveats(host), *_blind_spots(host)]


def _faults(host: Host, verdict: str) -> Iterator[Finding]:
    probe = host.seen.probe
    in_vdso = probe is not None and probe.vdso.paths.get("CLOCK_MONOTONIC") == "vdso"
    if probe and in_vdso and probe.read_ns and probe.bare_syscall_ns and probe.read_ns > probe.bare_syscall_ns:
        yield Finding(
            "slow_counter",
            "warning",
            f"A read stays in the vDSO, yet costs {probe.read_ns:,.0f} ns, more than a system call here "
            f"({probe.bare_syscall_ns:,.0f} ns). The counter itself is slow, as when a hypervisor emulates the TSC "
            "after a migration. Stop and start the guest, or ask the hypervisor's owner for a native TSC.",
        )
    if host.tsc.state == "demoted":
        line = host.logged(*DEMOTIONS)
        evidence = f"The kernel gave up the TSC: '{line}'." if line else "The kernel no longer offers tsc."
        consequence = (
            f"That costs nothing while {host.current} stays fast: change nothing."
            if verdict == "fast"
            else "It cannot be chosen again before a reboot. If it recurs, suspect the firmware or the hypervisor."
        )
        yield Finding("tsc_demoted", "info" if verdict == "fast" else "warning", f"{evidence} {consequence}")
    unusable = unpreventable_demotion(host.seen.log.events)
    if unusable:
        yield Finding(
            "tsc_unusable",
            "info" if verdict == "fast" else "warning",
            f"The kernel cannot use this TSC: '{unusable}'. {FIX_UNUSABLE}",
        )
    if host.seen.fallback:
        yield Finding("tsc_fallback", "warning", f"{describe_fallback(host)} {retest_tsc(host)}")
    if host.seen.pending:
        yield Finding("change_unverified", "warning", f"{UNVERIFIED} {FINISH_CHANGE}")
    if host.logged("out_of_sync"):
        yield Finding(
            "tsc_out_of_sync",
            "warning",
            f"The kernel measured the CPUs' TSCs out of step: '{host.logged('out_of_sync')}'. "
            f"On tsc, time would run backwards between CPUs. {FIX_OUT_OF_SYNC}",
        )
    if host.current in JIFFIES:
        yield Finding(
            "coarse_clock",
            "warning",
            f"On {host.current} every clock moves only once a tick (1 to 10 ms), so shorter intervals measure as "
            "zero. Enable HPET or ACPI in the firmware and on the kernel's command line.",
        )


def _ignored_arguments(host: Host) -> Iterator[Finding]:
    if host.args.source and host.available and host.args.source not in host.available:
        yield Finding(
            "boot_arg_ignored",
            "warning",
            f"The command line asks for the clocksource {host.args.source}, which the kernel does not offer "
            f"(it lists: {' '.join(host.available)}), so it has no effect. Correct or remove it.",
        )
    for option in host.args.tsc_options:
        if option not in VALID_TSC_OPTIONS:
            yield Finding(
                "boot_arg_ignored",
                "warning",
                f"The kernel ignores tsc={option}. Write one tsc= for each option, without commas; "
                f"the options are {', '.join(VALID_TSC_OPTIONS)}.",
            )


def _caveats(host: Host) -> Iterator[Finding]:
    if host.logged("skipped_check"):
        yield Finding(
            "watchdog_skipped",
            "info",
            f"The clocksource watchdog skipped a check: '{host.logged('skipped_check')}'. That is a stall, and no "
            "evidence against the TSC. If it is frequent, look for overload or stolen CPU time.",
        )
    if host.logged("repaired"):
        yield Finding(
            "tsc_repaired_at_boot",
            "info",
            f"The kernel brought a CPU's TSC into sync during this boot: '{host.logged('repaired')}'. Never boot this "
            "host with tsc=reliable, which skips that repair.",
        )
    if "reliable" in host.args.tsc_options and "tsc_adjust" in host.flags:
        yield Finding(
            "boot_repair_disabled",
            "warning" if (host.seen.machine.sockets or 1) > 1 else "info",
            "tsc=reliable skips the check at boot that would bring this CPU's TSCs into sync, so time can jump between "
            "sockets after a reboot. Remove it. If the role wrote it, run timekeeping.linux.remediate on this host "
            "with clocksource_persist=true and clocksource_tsc_reliable=false.",
        )
    argument = watchdog_disabled_by(host.args)
    if host.tsc.state == "in_use" and argument and not host.tsc.invariant and "tsc_reliable" not in host.flags:
        yield Finding(
            "tsc_unguarded",
            "info",
            f"{argument} turns the watchdog off, and the CPU does not promise an invariant TSC, so the kernel would "
            "not notice it drift. Watch NTP's frequency error, or remove the argument.",
        )


def _blind_spots(host: Host) -> Iterator[Finding]:
    log, probe = host.seen.log, host.seen.probe
    if not log.complete:
        extent = "is incomplete" if log.readable else "could not be read"
        yield Finding(
            "log_incomplete",
            "info",
            f"The kernel's log {extent} ({log.problem}). Whether and why the kernel distrusted the TSC during "
            "this boot is unknown.",
        )
    if host.current is None:
        yield Finding(
            "no_clocksource",
            "info",
            "There is no readable /sys/devices/system/clocksource, so the source is unknown. Mount sysfs, or audit "
            "the running host outside its sandbox.",
        )
    if host.seen.record_error:
        yield Finding("record_unreadable", "warning", f"The role cannot persist or undo here. {host.seen.record_error}")
    if probe and probe.native_error:
        yield Finding("native_unavailable", "info", f"The cost of a read is unknown: {probe.native_error}.")
    if probe and probe.proof_error:
        instead = "inferred from timing" if probe.vdso.method == "timing" else "unknown"
        yield Finding(
            "proof_unavailable", "info", f"Which calls enter the kernel is {instead}, not proved: {probe.proof_error}."
        )
