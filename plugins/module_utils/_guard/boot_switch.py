"""Early in a boot, makes the switch that the role would with `clocksource_name: auto`, after the same tests."""

from typing import Callable, Optional

from .._diagnosis.facts import Facts
from .._errors import TimekeepingError
from .._switching.examiner import slower_reads
from .._switching.tsc_rate import Frequency, frequency_from, require_rate_after_switch, require_rate_before_move
from .host import GuardedHost
from .verify import Inconclusive, require_clock_passes


def switch_at_boot(host: GuardedHost, facts: Facts, log: Callable[[str], None]) -> bool:
    """Returns False if a later round should try again."""
    old, target = str(facts.current), str(facts.advice.target)
    try:
        unchecked_frequency = _test_before(host, facts, target)
        host.switch(target)
        try:
            _verify(host, facts, target, unchecked_frequency)
        except (TimekeepingError, OSError):
            host.switch(old)
            raise
    except TimekeepingError as problem:
        log(f"The guard did not switch to {target}, and the host is on {host.kernel.current()}. {problem}")
        return not isinstance(problem, Inconclusive)
    log(f"Switched from {old} to {target}, which passed the warp test. {facts.evidence}")
    return True


def _test_before(host: GuardedHost, facts: Facts, target: str) -> Optional[Frequency]:
    """Returns the TSC's frequency if its rate can be checked only after the switch."""
    if facts.read_path is None:
        raise TimekeepingError("The path of a clock read is unknown here, so a switch could not be verified.")
    test = host.warp_test("tsc" if target == "tsc" else "clock")
    if test.verdict == "inconclusive":
        raise Inconclusive(f"The warp test was inconclusive. {test.reason}")
    if target != "tsc":
        return None
    if test.verdict != "pass":
        raise TimekeepingError(f"The TSC failed the warp test. {test.reason}")
    measured = frequency_from(test, facts)
    return None if require_rate_before_move(host, facts, measured) else measured


def _verify(host: GuardedHost, before: Facts, target: str, unchecked_frequency: Optional[Frequency]) -> None:
    after = host.facts()
    if (after.current, after.read_path, after.verdict) != (target, "vdso", "fast"):
        raise TimekeepingError(f"Reads were not shown to stay in the vDSO. {after.evidence}")
    slower = slower_reads(before.current, before.read_ns, after)
    if slower:
        raise TimekeepingError(slower)
    require_clock_passes(host)
    if unchecked_frequency:
        require_rate_after_switch(host, unchecked_frequency, before.current)
