"""Is the time right? The correctness table of docs/findings.md, row for row."""

from typing import Iterator, NamedTuple, Optional

from .._host.records import DEMOTIONS, ClockChecks, WarpResult
from .._limits import RATE_LIMIT_PPM
from .demotion import fix_platform, miscalibration
from .stated import describe_offset, fix_offset, stated_offset, stated_rate
from .terms import TSC_SOURCES, ObservedHost, first_logged, usable

SUSPICIOUS_JUMPS = 3  # one is a daemon's first step after the boot, and a second may be a resume

_REFERENCES = {"rtc": "the RTC", "ptp": "a PTP clock", "controller": "the controller's clock"}
_REMOVE_RELIABLE = "Remove tsc=reliable from the kernel's command line and reboot, so that the kernel checks the TSC."


class Correctness(NamedTuple):
    verdict: str  # ok, wrong or unknown
    code: Optional[str] = None  # the leading finding of a wrong host
    proved: bool = False  # by a live warp test, or against a second clock
    evidence: str = ""
    warp_test: Optional[WarpResult] = None
    rate_ppm: Optional[float] = None
    rate_error_ppm: Optional[float] = None
    rate_source: Optional[str] = None  # adjtimex, whoever stated it, or the second clock
    synchronized: Optional[bool] = None
    steal_percent: Optional[float] = None
    offset: str = "unknown"
    offset_s: Optional[float] = None  # how far the clock is ahead
    offset_error_s: Optional[float] = None
    offset_source: Optional[str] = None


class TimeFault(NamedTuple):
    cause: str
    action: str
    step: str


class TimeEvidence:
    """What the checks, the logs and the saved files say about a host's time."""

    def __init__(self, host: ObservedHost) -> None:
        self.host = host
        self.checks = checks = host.seen.checks or ClockChecks()
        self.warp = checks.warp_test.verdict if checks.warp_test else None
        self.ppm: Optional[float] = None
        self.error_ppm: Optional[float] = None
        self.rate_source: Optional[str] = None
        self.synchronized = checks.ntp.synchronized if checks.ntp else host.seen.synchronized
        stated, self.offset = stated_rate(host), stated_offset(host)
        if checks.rate:
            self.ppm, self.error_ppm, self.rate_source = checks.rate
        elif checks.ntp and (checks.ntp.synchronized or checks.ntp.rate_ppm):
            self.ppm, self.rate_source = checks.ntp.rate_ppm, "adjtimex"
        elif stated:
            self.ppm, self.error_ppm, self.rate_source = stated.value, stated.error, stated.source
        self.faults = list(self._faults())

    def proves(self, code: Optional[str]) -> bool:
        return code == "time_runs_backwards" or (code == "clock_rate_wrong" and self.checks.rate is not None)

    def hidden_warp(self) -> Optional[str]:
        """The latest line of an earlier boot that found the CPUs out of sync."""
        lines = (first_logged(boot.events, "out_of_sync", "repaired") for boot in reversed(self.host.seen.log.earlier))
        return next(filter(None, lines), None)

    def rate_in_doubt(self) -> bool:
        """Whether a rate is beyond the limit, and no exact measurement has confirmed or refuted that."""
        if abs(self.ppm or 0) > max(RATE_LIMIT_PPM, self.error_ppm or 0):
            return True
        ntp, rate = self.checks.ntp, self.checks.rate
        if ntp is None or rate is None:
            return False
        return abs(ntp.rate_ppm) > RATE_LIMIT_PPM and abs(ntp.rate_ppm - rate.ppm) <= rate.error_ppm

    def _faults(self) -> Iterator[str]:
        host = self.host
        rate_wrong = self.error_ppm is not None and abs(self.ppm or 0) - self.error_ppm > RATE_LIMIT_PPM
        if self.warp == "fail":
            yield "time_runs_backwards"
        if rate_wrong:
            yield "clock_rate_wrong"
        if self.checks.vdso_error_ns:
            yield "vdso_disagrees"
        if host.on_tsc and self._tsc_is_unstable():
            yield "tsc_demoted"
        if host.on_tsc and "reliable" in host.args.tsc_options and self.warp != "pass" and self.hidden_warp():
            yield "tsc_warp_hidden"
        if sum(event.kind == "time_jumped" for event in host.seen.log.events) >= SUSPICIOUS_JUMPS:
            yield "time_jumped_backwards"
        if self.offset.verdict == "wrong":
            yield "clock_offset_wrong"

    def _tsc_is_unstable(self) -> bool:
        host = self.host
        if host.current in host.available and host.current not in usable(host.available):
            return True
        # A kernel that left tsc cannot rate it first again, so such a log is from another boot.
        another_boot = host.first_listed in (None, *TSC_SOURCES) and host.seen.log.current not in (None, *TSC_SOURCES)
        return bool(host.logged(*DEMOTIONS)) and not another_boot


def judge_time(evidence: TimeEvidence) -> Correctness:
    checks, code = evidence.checks, next(iter(evidence.faults), None)
    offset = evidence.offset.statement
    passed = evidence.warp == "pass" and not evidence.rate_in_doubt()
    return Correctness(
        verdict="wrong" if code else "ok" if passed else "unknown",
        code=code,
        proved=evidence.proves(code),
        evidence=describe_fault(evidence, code).cause if code else _describe_checks(evidence),
        warp_test=checks.warp_test,
        rate_ppm=evidence.ppm,
        rate_error_ppm=evidence.error_ppm,
        rate_source=evidence.rate_source,
        synchronized=evidence.synchronized,
        steal_percent=checks.steal_percent,
        offset=evidence.offset.verdict,
        offset_s=offset.value if offset else None,
        offset_error_s=offset.error if offset else None,
        offset_source=offset.source if offset else None,
    )


