"""Corrects the advice of a host whose change a measurement has refused. Its facts were gathered before that test."""

from ...module_utils._codes import Code, FindingCode
from ...module_utils._diagnosis.facts import Facts, published
from .records import Record, RoleResult

# The codes of a refusal by a test. True: the test showed a fault. False: the test was inconclusive.
REFUSALS: dict[str, bool] = {
    Code.TSC_OUT_OF_SYNC: True,
    Code.TIME_RAN_BACKWARDS: True,
    Code.CLOCK_RATE_WRONG: True,
    Code.TSC_UNPROVEN: False,
    Code.CLOCK_UNPROVEN: False,
}
# Advice with these codes leads to another source even without a target: at the user's own risk, or until corrected.
LEADS_TO_A_SOURCE = {
    FindingCode.FASTER_SOURCE_AVAILABLE,
    FindingCode.FORCED_BY_BOOT_ARG,
    FindingCode.KVMCLOCK_DISABLED,
    FindingCode.NOT_PERSISTENT,
    FindingCode.TSC_DISABLED,
    FindingCode.TSC_DEMOTED,
    FindingCode.TSC_FALLBACK,
    FindingCode.PARAVIRT_CLOCK_SLOW,
    FindingCode.NO_FAST_SOURCE,
}


def is_refused(facts: Facts, result: RoleResult) -> bool:
    """Returns whether a test refused the clocksource that the host's advice leads to.

    Advice to leave a clocksource that gives wrong time never counts as refused.
    """
    on_wrong_source = facts.state == "wrong" and facts.correctness.code != FindingCode.CLOCK_OFFSET_WRONG
    refused_by_test = result.outcome in ("refused", "rolled_back") and result.code in REFUSALS
    if not refused_by_test or on_wrong_source:
        return False
    advice = facts.advice
    if not advice.target:
        return advice.code in LEADS_TO_A_SOURCE
    if result.target:  # a change that was rolled back names its target, and a refused one has none
        return advice.target == result.target
    if result.code == Code.CLOCK_UNPROVEN:  # the warp test gives no verdict on this host, so no switch can be verified
        return True
    return advice.target == "tsc"  # every other code comes from a test of the TSC


def corrected(facts: Facts, result: RoleResult) -> Record:
    """Returns the published `advice` and `findings` with the reason for the refusal in place of the advice.

    Returns an empty record if there is nothing to correct.
    """
    reason = result.reason or "The warp test refused the change."
    if not is_refused(facts, result) or facts.advice.summary == reason:  # a stored report is corrected already
        return {}
    test_showed_fault = REFUSALS[str(result.code)]
    action = "platform" if test_showed_fault else "measure"
    advice = facts.advice._replace(action=action, target=None, fixable=False, summary=reason, settings=None)
    findings = [
        finding._replace(message=f"{facts.evidence} {reason}".lstrip()) if finding.code == advice.code else finding
        for finding in facts.findings
    ]
    record = published(facts._replace(advice=advice, findings=findings))
    return {key: record[key] for key in ("advice", "findings")}
