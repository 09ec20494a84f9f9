"""A change from its first step until it is verified. The host keeps it in pending.json, whose fields these are."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

from ...module_utils._diagnosis.facts import Facts
from ...module_utils._errors import Refusal
from ...module_utils._host.records import DEMOTIONS
from .codes import Code
from .host import ManagedHost
from .steps import Step


@dataclass(frozen=True)
class StartingPoint:
    """The host before the change."""

    current: str | None
    verdict: str
    read_ns: float | None
    tsc_state: str | None
    persisted: str | None  # the source that an earlier run persisted
    demotions: list[str]  # lines of the kernel's log

    @classmethod
    def of(cls, facts: Facts) -> "StartingPoint":
        persisted = facts.persisted.target if facts.persisted else None
        return cls(facts.current, facts.verdict, facts.read_ns, facts.tsc.state, persisted, demotions_of(facts))


@dataclass(frozen=True)
class BootLine:
    """What the kernel's command line must have, and must lack."""

    add: list[str]
    remove: list[str]


@dataclass(frozen=True)
class RollbackCause:
    code: str
    reason: str
    after_reboot: bool = False


@dataclass(frozen=True)
class PendingChange:
    id: str
    request: dict[str, Any]  # Settings.request
    code: str  # of the result, if all goes well
    target: str | None
    steps: list[Step]
    boot_id: str | None  # the boot in which it began
    boot_line: BootLine | None
    reboot_required: bool
    before: StartingPoint
    drained: bool = False  # a reboot hook may have taken the host out of service
    cause: RollbackCause | None = None  # set once it is being rolled back
    candidates: list[str] = field(default_factory=list)  # for a fallback, the sources to try if the target fails
    tsc_frequency: list[float] | None = None  # by the old source, where the rate can be checked only after the switch
    drained_for_change: bool = False  # as `drained`, by clocksource_before_change
    approval: str | None = None  # under an approved plan, the fingerprint of what it lists for this host

    @property
    def undoes(self) -> bool:
        return bool(self.request["state"] == "absent")

    @property
    def falls_back(self) -> bool:
        return self.code == Code.FELL_BACK

    @property
    def only_guards(self) -> bool:
        return self.code == Code.GUARDED

    @property
    def switches(self) -> bool:
        return any(step.LIVE for step in self.steps)

    @property
    def may_be_drained(self) -> bool:
        return self.drained or self.drained_for_change

    @property
    def outlasts_boot(self) -> bool:
        """Whether the record must survive a reboot. For a live switch alone, only /run needs to be writable."""
        return self.reboot_required or self.may_be_drained or not all(step.LIVE for step in self.steps)

    def has_rebooted(self, facts: Facts) -> bool:
        return facts.boot_id != self.boot_id

    def save(self, host: ManagedHost, replaces: str | None = None, check_mode: bool = False) -> None:
        host.run("clocksource_pending", check_mode, change=self.stored(), lasting=self.outlasts_boot, replaces=replaces)

    def delete(self, host: ManagedHost) -> None:
        host.run("clocksource_pending", state="absent", replaces=self.id)

    def stored(self) -> dict[str, Any]:
        return {**asdict(self), "steps": [step.stored() for step in self.steps]}

    @classmethod
    def load(cls, stored: Mapping[str, Any]) -> "PendingChange":
        try:
            parts = {
                "request": {**stored["request"], "state": stored["request"]["state"]},
                "steps": [Step.load(step) for step in stored["steps"]],
                "boot_line": stored["boot_line"] and BootLine(**stored["boot_line"]),
                "before": StartingPoint(**stored["before"]),
                "cause": stored["cause"] and RollbackCause(**stored["cause"]),
            }
            return cls(**{**stored, **parts})
        except (AttributeError, KeyError, TypeError) as error:
            raise Refusal(
                f"The record of an unverified change is damaged ({type(error).__name__}: {error}). Check the host "
                "yourself, then delete pending.json in /var/lib/timekeeping or /run/timekeeping.",
                Code.RECORD_DAMAGED,
            ) from None


def demotions_of(facts: Facts) -> list[str]:
    return [event.line for event in facts.events if event.kind in DEMOTIONS]
