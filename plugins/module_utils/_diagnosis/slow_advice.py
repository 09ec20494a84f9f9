"""What to do about slow reads. The advice table of docs/findings.md, row for row: the first match wins."""

from .._host.boot_args import kvmclock_disabled_by, tsc_disabled_by, watchdog_disabled_by
from .._host.records import DEMOTIONS
from .advice import AdviceRow
from .demotion import earlier_demotion, judged_by_jiffies_without_acpi
from .terms import ObservedHost, paravirt_owner


def advise_slow(host: ObservedHost) -> AdviceRow:
    args, probe = host.args, host.seen.probe
    if host.x86 and args.vdso_off:
        return AdviceRow("vdso_disabled", "boot_args")
    if probe and probe.vdso.mapped is False:
        return AdviceRow("vdso_disabled", "platform")
    if host.seen.machine.musl and not host.on_slow_source:
        return AdviceRow("libc_skips_vdso", "platform")
    if host.best and args.source is not None and args.source == host.current:
        return AdviceRow("forced_by_boot_arg", "boot_args", host.best)
    if host.best:
        return AdviceRow("faster_source_available", "switch", host.best)
    if host.hypervisor == "kvm" and kvmclock_disabled_by(args):
        return AdviceRow("kvmclock_disabled", "boot_args", "kvm-clock")
    if host.seen.fallback and not host.on_tsc:
        return AdviceRow("tsc_fallback", "platform")
    if tsc_disabled_by(args) and host.tsc.trusted:
        return AdviceRow("tsc_disabled", "boot_args", "tsc")
    if tsc_disabled_by(args):
        return AdviceRow("tsc_disabled", "platform")
    if host.logged("out_of_sync"):
        return AdviceRow("tsc_out_of_sync", "platform")
    if judged_by_jiffies_without_acpi(host):
        return AdviceRow("tsc_demoted", "boot_args")
    if host.logged("watchdog") and host.tsc.trusted is not False and not watchdog_disabled_by(args):
        return (
            AdviceRow("tsc_demoted", "platform")
            if earlier_demotion(host)
            else AdviceRow("tsc_demoted", "reboot", "tsc")
        )
    if paravirt_owner(host.current):
        return AdviceRow("paravirt_clock_slow", "platform")
    if host.tsc.state == "demoted":
        return AdviceRow("tsc_demoted", "platform" if host.logged(*DEMOTIONS) else "measure")
    if host.logged("erratum"):
        return AdviceRow("counter_erratum", "platform")
    if host.available or probe:
        return AdviceRow("no_fast_source", "platform")
    if args.source is not None and args.source == host.current:
        return AdviceRow("forced_by_boot_arg", "boot_args")
    return AdviceRow("no_fast_source", "measure")
