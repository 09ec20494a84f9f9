"""Judges whether a host's time is right.

The time is right only if its order, its rate and its offset were each shown to be. See docs/reference/findings.md.
"""

from typing import Iterator, NamedTuple, Optional, Sequence, Tuple

from .._codes import CodeName, FindingCode
from .._host.records import DEMOTIONS, ClockChecks, WarpResult
from .._host.sources import TSC_SOURCES, has_own_crystal, usable
from .._limits import OFFSET_LIMIT_S, RATE_LIMIT_PPM, is_beyond_limit
from .._rules import passed_where_allowed
from .advice import advice_row
from .daemon import daemon_fault, what_may_step_the_clock
from .demotion import fix_platform, miscalibration
from .observed_host import GUESTS_LOSE_THEIR_CLOCK, SUSPICIOUS_JUMPS, ObservedHost, first_logged
from .offset import Offset, Reference, vote, weigh_all, with_measured_drift
from .rate import WHY_HELD_BACK, Rate, describe_rate, held_back, is_corrected, is_same_rate, judge_rate, rate_on_tsc
from .reliable import how_to_remove_reliable
from .stated import stated_offset, stated_rate, stating_daemon

TIME_PARTS = ("order", "rate", "offset")


class Correctness(NamedTuple):
    """The verdict on a host's time. The module clocksource_facts documents each field."""

    verdict: str  # ok, wrong or unknown, as is each of the three parts
    code: Optional[CodeName] = None
    proved: bool = False
    evidence: str = ""
    warp_test: Optional[WarpResult] = None
    rate_ppm: Optional[float] = None
    rate_error_ppm: Optional[float] = None
    rate_source: Optional[str] = None
    synchronized: Optional[bool] = None
    steal_percent: Optional[float] = None
    order: str = "unknown"
    order_evidence: str = ""
    rate: str = "unknown"
    rate_evidence: str = ""
    rate_corrected: bool = False
    held_back: Optional[str] = None
    offset: str = "unknown"
    offset_evidence: str = ""
    offset_s: Optional[float] = None
    offset_error_s: Optional[float] = None
    offset_source: Optional[str] = None
    offset_references: Sequence[Reference] = ()
    max_offset_s: float = OFFSET_LIMIT_S
    daemon: Optional[str] = None
    daemon_fault: Optional[str] = None

    @property
    def parts(self) -> Sequence[Tuple[str, str, str]]:
        """Returns the name, the verdict and the evidence of the order, of the rate and of the offset."""
        return [(part, getattr(self, part), getattr(self, f"{part}_evidence")) for part in TIME_PARTS]

    @property
    def calls_for_fallback(self) -> bool:
        """Whether a measurement proved a fault, and nothing is a reason to stay on the clocksource."""
        return self.proved and self.held_back is None

    def with_offset(self, offset: Offset) -> "Correctness":
        """Returns this verdict with the offset added.

        The offset is added last, since the controller may add its own clock as a reference.
        """
        correctness = self._replace(
            offset=offset.verdict,
            offset_evidence=offset.evidence,
            offset_s=offset.seconds,
            offset_error_s=offset.error_s,
            offset_source=offset.source,
            offset_references=list(offset.references),
        )
        has_order_or_rate_fault = self.code not in (None, FindingCode.CLOCK_OFFSET_WRONG)
        if has_order_or_rate_fault:
            return correctness
        if offset.verdict == "wrong":
            return correctness._replace(verdict="wrong", code=FindingCode.CLOCK_OFFSET_WRONG, evidence=offset.evidence)
        all_ok = all(verdict == "ok" for __, verdict, __ in correctness.parts)
        evidence = " ".join(text for __, __, text in correctness.parts if text)
        return correctness._replace(verdict="ok" if all_ok else "unknown", code=None, evidence=evidence)


class TimeFault(NamedTuple):
    """One fault of the time: its cause, the advice's action and target, and the next step as a sentence."""

    cause: str
    action: str
    step: str
    target: Optional[str] = None


