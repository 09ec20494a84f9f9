"""The types of the record: what the host is set to use, what was proved wrong, and which change is unverified.

See _change/README.md.
"""

from typing import Any, Dict, List, NamedTuple, Optional

from .._host.records import Fallback, Guard
from .._rules import chosen_source

# Adding a field with a default needs no new version. So the guard of an earlier release can still record a fallback.
VERSION = 1

# The parts of a host that a change can set. Each is a field of `Setup`.
SOURCE = "source"
PERSISTED = "persisted"
UNIT = "unit"
ARGUMENTS = "arguments"
FALLBACK = "fallback"
GUARD = "guard"


class Kind:
    """What a change is for. That decides what a failure and an interruption do to it."""

    MOVE = "move"  # a switch, or persisting a source
    GUARD = "guard"  # the guard, the boot service or the record of a fault, with no move
    TRIAL = "trial"  # a comparison's switch, which is always taken back
    UNDO = "undo"
    FALLBACK = "fallback"
    ALL = (MOVE, GUARD, TRIAL, UNDO, FALLBACK)


class Stage:
    """What is being done to a change, or is due next."""

    BEFORE_CHANGE = "before_change"
    APPLY = "apply"
    REBOOT = "reboot"  # the hook before the reboot, and then the reboot
    VERIFY = "verify"
    AFTER_REBOOT = "after_reboot"
    AFTER_CHANGE = "after_change"
    SOAK = "soak"
    CLOSED = "closed"  # it is no longer on record
    ROLL_BACK = "roll_back"
    IN_ORDER = (BEFORE_CHANGE, APPLY, REBOOT, VERIFY, AFTER_REBOOT, AFTER_CHANGE, SOAK, CLOSED)
    ALL = (*IN_ORDER, ROLL_BACK)


class Origin(NamedTuple):
    """A clocksource that the host can return to."""

    source: str
    override: str  # what to write to get it back; empty clears the override


class Selection(NamedTuple):
    """The running clocksource, and what the record says of it during this boot."""

    choice: Origin
    switched_from: Optional[Origin] = None
    named: Optional[str] = None


class PersistedSource(NamedTuple):
    """The clocksource that was made to last across reboots, and how that was done."""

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
    """An edit of the kernel arguments, or the undo of one.

    Without `line`, it undoes the edit that has this `id`. Without both, it undoes all of our edits.
    """

    id: Optional[str] = None
    line: Optional[BootLine] = None
    allow_sealed: bool = False


class Setup(NamedTuple):
    """The value of each part of a host that a change can set."""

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
    drained_for_change: bool = False  # the hook before the change may have taken the host out of service
    cause: Optional[RollbackCause] = None  # why it is being rolled back; None while it goes ahead
    approval: Optional[str] = None  # the fingerprint of what an approved plan lists for this host
    kind: str = ""
    stage: str = ""

    @property
    def switches(self) -> bool:
        """Whether the change sets the running clocksource."""
        return SOURCE in self.parts

    @property
    def is_being_rolled_back(self) -> bool:
        return self.cause is not None

    @property
    def is_move_going_ahead(self) -> bool:
        """Whether this is a move that is not being rolled back."""
        return self.kind == Kind.MOVE and not self.is_being_rolled_back

    @property
    def may_be_drained(self) -> bool:
        """Whether a hook may have taken the host out of service, and no hook has brought it back yet."""
        return self.drained or self.drained_for_change

    @property
    def outlasts_boot(self) -> bool:
        """Returns whether this change must be recorded on the disk, and not only in /run.

        The guard and the boot service need no such record, because their files show what is installed.
        """
        has_part_that_needs_record = not set(self.parts) <= {SOURCE, GUARD, UNIT}
        return self.reboot_required or self.may_be_drained or has_part_that_needs_record


class Record(NamedTuple):
    persisted: Optional[PersistedSource] = None
    fallback: Optional[Fallback] = None
    pending: Optional[Change] = None
    # These hold for one boot.
    switched_from: Optional[Origin] = None
    named: Optional[str] = None  # the source that somebody switched to by its name
    undone: bool = False  # a reboot that is still due comes from our undo
    leaving: bool = False  # a fallback has begun, and its new source is not yet tested
    shared_rate_ppm: Optional[float] = None  # a fallback found this wrong rate on two sources, and so went back

    @property
    def has_unfinished_fallback(self) -> bool:
        """Whether a fallback has begun, and its new source is not yet tested. Hosts store this as `leaving`."""
        return self.leaving

    def lasting(self) -> "Record":
        """Returns the part of the record that must survive a reboot."""
        lasts = self.pending is not None and self.pending.outlasts_boot
        return Record(self.persisted, self.fallback, self.pending if lasts else None)

    @property
    def wrong(self) -> List[str]:
        """Returns the sources that were proved wrong."""
        return self.fallback.wrong if self.fallback else []

    def chosen_source(self, unit: Optional[str]) -> Optional[str]:
        """Returns the source that somebody named or persisted. `unit` is that of the boot service."""
        return chosen_source(self.named, self.persisted.target if self.persisted else None, unit, self.fallback)
