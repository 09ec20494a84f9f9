"""One round of the guard. It checks the host and acts. Only then does it write its log, its state and its metrics."""

import os
from typing import Any, Callable, List, Optional

from .._change import fallback
from .._change.codes import Code, Outcome
from .._change.engine import Engine
from .._change.host import Host
from .._change.settings import Settings
from .._diagnosis.facts import Facts, diagnose, without_offset
from .._display.metrics import guard_metrics, host_metrics
from .._errors import Refusal, TimekeepingError
from .._host.machine import read_boot_id
from .._host.records import ClockChecks, Fallback, Guard, Observation, WarpResult
from .._host.sources import read_sources
from .._limits import RATE_DOUBT_PPM
from .._measure.checks import daemon_shows_rate
from .._measure.warp.cpus import online_cpus, reserved_cpus
from .._measure.warp.schedule import default_duration
from .._storage.atomic import write_atomically
from .._storage.places import GUARD_INSTALLED
from .coverage import after_test, next_cpus, over_rounds
from .state import CachedLog, CachedRate, State, load_state, save_state, unwritable

CACHE_S = 3600  # for the kernel's log and the measured rate
ROUTINE_TEST_S = 1.0  # a host that is too busy for this is tried again in the next round
DECIDING_TEST_S = 15.0  # on top of the usual time, for a test on which a switch depends
RETRY_S = 3600  # where every source is wrong, each try moves the host through all of them
# After these, a later round of the same boot may succeed.
_PASSING_OBSTACLES = (Code.TSC_UNPROVEN, Code.CLOCK_UNPROVEN, Code.BUSY)


