"""The evidence for the correctness verdict, as text."""

from .._limits import RATE_LIMIT_PPM
from .correctness import TimeEvidence

_REFERENCES = {"rtc": "the RTC", "ptp": "a PTP clock", "controller": "the controller's clock"}


def explain(evidence: TimeEvidence) -> str:
    if evidence.faults:
        from .wrong_time import describe_fault  # only now: a target compiles every import on every run

        return describe_fault(evidence, evidence.faults[0]).cause
    test, problem = evidence.checks.warp_test, evidence.checks.rate_problem
    if test is None:
        warp = "No warp test was run."
    elif evidence.warp == "pass":
        warp = "CLOCK_MONOTONIC passed the warp test."
    else:
        warp = f"The warp test was inconclusive: {str(test.get('reason')).rstrip('.')}."
    unmeasured = (
        f"could not be measured against a second clock: {problem.rstrip('.')}" if problem else "was not measured"
    )
    if evidence.ppm is None:
        return f"{warp} The rate {unmeasured}."
    rate = describe_rate(evidence)
    if evidence.rate_source == "adjtimex" and evidence.rate_in_doubt():
        return f"{warp} {rate}, but a time daemon that is slewing looks the same, and the rate {unmeasured}."
    if evidence.rate_in_doubt():
        return f"{warp} {rate}, which is not exact enough to say whether it is within {RATE_LIMIT_PPM} ppm."
    return f"{warp} {rate}; the rate {unmeasured}." if problem else f"{warp} {rate}."


def describe_rate(evidence: TimeEvidence) -> str:
    ppm, source = evidence.ppm or 0.0, evidence.rate_source or ""
    amount = f"{abs(ppm):,.0f} ppm" + (f" ({abs(ppm) / 1e4:.2g}%)" if abs(ppm) >= 1000 else "")
    runs = f"the clock runs {amount} {'slow' if ppm < 0 else 'fast'}"
    exactness = "" if evidence.error_ppm is None else f", to within {max(evidence.error_ppm, 1):,.0f} ppm"
    if evidence.checks.rate:
        return f"Measured against {_REFERENCES.get(source, source)}, {runs}{exactness}"
    return f"According to {source}, {runs}{exactness}"
