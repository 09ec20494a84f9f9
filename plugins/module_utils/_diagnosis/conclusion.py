"""The advice for a host that needs attention, and the findings that give it. Wrong time outranks slow reads."""

from typing import List, Tuple

from .advice import AdviceRow
from .correctness import TimeEvidence
from .findings import Finding
from .phrases import on_host
from .verdict import Verdict
from .wording import cost, describe_advice
from .wrong_time import describe_fault


def conclude(time: TimeEvidence, verdict: Verdict, speed: AdviceRow) -> List[Tuple[AdviceRow, str, Finding]]:
    """Each row that applies, with its next step and its finding. The first is the advice."""
    host, conclusions = time.host, []
    for code in time.faults:
        fault = describe_fault(time, code)
        step = on_host(host, fault.step)
        conclusions.append((AdviceRow(code, fault.action), step, Finding(code, "critical", f"{fault.cause} {step}")))
    if speed.code and speed.code not in time.faults:
        wording = describe_advice(host, speed)
        if verdict.value == "slow":
            severity = "critical" if host.on_slow_source else "warning"
            sentences = [verdict.evidence, cost(host), *wording]
        else:
            severity = "info" if verdict.value == "unknown" else "warning"
            sentences = [verdict.evidence, *wording]
        conclusions.append((speed, wording.step, Finding(speed.code, severity, " ".join(filter(None, sentences)))))
    return conclusions
