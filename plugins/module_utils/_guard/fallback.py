"""Takes a host off a TSC that two measurements prove wrong, as the kernel's watchdog would have."""

import time
from typing import Callable, NamedTuple, Optional, Sequence

from .._diagnosis.facts import Facts
from .._diagnosis.terms import TSC_SOURCES, fallback_candidates
from .._display.text import TIME_FORMAT
from .._errors import TimekeepingError
from .._host.records import Fallback
from .._host.undo_records import FALLBACK_RECORD
from .._switching.examiner import NONE_OFFERED, NONE_PASSES
from .._switching.persist_record import set_fallback
from .._switching.tsc_rate import RATE_WRONG, require_running_rate
from .host import GuardedHost
from .verify import Inconclusive, require_clock_passes

# Each try moves the host to other sources and back, so it is not repeated in every round.
RETRY_S = 300
RETRY_AFTER_FAILURES_S = 3600


class FallbackAttempt(NamedTuple):
    moved: bool
    retry_s: float = 0.0


def fall_back(host: GuardedHost, facts: Facts, suspects: Sequence[int], log: Callable[[str], None]) -> FallbackAttempt:
    """`suspects` are the CPUs that warped. The new source must pass on those, or on all if none is named."""
    found, candidates = facts.correctness, fallback_candidates(facts.available)
    if not candidates:
        log(NONE_OFFERED)
        return FallbackAttempt(False, RETRY_AFTER_FAILURES_S)
    if not _is_confirmed(host, found.code, suspects):
        log("A second measurement did not confirm that, so the host stays on tsc.")
        return FallbackAttempt(False)

    # The record is written first, so that no switch goes unrecorded.
    _record(host, Fallback(str(found.code), found.evidence, time.strftime(TIME_FORMAT, time.gmtime())))
    retry_s = RETRY_AFTER_FAILURES_S
    try:
        for name in candidates:
            problem = _try_source(host, name, suspects)
            if problem is None:
                returns = " The next boot returns to tsc." * (
                    facts.at_boot in TSC_SOURCES or facts.boot_service == "tsc"
                )
                log(f"A second measurement confirmed that. Switched from tsc to {name}, which passed.{returns}")
                return FallbackAttempt(True)
            log(f"{name} was tried in place of tsc, and rejected. {problem}")
            retry_s = RETRY_S if isinstance(problem, Inconclusive) else retry_s
        host.switch(str(facts.current))
    finally:
        if host.kernel.current() == facts.current:
            _record(host, facts.fallback)
    log(f"{NONE_PASSES} The guard tries again in {retry_s // 60} minutes.")
    return FallbackAttempt(False, retry_s)


def _is_confirmed(host: GuardedHost, code: Optional[str], suspects: Sequence[int]) -> bool:
    if code == RATE_WRONG:
        return host.facts(rate=True).correctness.proved
    return host.warp_test("clock", suspects or None).verdict == "fail"


def _try_source(host: GuardedHost, name: str, suspects: Sequence[int]) -> Optional[TimekeepingError]:
    """A source can be tested only while it runs."""
    try:
        host.switch(name)
        require_clock_passes(host, suspects)
        require_running_rate(host)
    except TimekeepingError as problem:
        return problem
    return None


def _record(host: GuardedHost, fallback: Optional[Fallback]) -> None:
    try:
        set_fallback(host.root, fallback, dry_run=False)
    except OSError as error:
        raise TimekeepingError(
            f"Cannot write /{FALLBACK_RECORD}: {error.strerror}. The guard makes no switch that it cannot record, so "
            "the time stays wrong until you fix that.",
            "unwritable",
        ) from None
