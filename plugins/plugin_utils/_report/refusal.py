"""Corrects the advice of a host whose change a measurement has refused. Its facts were gathered before that test."""

from typing import Any

Record = dict[str, Any]  # as in host.py, which imports this

# The result's code, and whether a fault was shown. Otherwise the test was inconclusive.
REFUSALS = {
    "tsc_out_of_sync": True,
    "time_ran_backwards": True,
    "clock_rate_wrong": True,
    "tsc_unproven": False,
    "clock_unproven": False,
}


def is_refused(facts: Record, result: Record | None) -> bool:
    """Whether the test was of the source that the advice leads to. Advice to leave a wrong TSC always stands."""
    if not result or result["outcome"] not in ("refused", "rolled_back") or result.get("code") not in REFUSALS:
        return False
    advice = facts.get("advice") or {}
    if not advice.get("code") or (facts.get("correctness") or {}).get("verdict") == "wrong":
        return False
    # A refusal comes before the result has a target.
    tested = result.get("target") or (advice.get("target") if result["code"] == "clock_unproven" else "tsc")
    if advice.get("target"):
        return bool(advice["target"] == tested)
    # Advice with no target may still offer remediate at the user's own risk, or have been corrected already.
    return "remediate" in (advice.get("summary") or "") or advice.get("summary") == _reason(result)


def corrected(facts: Record | None, result: Record | None) -> Record | None:
    """The facts, with the reason for the refusal in place of the advice to run remediate."""
    if not facts or not result or not is_refused(facts, result):
        return facts
    outdated, reason = facts["advice"].get("summary"), _reason(result)
    action = "platform" if REFUSALS[result["code"]] else "measure"
    return {
        **facts,
        "advice": {**facts["advice"], "action": action, "target": None, "fixable": False, "summary": reason},
        "findings": [
            {**finding, "message": finding["message"].replace(outdated, reason)} if outdated else finding
            for finding in facts["findings"]
        ],
    }


def _reason(result: Record) -> str:
    return result.get("reason") or "The warp test refused the change."
