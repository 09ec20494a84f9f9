"""The steps of a change. Each knows its module, how to describe itself, and the step that undoes it.

Applying a step twice is harmless, and so is undoing one that was never applied.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any, ClassVar

from ...module_utils._diagnosis.facts import Facts
from ...module_utils._errors import TimekeepingError
from ...module_utils._host.boot_args import KEYS
from ...module_utils._host.records import Guard
from .codes import Code
from .host import ManagedHost, ModuleResult


@dataclass(frozen=True)
class Effect:
    """What a step did, or in a preview would do."""

    changed: bool
    before: Any
    after: Any
    reboot_required: bool
    undone_this_boot: bool
    bootloader: str | None
    diff: list[dict[str, str]]
    notes: list[str]

    @classmethod
    def of(cls, result: ModuleResult) -> "Effect":
        diff = result.get("diff")
        return cls(
            changed=bool(result["changed"]),
            before=result["before"],
            after=result["after"],
            reboot_required=bool(result.get("reboot_required")),
            undone_this_boot=bool(result.get("undone_this_boot")),
            bootloader=result.get("bootloader"),
            diff=diff if isinstance(diff, list) else [],
            notes=[note for note in (result.get("note"), *(result.get("notes") or ())) if note],
        )


@dataclass(frozen=True)
class Step(ABC):
    KIND: ClassVar[str]  # its name in pending.json, which never changes
    MODULE: ClassVar[str]
    LIVE: ClassVar[bool] = False  # it acts on the running kernel, and not on the next boot
    BOOKKEEPING: ClassVar[bool] = False  # it only writes down what other steps do
    KINDS: ClassVar[dict[str, type["Step"]]] = {}

    def __init_subclass__(cls) -> None:
        Step.KINDS[cls.KIND] = cls

    @abstractmethod
    def options(self) -> dict[str, Any]:
        """The options of the step's module."""

    def preview(self, host: ManagedHost) -> Effect:
        return Effect.of(host.run(self.MODULE, check_mode=True, **self.options()))

    def apply(self, host: ManagedHost) -> Effect:
        settle = host.settings.settle if self.LIVE else None
        return Effect.of(host.run(self.MODULE, settle=settle, **self.options()))

    def with_preview(self, preview: Effect) -> "Step":
        """This step, with what its undo and its description need to know of the host."""
        return self

    def undo(self) -> "Step | None":
        return None

    def describe(self) -> list[str]:
        return []

    def check(self, facts: Facts) -> None:  # noqa: B027
        """Raises unless the facts show the step's effect. Most modules have read theirs back already."""

    def stored(self) -> dict[str, Any]:
        return {"kind": self.KIND, **asdict(self)}

    @staticmethod
    def load(stored: Mapping[str, Any]) -> "Step":
        return Step.KINDS[stored["kind"]](**{name: value for name, value in stored.items() if name != "kind"})


@dataclass(frozen=True)
class Switch(Step):
    KIND, MODULE, LIVE = "switch", "clocksource_switch", True

    name: str | None
    previous: str | None = None

    def options(self) -> dict[str, Any]:
        return {"name": self.name}

    def with_preview(self, preview: Effect) -> Step:
        return replace(self, name=preview.after, previous=preview.before)

    def undo(self) -> Step | None:
        return Switch(self.previous)

    def describe(self) -> list[str]:
        return [
            f"Stay on {self.name}." if self.name == self.previous else f"Switch from {self.previous} to {self.name}."
        ]


@dataclass(frozen=True)
class SwitchBack(Switch):
    """Returns to the source that ran before the role's first change, and deletes the records of it."""

    KIND = "switch_back"

    name: str | None = None

    def options(self) -> dict[str, Any]:
        return {"revert": True, "across_reboots": True}


@dataclass(frozen=True)
class SetPersistRecord(Step):
    """Writes clocksource.json, or with no record deletes it."""

    KIND, MODULE, BOOKKEEPING = "remember", "clocksource_record", True

    record: dict[str, Any] | None
    previous: dict[str, Any] | None = None

    def options(self) -> dict[str, Any]:
        return self.record or {"state": "absent"}

    def with_preview(self, preview: Effect) -> Step:
        previous = preview.before and {name: value for name, value in preview.before.items() if name != "origin"}
        return replace(self, previous=previous)

    def undo(self) -> Step | None:
        return SetPersistRecord(self.previous)