class TimeEvidence:
    """What the checks, the logs and the saved files say about a host's time."""

    def __init__(self, host: ObservedHost) -> None:
        self.host = host
        checks = host.seen.checks or ClockChecks()
        self.checks = checks
        self.warp = order_verdict(checks.warp_test)
        self.may_be_guest = host.hypervisor != "none"
        # The order matters from here on: each step reads what the steps above it have set.
        self.sources_agree = self._sources_agree()
        self.rate = self._rate()
        self.corrected = self.rate.verdict == "wrong" and is_corrected(checks, self.rate)
        self.offset, self.daemon = self._offset()
        self.daemon_fault = daemon_fault(host)
        self.faults = list(self._faults())

    def proves(self, code: Optional[CodeName]) -> bool:
        """Whether the fault `code` was measured on the running host, and not only read from a log or a daemon."""
        return code == FindingCode.TIME_RUNS_BACKWARDS or (
            code == FindingCode.CLOCK_RATE_WRONG and self.checks.rate is not None
        )

    def held_back(self, code: Optional[CodeName]) -> Optional[str]:
        """Returns why a measured wrong rate is no reason to leave the clocksource, or None."""
        if code != FindingCode.CLOCK_RATE_WRONG or not self.proves(code):
            return None
        return held_back(
            self.checks, self.rate, self.may_be_guest, self.sources_agree, self.host.seen.machine.runs_guests
        )

    def earlier_out_of_sync_line(self) -> Optional[str]:
        """Returns the latest log line in which an earlier boot found the CPUs out of sync, or None."""
        lines = (first_logged(boot.events, "out_of_sync", "repaired") for boot in reversed(self.host.seen.log.earlier))
        return next(filter(None, lines), None)

    def _sources_agree(self) -> bool:
        """Whether a second clocksource has the measured rate too, as a fallback or the TSC's frequency shows."""
        host = self.host
        measured = self.checks.rate
        tsc = self.checks.tsc_frequency
        if measured is None:
            return False
        if host.seen.shared_rate_ppm is not None and is_same_rate(host.seen.shared_rate_ppm, measured):
            return True
        if not (tsc and host.tsc.khz) or not has_own_crystal(host.current):
            return False
        against_running = rate_on_tsc(tsc, host.tsc.khz, str(host.current), running=None)
        return not is_beyond_limit(against_running.ppm, against_running.error_ppm)

    def _rate(self) -> Rate:
        """Returns the verdict on the rate. A rate in a log counts only where nothing shows the rate now."""
        host = self.host
        stated = stated_rate(self.host)
        unmeasured = "" if host.is_saved else "The rate was not measured."
        present_rate = judge_rate(self.checks, self.may_be_guest, self.sources_agree, unmeasured)
        if stated is None or present_rate.error_ppm is not None:
            return present_rate
        reading = (stated.value, stated.error, stated.source)
        is_wrong = stated.error is not None and is_beyond_limit(stated.value, stated.error)
        from_log = Rate("wrong" if is_wrong else "unknown", f"{describe_rate(*reading, measured=False)}.", *reading)
        return from_log if is_wrong or host.is_saved else present_rate

    def _offset(self) -> Tuple[Offset, Optional[str]]:
        """Returns the verdict on the offset, and the name of the time daemon if that is known."""
        host = self.host
        readings = self.checks.references
        if host.is_saved:
            stated = stated_offset(host) or Offset("unknown", "")
            return stated, stating_daemon(stated)
        if readings is None:
            return Offset("unknown", "The offset was not read."), None
        rtc_is_virtual = host.is_guest and host.seen.machine.xen_guest_type != "PV"  # Xen's dom0 has the real RTC
        rate_is_uncorrected = self.rate.verdict == "wrong" and not self.corrected
        corrected_ppm = self.checks.ntp.rate_ppm if self.checks.ntp else 0.0
        readings = with_measured_drift(readings, self.checks.rate, corrected_ppm)
        references = weigh_all(readings, host.seen.max_offset_s, rtc_is_virtual, rate_is_uncorrected)
        return vote(references, host.seen.max_offset_s, readings.problems), readings.daemon or None

    def _faults(self) -> Iterator[CodeName]:
        """Yields the code of each fault of the order or of the rate. The first one leads the advice."""
        host = self.host
        if self.warp == "fail":
            yield FindingCode.TIME_RUNS_BACKWARDS
        if self.rate.verdict == "wrong":
            yield FindingCode.CLOCK_RATE_WRONG
        if self.checks.vdso_error_ns:
            yield FindingCode.VDSO_DISAGREES
        if host.on_tsc and self._tsc_is_unstable():
            yield FindingCode.TSC_DEMOTED
        skips_sync_check = host.on_tsc and "reliable" in host.args.tsc_options
        if skips_sync_check and self.warp != "pass" and self.earlier_out_of_sync_line():
            yield FindingCode.TSC_WARP_HIDDEN
        if host.is_saved and host.jumps_repeatedly:  # a running host can be measured instead
            yield FindingCode.TIME_JUMPED_BACKWARDS

    def part_of(self, code: CodeName) -> str:
        """Returns the part of the time that the fault `code` is about: "order" or "rate"."""
        by_watchdog = code == FindingCode.TSC_DEMOTED and not self.host.logged("out_of_sync")
        return "rate" if code == FindingCode.CLOCK_RATE_WRONG or by_watchdog else "order"

    def _tsc_is_unstable(self) -> bool:
        """Whether the kernel has marked the TSC unstable in this boot, by its list of sources or by its log."""
        host = self.host
        kernel_lists_it_as_unusable = host.current in host.available and host.current not in usable(host.available)
        if kernel_lists_it_as_unusable:
            return True
        # A kernel that left tsc cannot rate it first again. So if the log ends on another source, it is another boot's.
        may_rate_tsc_first = host.first_listed in (None, *TSC_SOURCES)
        log_ends_on_other_source = host.seen.log.current not in (None, *TSC_SOURCES)
        is_log_of_another_boot = may_rate_tsc_first and log_ends_on_other_source
        return bool(host.logged(*DEMOTIONS)) and not is_log_of_another_boot


