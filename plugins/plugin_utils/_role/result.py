"""`clocksource_result`, and how it reads on the terminal. docs/role.md describes its keys."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any

from ...module_utils._diagnosis.facts import Facts
from ...module_utils._errors import TimekeepingError
from .change import StartingPoint
from .codes import Code, Outcome, outcome_of

HOW_TO_UNDO = "Run timekeeping.linux.revert, or the role with clocksource_state=absent."
RUN_AGAIN = "Run the playbook again with the same variables: it verifies the change, or rolls it back."


@dataclass(frozen=True)
class RoleResult:
    outcome: Outcome
    code: str
    reason: str
    check_mode: bool = False
    target: str | None = None
    actions: list[str] = field(default_factory=list)
    reboots: bool = False
    reboot_required: bool = False
    warp_test: dict[str, Any] | None = None
    tsc_reliable: dict[str, Any] | None = None
    diff: list[dict[str, str]] = field(default_factory=list)
    undo: str | None = None
    warnings: list[str] = field(default_factory=list)
    cohort: str | None = None
    before: dict[str, Any] | None = None
    after: dict[str, Any] | None = None
    pending: bool = False
    resumed: bool = False
    hooks: dict[str, str] = field(default_factory=dict)  # the path of each that the change runs, in their order

    def published(self) -> dict[str, Any]:
        values = {entry.name: getattr(self, entry.name) for entry in fields(self)}
        return {**values, "outcome": str(self.outcome), "code": str(self.code)}

    @classmethod
    def load(cls, published: Mapping[str, Any]) -> "RoleResult":
        return cls(**{**published, "outcome": Outcome(published["outcome"])})

    def stopped_by(self, error: TimekeepingError) -> "RoleResult":
        """For an error that came before any change."""
        return replace(self, outcome=outcome_of(error), code=error.code, reason=str(error), after=self.before)

    def failed(self, code: str, reason: str) -> "RoleResult":
        """The host still has its record, so the next run takes the change up."""
        return replace(self, outcome=Outcome.FAILED, code=code, reason=reason, pending=True)

    def interrupted(self) -> "RoleResult":
        """A host counts as failed until it is verified, so that every interruption shows in the report."""
        return self.failed(Code.INTERRUPTED, f"The change was started, and the host was never verified. {RUN_AGAIN}")

    def not_started(self) -> "RoleResult":
        return self._waiting(Code.NOT_STARTED, "The change is planned, and this run has not touched the host.")

    def without_canary(self) -> "RoleResult":
        reason = "No canary of its platform and cause has been verified yet. Run the playbook again."
        return self._waiting(Code.NO_CANARY, reason)

    def _waiting(self, code: Code, reason: str) -> "RoleResult":
        return replace(self, outcome=Outcome.UNCHANGED, code=code, reason=reason, reboot_required=False)


def state_of(host: Facts | StartingPoint) -> dict[str, Any]:
    return {"current": host.current, "verdict": host.verdict, "read_ns": host.read_ns}


def cohort_of(facts: Facts, target: str | None, bootloader: str | None, reboots: bool) -> str:
    """The platform and the cause: hosts that share this can stand in for each other as canaries."""
    platform = facts.platform
    series = ".".join(str(platform.kernel).split(".")[:2])
    parts = [platform.architecture, platform.hypervisor, f"kernel {series}", bootloader]
    parts += [facts.advice.code, f"{facts.current} to {target}", "reboots" if reboots else None]
    return ", ".join(filter(None, parts))


def summary(result: RoleResult) -> list[str]:
    """A few lines for the terminal."""
    predicted = result.check_mode and result.outcome == Outcome.CHANGED
    lines = [f"{'would change' if predicted else result.outcome} ({result.code}): {result.reason}"]
    differs = result.after not in (None, result.before)
    for moment, seen in (
        {"before": result.before, "after": result.after} if differs else {"now": result.before}
    ).items():
        if seen:
            cost = "" if seen["read_ns"] is None else f", {seen['read_ns']:,.0f} ns a read"
            lines.append(f"{moment}: {seen['current']}, {seen['verdict']}{cost}")
    if result.warp_test:
        lines.append(f"warp test: {result.warp_test['verdict']}. {result.warp_test['reason']}")
    if result.tsc_reliable:
        written = "written" if result.tsc_reliable["written"] else "not written"
        lines.append(f"tsc=reliable: {written}. {result.tsc_reliable['reason']}")
    return lines + ["A reboot is required."] * result.reboot_required
