"""The text for each row of the advice table: the cause, and the next step."""

from typing import NamedTuple, cast

from .._codes import CodeName, FindingCode
from .._errors import with_full_stop
from .._host.boot_args import kvmclock_disabled_by, tsc_disabled_by
from .._host.records import DEMOTIONS, ClockProbe, Fallback, MeasuredRate
from .._host.sources import TSC_SOURCES
from .advice import AdviceRow, lacks_proof
from .demotion import (
    describe_trigger,
    earlier_demotion,
    fix_out_of_sync,
    fix_platform,
    fix_unusable,
    miscalibration,
    unpreventable_demotion,
    watchdog_remedy,
)
from .observed_host import ObservedHost, paravirt_owner
from .rate import describe_rate_on_tsc
from .speed import USUAL_SOURCES


class Wording(NamedTuple):
    cause: str
    step: str  # also the advice's summary


def describe_advice(host: ObservedHost, row: AdviceRow) -> Wording:
    return _WORDINGS[cast(CodeName, row.code)](host, row)


def describe_cost(host: ObservedHost) -> str:
    probe = host.seen.probe
    if probe and probe.read_ns is not None:
        return f"A read costs {probe.read_ns:,.0f} ns here; on a healthy host it costs about 25 ns."
    return "Such a read typically costs 4 to 20 times as much as one in the vDSO."


def unverified_change(host: ObservedHost) -> Wording:
    return Wording(
        "A change was begun here and has not been verified: its run was interrupted, or is still going.",
        host.front_end.finish_change,
    )


def slow_counter(host: ObservedHost) -> Wording:
    probe = cast(ClockProbe, host.seen.probe)
    syscall = f", where a system call costs {probe.bare_syscall_ns:,.0f} ns" if probe.bare_syscall_ns else ""
    cause = f"A read stays in the vDSO, yet costs {probe.read_ns:,.0f} ns{syscall}. The counter itself is slow"
    if host.is_guest:
        return Wording(
            f"{cause}, as when a hypervisor emulates the TSC after a migration.",
            "Stop and start the guest, or ask the hypervisor's owner for a native TSC.",
        )
    return Wording(f"{cause}.", "Use a COARSE clock where a tick is precise enough, or other hardware.")


def earlier_fallback(host: ObservedHost) -> Wording:
    """Words the record that the time was once proved wrong on tsc, and how to clear that record."""
    fallback = cast(Fallback, host.seen.fallback)
    next_boot = host.seen.boot_service or host.at_boot
    sentences = [
        f"The time was proved wrong on tsc at {fallback.at}: {fallback.reason.rstrip('.')}.",
        "So tsc is not chosen again until a person clears that.",
    ]
    if host.on_tsc:
        sentences.append("The host is on tsc all the same.")
    if next_boot in TSC_SOURCES:
        sentences.append("The next boot may use tsc.")
    elif host.seen.boot_service:
        sentences.append(f"The boot service selects {next_boot} early in each boot.")
    return Wording(
        " ".join(sentences),
        f"{fix_platform(host.hypervisor)} Then run {host.front_end.fix_here(clear_fallback=True)}: it tests the TSC "
        "again, and clears the record of the fallback if the TSC passes.",
    )


def _fallen_back(host: ObservedHost, row: AdviceRow) -> Wording:
    cause, after_repair = earlier_fallback(host)
    if row.action != "fall_back":
        return Wording(cause, after_repair)
    leave = f"Run {host.front_end.fix(**row.settings or {})}: it moves the host off {host.current}."
    return Wording(cause, f"{leave} {after_repair}")


def _run_phrase(host: ObservedHost, row: AdviceRow) -> str:
    """Returns "run" and the command that takes the row's step, to end a sentence."""
    return f"run {host.front_end.fix_here(**row.settings or {})}"


def _unproven(host: ObservedHost, row: AdviceRow) -> Wording:
    """Words the advice for a host on which nothing proves whether reads are fast."""
    probe = host.seen.probe
    if probe is None and host.current in USUAL_SOURCES:
        usual = f"{host.current} is the usual clocksource on this platform, and is likely to be fast."
        return Wording(usual, f"To prove it, run {host.front_end.audit} on the host itself.")
    if probe is None:
        return Wording(_why_unproven(host), f"Run {host.front_end.audit} on the host itself.")
    return Wording(
        f"The proof could not run. {with_full_stop(probe.proof_error or 'No reason was given')}",
        "Change nothing yet. Run a program that reads the clock under strace -c, and look for clock_gettime.",
    )


def _why_unproven(host: ObservedHost) -> str:
    """Says why a saved host has no verdict on its reads."""
    log = host.seen.log
    if host.current is None and log.current:
        return f"The log shows a switch to {log.current} and no fault, but not that the host stayed on it."
    if host.current is None and log.problem:
        return f"The log does not settle it: {log.problem}."
    return "Saved files cannot prove it."


