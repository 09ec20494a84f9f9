"""The guard's rounds. Each checks the host and acts. Only then does it write its log and its metrics."""

import os
import time
from collections import Counter
from contextlib import suppress
from typing import Any, Callable, Dict, List, Optional

from .._change import fallback
from .._change.codes import Code, Outcome
from .._change.host import Host
from .._change.settings import Settings
from .._diagnosis.facts import Facts, without_offset
from .._display.metrics import GuardCounts, guard_metrics, host_metrics
from .._display.text import unix_time
from .._errors import Refusal, TimekeepingError
from .._host.records import Fallback, Guard
from .._measure.warp.cpus import online_cpus
from .._measure.warp.schedule import default_duration
from .._record.model import Record
from .._root import Root
from .._rules import can_fall_back, must_leave
from .._storage.atomic import make_directories, write_atomically
from .._storage.places import BOOT_STATE, EARLIER_GUARD_STATE, GUARD_INSTALLED, GUARD_ROUND_NAME
from .._storage.record import load_record
from .checks import Checks
from .timeline import KINDS

DECIDING_TEST_S = 15.0  # on top of the usual time, for a test on which a switch depends
RETRY_S = 3600  # where every source is wrong, each try moves the host through all of them
BOOT_S = 300  # for the switch at boot: a busy boot can make a test inconclusive, and tsc registers late
AGAIN_S = 60  # between two tries of that switch, or to confirm a rate
BRIEF_ROUND_S = 2.0  # the most that one takes, with its wait for the RTC's tick
OVERDUE_S = 3.0  # a busy host delays a round by less
# After these, a later try in the same boot may succeed.
_PASSING_OBSTACLES = (Code.TSC_UNPROVEN, Code.CLOCK_UNPROVEN, Code.BUSY)


