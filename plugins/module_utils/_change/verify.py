"""Verifies that a host is healthy after a change. Missing evidence counts as a failure."""

from typing import Iterator, List

from .._codes import Code
from .._diagnosis.facts import Facts
from .._diagnosis.observed_host import SLOW_SOURCES
from .._errors import TimekeepingError
from .._host.records import Frequency
from .._record.model import Change, Kind
from .._rules import warp_verdict
from .arguments import is_our_word, unmet_arguments
from .evidence import demotions, require_readable_log
from .host import Host
from .outcomes import code_of_fault
from .settings import Settings
from .tsc_rate import require_rate_after_switch, require_running_rate

# Two timings of 5 ms on a busy host differ by tens of percent; an emulated TSC costs several times more.
SLOWER_FACTOR = 1.5
SLOWER_MARGIN_NS = 20.0

Problems = Iterator[TimekeepingError]


def has_rebooted(change: Change, facts: Facts) -> bool:
    return facts.boot_id != change.boot_id


def verify_move(host: Host, change: Change, after: Facts, settings: Settings) -> None:
    """Verifies a host after a switch or a reboot: its source, its speed, and the order and the rate of its time."""
    verify_host(change, after)
    if change.kind == Kind.UNDO:
        return
    test = host.warp_test("clock", settings.warp_test)
    if test.verdict == "fail":
        raise TimekeepingError(f"Time ran backwards on {change.target}. {test.reason}", Code.TIME_RAN_BACKWARDS)
    if warp_verdict(test, change.target, settings.warp_test) != "pass" and not settings.accept_inconclusive:
        raise TimekeepingError(
            f"Time was not shown to run forwards on {change.target}. {test.reason}", Code.CLOCK_UNPROVEN
        )
    if change.target == "tsc" and has_rebooted(change, after):  # each boot calibrates the TSC again
        require_running_rate(host)
    elif change.tsc_frequency:
        require_rate_after_switch(host, Frequency(*change.tsc_frequency), change.before.current, settings.warp_test)


def verify_host(change: Change, after: Facts) -> None:
    """Raises the first problem that the facts show after the change. It measures nothing."""
    for problem in _problems(change, after):
        raise problem


def verify_soak(change: Change, after: Facts) -> None:
    """Verifies a host at the end of the soak. It also raises if the time went wrong or the TSC was demoted since."""
    verify_host(change, after)
    if change.kind in (Kind.GUARD, Kind.UNDO):
        return
    correctness = after.correctness
    rebooted = has_rebooted(change, after)
    has_moved_to_target = after.current == change.target and (change.switches or rebooted)
    if correctness.calls_for_fallback and has_moved_to_target:
        code = code_of_fault(correctness.code)
        raise TimekeepingError(f"Time went wrong on {change.target} during the soak. {correctness.evidence}", code)
    if change.kind == Kind.FALLBACK:  # the log may well hold the TSC's fault
        return
    require_readable_log(after)
    # A host that was moved away from a bad TSC logs the same demotion in every boot.
    avoids_bad_tsc = change.target != "tsc" and change.before.tsc_state in ("demoted", "absent")
    if rebooted and avoids_bad_tsc:
        return
    for line in _new_demotions(change, after):
        raise TimekeepingError(f"The kernel has marked the TSC unstable since the change: '{line}'.", Code.TSC_DEMOTED)


def _problems(change: Change, after: Facts) -> Problems:
    """Yields an error for each way in which the host differs from what the change should have made it."""
    if change.kind == Kind.GUARD:  # it promises no source, and the guard itself may switch
        return
    rebooted = has_rebooted(change, after)
    unmet = unmet_arguments(change.boot_line, after) if rebooted and change.boot_line else []
    if unmet:
        yield TimekeepingError(
            f"After the reboot the command line {' and '.join(unmet)}. Something else decides what this host boots.",
            Code.BOOT_ARGS_NOT_APPLIED,
        )
    if change.kind != Kind.UNDO:
        yield from _source_problems(change, after, rebooted)
    # After an undo's reboot the restored command line chooses. Slow is fine: that is how the host was.
    elif not rebooted and change.switches and after.current != change.target:
        yield TimekeepingError(f"The host is on {after.current}, and its record says {change.target}.", Code.NOT_HELD)


def _source_problems(change: Change, after: Facts, rebooted: bool) -> Problems:
    """Yields an error if the host is on another source than expected, or if its reads are slow or cost more."""
    before = change.before
    moved = rebooted or change.switches
    expected = change.target if moved else before.current
    if after.current != expected:
        for line in _new_demotions(change, after):
            yield TimekeepingError(
                f"The kernel marked the TSC unstable, and the host is on {after.current}: '{line}'.", Code.TSC_DEMOTED
            )
        yield TimekeepingError(f"The host should be on {expected}, and is on {after.current}.", Code.NOT_HELD)
    # Slow reads are no failure on a slow source that was named or is not left yet, or after a fallback from wrong time.
    if expected in SLOW_SOURCES or change.kind == Kind.FALLBACK:
        return
    # An argument that keeps reads slow goes only with the reboot.
    words_awaiting_removal = change.boot_line.remove if change.boot_line and not rebooted else []
    # Neither the obsolete clock= argument nor one of ours keeps reads slow.
    slowing_argument_remains = any(word != "clock" and not is_our_word(word) for word in words_awaiting_removal)
    must_be_fast = moved and not slowing_argument_remains
    lacks_vdso_proof = must_be_fast and after.read_path != "vdso"
    should_be_fast = must_be_fast or before.verdict == "fast"
    if lacks_vdso_proof or (should_be_fast and after.verdict != "fast"):
        yield TimekeepingError(f"Reads were not shown to stay in the vDSO. {after.evidence}", Code.NOT_FAST)
    has_cost_of_both_sources = (
        after.current != before.current and before.read_ns is not None and after.read_ns is not None
    )
    if has_cost_of_both_sources and (after.read_ns or 0) > (before.read_ns or 0) * SLOWER_FACTOR + SLOWER_MARGIN_NS:
        yield TimekeepingError(
            f"A read costs {after.read_ns:,.0f} ns on {after.current}, against {before.read_ns:,.0f} ns on "
            f"{before.current}. The hypervisor may be emulating the counter.",
            Code.DEARER,
        )


def _new_demotions(change: Change, after: Facts) -> List[str]:
    """Returns the log lines in which the kernel has marked the TSC unstable since the change began."""
    earlier_demotions = [] if has_rebooted(change, after) else change.before.demotions
    return [line for line in demotions(after) if line not in earlier_demotions]
