"""What to do. The advice table of docs/findings.md, row for row: the first match wins."""

from typing import NamedTuple, Optional

from .._host.boot_args import kvmclock_disabled_by, tsc_disabled_by, watchdog_disabled_by
from .terms import DEMOTIONS, TSC_SOURCES, Host, paravirt_owner


class Row(NamedTuple):
    number: int
    code: Optional[str]
    action: str
    target: Optional[str] = None


def advise(host: Host, verdict: str) -> Row:
    if verdict == "unknown":
        return Row(1, "unproven", "measure")
    if verdict == "slow":
        return _advise_slow(host)
    if host.current and host.at_boot not in (None, host.current) and not host.selected_at_boot(host.current):
        if host.current in TSC_SOURCES and not host.tsc.trusted:
            return Row(2, "not_persistent", "none")
        return Row(2, "not_persistent", "persist", host.current)
    return Row(3, "change_unverified", "verify") if host.seen.pending else Row(3, None, "none")


def _advise_slow(host: Host) -> Row:
    args, probe = host.args, host.seen.probe
    if host.x86 and args.vdso_off:
        return Row(4, "vdso_disabled", "boot_args")
    if probe and probe.vdso.mapped is False:
        return Row(4, "vdso_disabled", "platform")
    if host.best and args.source is not None and args.source == host.current:
        return Row(5, "forced_by_boot_arg", "boot_args", host.best)
    if host.best:
        return Row(6, "faster_source_available", "switch", host.best)
    if host.hypervisor == "kvm" and kvmclock_disabled_by(args):
        return Row(7, "kvmclock_disabled", "boot_args", "kvm-clock")
    if tsc_disabled_by(args) and host.tsc.trusted:
        return Row(8, "tsc_disabled", "boot_args", "tsc")
    if tsc_disabled_by(args):
        return Row(8, "tsc_disabled", "platform")
    if host.logged("out_of_sync"):
        return Row(9, "tsc_out_of_sync", "platform")
    if host.logged("watchdog") and host.tsc.trusted and not watchdog_disabled_by(args):
        return Row(10, "tsc_demoted", "reboot", "tsc")
    if paravirt_owner(host.current):
        return Row(11, "paravirt_clock_slow", "platform")
    if host.tsc.state == "demoted":
        return Row(12, "tsc_demoted", "platform" if host.logged(*DEMOTIONS) else "measure")
    if host.logged("erratum"):
        return Row(13, "counter_erratum", "platform")
    return Row(14, "no_fast_source", "platform")


def is_fixable(host: Host, row: Row) -> bool:
    """Whether the role would act with `clocksource_name: auto`, which overrides no boot argument."""
    argument_in_the_way = row.action == "persist" and host.args.source == host.at_boot
    acts = row.action in ("switch", "persist", "verify") and not argument_in_the_way
    return acts and not host.seen.machine.container
