"""What to do about slow reads. The advice table of docs/findings.md, row for row: the first match wins."""

from .._host.boot_args import kvmclock_disabled_by, tsc_disabled_by, watchdog_disabled_by
from .._host.records import DEMOTIONS
from .advice import Row
from .demotion import earlier_demotion, judged_by_jiffies_without_acpi
from .terms import Host, paravirt_owner


def advise_slow(host: Host) -> Row:
    args, probe = host.args, host.seen.probe
    if host.x86 and args.vdso_off:
        return Row("vdso_disabled", "boot_args")
    if probe and probe.vdso.mapped is False:
        return Row("vdso_disabled", "platform")
    if host.seen.machine.musl and not host.on_slow_source:
        return Row("libc_skips_vdso", "platform")
    if host.best and args.source is not None and args.source == host.current:
        return Row("forced_by_boot_arg", "boot_args", host.best)
    if host.best:
        return Row("faster_source_available", "switch", host.best)
    if host.hypervisor == "kvm" and kvmclock_disabled_by(args):
        return Row("kvmclock_disabled", "boot_args", "kvm-clock")
    if host.seen.fallback and not host.on_tsc:
        return Row("tsc_fallback", "platform")
    if tsc_disabled_by(args) and host.tsc.trusted:
        return Row("tsc_disabled", "boot_args", "tsc")
    if tsc_disabled_by(args):
        return Row("tsc_disabled", "platform")
    if host.logged("out_of_sync"):
        return Row("tsc_out_of_sync", "platform")
    if judged_by_jiffies_without_acpi(host):
        return Row("tsc_demoted", "boot_args")
    if host.logged("watchdog") and host.tsc.trusted is not False and not watchdog_disabled_by(args):
        return Row("tsc_demoted", "platform") if earlier_demotion(host) else Row("tsc_demoted", "reboot", "tsc")
    if paravirt_owner(host.current):
        return Row("paravirt_clock_slow", "platform")
    if host.tsc.state == "demoted":
        return Row("tsc_demoted", "platform" if host.logged(*DEMOTIONS) else "measure")
    if host.logged("erratum"):
        return Row("counter_erratum", "platform")
    if host.available or probe:
        return Row("no_fast_source", "platform")
    if args.source is not None and args.source == host.current:
        return Row("forced_by_boot_arg", "boot_args")
    return Row("no_fast_source", "measure")
