"""The outcomes of a change, and the codes with which wrong time ends one."""

from typing import Optional

from .._codes import Code, CodeName, FindingCode


class Outcome:
    UNCHANGED = "unchanged"
    CHANGED = "changed"
    REFUSED = "refused"
    ROLLED_BACK = "rolled_back"
    FAILED = "failed"
    ALL = (UNCHANGED, CHANGED, REFUSED, ROLLED_BACK, FAILED)


# The finding behind each code that says that the time is wrong.
TIME_FAULTS = {
    Code.TIME_RAN_BACKWARDS: FindingCode.TIME_RUNS_BACKWARDS,
    Code.CLOCK_RATE_WRONG: FindingCode.CLOCK_RATE_WRONG,
}


def code_of_fault(finding: Optional[str]) -> CodeName:
    """Returns the code of a result that this finding ends."""
    return next((code for code, name in TIME_FAULTS.items() if name == finding), Code.TIME_RAN_BACKWARDS)