class Watch:
    def __init__(self, host: Host, settings: Guard, state_directory: str, log: Callable[[str], None]) -> None:
        self._host, self._settings, self._log = host, settings, log
        self._round_file = os.path.join(state_directory, GUARD_ROUND_NAME)
        self._checks = Checks(host, settings)
        host.max_offset_s = settings.max_offset
        self._unrecorded: Optional[Fallback] = None  # the fault of a fallback, until it is on the disk
        self._record = host.readable_record()
        self._lines: List[str] = []
        self._logged: Dict[str, Optional[str]] = {}  # the latest on each subject
        self._rounds, self._fallbacks = 0, _earlier_fallbacks(host.root)
        self._interruptions, self._interrupted_s = Counter(dict.fromkeys(KINDS, 0)), dict.fromkeys(KINDS, 0.0)
        self._due_at: Optional[float] = None  # these are uptimes
        self._fall_back_at, self._confirm_rate_at, self._switch_at = host.uptime() + _rest_s(self._record), 0.0, 0.0
        self._switch_until = host.uptime() + BOOT_S
        if os.path.exists(self._round_file):  # it is not this boot's first guard, and a new pod changes nothing
            self._switch_until = 0.0 if host.node_sysfs else BOOT_S
        self.metrics = ""  # of the latest round
        self.problems: List[TimekeepingError] = []  # what the latest round could not do

    def round(self) -> Facts:
        """Raises only if the host could not be checked."""
        started, self.problems = self._host.uptime(), []
        late_s, self._due_at = started - (self._due_at or started), None
        record = self._host.readable_record()
        if record != self._record:
            self._record = record
            self._checks.look_again()
        facts = self._check(late_s if late_s >= OVERDUE_S else 0.0)
        acted = self._attempt(lambda: self._act(facts))
        self._flush()
        if acted:
            self._checks.look_again()
            facts = self._check(0.0)
            self._flush()
        self._rounds += 1
        self._attempt(lambda: _write(self._round_file, "", "--state-dir"))
        counts = GuardCounts(self._rounds, self._fallbacks, self._interruptions, self._interrupted_s)
        self.metrics = host_metrics(facts) + guard_metrics(self._settings.interval, counts)
        if self._settings.metrics:
            self._attempt(lambda: _write(str(self._settings.metrics), self.metrics, "--metrics"))
        self.problems += (TimekeepingError(text, "unwritable") for text in self._record_again(facts))
        ends = started + BRIEF_ROUND_S if self._checks.was_brief and acted is None else self._host.uptime()
        self._due_at = max(started + self._settings.interval, ends)
        return facts

    def _record_again(self, facts: Facts) -> List[str]:
        """Tries again to write a fault that is not yet on the disk. Returns what still stands in the way."""
        if self._unrecorded:
            obstacles = fallback.record_fault(self._host, self._unrecorded)
            if self._host.readable_record().fallback or not obstacles:  # from then on, the record says what to write
                self._unrecorded = None
            return obstacles
        return fallback.make_lasting(self._host) if can_fall_back(self._settings) and facts.fallback else []

    def _attempt(self, action: Callable[[], Any]) -> Any:
        try:
            return action()
        except TimekeepingError as problem:
            self.problems.append(problem)
            return False

    def _check(self, late_s: float) -> Facts:
        facts = self._checks.run(late_s)
        for each in self._checks.interruptions:
            self._interruptions[each.kind] += 1
            self._interrupted_s[each.kind] += each.seconds
            self._lines.append(each.text)
            self._logged.clear()  # what the new tests show is news
        found, summary = facts.correctness, f"Reads on {facts.current} are {facts.verdict}."
        if found.verdict == "wrong":
            summary = f"Time is wrong on {facts.current} ({found.code})."
        self._say("summary", summary, f"{summary} {found.evidence}")
        return facts

    def _say(self, subject: str, gist: Optional[str], line: str) -> None:
        if self._logged.get(subject) != gist:
            self._lines.append(line)
        self._logged[subject] = gist

    def _flush(self) -> None:
        lines, self._lines = self._lines, []
        for line in lines:
            self._log(line)

    def _act(self, facts: Facts) -> Optional[bool]:
        """Returns whether it may have moved the host, or None if there was nothing to try.

        A change that somebody has yet to verify stops no fallback.
        """
        facts, now = without_offset(facts), self._host.uptime()
        record = self._host.readable_record()  # after the source, since a run clears a fault before it selects tsc
        for_node = bool(self._host.node_sysfs)
        if for_node and any(map(self._host.root.exists, (f"{BOOT_STATE}/{GUARD_ROUND_NAME}", EARLIER_GUARD_STATE))):
            self._say("node", "guarded", "The node runs a guard of its own, so this one only reports.")
            return None
        if can_fall_back(self._settings):
            known = record.fallback or self._unrecorded
            may_try = now >= self._fall_back_at
            if known and (
                record.leaving
                or (may_try and must_leave(known, facts.current, facts.available, facts.platform.runs_guests))
            ):
                return self._fall_back(facts, known)
            awaits_rate = facts.correctness.code == Code.CLOCK_RATE_WRONG and now < self._confirm_rate_at
            if fallback.is_measured_wrong(facts) and may_try and not awaits_rate:
                return self._fall_back(facts, None)
        if facts.correctness.verdict != "wrong":
            self._logged.pop("unconfirmed", None)
        if record.pending:
            return self._switch() if record.pending.request.get("by_guard") else None
        if not (self._settings.switch and self._switch_at <= now < self._switch_until):
            return None
        # A source that somebody persisted, or chose during this boot, stays.
        chosen = facts.boot_service or facts.persisted or self._host.root.exists(GUARD_INSTALLED)
        chosen = chosen or (facts.current != facts.at_boot and not for_node)
        return None if chosen or facts.advice.action != "switch" or not facts.advice.fixable else self._switch()

    def _fall_back(self, facts: Facts, begun: Optional[Fallback]) -> bool:
        """The new source must pass on the CPUs that warped, or on all if none did."""
        host = self._host
        settings = self._deciding(sorted(online_cpus(host.root).intersection(self._checks.coverage.suspects)))
        try:
            fault = begun or fallback.confirmed_fault(host, facts, settings)
        except Refusal as refusal:
            self._say("unconfirmed", facts.correctness.code, str(refusal))
            self._confirm_rate_at = host.uptime() + AGAIN_S
            return False
        landing = fallback.fall_back(host, fault, settings)
        self._lines += landing.notes
        self._unrecorded = None if host.readable_record().fallback else landing.fault
        if landing.fault.source:
            passed = ", which passed" if landing.tested else ""
            why = f"The time was proved wrong at {fault.at}." if begun else "Two measurements agree."
            self._lines.append(f"{why} Switched from {facts.current} to {landing.fault.source}{passed}.")
            self._fallbacks += 1
        else:
            stays = fallback.NONE_PASSES.format(host.current())
            self._lines.append(f"{stays} The guard tries again in {RETRY_S // 60} minutes.")
            self._fall_back_at = host.uptime() + RETRY_S
        self._switch_until = 0.0
        return True

    def _switch(self) -> bool:
        """What `timekeeping fix` would do. It also finishes a switch that an earlier guard began."""
        from .._change.engine import Engine  # late, since it takes megabytes, and few guards ever switch

        result = Engine(self._host, self._deciding([])).run(patience_s=0).plan.result
        if result.outcome == Outcome.CHANGED:
            self._lines.append(f"Switched to {self._host.current()}, which passed its tests.")
        else:
            stays = f"The guard did not switch, and the host is on {self._host.current()}."
            self._say("switch", result.code, f"{stays} {result.reason}")
        self._switch_at = self._host.uptime() + AGAIN_S
        if result.code not in _PASSING_OBSTACLES:
            self._switch_until = 0.0
        return True

    def _deciding(self, cpus: List[int]) -> Settings:
        seconds = DECIDING_TEST_S + default_duration(len(cpus) or os.cpu_count() or 1)
        return Settings(
            runtime=True,
            warp_test={"duration": seconds, "cpus": cpus or None},
            max_offset=self._settings.max_offset,
            by_guard=True,
        )


def _earlier_fallbacks(root: Root) -> int:
    """Of what release 1.1.0's guard kept in this boot, all but this count is measured again."""
    with suppress(TimekeepingError, OSError):
        return load_record(root.path(EARLIER_GUARD_STATE), 1, lambda fields: int(fields["fallbacks"])) or 0
    return 0


def _rest_s(record: Record) -> float:
    """What is left of the pause after a fallback that found no source, for a guard that has started since."""
    left = record.fallback
    tried_at = unix_time(left.at) if left and left.source is None and len(left.wrong) > 1 else None
    return 0.0 if tried_at is None else max(0.0, RETRY_S - abs(time.time() - tried_at))


def _write(path: str, text: str, option: str) -> None:
    """The directory may be node_exporter's, whose user must not be able to point root at another file."""
    try:
        if os.path.islink(path) or (os.path.exists(path) and not os.path.isfile(path)):
            raise OSError(0, "It is not a regular file")
        if option == "--state-dir" or path.startswith("/run/"):
            make_directories(os.path.dirname(path))
        write_atomically(os.path.abspath(path), text.encode("utf-8"), durable=False)
    except OSError as error:
        remedy = "Run the guard as root" if isinstance(error, PermissionError) else "Fix that"
        message = f"Cannot write {path}: {error.strerror}. {remedy}, or name another place with {option}."
        raise TimekeepingError(message, "unwritable") from None
