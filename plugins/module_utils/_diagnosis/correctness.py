"""Is the time right? The correctness table of docs/findings.md, row for row."""

from typing import Any, Dict, Iterator, NamedTuple, Optional

from .._host.records import DEMOTIONS, ClockChecks
from .._limits import RATE_LIMIT_PPM
from .terms import TSC_SOURCES, ObservedHost, first_logged, usable

SUSPICIOUS_JUMPS = 3  # one is a daemon's first step after the boot, and a second may be a resume


class Correctness(NamedTuple):
    verdict: str  # ok, wrong or unknown
    code: Optional[str]  # the leading finding of a wrong host
    proved: bool  # by a live warp test, or against a second clock
    evidence: str
    warp_test: Optional[Dict[str, Any]]
    rate_ppm: Optional[float]
    rate_error_ppm: Optional[float]
    rate_source: Optional[str]  # adjtimex, chronyc, or the second clock
    synchronized: Optional[bool]
    steal_percent: Optional[float]


class TimeEvidence:
    """What the checks, the logs and the saved files say about a host's time."""

    def __init__(self, host: ObservedHost) -> None:
        self.host = host
        self.checks = checks = host.seen.checks or ClockChecks()
        self.warp = checks.warp_test["verdict"] if checks.warp_test else None
        self.ppm: Optional[float] = None
        self.error_ppm: Optional[float] = None
        self.rate_source: Optional[str] = None
        self.synchronized = checks.ntp.synchronized if checks.ntp else None
        tracking = host.seen.tracking
        if checks.rate:
            self.ppm, self.error_ppm, self.rate_source = checks.rate
        elif checks.ntp and (checks.ntp.synchronized or checks.ntp.rate_ppm):
            self.ppm, self.rate_source = checks.ntp.rate_ppm, "adjtimex"
        elif tracking:
            self.synchronized = tracking.synchronized
            if tracking.synchronized:  # else the frequency is only what the drift file remembers
                self.ppm, self.error_ppm, self.rate_source = tracking.rate_ppm, tracking.skew_ppm, "chronyc"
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

    def _tsc_is_unstable(self) -> bool:
        host = self.host
        if host.current in host.available and host.current not in usable(host.available):
            return True
        # A kernel that left tsc cannot rate it first again, so such a log is from another boot.
        another_boot = host.first_listed in TSC_SOURCES and host.seen.log.current not in (None, *TSC_SOURCES)
        return bool(host.logged(*DEMOTIONS)) and not another_boot


def judge_time(evidence: TimeEvidence) -> Correctness:
    checks, code = evidence.checks, next(iter(evidence.faults), None)
    if code or checks.warp_test or checks.rate or checks.rate_problem or evidence.rate_in_doubt():
        from .time_wording import explain  # only now: a target compiles every import on every run

        explanation = explain(evidence)
    elif evidence.host.seen.probe is None:
        explanation = "Saved files cannot prove that the time is right: that needs a warp test on the running host."
    else:
        explanation = "No warp test was run. Run timekeeping.linux.audit, or gather the facts with checks=true."
    passed = evidence.warp == "pass" and not evidence.rate_in_doubt()
    return Correctness(
        verdict="wrong" if code else "ok" if passed else "unknown",
        code=code,
        proved=evidence.proves(code),
        evidence=explanation,
        warp_test=checks.warp_test,
        rate_ppm=evidence.ppm,
        rate_error_ppm=evidence.error_ppm,
        rate_source=evidence.rate_source,
        synchronized=evidence.synchronized,
        steal_percent=checks.steal_percent,
    )