def _describe_checks(evidence: TimeEvidence) -> str:
    test, problem = evidence.checks.warp_test, evidence.checks.rate_problem
    if not (test or evidence.checks.rate or problem or evidence.rate_in_doubt()):
        if evidence.host.seen.probe is None:
            offset = evidence.offset.statement
            unproved = "Saved files cannot prove that the time is right: that needs a warp test on the running host."
            return f"{describe_offset(offset)} {unproved}" if offset else unproved
        return f"No warp test was run. {evidence.host.front_end.run_checks}"
    if test is None:
        warp = "No warp test was run."
    elif evidence.warp == "pass":
        warp = "CLOCK_MONOTONIC passed the warp test."
    else:
        warp = f"The warp test was inconclusive: {test.reason.rstrip('.')}."
    unmeasured = (
        f"could not be measured against a second clock: {problem.rstrip('.')}" if problem else "was not measured"
    )
    if evidence.ppm is None:
        return f"{warp} The rate {unmeasured}."
    rate = _describe_rate(evidence)
    if evidence.rate_source == "adjtimex" and evidence.rate_in_doubt():
        return f"{warp} {rate}, but a time daemon that is slewing looks the same, and the rate {unmeasured}."
    if evidence.rate_in_doubt():
        return f"{warp} {rate}, which is not exact enough to say whether it is within {RATE_LIMIT_PPM} ppm."
    return f"{warp} {rate}; the rate {unmeasured}." if problem else f"{warp} {rate}."


def _describe_rate(evidence: TimeEvidence) -> str:
    ppm, source = evidence.ppm or 0.0, evidence.rate_source or ""
    amount = f"{abs(ppm):,.0f} ppm" + (f" ({abs(ppm) / 1e4:.2g}%)" if abs(ppm) >= 1000 else "")
    runs = f"the clock runs {amount} {'slow' if ppm < 0 else 'fast'}"
    exactness = "" if evidence.error_ppm is None else f", to within {max(evidence.error_ppm, 1):,.0f} ppm"
    if evidence.checks.rate:
        return f"Measured against {_REFERENCES.get(source, source)}, {runs}{exactness}"
    return f"According to {'the kernel' if source == 'kernel' else source}, {runs}{exactness}"


def describe_fault(evidence: TimeEvidence, code: str) -> TimeFault:
    fault = _FAULTS[code](evidence)
    if evidence.host.on_tsc and evidence.proves(code):
        words = evidence.host.front_end
        step = (
            f"Run {words.fix()}: it confirms the fault, moves the host off tsc, and keeps later boots off it. With "
            f"{words.settings(persist='true')} it also removes the boot arguments that it wrote."
        )
        return TimeFault(fault.cause, "fall_back", step)
    return fault


def _runs_backwards(evidence: TimeEvidence) -> TimeFault:
    host, test = evidence.host, evidence.checks.warp_test
    size = f" by up to {test.max_warp_ns:,.0f} ns" if test and test.max_warp_ns else ""
    cause = f"In the warp test, CLOCK_MONOTONIC ran backwards{size} on {host.current or 'this clocksource'}."
    return TimeFault(cause, "platform", fix_platform(host.hypervisor))


def _rate_wrong(evidence: TimeEvidence) -> TimeFault:
    cause = f"{_describe_rate(evidence)}. That is more than the {RATE_LIMIT_PPM} ppm that ntpd can correct."
    calibration = miscalibration(evidence.host) if evidence.host.on_tsc else None
    if calibration:
        return TimeFault(f"{cause} {calibration.cause}", "boot_args", calibration.fix)
    if evidence.checks.rate:
        return TimeFault(cause, "platform", fix_platform(evidence.host.hypervisor))
    step = f"Run {evidence.host.front_end.audit_rate}, to confirm it with a second clock."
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
    leave = (
        f" To switch away from tsc, run {host.front_end.fix_here(name=other)}."
        if other and "jiffies" not in other
        else ""
    )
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
    cause = f"Time jumped backwards at least {SUSPICIOUS_JUMPS} times in this boot: '{line}'."
    steps_clock = "a second time daemon, a cron job, or the hypervisor's time synchronization"
    if evidence.warp == "pass":
        return TimeFault(cause, "platform", f"The warp test passed, so find what sets the clock back: {steps_clock}.")
    if host.on_tsc and "reliable" in host.args.tsc_options:
        return TimeFault(cause, "boot_args", _REMOVE_RELIABLE)
    step = f"Run {host.front_end.warp_clock}. If it passes, look for {steps_clock}."
    return TimeFault(cause, "measure", step)


def _offset_wrong(evidence: TimeEvidence) -> TimeFault:
    offset = evidence.offset.statement
    assert offset is not None
    return TimeFault(describe_offset(offset), "synchronize", fix_offset(offset))


_FAULTS = {
    "time_runs_backwards": _runs_backwards,
    "clock_rate_wrong": _rate_wrong,
    "vdso_disagrees": _vdso_disagrees,
    "tsc_demoted": _on_unstable_tsc,
    "tsc_warp_hidden": _warp_hidden,
    "time_jumped_backwards": _jumped_backwards,
    "clock_offset_wrong": _offset_wrong,
}
