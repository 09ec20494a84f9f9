"""What one round of the guard leaves for the next. It lasts for one boot, and holds nothing that an undo needs."""

import os
from typing import NamedTuple, Optional, Sequence

from .._errors import Refusal, TimekeepingError
from .._host.records import KernelLog, MeasuredRate
from .._plain import plain
from .._storage.places import GUARD_STATE_NAME
from .._storage.record import load_record, save_record, typed

VERSION = 1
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
    path = os.path.join(directory, GUARD_STATE_NAME)
    try:
        state = load_record(path, VERSION, lambda fields: typed(State, fields))
    except Refusal:
        raise Refusal(f"{path} was damaged, or from a newer release, and has been replaced.", "state_damaged") from None
    except OSError as error:
        raise unwritable(path, error, "--state-dir") from None
    return state if state and state.boot_id == boot_id else State(boot_id)


def save_state(directory: str, state: State) -> None:
    path = os.path.join(directory, GUARD_STATE_NAME)
    try:
        save_record(path, VERSION, plain(state), 0o600)  # it quotes the kernel's log
    except OSError as error:
        raise unwritable(path, error, "--state-dir") from None


def unwritable(path: str, error: OSError, option: str) -> TimekeepingError:
    remedy = "Run the guard as root" if isinstance(error, PermissionError) else "Fix that"
    return TimekeepingError(
        f"Cannot write {path}: {error.strerror}. {remedy}, or name another place with {option}.",
        "unwritable",
    )