def order_verdict(test: Optional[WarpResult]) -> Optional[str]:
    """Returns the warp test's verdict over the CPUs that are not reserved, or None if no test was run."""
    if test is None:
        return None
    return "pass" if passed_where_allowed(test, {}) else test.verdict


def judge_time(evidence: TimeEvidence) -> Correctness:
    """Returns the verdict on the order and the rate. `Correctness.with_offset` adds the offset."""
    checks = evidence.checks
    rate = evidence.rate
    code = next(iter(evidence.faults), None)
    parts = {"order": _judge_order(evidence), "rate": (rate.verdict, rate.evidence)}
    # In reverse, so that the first fault of each part is written last, and stays.
    for fault in reversed(evidence.faults):
        parts[evidence.part_of(fault)] = ("wrong", describe_fault(evidence, fault).cause)
    return Correctness(
        verdict="wrong" if code else "unknown",
        code=code,
        proved=evidence.proves(code),
        evidence=parts[evidence.part_of(code)][1] if code else "",
        warp_test=checks.warp_test,
        rate_ppm=rate.ppm,
        rate_error_ppm=rate.error_ppm,
        rate_source=rate.source,
        synchronized=checks.ntp.synchronized if checks.ntp else evidence.host.seen.synchronized,
        steal_percent=checks.steal_percent,
        order=parts["order"][0],
        order_evidence=parts["order"][1],
        rate=parts["rate"][0],
        rate_evidence=parts["rate"][1],
        rate_corrected=evidence.corrected,
        held_back=evidence.held_back(code),
        max_offset_s=evidence.host.seen.max_offset_s,
        daemon=evidence.daemon or (evidence.daemon_fault.daemon if evidence.daemon_fault else None),
        daemon_fault=evidence.daemon_fault.cause if evidence.daemon_fault else None,
    )


def _judge_order(evidence: TimeEvidence) -> Tuple[str, str]:
    """Returns the verdict and the evidence for the order. `judge_time` replaces them if there is a fault."""
    test = evidence.checks.warp_test
    host = evidence.host
    if host.is_saved:
        return "unknown", "Saved files cannot prove that the time is right: that needs a warp test on the running host."
    if test is None:
        return "unknown", f"No warp test was run. {host.front_end.run_checks}"
    if evidence.warp != "pass":
        return "unknown", f"The warp test was inconclusive: {test.reason.rstrip('.')}."
    tested = len(test.cpus_tested)
    reserved = len(test.cpus_reserved)
    where = f" on {tested} of {tested + reserved} CPUs, and the others are reserved" if reserved else ""
    bound = f" The CPUs agree to within {test.offset_bound_ns:,.0f} ns." if test.offset_bound_ns else ""
    return "ok", f"CLOCK_MONOTONIC passed the warp test{where}.{bound}"


