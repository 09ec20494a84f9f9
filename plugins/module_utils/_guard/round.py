"""One round of the guard. It checks the host, saves what it found, and only then acts."""

import os
from typing import Callable, Optional

from .._diagnosis.facts import Facts, diagnose
from .._display.metrics import guard_metrics, host_metrics
from .._errors import Refusal
from .._host.machine import read_boot_id
from .._host.records import ClockChecks, Guard, Observation, WarpResult
from .._measure.checks import rate_looks_wrong
from .._measure.warp.cpus import isolated_cpus, online_cpus
from .._storage.atomic import make_directories, write_atomically
from .._storage.lock import locked
from .._storage.places import BOOT_PENDING, GUARD_INSTALLED, LASTING_PENDING
from .._storage.record import typed
from .._switching.examiner import tsc_is_proved_wrong
from .coverage import after_test, next_cpus, over_rounds
from .host import LOCK_TIMEOUT_S, ROUTINE_TEST_S, GuardedHost
from .state import CachedLog, CachedRate, State, load_state, save_state, unwritable

CACHE_S = 3600  # for the kernel's log and the measured rate


class Round:
    def __init__(self, host: GuardedHost, settings: Guard, state_directory: str, log: Callable[[str], None]) -> None:
        self._host, self._settings, self._directory, self._log = host, settings, state_directory, log
        self._state = State(read_boot_id(host.root))

    def run(self, always_log: bool = False) -> Facts:
        """With `always_log` it logs its summary even if that has not changed."""
        try:
            make_directories(self._directory)
            os.listdir(self._directory)
        except OSError as error:
            raise unwritable(self._directory, error, "--state-dir") from None
        with locked(self._directory, LOCK_TIMEOUT_S):
            damage = self._load()
            facts = self._check(always_log)
            if damage:
                raise damage
            return self._act(facts)

    def _load(self) -> Optional[Refusal]:
        try:
            self._state = load_state(self._directory, self._state.boot_id)
        except Refusal as damage:
            self._state = self._state._replace(switch_rounds=0)  # the host may have booted long ago
            return damage
        return None

    def _check(self, always_log: bool = False) -> Facts:
        seen = self._observe()
        if not self._role_change_is_pending():
            seen = seen._replace(checks=self._with_rate(self._with_warp_test(seen)))
        facts = diagnose(seen)
        self._summarize(facts, always_log)
        save_state(self._directory, self._state)
        if self._settings.metrics:
            _write_metrics(self._settings.metrics, host_metrics(facts) + guard_metrics(facts, self._state.fallbacks))
        return facts

    def _observe(self) -> Observation:
        sources = str(tuple(self._host.kernel.sources()))
        if sources != self._state.sources:
            coverage = self._state.coverage._replace(passed=[])
            self._state = self._state._replace(sources=sources, coverage=coverage, log=None, rate=None)
        cached = self._state.log
        if cached and self._is_recent(cached.at):
            return self._host.observe(cached.log)
        seen = self._host.observe()
        self._state = self._state._replace(log=CachedLog(self._host.uptime(), seen.log))
        return seen

    def _with_warp_test(self, seen: Observation) -> ClockChecks:
        online = online_cpus(self._host.root)
        cpus = next_cpus(self._state.coverage, online - isolated_cpus(self._host.root))
        test = self._host.run_warp_test("clock", cpus or None, ROUTINE_TEST_S)
        self._state = self._state._replace(coverage=after_test(self._state.coverage, cpus, test))
        return self._host.with_warp_test(seen, typed(WarpResult, over_rounds(self._state.coverage, online, test)))

    def _with_rate(self, checks: ClockChecks) -> ClockChecks:
        """Uses the time daemon's figure. If there is none, or it looks wrong, it measures against a second clock."""
        suspicious, cached = rate_looks_wrong(checks), self._state.rate
        if checks.ntp and checks.ntp.synchronized and not suspicious:
            return checks
        if cached and self._is_recent(cached.at) and (cached.looked_wrong or not suspicious):
            return checks._replace(rate=cached.rate, rate_problem=cached.problem)
        checks = self._host.with_rate(checks)
        self._state = self._state._replace(
            rate=CachedRate(self._host.uptime(), suspicious, checks.rate, checks.rate_problem)
        )
        return checks

    def _is_recent(self, uptime: float) -> bool:
        return 0 <= self._host.uptime() - uptime < CACHE_S

    def _role_change_is_pending(self) -> bool:
        """Checks only that a record exists, so that a damaged one counts too."""
        return self._host.root.exists(BOOT_PENDING) or self._host.root.exists(LASTING_PENDING)

    def _summarize(self, facts: Facts, always_log: bool) -> None:
        summary = details = f"Reads on {facts.current} are {facts.verdict}."
        if self._role_change_is_pending():
            summary = details = f"{summary} The guard waits, since a change of the role is not yet verified."
        elif facts.correctness.verdict == "wrong":
            summary = f"Time is wrong on {facts.current} ({facts.correctness.code})."
            details = f"{summary} {facts.correctness.evidence}"
        else:
            details = f"{summary} {facts.correctness.evidence}"
        if always_log or summary != self._state.logged:
            self._log(details)
        self._state = self._state._replace(logged=summary)

    def _act(self, facts: Facts) -> Facts:
        falls_back = self._settings.action == "fall_back" and tsc_is_proved_wrong(facts)
        falls_back = falls_back and self._host.uptime() >= self._state.retry_at
        if not (falls_back or self._switches_at_boot(facts)):
            return facts
        with self._host.exclusively():
            if self._role_change_is_pending() or self._host.kernel.current() != facts.current:
                return facts
            self._host.kernel.require_writable()
            if falls_back:
                self._fall_back(facts)
            else:
                self._switch(facts)
        return self._check()

    def _switches_at_boot(self, facts: Facts) -> bool:
        if not (self._settings.switch and self._state.switch_rounds > 0):
            return False
        self._update(switch_rounds=self._state.switch_rounds - 1)
        # A source that somebody chose during this boot stays.
        untouched = facts.current == facts.at_boot and not self._host.root.exists(GUARD_INSTALLED)
        return untouched and facts.advice.action == "switch" and facts.advice.fixable

    def _fall_back(self, facts: Facts) -> None:
        from .fallback import RETRY_S, fall_back  # imported late: the tool compiles every import on every run

        self._update(retry_at=self._host.uptime() + RETRY_S)  # in case it ends in an error
        attempt = fall_back(self._host, facts, self._state.coverage.suspects, self._log)
        retry_at = self._host.uptime() + attempt.retry_s
        self._update(fallbacks=self._state.fallbacks + attempt.moved, retry_at=retry_at, rate=None, switch_rounds=0)

    def _switch(self, facts: Facts) -> None:
        from .boot_switch import switch_at_boot

        rounds = self._state.switch_rounds
        self._update(switch_rounds=0)
        if not switch_at_boot(self._host, facts, self._log):
            self._update(switch_rounds=rounds)

    def _update(self, **changes: object) -> None:
        self._state = self._state._replace(**changes)  # type: ignore[arg-type]
        save_state(self._directory, self._state)


def _write_metrics(path: str, text: str) -> None:
    """The directory may be node_exporter's, whose user must not be able to point root at another file."""
    try:
        if os.path.islink(path) or (os.path.exists(path) and not os.path.isfile(path)):
            raise OSError(0, "It is not a regular file")
        write_atomically(os.path.abspath(path), text.encode("utf-8"))
    except OSError as error:
        raise unwritable(path, error, "--metrics") from None
