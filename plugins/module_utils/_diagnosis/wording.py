"""The text for each row of the advice table: the cause, and the next step."""

from typing import NamedTuple

from .._errors import with_full_stop
from .._host.boot_args import kvmclock_disabled_by, tsc_disabled_by
from .._host.records import DEMOTIONS
from .advice import AdviceRow, is_fixable
from .demotion import earlier_demotion, watchdog_remedy
from .phrases import (
    FINISH_CHANGE,
    FIX_SLOW_COUNTER,
    UNVERIFIED,
    describe_fallback,
    describe_slow_counter,
    fix_out_of_sync,
    fix_platform,
    fix_unusable,
    on_host,
    remediate,
    retest_tsc,
)
from .terms import ObservedHost, paravirt_owner
from .tsc_checks import unpreventable_demotion


class Wording(NamedTuple):
    cause: str
    step: str  # also the advice's summary


def cost(host: ObservedHost) -> str:
    probe = host.seen.probe
    if probe and probe.read_ns is not None:
        return f"A read costs {probe.read_ns:,.0f} ns here; on a healthy host it costs about 25 ns."
    return "Such a read typically costs 4 to 20 times as much as one in the vDSO."


def describe_advice(host: ObservedHost, row: AdviceRow) -> Wording:
    wording = _WORDINGS[str(row.code)](host, row)
    return wording if row.action == "none" else wording._replace(step=on_host(host, wording.step))


def _persist(source: object) -> str:
    return remediate(name=source, persist="true")


def _unproven(host: ObservedHost, row: AdviceRow) -> Wording:
    probe = host.seen.probe
    if probe is None:
        return Wording("Saved files cannot prove it.", "Run timekeeping.linux.audit on the host itself.")
    return Wording(
        f"The proof could not run. {with_full_stop(probe.proof_error or 'No reason was given')}",
        "Change nothing yet. Run a program that reads the clock under strace -c, and look for clock_gettime.",
    )


def _not_persistent(host: ObservedHost, row: AdviceRow) -> Wording:
    cause = f"It was switched after boot, and this boot's command line would choose {host.at_boot} again."
    if row.action == "none" and host.seen.fallback:
        return Wording(f"{cause} The role once found this TSC wrong.", "Do not persist tsc before it is tested again.")
    if row.action == "none":
        return Wording(
            f"{cause} Neither the CPU nor the hypervisor guarantees a stable TSC across a migration or suspend.",
            f"If you know that it is stable, {_persist('tsc')}.",
        )
    command = remediate(persist="true") if is_fixable(host, row) else _persist(row.target)
    persisted = host.seen.persisted
    if persisted and persisted.this_boot and persisted.target == row.target:
        return Wording(
            f"{cause} The role has persisted {row.target} since, which only a reboot can prove.",
            f"Reboot, or to have the reboot verified, {command} and clocksource_reboot=true.",
        )
    return Wording(cause, f"To keep it, {command}.")


def _vdso_disabled(host: ObservedHost, row: AdviceRow) -> Wording:
    fast_source = host.best or (None if host.on_slow_source else host.current)
    argument = host.args.vdso_word
    if row.action == "boot_args" and fast_source and not (host.on_tsc and host.seen.fallback):
        return Wording("", f"To remove {argument}, {_persist(fast_source)}. Then reboot.")
    if row.action == "boot_args":
        return Wording(
            f"Reads on {host.current or 'this clocksource'} may stay slow even with the vDSO.",
            f"Remove {argument} with timekeeping.linux.kernel_args, reboot, and audit the host again.",
        )
    return Wording(
        "This process has no vDSO, so no clocksource can help.",
        "Find out what hides the vDSO: a sandbox, an emulator, or a kernel built without it.",
    )


def _forced(host: ObservedHost, row: AdviceRow) -> Wording:
    if row.target is None:
        return Wording(
            f"A boot argument selects {host.current}.",
            "Find out why somebody chose it, and run timekeeping.linux.audit on the host to see what else it offers.",
        )
    return Wording(
        f"A boot argument selects {host.current}, although the kernel offers {row.target}.",
        f"Find out why somebody chose it. To replace it, {_persist(row.target)}.",
    )


def _faster_source(host: ObservedHost, row: AdviceRow) -> Wording:
    how = "tests the TSC across CPUs and switches only if that passes" if row.target == "tsc" else "switches"
    return Wording(f"The kernel also offers {row.target}.", f"Run timekeeping.linux.remediate: it {how}.")