def describe_fault(evidence: TimeEvidence, code: CodeName) -> TimeFault:
    """Returns the cause of the fault `code` and the next step, which is a switch wherever a switch would help."""
    fault = _FAULTS[code](evidence)
    host = evidence.host
    reason_to_stay = evidence.held_back(code)
    may_switch_to_tsc = evidence.checks.tsc_frequency and host.best == "tsc" and host.args.source != host.current
    if code == FindingCode.CLOCK_RATE_WRONG and may_switch_to_tsc and evidence.proves(code):
        step = (
            f"Run {host.front_end.fix()}: it switches to tsc, if that passes the warp test and runs at the right rate."
        )
        return TimeFault(fault.cause, "switch", step, "tsc")
    if not (host.on_tsc and evidence.proves(code)):
        return fault
    if reason_to_stay:
        return fault._replace(cause=f"{fault.cause} {WHY_HELD_BACK[reason_to_stay]}")
    settings = advice_row(host, code, "fall_back").settings or {}
    command = host.front_end.fix(**settings)
    step = f"Run {command}: it confirms the fault, moves the host off tsc, and keeps later boots off it."
    if settings:
        step += " It also removes the boot arguments that it wrote."
    cost = f" {GUESTS_LOSE_THEIR_CLOCK}" if host.seen.machine.runs_guests else ""
    return TimeFault(fault.cause, "fall_back", step + cost)


def _runs_backwards(evidence: TimeEvidence) -> TimeFault:
    host = evidence.host
    test = evidence.checks.warp_test
    size = f" by up to {test.max_warp_ns:,.0f} ns" if test and test.max_warp_ns else ""
    cause = f"In the warp test, CLOCK_MONOTONIC ran backwards{size} on {host.current or 'this clocksource'}."
    return TimeFault(cause, "platform", fix_platform(host.hypervisor))


def _rate_wrong(evidence: TimeEvidence) -> TimeFault:
    cause = f"{evidence.rate.evidence} That is more than the {RATE_LIMIT_PPM} ppm that ntpd can correct."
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
    other_source = next((name for name in usable(host.available) if name not in TSC_SOURCES), None)
    how_to_leave = ""
    if other_source and "jiffies" not in other_source:
        how_to_leave = f" To switch away from tsc, run {host.front_end.fix_here(name=other_source)}."
    if host.args.source in TSC_SOURCES:
        return TimeFault(
            cause, "boot_args", f"Remove clocksource={host.args.source} from the kernel's command line.{how_to_leave}"
        )
    return TimeFault(cause, "platform", f"{fix_platform(host.hypervisor)}{how_to_leave}")


def _warp_hidden(evidence: TimeEvidence) -> TimeFault:
    line = evidence.earlier_out_of_sync_line()
    return TimeFault(
        f"An earlier boot found the CPUs' TSCs out of sync: '{line}'. This boot uses tsc with "
        "tsc=reliable, which skips that check.",
        "boot_args",
        how_to_remove_reliable(evidence.host),
    )


def _jumped_backwards(evidence: TimeEvidence) -> TimeFault:
    host = evidence.host
    line = host.logged("time_jumped")
    cause = f"Time jumped backwards at least {SUSPICIOUS_JUMPS} times in this boot: '{line}'."
    if host.on_tsc and "reliable" in host.args.tsc_options:
        return TimeFault(cause, "boot_args", how_to_remove_reliable(host))
    step = f"Run {host.front_end.warp_clock}. If it passes, look for {what_may_step_the_clock(host)}."
    return TimeFault(cause, "measure", step)


_FAULTS = {
    FindingCode.TIME_RUNS_BACKWARDS: _runs_backwards,
    FindingCode.CLOCK_RATE_WRONG: _rate_wrong,
    FindingCode.VDSO_DISAGREES: _vdso_disagrees,
    FindingCode.TSC_DEMOTED: _on_unstable_tsc,
    FindingCode.TSC_WARP_HIDDEN: _warp_hidden,
    FindingCode.TIME_JUMPED_BACKWARDS: _jumped_backwards,
}
