"""Each way in which the time can be wrong: the evidence, the action and the next step."""

from typing import NamedTuple

from .._host.records import DEMOTIONS
from .._limits import RATE_LIMIT_PPM
from .correctness import SUSPICIOUS_JUMPS, TimeEvidence
from .demotion import miscalibration
from .phrases import fix_platform, remediate
from .terms import TSC_SOURCES, usable
from .time_wording import describe_rate

_FALL_BACK = (
    "Run timekeeping.linux.remediate: it confirms the fault and moves the host off tsc. With clocksource_persist=true "
    "it also removes the boot arguments that the role wrote."
)
_REMOVE_RELIABLE = "Remove tsc=reliable from the kernel's command line and reboot, so that the kernel checks the TSC."


class TimeFault(NamedTuple):
    cause: str
    action: str
    step: str


def describe_fault(evidence: TimeEvidence, code: str) -> TimeFault:
    fault = _FAULTS[code](evidence)
    if evidence.host.on_tsc and evidence.proves(code):
        return TimeFault(fault.cause, "fall_back", _FALL_BACK)
    return fault


def _runs_backwards(evidence: TimeEvidence) -> TimeFault:
    host, largest = evidence.host, (evidence.checks.warp_test or {}).get("max_warp_ns")
    size = f" by up to {largest:,.0f} ns" if largest else ""
    cause = f"In the warp test, CLOCK_MONOTONIC ran backwards{size} on {host.current or 'this clocksource'}."
    return TimeFault(cause, "platform", fix_platform(host.hypervisor))


def _rate_wrong(evidence: TimeEvidence) -> TimeFault:
    cause = f"{describe_rate(evidence)}. That is more than the {RATE_LIMIT_PPM} ppm that ntpd can correct."
    calibration = miscalibration(evidence.host) if evidence.host.on_tsc else None
    if calibration:
        return TimeFault(f"{cause} {calibration.cause}", "boot_args", calibration.fix)
    if evidence.checks.rate:
        return TimeFault(cause, "platform", fix_platform(evidence.host.hypervisor))
    step = (
        "Run timekeeping.linux.audit on the host with clocksource_audit_rate=true, to confirm it with a second clock."
    )
    return TimeFault(cause, "measure", step)


def _vdso_disagrees(evidence: TimeEvidence) -> TimeFault:
    return TimeFault(
        f"A reading from the vDSO lay {evidence.checks.vdso_error_ns:,} ns outside the system calls before and after "
        "it, so programs and the kernel disagree about the time.",
        "platform",
        "Update the kernel, and the hypervisor or sandbox if there is one. Until then, vdso=0 makes every program ask "
        "the kernel, at the cost of a system call for each read.",
    )


def _on_unstable_tsc(evidence: TimeEvidence) -> TimeFault:
    host = evidence.host
    line = host.logged(*DEMOTIONS)
    shown = f"'{line}'" if line else "it is listed after jiffies"
    cause = f"The kernel marked the TSC unstable ({shown}), and the host still uses it."
    other = next((name for name in usable(host.available) if name not in TSC_SOURCES), None)
    leave = f" To switch away from tsc, {remediate(name=other)}." if other and "jiffies" not in other else ""
    if host.args.source in TSC_SOURCES:
        return TimeFault(
            cause, "boot_args", f"Remove clocksource={host.args.source} from the kernel's command line.{leave}"
        )
    return TimeFault(cause, "platform", f"{fix_platform(host.hypervisor)}{leave}")


def _warp_hidden(evidence: TimeEvidence) -> TimeFault:
    return TimeFault(
        f"An earlier boot found the CPUs' TSCs out of sync: '{evidence.hidden_warp()}'. This boot uses tsc with "
        "tsc=reliable, which skips that check.",
        "boot_args",
        _REMOVE_RELIABLE,
    )


def _jumped_backwards(evidence: TimeEvidence) -> TimeFault:
    host = evidence.host
    line = host.logged("time_jumped")
    cause = f"journald saw time jump backwards at least {SUSPICIOUS_JUMPS} times in this boot: '{line}'."
    steps_clock = "a second time daemon, a cron job, or the hypervisor's time synchronization"
    if evidence.warp == "pass":
        return TimeFault(cause, "platform", f"The warp test passed, so find what sets the clock back: {steps_clock}.")
    if host.on_tsc and "reliable" in host.args.tsc_options:
        return TimeFault(cause, "boot_args", _REMOVE_RELIABLE)
    step = f"Run timekeeping.linux.time_warp_test with source=clock. If it passes, look for {steps_clock}."
    return TimeFault(cause, "measure", step)


_FAULTS = {
    "time_runs_backwards": _runs_backwards,
    "clock_rate_wrong": _rate_wrong,
    "vdso_disagrees": _vdso_disagrees,
    "tsc_demoted": _on_unstable_tsc,
    "tsc_warp_hidden": _warp_hidden,
    "time_jumped_backwards": _jumped_backwards,
}