@dataclass(frozen=True)
class SetFallback(Step):
    """Writes fallback.json, which keeps `auto` off tsc, or with no record deletes it."""

    KIND, MODULE = "set_fallback", "clocksource_fallback"

    record: dict[str, Any] | None
    previous: dict[str, Any] | None = None

    def options(self) -> dict[str, Any]:
        return self.record or {"state": "absent"}

    def with_preview(self, preview: Effect) -> Step:
        return replace(self, previous=preview.before)

    def undo(self) -> Step | None:
        return SetFallback(self.previous)

    def describe(self) -> list[str]:
        return ["Record that the TSC is wrong." if self.record else "Delete the record that the TSC was wrong."]


@dataclass(frozen=True)
class EditArguments(Step):
    KIND, MODULE = "edit_arguments", "kernel_args"

    id: str
    add: list[str]
    remove: list[str]

    def options(self) -> dict[str, Any]:
        return asdict(self)

    def undo(self) -> Step | None:
        return RevertArguments(self.id)

    def describe(self) -> list[str]:
        edits = {"Add": self.add, "Remove": self.remove}
        return [f"{verb} at boot: {' '.join(words)}." for verb, words in edits.items() if words]


@dataclass(frozen=True)
class RevertArguments(Step):
    """Undoes one edit, or all. Naming the keys keeps the user's own kernel_args edits to other arguments."""

    KIND, MODULE = "revert_arguments", "kernel_args"

    id: str | None = None

    def options(self) -> dict[str, Any]:
        return {"revert": True, "id": self.id} if self.id else {"revert": True, "keys": list(KEYS)}

    def describe(self) -> list[str]:
        return ["Undo the role's edits to the boot arguments."]


@dataclass(frozen=True)
class SetService(Step):
    """Installs the unit that selects a source at boot, or with no name removes it."""

    KIND, MODULE = "set_service", "clocksource_service"

    name: str | None
    previous: str | None = None

    def options(self) -> dict[str, Any]:
        return {"name": self.name, "state": "present" if self.name else "absent"}

    def with_preview(self, preview: Effect) -> Step:
        return replace(self, previous=preview.before)

    def undo(self) -> Step | None:
        return SetService(self.previous)

    def describe(self) -> list[str]:
        return [f"Install a service that selects {self.name} at boot." if self.name else "Remove the boot service."]

    def check(self, facts: Facts) -> None:
        if facts.boot_service != self.name:
            raise TimekeepingError(
                f"The boot service selects {facts.boot_service or 'nothing'}, not {self.name or 'nothing'}. "
                "Something else manages its files.",
                Code.SERVICE_NOT_APPLIED,
            )


@dataclass(frozen=True)
class SetGuard(Step):
    """Installs the guard, or with no settings removes it."""

    KIND, MODULE = "set_guard", "clocksource_guard"

    guard: dict[str, Any] | None
    previous: dict[str, Any] | None = None

    def options(self) -> dict[str, Any]:
        return self.guard or {"state": "absent"}

    def with_preview(self, preview: Effect) -> Step:
        return replace(self, previous=preview.before)

    def undo(self) -> Step | None:
        return SetGuard(self.previous)

    def describe(self) -> list[str]:
        if not self.guard:
            return ["Remove the guard."]
        guard = Guard(**self.guard)
        acts = "switches away from" if guard.action == "fall_back" else "reports"
        duties = f"checks every {guard.interval} s{', switches at boot,' * guard.switch} and {acts} a wrong TSC"
        duties += "" if guard.native_code else ", without native code"
        return [f"{'Update' if self.previous else 'Install'} the guard, which {duties}."]

    def check(self, facts: Facts) -> None:
        if facts.guard != (Guard(**self.guard) if self.guard else None):
            raise TimekeepingError(
                "The guard's units are not as they were written. Something else manages them.", Code.GUARD_FAILED
            )


# The guard is not among them: it stays when a clocksource that failed is rolled back.
FULL_UNDO: tuple[Step, ...] = (SwitchBack(), RevertArguments(), SetService(None))