class Round:
    def __init__(self, host: Host, settings: Guard, state_directory: str, log: Callable[[str], None]) -> None:
        self._host, self._settings, self._directory, self._log = host, settings, state_directory, log
        self._state = State(read_boot_id(host.root))
        self._lines: List[str] = []
        self._problems: List[TimekeepingError] = []

    def run(self, always_log: bool = False) -> Facts:
        """With `always_log` it logs its summary even if that has not changed. Raises if it could not do all its job."""
        self._attempt(self._load)
        try:
            facts = self._check(always_log)
            if self._attempt(lambda: self._act(facts)):
                facts = self._check()
        finally:
            for line in self._lines:
                self._log(line)
        self._attempt(lambda: save_state(self._directory, self._state))
        if self._settings.metrics:
            text = host_metrics(facts) + guard_metrics(facts, self._state.fallbacks)
            self._attempt(lambda: _write_metrics(str(self._settings.metrics), text))
        if self._settings.action == "fall_back" and facts.fallback:
            self._problems += (TimekeepingError(text, "unwritable") for text in fallback.make_lasting(self._host))
        for problem in self._problems:
            raise problem
        return facts

    def _attempt(self, action: Callable[[], Any]) -> Any:
        try:
            return action()
        except TimekeepingError as problem:
            self._problems.append(problem)
            return None

    def _load(self) -> None:
        self._update(switch_rounds=0)  # with no state to say so, the host may have booted long ago
        self._state = load_state(self._directory, self._state.boot_id)

    def _check(self, always_log: bool = False) -> Facts:
        seen = self._observe()
        found = self._with_rate(self._host.checker.without_wait(seen, self._warp_test()))
        facts = diagnose(seen._replace(checks=found, max_offset_s=self._settings.max_offset), self._host.front)
        time = facts.correctness
        summary = f"Reads on {facts.current} are {facts.verdict}."
        if time.verdict == "wrong":
            summary = f"Time is wrong on {facts.current} ({time.code})."
        if always_log or summary != self._state.logged:
            self._lines.append(f"{summary} {time.evidence}")
        self._update(logged=summary)
        return facts

    def _observe(self) -> Observation:
        sources = str(tuple(read_sources(self._host.root)))
        if sources != self._state.sources:
            self._update(sources=sources, coverage=self._state.coverage._replace(passed=[]), log=None, rate=None)
        cached = self._state.log
        if cached and self._is_recent(cached.at):
            return self._host.observe(cached.log)
        seen = self._host.observe()
        self._update(log=CachedLog(self._host.uptime(), seen.log))
        return seen

    def _warp_test(self) -> WarpResult:
        online = online_cpus(self._host.root)
        cpus = next_cpus(self._state.coverage, online - reserved_cpus(self._host.root))
        test = self._host.warp_test("clock", cpus=cpus or None, duration=ROUTINE_TEST_S)
        self._update(coverage=after_test(self._state.coverage, cpus, test))
        return over_rounds(self._state.coverage, online - set(test.cpus_reserved), test)

    def _with_rate(self, checks: ClockChecks) -> ClockChecks:
        cached, warped = self._state.rate, checks.warp_test and checks.warp_test.verdict == "fail"
        suspicious = checks.ntp is not None and abs(checks.ntp.rate_ppm) >= RATE_DOUBT_PPM
        if warped or daemon_shows_rate(checks):  # a measurement takes seconds
            return checks
        if cached and self._is_recent(cached.at) and (cached.looked_wrong or not suspicious):
            return checks._replace(rate=cached.rate, rate_problem=cached.problem)
        checks = self._host.checker.with_rate(checks)
        self._update(rate=CachedRate(self._host.uptime(), suspicious, checks.rate, checks.rate_problem))
        return checks

    def _is_recent(self, uptime: float) -> bool:
        return 0 <= self._host.uptime() - uptime < CACHE_S

    def _act(self, facts: Facts) -> bool:
        """Returns whether it may have moved the host. A change that somebody has yet to verify stops no fallback."""
        facts, record = without_offset(facts), fallback.readable_record(self._host)
        due = fallback.must_leave(facts) and self._host.uptime() >= self._state.retry_at
        if self._settings.action == "fall_back" and (due or record.leaving):
            return self._fall_back(facts, record.fallback if record.leaving else None)
        if record.pending:
            return bool(record.pending.request.get("by_guard")) and self._switch()
        if not (self._settings.switch and self._state.switch_rounds > 0):
            return False
        self._update(switch_rounds=self._state.switch_rounds - 1)
        # A source that somebody persisted, or chose during this boot, stays.
        chosen = facts.boot_service or facts.persisted or self._host.root.exists(GUARD_INSTALLED)
        if chosen or facts.current != facts.at_boot or facts.advice.action != "switch" or not facts.advice.fixable:
            return False
        return self._switch()

    def _fall_back(self, facts: Facts, begun: Optional[Fallback]) -> bool:
        """The new source must pass on the CPUs that warped, or on all if none did."""
        settings = self._deciding(list(self._state.coverage.suspects))
        try:
            fault = begun or fallback.confirmed_fault(self._host, facts, settings)
        except Refusal as refusal:
            self._lines.append(str(refusal))
            self._update(rate=None)
            return False
        landing = fallback.fall_back(self._host, fault, settings)
        self._lines += landing.notes
        if landing.source:
            passed = ", which passed" if landing.tested else ""
            self._lines.append(f"Two measurements agree. Switched from {facts.current} to {landing.source}{passed}.")
            self._update(fallbacks=self._state.fallbacks + 1)
        else:
            stays = fallback.NONE_PASSES.format(self._host.current())
            self._lines.append(f"{stays} The guard tries again in {RETRY_S // 60} minutes.")
            self._update(retry_at=self._host.uptime() + RETRY_S)
        self._update(rate=None, switch_rounds=0)
        return True

    def _switch(self) -> bool:
        """What `timekeeping fix` would do. It also finishes a switch that an earlier round began."""
        result = Engine(self._host, self._deciding([])).run(patience_s=0).plan.result
        if result.outcome == Outcome.CHANGED:
            self._lines.append(f"Switched to {self._host.current()}, which passed its tests.")
        else:
            self._lines.append(f"The guard did not switch, and the host is on {self._host.current()}. {result.reason}")
        if result.code not in _PASSING_OBSTACLES:
            self._update(switch_rounds=0)
        return True

    def _deciding(self, cpus: List[int]) -> Settings:
        seconds = DECIDING_TEST_S + default_duration(len(cpus) or os.cpu_count() or 1)
        return Settings(runtime=True, warp_test={"duration": seconds, "cpus": cpus or None}, by_guard=True)

    def _update(self, **changes: Any) -> None:
        self._state = self._state._replace(**changes)


def _write_metrics(path: str, text: str) -> None:
    """The directory may be node_exporter's, whose user must not be able to point root at another file."""
    try:
        if os.path.islink(path) or (os.path.exists(path) and not os.path.isfile(path)):
            raise OSError(0, "It is not a regular file")
        write_atomically(os.path.abspath(path), text.encode("utf-8"))
    except OSError as error:
        raise unwritable(path, error, "--metrics") from None
