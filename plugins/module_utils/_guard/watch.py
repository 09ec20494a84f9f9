"""Runs the guard's rounds. A round checks the host and acts, and only then writes the log and the metrics."""

import os
from collections import Counter
from contextlib import suppress
from typing import Any, Callable, List, Optional, Tuple

from .._change.host import Host
from .._codes import Code, FindingCode
from .._diagnosis.facts import Facts
from .._display.metrics import GuardCounts, guard_metrics, host_metrics
from .._errors import TimekeepingError
from .._host.records import Guard
from .._root import Root
from .._rules import can_fall_back
from .._storage.atomic import make_directories, write_atomically
from .._storage.places import EARLIER_GUARD_STATE, GUARD_ROUND_NAME, RECORD, RUN_RECORD
from .._storage.record import load_record
from .._units.rounds import Round
from .actions import Actions
from .checks import ASK_S, Checks
from .log import Log
from .timeline import KINDS

BRIEF_ROUND_S = 3.0  # the most that a brief round takes, with a slow sweep and its wait for the RTC's tick
OVERDUE_S = 3.0  # a busy host delays a round by less


class Watch:
    def __init__(self, host: Host, settings: Guard, state_directory: str, log: Callable[[str], None]) -> None:
        self._host = host
        self._settings = settings
        self._log = Log(log)
        host.max_offset_s = settings.max_offset
        self._round_file = os.path.join(state_directory, GUARD_ROUND_NAME)
        self._checks = Checks(host, settings)
        self._actions = Actions(host, settings, self._log, is_first_of_boot=not os.path.exists(self._round_file))
        self._actions.fallbacks = _earlier_fallbacks(host.root)
        self._record = host.readable_record()
        self._record_stamp: Tuple[Any, ...] = ()
        self._rounds = 0
        self._interruptions = Counter(dict.fromkeys(KINDS, 0))
        self._interrupted_s = dict.fromkeys(KINDS, 0.0)
        self._due_at: Optional[float] = None  # an uptime
        self._obstacle_to_recording: Optional[str] = None
        self._unsaved_because: Optional[str] = None
        self._reported_facts: Optional[Facts] = None  # `_host_metrics` and the round's file were made from these
        self._host_metrics = ""
        self.metrics = ""  # of the latest round
        self.problems: List[TimekeepingError] = []  # what the latest round could not do
        self.weakness: Optional[str] = None  # what the guard could not do if a fault occurred

    @property
    def holds_unsaved_fault(self) -> bool:
        return self._actions.unsaved is not None

    def round(self) -> Facts:
        """Runs one round and returns the host's facts.

        It raises only if the host could not be checked. Other errors go to `problems`.
        """
        started = self._host.uptime()
        late_s = started - (self._due_at or started)
        self._due_at = None
        self.problems = []
        self._read_record_if_changed(started)
        facts = self._check(late_s if late_s >= OVERDUE_S else 0.0)
        acted = self._attempt(lambda: self._actions.act(facts, self._record, self._checks.order.suspects))
        self._log.flush()
        # New facts follow each change of the record, so a round without them has nothing new to save.
        may_be_unsaved = acted or self._unsaved_because or facts is not self._reported_facts
        obstacles = self._actions.save_fault() if may_be_unsaved else []
        unsaved_because = obstacles[0] if obstacles else None
        if acted or unsaved_because != self._unsaved_because:
            self._unsaved_because = unsaved_because
            self._checks.look_again()
            facts = self._check(late_s=0.0)
            self._log.flush()
        self._rounds += 1
        self._report(facts)
        # `acted` is None only if nothing was tried. False means that a try changed nothing, but it still took time.
        was_brief = self._checks.was_brief and acted is None
        ends = started + BRIEF_ROUND_S if was_brief else self._host.uptime()
        self._due_at = max(started + self._settings.interval, ends)
        return facts

    def _read_record_if_changed(self, now: float) -> None:
        """Reads the record, and checks that it can be written, if its files have changed or a minute has passed."""
        stamp = (now // ASK_S, *(_stamp_of(self._host.root.to_read(name)) for name in (RECORD, RUN_RECORD)))
        if stamp == self._record_stamp:
            return
        self._record_stamp = stamp
        self._obstacle_to_recording = self._actions.obstacle_to_recording()
        record = self._host.readable_record()
        if record != self._record:
            self._record = record
            self._checks.look_again()

    def _attempt(self, action: Callable[[], Any]) -> Any:
        """Returns the result of `action`. If that fails, it adds the error to `problems` and returns False."""
        try:
            return action()
        except TimekeepingError as problem:
            self.problems.append(problem)
            return False

    def _check(self, late_s: float) -> Facts:
        """Runs the checks, counts and logs what they found, and returns the facts."""
        facts = self._checks.run(late_s, self._unsaved_because or self._obstacle_to_recording)
        for each in self._checks.interruptions:
            self._interruptions[each.kind] += 1
            self._interrupted_s[each.kind] += each.seconds
            self._log.add(each.text)
            self._log.forget("summary")  # log the result of the new tests even if it is the same
        correctness = facts.correctness
        summary = f"Reads on {facts.current} are {facts.verdict}."
        if correctness.verdict == "wrong":
            summary = f"Time is wrong on {facts.current} ({correctness.code})."
        self._log.say("summary", summary, f"{summary} {correctness.evidence}")
        return facts

    def _report(self, facts: Facts) -> None:
        """Writes the round's file and the metrics, and notes what the guard cannot do."""
        settings = self._settings
        order = self._checks.order
        untested = order.blindness if settings.native_code else None
        blindness_message = facts.message_of(FindingCode.GUARD_BLIND)
        self.weakness = blindness_message
        if blindness_message and (untested or self._unsaved_because):
            self.problems.append(
                TimekeepingError(blindness_message, Code.UNMEASURABLE if untested else Code.UNWRITABLE)
            )
        unrecorded = self._unsaved_because or self._obstacle_to_recording
        this_round = Round(settings.interval, can_fall_back(settings), untested, unrecorded)
        if facts is not self._reported_facts or not _touch(self._round_file):
            self._attempt(lambda: _write(self._round_file, this_round.as_text(), "--state-dir"))
        if facts is not self._reported_facts:
            self._reported_facts = facts
            self._host_metrics = host_metrics(facts)
        counts = GuardCounts(
            self._rounds, self._actions.fallbacks, self._interruptions, self._interrupted_s, len(order.uncovered)
        )
        self.metrics = self._host_metrics + guard_metrics(settings.interval, counts)
        if settings.metrics:
            self._attempt(lambda: _write(str(settings.metrics), self.metrics, "--metrics"))


def _earlier_fallbacks(root: Root) -> int:
    """Returns the number of fallbacks that release 1.1.0's guard made in this boot.

    The rest of that guard's state is not read, since it is measured again.
    """
    with suppress(TimekeepingError, OSError):
        return load_record(root.path(EARLIER_GUARD_STATE), 1, lambda fields: int(fields["fallbacks"])) or 0
    return 0


def _stamp_of(path: str) -> Optional[Tuple[int, int]]:
    """Returns the file's inode and modification time, or None if they cannot be read."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_ino, status.st_mtime_ns


def _touch(path: str) -> bool:
    """Sets the file's modification time to now, and returns whether that worked."""
    try:
        os.utime(path, follow_symlinks=False)
    except OSError:
        return False
    return True


def _write(path: str, text: str, option: str) -> None:
    """Writes a file atomically. `option` is the command-line option that an error tells the user to change.

    It refuses a symlink: the directory may be node_exporter's, whose user must not be able to point root at another
    file.
    """
    try:
        if os.path.islink(path) or (os.path.exists(path) and not os.path.isfile(path)):
            raise OSError(0, "It is not a regular file")
        if option == "--state-dir" or path.startswith("/run/"):
            make_directories(os.path.dirname(path))
        write_atomically(os.path.abspath(path), text.encode("utf-8"), durable=False)
    except OSError as error:
        remedy = "Run the guard as root" if isinstance(error, PermissionError) else "Fix that"
        message = f"Cannot write {path}: {error.strerror}. {remedy}, or name another place with {option}."
        raise TimekeepingError(message, Code.UNWRITABLE) from None