def _kvmclock_disabled(host: ObservedHost, row: AdviceRow) -> Wording:
    argument = kvmclock_disabled_by(host.args)
    return Wording(f"This KVM guest booted with {argument}.", f"To remove it, {_persist('kvm-clock')}. Then reboot.")


def _tsc_disabled(host: ObservedHost, row: AdviceRow) -> Wording:
    argument = tsc_disabled_by(host.args)
    if row.action == "boot_args":
        return Wording(
            f"The boot argument {argument} disables a TSC that looks stable.",
            f"Find out why somebody added it. To test the TSC and remove it, {_persist('tsc')}.",
        )
    return Wording(
        f"The boot argument {argument} disables the TSC, and nothing guarantees that it is stable.",
        f"Keep {argument}, and move clock-heavy work to a machine with an invariant TSC.",
    )


def _out_of_sync(host: ObservedHost, row: AdviceRow) -> Wording:
    cause = f"The kernel measured the CPUs' TSCs out of sync: '{host.logged('out_of_sync')}'."
    return Wording(cause, fix_out_of_sync(host))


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
    step = "Audit the hypervisor's own clocksource, or have it expose an invariant TSC, then reboot this guest."
    if host.current == "hyperv_clocksource_tsc_page":
        step = f"Update this guest's kernel, since some cannot read the page in the vDSO. If it stays slow: {step}"
    if host.tsc.state == "available":
        guard = ", with the watchdog on" if host.tsc.watchdog else ""
        step += f" To use tsc at your own risk{guard}, {remediate(name='tsc')}."
    return Wording(
        f"The {paravirt_owner(host.current)} hypervisor offers no clock that can be trusted in user space.", step
    )


def _demoted(host: ObservedHost, row: AdviceRow) -> Wording:
    if host.logged("watchdog"):
        return _demoted_by_watchdog(host, row)
    if row.action == "measure":
        return Wording(
            "The kernel no longer offers tsc, and the log that could be read does not say why.",
            "Search this boot's whole log (journalctl -k -b) for 'TSC', and run timekeeping.linux.time_warp_test.",
        )
    cause = f"The kernel marked the TSC unstable: '{host.logged(*DEMOTIONS)}'."
    unusable = unpreventable_demotion(host.seen.log.events)
    if unusable:
        return Wording(cause, fix_unusable(host, unusable))
    fix = "Have the hypervisor give the guest an invariant TSC." if host.is_guest else fix_platform(host.hypervisor)
    return Wording(
        cause,
        f"{fix} If you know that the TSC is stable, {remediate(persist='true', trust_demoted_tsc='true')}.",
    )


def _erratum(host: ObservedHost, row: AdviceRow) -> Wording:
    return Wording(
        f"The CPU's counter has a defect: '{host.logged('erratum')}'.",
        "Keep the workaround. Use a COARSE clock where a tick is precise enough, or other hardware.",
    )


def _no_fast_source(host: ObservedHost, row: AdviceRow) -> Wording:
    if row.action == "measure":
        return Wording(
            "The saved files show neither why, nor which other clocksources the kernel offers.",
            "Run timekeeping.linux.audit on the host itself.",
        )
    cause = (
        f"The kernel offers no trusted clocksource that is faster (it lists: {' '.join(host.available) or 'nothing'})."
    )
    if host.tsc.state == "available":
        return Wording(cause, f"To use tsc although nothing guarantees that it is stable, {remediate(name='tsc')}.")
    return Wording(cause, "Use a COARSE clock where a tick is precise enough, or a newer kernel or machine.")


_WORDINGS = {
    "unproven": _unproven,
    "not_persistent": _not_persistent,
    "change_unverified": lambda host, row: Wording(UNVERIFIED, FINISH_CHANGE),
    "slow_counter": lambda host, row: Wording(describe_slow_counter(host), FIX_SLOW_COUNTER[host.is_guest]),
    "libc_skips_vdso": _libc_skips_vdso,
    "vdso_disabled": _vdso_disabled,
    "forced_by_boot_arg": _forced,
    "faster_source_available": _faster_source,
    "kvmclock_disabled": _kvmclock_disabled,
    "tsc_fallback": lambda host, row: Wording(describe_fallback(host), retest_tsc(host)),
    "tsc_disabled": _tsc_disabled,
    "tsc_out_of_sync": _out_of_sync,
    "paravirt_clock_slow": _paravirt,
    "tsc_demoted": _demoted,
    "counter_erratum": _erratum,
    "no_fast_source": _no_fast_source,
}
