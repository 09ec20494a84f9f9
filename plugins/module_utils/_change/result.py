"""Defines the result of a run, `clocksource_result`, and the plan that predicts it.

docs/reference/reports.md lists the result's keys.
"""

from typing import Any, Dict, List, NamedTuple, Optional, Union

from .._codes import Code
from .._diagnosis.facts import Facts
from .._errors import Refusal, TimekeepingError
from .._front_end import ANSIBLE, FrontEnd
from .._record.model import Change, StartingPoint
from .outcomes import Outcome

STILL_DRAINED = "If a hook drained the host, it is still drained."


class Result(NamedTuple):
    outcome: str
    code: str
    reason: str
    check_mode: bool = False
    target: Optional[str] = None
    actions: List[str] = []
    reboots: bool = False
    reboot_required: bool = False
    warp_test: Optional[Dict[str, Any]] = None
    tsc_reliable: Optional[Dict[str, Any]] = None
    diff: List[Dict[str, str]] = []
    undo: Optional[str] = None
    warnings: List[str] = []
    cohort: Optional[str] = None
    before: Optional[Dict[str, Any]] = None
    after: Optional[Dict[str, Any]] = None
    pending: bool = False
    resumed: bool = False
    hooks: Dict[str, str] = {}  # the path of each hook that the change runs, in their order

    def warned(self, *warnings: Optional[str]) -> "Result":
        """Returns the result with these warnings added. Empty and repeated ones are left out."""
        return self._replace(warnings=list(dict.fromkeys([*self.warnings, *filter(None, warnings)])))

    def stopped_by(self, error: TimekeepingError) -> "Result":
        """Returns the result of a run that an error stopped before any change."""
        if error.code == Code.NOT_LINUX:
            outcome = Outcome.UNCHANGED
        elif isinstance(error, Refusal):
            outcome = Outcome.REFUSED
        else:
            outcome = Outcome.FAILED
        return self._replace(outcome=outcome, code=error.code, reason=str(error), after=self.before)

    def failed(self, code: str, *sentences: Optional[str]) -> "Result":
        """Returns the result of a change that failed and is still on the host's record, for the next run to settle."""
        return self._replace(outcome=Outcome.FAILED, code=code, reason=" ".join(filter(None, sentences)), pending=True)

    def interrupted(self) -> "Result":
        """Returns the result that stands from the start of a change until the host is verified.

        It is a failure, so that every interruption shows in the report.
        """
        return self.failed(Code.INTERRUPTED, "The change was started, and the host was never verified.", run_again())

    def lost(self, error: TimekeepingError, reason: str, front: FrontEnd = ANSIBLE) -> "Result":
        """Returns the result for a host that gives no answer after its change may have begun."""
        what = "cannot be reached" if error.code == Code.UNREACHABLE else "gives no facts"
        unknown = f"The host {what}, so its state is unknown. Look at its console, and wait until it answers."
        return self._replace(after=None).failed(error.code, reason, unknown, run_again(front), f"The error: {error}")

    def not_started(self) -> "Result":
        return self._waiting(Code.NOT_STARTED, "The change is planned, and this run has not touched the host.")

    def without_canary(self) -> "Result":
        reason = "No canary of its platform and cause has been verified yet. Run the playbook again."
        return self._waiting(Code.NO_CANARY, reason)

    def _waiting(self, code: str, reason: str) -> "Result":
        """Returns the result of a host whose planned change this run has not begun."""
        return self._replace(outcome=Outcome.UNCHANGED, code=code, reason=reason, reboot_required=False)


class Ending(NamedTuple):
    """How a change ended. If `reason` is empty, the result gives the change's actions as its reason."""

    outcome: str
    code: str
    reason: str = ""
    began: bool = True  # False if the change could not be put on record, and so was never begun


def ending(outcome: str, code: str, *sentences: Optional[str]) -> Ending:
    return Ending(outcome, code, " ".join(filter(None, sentences)))


class Plan(NamedTuple):
    result: Result  # as predicted
    change: Optional[Change] = None  # None: nothing to do
    remaining: List[str] = []  # the parts of the change that are still to be set
    settles: bool = False  # the change is an interrupted run's, and this run plans its own after it
    diff: List[Dict[str, str]] = []  # in Ansible's form
    ends_as: Optional[Ending] = None  # this run's own request was refused, after it had settled the change

    @property
    def changes_host(self) -> bool:
        """Whether the plan sets a part or reboots. One that only verifies an interrupted change does neither."""
        return bool(self.remaining) or self.result.reboots


class Progress(NamedTuple):
    plan: Plan  # its result is only a prediction while it has a change; once the run has ended, it has none
    next: str = ""  # the stage that Ansible must carry out before the run can continue


def still_drained(change: Change) -> Optional[str]:
    """Returns a sentence for the result if a hook may have left the host out of service, or None."""
    return STILL_DRAINED if change.may_be_drained else None


def run_again(front: FrontEnd = ANSIBLE) -> str:
    return f"{front.again}: it verifies the change, or rolls it back."


def state_of(host: Union[Facts, StartingPoint]) -> Dict[str, Any]:
    """Returns a host's state in the form of a result's `before` and `after`."""
    return {"current": host.current, "verdict": host.verdict, "read_ns": host.read_ns}


def cohort_of(facts: Facts, target: Optional[str], bootloader: Optional[str], reboots: bool) -> str:
    """Returns a name for the host's platform, cause and change. Hosts with the same name are each other's canaries."""
    platform = facts.platform
    series = ".".join(str(platform.kernel).split(".")[:2])
    parts = [platform.architecture, platform.hypervisor, f"kernel {series}", bootloader]
    parts += [facts.advice.code, f"{facts.current} to {target}", "reboots" if reboots else None]
    return ", ".join(filter(None, parts))


def summary(result: Result) -> List[str]:
    """Returns the result as a few lines for the terminal."""
    predicted = result.check_mode and result.outcome == Outcome.CHANGED
    lines = [f"{'would change' if predicted else result.outcome} ({result.code}): {result.reason}"]
    differs = result.after not in (None, result.before)
    moments = {"before": result.before, "after": result.after} if differs else {"now": result.before}
    for moment, seen in moments.items():
        if seen:
            cost = "" if seen["read_ns"] is None else f", {seen['read_ns']:,.0f} ns a read"
            lines.append(f"{moment}: {seen['current']}, {seen['verdict']}{cost}")
    if result.warp_test:
        lines.append(f"warp test: {result.warp_test['verdict']}. {result.warp_test['reason']}")
    if result.tsc_reliable:
        written = "written" if result.tsc_reliable["written"] else "not written"
        lines.append(f"tsc=reliable: {written}. {result.tsc_reliable['reason']}")
    if result.reboot_required:
        lines.append("A reboot is required.")
    return lines
