"""The one record: what the host wants, what was proved wrong, and what is unverified. See _change/README.md."""

from typing import Any, Dict, List, NamedTuple, Optional

from .records import Fallback, Guard

VERSION = 1

# The parts of a host that a change can set. Each is a field of `Setup`.
SOURCE, PERSISTED, UNIT, ARGUMENTS, FALLBACK, GUARD = "source", "persisted", "unit", "arguments", "fallback", "guard"


class Origin(NamedTuple):
    source: str
    override: str  # what to write to get it back; empty clears the override


class Selection(NamedTuple):
    """The running clocksource, and what the record says of it during this boot."""

    choice: Origin
    switched_from: Optional[Origin] = None
    named: Optional[str] = None


class PersistedSource(NamedTuple):
    origin: Origin  # before the first change
    target: str
    method: str
    add: List[str]
    remove: List[str]
    boot_id: Optional[str] = None


class BootLine(NamedTuple):
    """What the kernel's command line must have, and must lack."""

    add: List[str]
    remove: List[str]


class ArgumentEdit(NamedTuple):
    """With no `line`, it takes back the edit with this id, or with no id either, all of ours."""

    id: Optional[str] = None
    line: Optional[BootLine] = None
    allow_sealed: bool = False


class Setup(NamedTuple):
    source: Optional[Selection] = None
    persisted: Optional[PersistedSource] = None
    unit: Optional[str] = None  # the boot unit's own source. Empty: it only follows a fallback. None: no unit
    arguments: ArgumentEdit = ArgumentEdit()
    fallback: Optional[Fallback] = None
    guard: Optional[Guard] = None


class StartingPoint(NamedTuple):
    """What was measured before the change."""

    current: Optional[str]
    verdict: str
    read_ns: Optional[float]
    tsc_state: Optional[str]
    demotions: List[str]  # lines of the kernel's log


class RollbackCause(NamedTuple):
    code: str
    reason: str
    after_reboot: bool = False


class Change(NamedTuple):
    """A change from its first write until it is verified. It takes `parts` from `old` to `new`, in that order."""

    id: str
    run: str  # the only run that may act on it. One that takes it over writes its own name here
    request: Dict[str, Any]  # the settings that decide what the change is
    code: str  # of the result, if all goes well
    target: Optional[str]
    parts: List[str]
    old: Setup
    new: Setup
    boot_id: Optional[str]  # the boot in which it began
    boot_line: Optional[BootLine]
    reboot_required: bool
    before: StartingPoint
    fault: Optional[Fallback] = None  # what was proved of the source that it leaves
    tsc_frequency: Optional[List[float]] = None  # by the old source, where the rate can be checked only afterwards
    drained: bool = False  # a reboot hook may have taken the host out of service
    drained_for_change: bool = False  # the same, by the hook before the change
    cause: Optional[RollbackCause] = None  # set once it is being rolled back
    approval: Optional[str] = None  # under an approved plan, the fingerprint of what that lists for this host

    @property
    def undoes(self) -> bool:
        return self.request.get("state") == "absent"

    @property
    def is_trial(self) -> bool:
        return bool(self.request.get("trial"))

    @property
    def falls_back(self) -> bool:
        return self.code == "fell_back"

    @property
    def only_guards(self) -> bool:
        return self.code == "guarded"

    @property
    def switches(self) -> bool:
        return SOURCE in self.parts

    @property
    def may_be_drained(self) -> bool:
        return self.drained or self.drained_for_change

    @property
    def outlasts_boot(self) -> bool:
        """A live switch alone ends with the boot, as does its guard, and needs only /run to be writable."""
        return self.reboot_required or self.may_be_drained or not all(map(self.ends_with_boot, self.parts))

    def ends_with_boot(self, part: str) -> bool:
        return part == SOURCE or (part == GUARD and self.new.guard is not None and not self.new.guard.lasting)


class Record(NamedTuple):
    persisted: Optional[PersistedSource] = None
    fallback: Optional[Fallback] = None
    pending: Optional[Change] = None
    # These hold for one boot.
    switched_from: Optional[Origin] = None
    named: Optional[str] = None  # the source that somebody switched to by its name
    undone: bool = False  # a reboot that is still due comes from our undo
    leaving: bool = False  # a fallback has begun, and its new source is not yet tested

    def lasting(self) -> "Record":
        lasts = self.pending is not None and self.pending.outlasts_boot
        return Record(self.persisted, self.fallback, self.pending if lasts else None)

    @property
    def wrong(self) -> List[str]:
        """The sources that were proved wrong."""
        return self.fallback.wrong if self.fallback else []

    def chosen_source(self, unit: Optional[str]) -> Optional[str]:
        """The source that somebody named or persisted. It wins over `auto`, and only a fallback outranks it."""
        chosen = self.named or (self.persisted.target if self.persisted else unit)
        return chosen if chosen and chosen not in self.wrong else None
