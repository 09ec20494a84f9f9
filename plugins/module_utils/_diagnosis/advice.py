"""What to do about speed. The advice table of docs/reference/findings.md, row for row: the first match wins."""

from typing import Any, Dict, NamedTuple, Optional

from .._codes import CodeName, FindingCode
from .._host.boot_args import kvmclock_disabled_by, tsc_disabled_by, watchdog_disabled_by
from .._host.records import DEMOTIONS, Manager, Persisted
from .._rules import is_proved_wrong, must_leave, overrides_a_choice
from .demotion import earlier_demotion, judged_by_jiffies_without_acpi, measured_wrong_frequency
from .observed_host import ObservedHost, is_provable, paravirt_owner
from .speed import judge_speed

RoleSettings = Dict[str, Any]  # the role's variables, without their prefix


class AdviceRow(NamedTuple):
    code: Optional[CodeName]
    action: str
    target: Optional[str] = None
    settings: Optional[RoleSettings] = None  # with which the role takes this step; None if it is not the role's


def advise(host: ObservedHost, verdict: str) -> AdviceRow:
    """Returns the advice for a host's reads."""
    if must_leave(host.seen.fallback, host.current, host.available, host.seen.machine.runs_guests):
        return advice_row(host, FindingCode.TSC_FALLBACK, "fall_back")
    advise_for_verdict = {"unknown": _advise_unknown, "slow": _advise_slow, "fast": _advise_fast}[verdict]
    row = advise_for_verdict(host)
    return advice_row(host, row.code, row.action, row.target)


def advice_row(host: ObservedHost, code: Optional[CodeName], action: str, target: Optional[str] = None) -> AdviceRow:
    """Returns a row with its settings. The tool, the playbook and the report only format those."""
    source = _source_with_vdso(host) if code == FindingCode.VDSO_DISABLED else target
    if action == "switch" and lacks_proof(host, target):
        return AdviceRow(code, action, target)
    replaces_boot_argument = action == "persist" and host.args.source == host.at_boot
    needs_name = overrides_a_choice(host.seen.chosen, target) or replaces_boot_argument
    return AdviceRow(code, action, target, settings_for(action, source, needs_name, host.seen.persisted))


def settings_for(
    action: str, source: Optional[str], needs_name: bool, persisted: Optional[Persisted]
) -> Optional[RoleSettings]:
    """Returns the role's settings that take this action, or None if the role cannot take it.

    `auto` overrides no boot argument and nobody's choice, so those steps name their source.
    """
    name = {"name": source} if needs_name or action == "boot_args" else {}
    if action in ("switch", "verify"):
        return name if source else {}
    if action in ("persist", "boot_args") and source:
        return {**name, "persist": True}
    if action == "fall_back":
        return {"persist": True} if persisted and persisted.target == "tsc" else {}
    return None


def is_fixable(host: ObservedHost, row: AdviceRow) -> bool:
    """Whether a run that names no source would act."""
    return row.settings is not None and "name" not in row.settings and not host.seen.machine.container


def _source_with_vdso(host: ObservedHost) -> Optional[str]:
    """Returns the source that would be fast if the vDSO were on."""
    source = host.best or (None if host.on_slow_source else host.current)
    return None if is_proved_wrong(host.seen.fallback, source) else source


def lacks_proof(host: ObservedHost, target: Optional[str]) -> bool:
    """Whether a running host could not verify a switch to `target`. Saved files do not show that, and give False."""
    return host.seen.probe is not None and not is_provable(target, host.read_path)


def _advise_unknown(host: ObservedHost) -> AdviceRow:
    """Returns the advice for reads of unknown speed. A TSC that was marked unstable gets its fix all the same."""
    # A guest that stays on kvm-clock loses nothing when its unused TSC is marked unstable.
    lacks_logged_demotion = host.tsc.state != "demoted" or not host.logged(*DEMOTIONS)
    if lacks_logged_demotion or host.current == "kvm-clock":
        return AdviceRow(FindingCode.UNPROVEN, "measure")
    row = _advise_demoted(host) or AdviceRow(FindingCode.TSC_DEMOTED, "platform")
    # A guest on its hypervisor's clock may gain nothing from a reboot.
    return (
        AdviceRow(FindingCode.TSC_DEMOTED, "platform")
        if row.action == "reboot" and paravirt_owner(host.current)
        else row
    )


def _advise_demoted(host: ObservedHost) -> Optional[AdviceRow]:
    """Returns the advice for a TSC that was marked unstable, or None if the log calls for no specific step."""
    if host.logged("out_of_sync"):
        return AdviceRow(FindingCode.TSC_OUT_OF_SYNC, "platform")
    if judged_by_jiffies_without_acpi(host):
        return AdviceRow(FindingCode.TSC_DEMOTED, "boot_args")
    if not host.logged("watchdog") or host.tsc.trusted is False or watchdog_disabled_by(host.args):
        return None
    will_recur = earlier_demotion(host) or measured_wrong_frequency(host)
    return (
        AdviceRow(FindingCode.TSC_DEMOTED, "platform")
        if will_recur
        else AdviceRow(FindingCode.TSC_DEMOTED, "reboot", "tsc")
    )