def _not_persistent(host: ObservedHost, row: AdviceRow) -> Wording:
    cause = f"It was switched after boot, and this boot's command line would choose {host.at_boot} again."
    if host.seen.boot_service:
        cause = f"It was switched after boot, and the boot service would select {host.seen.boot_service}."
    if row.action == "none" and host.seen.fallback:
        return Wording(f"{cause} This TSC was once proved wrong.", "Do not persist tsc before it is tested again.")
    if row.action == "none":
        return Wording(
            f"{cause} Neither the CPU nor the hypervisor guarantees a stable TSC across a migration or suspend.",
            f"If you know that it is stable, run {host.front_end.fix_here(name='tsc', persist=True)}.",
        )
    persisted = host.seen.persisted
    if persisted and persisted.this_boot and persisted.target == row.target:
        return Wording(
            f"{cause} {row.target} has been persisted since, which only a reboot can prove.",
            host.front_end.verify_reboot(**row.settings or {}),
        )
    return Wording(cause, f"To keep it, {_run_phrase(host, row)}.")


def _vdso_disabled(host: ObservedHost, row: AdviceRow) -> Wording:
    argument = host.args.vdso_word
    if row.settings:
        return Wording("", f"To remove {argument}, {_run_phrase(host, row)}. Then reboot.")
    if row.action == "boot_args":
        return Wording(
            f"Reads on {host.current or 'this clocksource'} may stay slow even with the vDSO.",
            f"Remove {argument} {host.front_end.from_boot_line}, reboot, and audit the host again.",
        )
    return Wording(
        "This process has no vDSO, so no clocksource can help.",
        "Find out what hides the vDSO: a sandbox, an emulator, or a kernel built without it.",
    )


def _forced(host: ObservedHost, row: AdviceRow) -> Wording:
    """Words the advice for a slow clocksource that a boot argument selects."""
    if row.target is None:
        return Wording(
            f"A boot argument selects {host.current}.",
            f"Find out why somebody chose it, and run {host.front_end.audit} on the host to see what else it offers.",
        )
    return Wording(
        f"A boot argument selects {host.current}, although the kernel offers {row.target}.",
        f"Find out why somebody chose it. To replace it, {_run_phrase(host, row)}.",
    )


def _faster_source(host: ObservedHost, row: AdviceRow) -> Wording:
    how = "tests the TSC across CPUs and switches only if that passes" if row.target == "tsc" else "switches"
    cause = f"The kernel also offers {row.target}."
    if lacks_proof(host, row.target):
        return Wording(
            f"{cause} A switch could not be verified, since nothing here shows where a read goes.",
            f"Use a 64-bit Python with ctypes {host.front_end.choose_python}, outside any sandbox. Then run "
            f"{host.front_end.fix()}.",
        )
    if row.settings:
        return Wording(
            f"{cause} But somebody named or persisted {host.seen.chosen} here.",
            f"Find out why. To override that, {_run_phrase(host, row)}: it {how}.",
        )
    return Wording(cause, f"Run {host.front_end.fix()}: it {how}.")


def _tsc_rate_wrong(host: ObservedHost, row: AdviceRow) -> Wording:
    calibration = miscalibration(host)
    rate = cast(MeasuredRate, host.wrong_rate_on_tsc)
    cause = f"The kernel also offers tsc, but it must not be used. {describe_rate_on_tsc(rate)}"
    return Wording(cause, calibration.fix if calibration else fix_platform(host.hypervisor))


def _kvmclock_disabled(host: ObservedHost, row: AdviceRow) -> Wording:
    argument = kvmclock_disabled_by(host.args)
    return Wording(f"This KVM guest booted with {argument}.", f"To remove it, {_run_phrase(host, row)}. Then reboot.")


def _tsc_disabled(host: ObservedHost, row: AdviceRow) -> Wording:
    argument = tsc_disabled_by(host.args)
    if row.action == "boot_args":
        return Wording(
            f"The boot argument {argument} disables a TSC that looks stable.",
            f"Find out why somebody added it. To test the TSC and remove it, {_run_phrase(host, row)}.",
        )
    return Wording(
        f"The boot argument {argument} disables the TSC, and nothing guarantees that it is stable.",
        f"Keep {argument}, and move clock-heavy work to a machine with an invariant TSC.",
    )


def _out_of_sync(host: ObservedHost, row: AdviceRow) -> Wording:
    cause = f"The kernel measured the CPUs' TSCs out of sync: '{host.logged('out_of_sync')}'."
    return Wording(f"{cause} {describe_trigger(host)}".strip(), fix_out_of_sync(host))


def _demoted_by_watchdog(host: ObservedHost, row: AdviceRow) -> Wording:
    remedy = watchdog_remedy(host)
    cause = f"The watchdog marked the TSC unstable: '{host.logged('watchdog')}'. {remedy.cause}"
    if row.action == "reboot":
        return Wording(cause, f"Reboot to get tsc back. If it happens again: {remedy.fix}")
    return Wording(f"{cause} It also happened in an earlier boot." if earlier_demotion(host) else cause, remedy.fix)


