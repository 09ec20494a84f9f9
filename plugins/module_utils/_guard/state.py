"""What one round of the guard leaves for the next. It lasts for one boot, and holds nothing that an undo needs."""

import os
from typing import Any, Dict, List, NamedTuple, Optional, Sequence

from .._errors import Refusal, TimekeepingError
from .._host.records import KernelLog, LogEvent, MeasuredRate
from .._plain import plain
from .._storage.record import load_record, save_record

VERSION = 1
FILE_NAME = "guard.json"
BOOT_SWITCH_ROUNDS = 5  # a busy boot can make a test inconclusive, and tsc registers late


class CachedLog(NamedTuple):
    """The log is cached, since reading it from the journal can take seconds."""

    at: float  # uptime
    log: KernelLog


class CachedRate(NamedTuple):
    at: float
    looked_wrong: bool  # by adjtimex, at that time
    rate: Optional[MeasuredRate]
    problem: Optional[str]


class Coverage(NamedTuple):
    turn: int = 0  # decides which CPUs are tested next
    passed: Sequence[int] = ()  # those whose last test passed
    suspects: Sequence[int] = ()  # those that warped, and have not passed since


class State(NamedTuple):
    boot_id: Optional[str]
    sources: str = ""  # the current and the available ones. A change to them invalidates every measurement
    coverage: Coverage = Coverage()
    log: Optional[CachedLog] = None
    rate: Optional[CachedRate] = None
    logged: str = ""  # the summary that was printed last
    fallbacks: int = 0
    retry_at: float = 0.0  # the uptime before which no other source is tried again
    switch_rounds: int = BOOT_SWITCH_ROUNDS  # those left for the switch at boot


def load_state(directory: str, boot_id: Optional[str]) -> State:
    """Raises a Refusal if the file is damaged."""
    path = os.path.join(directory, FILE_NAME)
    try:
        state = load_record(path, VERSION, _state)
    except Refusal:
        raise Refusal(
            f"{path} was damaged, or from a newer release, and has been replaced. This round did not switch; the "
            "next one can.",
            "state_damaged",
        ) from None
    except OSError as error:
        raise unwritable(path, error, "--state-dir") from None
    return state if state and state.boot_id == boot_id else State(boot_id)


def save_state(directory: str, state: State) -> None:
    path = os.path.join(directory, FILE_NAME)
    try:
        save_record(path, VERSION, plain(state), 0o600)  # it quotes the kernel's log
    except OSError as error:
        raise unwritable(path, error, "--state-dir") from None


def unwritable(path: str, error: OSError, option: str) -> TimekeepingError:
    remedy = "Run the guard as root" if isinstance(error, PermissionError) else "Fix that"
    return TimekeepingError(
        f"Cannot write {path}: {error.strerror}. The guard does not switch until it can. {remedy}, or name another "
        f"place with {option}.",
        "unwritable",
    )


def _state(fields: Dict[str, Any]) -> State:
    coverage, log, rate = fields["coverage"], fields["log"], fields["rate"]
    return State(
        boot_id=fields["boot_id"],
        sources=_typed(fields["sources"], str),
        coverage=Coverage(_typed(coverage["turn"], int), _cpus(coverage["passed"]), _cpus(coverage["suspects"])),
        log=None if log is None else CachedLog(_typed(log["at"], float), _log(log["log"])),
        rate=None if rate is None else _rate(rate),
        logged=_typed(fields["logged"], str),
        fallbacks=_typed(fields["fallbacks"], int),
        retry_at=_typed(fields["retry_at"], float),
        switch_rounds=_typed(fields["switch_rounds"], int),
    )


def _log(fields: Dict[str, Any]) -> KernelLog:
    log = KernelLog(**fields)
    for text in (log.source, log.release, log.hypervisor, log.problem, log.current, log.cmdline, log.cpu_model):
        _typed("" if text is None else text, str)
    return log._replace(
        events=[LogEvent(_typed(event["kind"], str), _typed(event["line"], str)) for event in _typed(log.events, list)],
        earlier=[_log(boot) for boot in _typed(log.earlier, list)],
        tsc_khz=None if log.tsc_khz is None else _typed(log.tsc_khz, int),
        watchdog_details=[_typed(line, str) for line in _typed(log.watchdog_details, list)],
        foreign=[_typed(line, str) for line in _typed(log.foreign, list)],
    )


def _rate(fields: Dict[str, Any]) -> CachedRate:
    rate, problem = fields["rate"], fields["problem"]
    if rate is not None:
        rate = MeasuredRate(
            _typed(rate["ppm"], float), _typed(rate["error_ppm"], float), _typed(rate["reference"], str)
        )
    problem = None if problem is None else _typed(problem, str)
    return CachedRate(_typed(fields["at"], float), _typed(fields["looked_wrong"], bool), rate, problem)


def _cpus(value: Any) -> List[int]:
    return [_typed(cpu, int) for cpu in _typed(value, list)]


def _typed(value: Any, kind: type) -> Any:
    if not isinstance(value, kind):
        raise TypeError(f"{value!r} is not of type {kind.__name__}")
    return value