def _knows_all_alternatives(host: ObservedHost) -> bool:
    """Whether the evidence shows that no other source would do. Saved files may lack the list or the CPU's flags."""
    if host.seen.probe or host.tsc.state in ("demoted", "absent"):
        return True
    tsc_is_unknown = host.x86 and (host.tsc.state is None or host.tsc.trusted is None)
    return bool(host.available) and not tsc_is_unknown


def _advise_fast(host: ObservedHost) -> AdviceRow:
    """Returns the advice for fast reads. Mostly it is about whether the next boot keeps the clocksource."""
    boots_on_other_source = host.current and host.at_boot not in (None, host.current)
    if boots_on_other_source and not _is_selected_at_boot(host):
        is_on_doubtful_tsc = host.on_tsc and (host.seen.fallback or not host.tsc.trusted)
        if is_on_doubtful_tsc:
            return AdviceRow(FindingCode.NOT_PERSISTENT, "none")
        return AdviceRow(FindingCode.NOT_PERSISTENT, "persist", host.current)
    if host.seen.pending:
        return AdviceRow(FindingCode.CHANGE_UNVERIFIED, "verify")
    return AdviceRow(FindingCode.SLOW_COUNTER, "platform") if host.slow_counter else AdviceRow(None, "none")


def _is_selected_at_boot(host: ObservedHost) -> bool:
    """Whether our unit, the guard or another tool moves each boot to the running source."""
    others = [_choice_of_manager(host, manager) for manager in host.seen.managers]
    return host.current in (host.seen.boot_service, _choice_of_guard(host), *others)


def _choice_of_guard(host: ObservedHost) -> Optional[str]:
    """Returns the source to which the guard would switch in the next boot, or None.

    It follows the advice for the boot's own source, unless somebody has chosen a source.
    """
    seen = host.seen
    guard_switches = seen.guard and seen.guard.switch
    somebody_chose = seen.boot_service or seen.persisted or host.args.source
    if not guard_switches or somebody_chose:
        return None
    # What was measured on the running source says nothing about that one.
    booted = ObservedHost(
        seen._replace(sources=seen.sources._replace(current=host.at_boot), probe=None), host.front_end
    )
    row = advise(booted, judge_speed(booted).value)
    is_switch = row.action == "switch" and is_fixable(host, advice_row(host, row.code, row.action, row.target))
    return row.target if is_switch else None


def _choice_of_manager(host: ObservedHost, manager: Manager) -> str:
    """Returns the source that another tool, such as TuneD, selects in each boot."""
    if manager.source:
        return manager.source
    if manager.name in ("perftune", "eks") and host.hypervisor == "kvm":
        return "kvm-clock"
    return "tsc" if host.x86 else "arch_sys_counter"


def _advise_slow(host: ObservedHost) -> AdviceRow:
    """Returns the advice for slow reads. The order matters: the first cause that matches wins."""
    args = host.args
    probe = host.seen.probe
    if host.x86 and args.vdso_off:
        return AdviceRow(FindingCode.VDSO_DISABLED, "boot_args")
    if probe and probe.vdso.mapped is False:
        return AdviceRow(FindingCode.VDSO_DISABLED, "platform")
    if host.seen.machine.musl and not host.on_slow_source:
        return AdviceRow(FindingCode.LIBC_SKIPS_VDSO, "platform")
    is_forced_by_argument = args.source is not None and args.source == host.current
    if host.best and is_forced_by_argument:
        return AdviceRow(FindingCode.FORCED_BY_BOOT_ARG, "boot_args", host.best)
    if host.best:
        return AdviceRow(FindingCode.FASTER_SOURCE_AVAILABLE, "switch", host.best)
    if host.hypervisor == "kvm" and kvmclock_disabled_by(args):
        return AdviceRow(FindingCode.KVMCLOCK_DISABLED, "boot_args", "kvm-clock")
    if host.seen.fallback and not host.on_tsc:
        return AdviceRow(FindingCode.TSC_FALLBACK, "platform")
    if host.wrong_rate_on_tsc:
        return AdviceRow(FindingCode.TSC_RATE_WRONG, "platform")
    if tsc_disabled_by(args) and host.tsc.trusted:
        return AdviceRow(FindingCode.TSC_DISABLED, "boot_args", "tsc")
    if tsc_disabled_by(args):
        return AdviceRow(FindingCode.TSC_DISABLED, "platform")
    demotion_advice = _advise_demoted(host)
    if demotion_advice:
        return demotion_advice
    if paravirt_owner(host.current) and _knows_all_alternatives(host):
        return AdviceRow(FindingCode.PARAVIRT_CLOCK_SLOW, "platform")
    if host.tsc.state == "demoted":
        return AdviceRow(FindingCode.TSC_DEMOTED, "platform" if host.logged(*DEMOTIONS) else "measure")
    if host.logged("erratum"):
        return AdviceRow(FindingCode.COUNTER_ERRATUM, "platform")
    if _knows_all_alternatives(host) and (host.available or probe):
        return AdviceRow(FindingCode.NO_FAST_SOURCE, "platform")
    if is_forced_by_argument:
        return AdviceRow(FindingCode.FORCED_BY_BOOT_ARG, "boot_args")
    return AdviceRow(FindingCode.NO_FAST_SOURCE, "measure")