def _libc_skips_vdso(host: ObservedHost, row: AdviceRow) -> Wording:
    return Wording(
        f"This musl makes no vDSO call on {host.seen.machine.architecture}, whatever the clocksource.",
        "Run clock-heavy programs on glibc, or on a musl that uses the vDSO here.",
    )


def _paravirt(host: ObservedHost, row: AdviceRow) -> Wording:
    """Words the advice for a guest whose reads of the hypervisor's clocksource are slow."""
    step = "Audit the hypervisor's own clocksource, or have it expose an invariant TSC, then reboot this guest."
    if host.current == "hyperv_clocksource_tsc_page":
        step = f"Update this guest's kernel, since some cannot read the page in the vDSO. If it stays slow: {step}"
    if host.tsc.state == "available":
        guard = ", with the watchdog on" if host.tsc.watchdog else ""
        step += f" To use tsc at your own risk{guard}, run {host.front_end.fix_here(name='tsc')}."
    return Wording(
        f"The {paravirt_owner(host.current)} hypervisor offers no clock that can be trusted in user space.", step
    )


def _demoted(host: ObservedHost, row: AdviceRow) -> Wording:
    """Words the advice for a TSC that the kernel marked unstable."""
    if host.logged("watchdog"):
        return _demoted_by_watchdog(host, row)
    if row.action == "measure":
        return Wording(
            "The kernel no longer offers tsc, and the log that could be read does not say why.",
            f"Search this boot's whole log (journalctl -k -b) for 'TSC', and run {host.front_end.warp_tsc}.",
        )
    cause = f"The kernel marked the TSC unstable: '{host.logged(*DEMOTIONS)}'."
    unusable = unpreventable_demotion(host)
    if unusable:
        return Wording(cause, fix_unusable(host, unusable))
    fix = "Have the hypervisor give the guest an invariant TSC." if host.is_guest else fix_platform(host.hypervisor)
    if host.hypervisor == "kvm":
        fix += " In QEMU that is the CPU flag +invtsc."
    return Wording(
        cause,
        f"{fix} If you know that the TSC is stable, {host.front_end.trust_tsc('tsc=reliable')}.",
    )


def _erratum(host: ObservedHost, row: AdviceRow) -> Wording:
    return Wording(
        f"The CPU's counter has a defect: '{host.logged('erratum')}'.",
        "Keep the workaround. Use a COARSE clock where a tick is precise enough, or other hardware.",
    )


def _what_is_missing(host: ObservedHost) -> str:
    """Says which evidence the saved files lack to show whether a faster clocksource exists."""
    if host.tsc.state == "available":
        return "The saved files do not show whether the TSC can be trusted."
    if host.available:
        return "The kernel does not offer tsc, and the saved files do not show why."
    return "The saved files show neither why, nor which other clocksources the kernel offers."


def _no_fast_source(host: ObservedHost, row: AdviceRow) -> Wording:
    if row.action == "measure":
        return Wording(_what_is_missing(host), f"Run {host.front_end.audit} on the host itself.")
    cause = (
        f"The kernel offers no trusted clocksource that is faster (it lists: {' '.join(host.available) or 'nothing'})."
    )
    if host.tsc.state == "available":
        return Wording(
            cause,
            f"To use tsc although nothing guarantees that it is stable, run {host.front_end.fix_here(name='tsc')}.",
        )
    return Wording(cause, "Use a COARSE clock where a tick is precise enough, or a newer kernel or machine.")


_WORDINGS = {
    FindingCode.UNPROVEN: _unproven,
    FindingCode.NOT_PERSISTENT: _not_persistent,
    FindingCode.CHANGE_UNVERIFIED: lambda host, row: unverified_change(host),
    FindingCode.SLOW_COUNTER: lambda host, row: slow_counter(host),
    FindingCode.LIBC_SKIPS_VDSO: _libc_skips_vdso,
    FindingCode.VDSO_DISABLED: _vdso_disabled,
    FindingCode.FORCED_BY_BOOT_ARG: _forced,
    FindingCode.FASTER_SOURCE_AVAILABLE: _faster_source,
    FindingCode.TSC_RATE_WRONG: _tsc_rate_wrong,
    FindingCode.KVMCLOCK_DISABLED: _kvmclock_disabled,
    FindingCode.TSC_FALLBACK: _fallen_back,
    FindingCode.TSC_DISABLED: _tsc_disabled,
    FindingCode.TSC_OUT_OF_SYNC: _out_of_sync,
    FindingCode.PARAVIRT_CLOCK_SLOW: _paravirt,
    FindingCode.TSC_DEMOTED: _demoted,
    FindingCode.COUNTER_ERRATUM: _erratum,
    FindingCode.NO_FAST_SOURCE: _no_fast_source,
}
