"""Is a host healthy after a change, and can that be shown at all? Missing evidence counts as a failure."""

from typing import Iterator, List, Optional, Type

from .._diagnosis.correctness import order_by
from .._diagnosis.facts import Facts
from .._diagnosis.terms import SLOW_SOURCES, is_provable
from .._errors import Refusal, TimekeepingError
from .._host.change_record import Change, StartingPoint
from .._host.records import DEMOTIONS, Frequency, WarpResult
from .._measure.warp.cpus import online_cpus, reserved_cpus, select_cpus
from .arguments import is_our_word, unmet_arguments
from .codes import Code
from .host import Host
from .rate import require_rate_after_switch, require_running_rate
from .settings import Settings

# Two timings of 5 ms on a busy host differ by tens of percent; an emulated TSC costs several times more.
SLOWER_FACTOR = 1.5
SLOWER_MARGIN_NS = 20.0

Problems = Iterator[TimekeepingError]


def starting_point(facts: Facts) -> StartingPoint:
    return StartingPoint(facts.current, facts.verdict, facts.read_ns, facts.tsc.state, _demotions(facts))


def has_rebooted(change: Change, facts: Facts) -> bool:
    return facts.boot_id != change.boot_id


def code_of_fault(finding: Optional[str]) -> str:
    """The code of a result that this finding ends."""
    return Code.CLOCK_RATE_WRONG if finding == Code.CLOCK_RATE_WRONG else Code.TIME_RAN_BACKWARDS


def require_native_code(host: Host, settings: Settings, target: Optional[str], context: str = "") -> None:
    """For a change to `target` that depends on a warp test. `context` begins the message."""
    if settings.native_code or (target != "tsc" and settings.accept_inconclusive):
        return
    cause = f"{context}The warp test cannot run with {host.front.settings(native_code='false')}."
    if target == "tsc":
        raise Refusal(f"{cause} Nothing selects or persists tsc without that test.", Code.TSC_UNPROVEN)
    untested = host.front.settings(accept_inconclusive="true")
    raise Refusal(f"{cause} To take {target} untested, use {untested}.", Code.CLOCK_UNPROVEN)


def require_tsc_passed(host: Host, test: WarpResult, settings: Settings) -> None:
    if test.verdict == "fail":  # a measurement outranks any setting
        raise Refusal(
            f"The TSC failed the warp test, so time would run backwards on it. {test.reason} No setting overrides "
            "that: update the firmware, or move the guest to another hypervisor host.",
            Code.TSC_OUT_OF_SYNC,
        )
    if test.verdict != "pass" and not settings.accept_inconclusive:
        raise Refusal(f"The warp test was inconclusive. {test.reason} {_without_proof(host)}", Code.TSC_UNPROVEN)


def require_clock_testable(host: Host, settings: Settings) -> None:
    """On the old clocksource. Only an inconclusive result refuses: a failure is a reason to leave."""
    test = host.warp_test("clock", **settings.warp_test)
    if order_by(test) == "inconclusive":
        raise Refusal(
            f"The warp test is inconclusive here, so the change could not be verified. {test.reason} "
            + _without_proof(host),
            Code.CLOCK_UNPROVEN,
        )


def passed_where_allowed(host: Host, test: WarpResult, settings: Settings) -> bool:
    """A test that leaves CPUs out is inconclusive, even if it passes on all the others."""
    isolated = set() if settings.warp_test.get("include_isolated") else reserved_cpus(host.root)
    chosen = select_cpus(online_cpus(host.root), isolated, settings.warp_test.get("cpus")).chosen
    return test.verdict == "pass" or (test.verdict != "fail" and bool(chosen) and set(chosen) <= set(test.cpus_tested))


def require_provable(host: Host, target: Optional[str], facts: Facts) -> None:
    if not is_provable(target, facts.read_path):
        raise Refusal(
            f"Nothing could show that reads on {target} stay in the vDSO, so the change could not be verified. "
            f"{facts.message_of('proof_unavailable') or facts.evidence} Use a 64-bit Python with ctypes "
            f"{host.front.choose_python}, or persist the clocksource with no switch and no reboot.",
            Code.NO_PROOF,
        )


def require_readable_log(facts: Facts, error: Type[TimekeepingError] = TimekeepingError) -> None:
    if not facts.log_readable:
        raise error(
            "The kernel's log cannot be read, so nothing shows whether the kernel marks the TSC unstable after the "
            "change. Make /dev/kmsg or the journal readable for root.",
            Code.LOG_UNREADABLE,
        )


def verify_move(host: Host, change: Change, after: Facts, settings: Settings) -> None:
    """After a switch or a reboot."""
    verify_host(change, after)
    if change.undoes:
        return
    test = host.warp_test("clock", **settings.warp_test)
    if test.verdict == "fail":
        raise TimekeepingError(f"Time ran backwards on {change.target}. {test.reason}", Code.TIME_RAN_BACKWARDS)
    passed = test.verdict == "pass" or (change.target != "tsc" and order_by(test) == "pass")
    if not passed and not settings.accept_inconclusive:
        raise TimekeepingError(
            f"Time was not shown to run forwards on {change.target}. {test.reason}", Code.CLOCK_UNPROVEN
        )
    if change.target == "tsc" and has_rebooted(change, after):  # each boot calibrates the TSC again
        require_running_rate(host)
    elif change.tsc_frequency:
        require_rate_after_switch(host, Frequency(*change.tsc_frequency), change.before.current)


def verify_host(change: Change, after: Facts) -> None:
    for problem in _problems(change, after):
        raise problem


def verify_soak(change: Change, after: Facts) -> None:
    verify_host(change, after)
    if change.only_guards or change.undoes:
        return
    found, rebooted = after.correctness, has_rebooted(change, after)
    if found.calls_for_fallback and after.current == change.target and (change.switches or rebooted):
        code = code_of_fault(found.code)
        raise TimekeepingError(f"Time went wrong on {change.target} during the soak. {found.evidence}", code)
    if change.falls_back:  # the log may well hold the TSC's fault
        return
    require_readable_log(after)
    # A host that was moved away from a bad TSC logs the same demotion in every boot.
    if rebooted and change.target != "tsc" and change.before.tsc_state in ("demoted", "absent"):
        return
    for line in _new_demotions(change, after):
        raise TimekeepingError(f"The kernel has marked the TSC unstable since the change: '{line}'.", Code.TSC_DEMOTED)


def _without_proof(host: Host) -> str:
    accept = host.front.settings(accept_inconclusive="true")
    return f"The role takes its options in clocksource_warp_test. To continue without the proof, use {accept}."


def _problems(change: Change, after: Facts) -> Problems:
    if change.only_guards:  # it promises no source, and the guard itself may switch
        return
    rebooted = has_rebooted(change, after)
    unmet = unmet_arguments(change.boot_line, after) if rebooted and change.boot_line else []
    if unmet:
        yield TimekeepingError(
            f"After the reboot the command line {' and '.join(unmet)}. Something else decides what this host boots.",
            Code.BOOT_ARGS_NOT_APPLIED,
        )
    if not change.undoes:
        yield from _source_problems(change, after, rebooted)
    # After an undo's reboot the restored command line chooses. Slow is fine: that is how the host was.
    elif not rebooted and change.switches and after.current != change.target:
        yield TimekeepingError(f"The host is on {after.current}, and its record says {change.target}.", Code.NOT_HELD)


def _source_problems(change: Change, after: Facts, rebooted: bool) -> Problems:
    before, moved = change.before, rebooted or change.switches
    expected = change.target if moved else before.current
    if after.current != expected:
        for line in _new_demotions(change, after):
            yield TimekeepingError(
                f"The kernel marked the TSC unstable, and the host is on {after.current}: '{line}'.", Code.TSC_DEMOTED
            )
        yield TimekeepingError(f"The host should be on {expected}, and is on {after.current}.", Code.NOT_HELD)
    if expected in SLOW_SOURCES or change.falls_back:  # asked for by name, not left yet, or better than wrong time
        return
    # An argument that keeps reads slow goes only with the reboot.
    removed = change.boot_line.remove if change.boot_line and not rebooted else []
    must_be_fast = moved and all(word == "clock" or is_our_word(word) for word in removed)
    unproved = must_be_fast and after.read_path != "vdso"
    if unproved or (after.verdict != "fast" and (before.verdict == "fast" or must_be_fast)):
        yield TimekeepingError(f"Reads were not shown to stay in the vDSO. {after.evidence}", Code.NOT_FAST)
    timed = after.current != before.current and before.read_ns is not None and after.read_ns is not None
    if timed and (after.read_ns or 0) > (before.read_ns or 0) * SLOWER_FACTOR + SLOWER_MARGIN_NS:
        yield TimekeepingError(
            f"A read costs {after.read_ns:,.0f} ns on {after.current}, against {before.read_ns:,.0f} ns on "
            f"{before.current}. The hypervisor may be emulating the counter.",
            Code.DEARER,
        )


def _demotions(facts: Facts) -> List[str]:
    return [event.line for event in facts.events if event.kind in DEMOTIONS]


def _new_demotions(change: Change, after: Facts) -> List[str]:
    known = [] if has_rebooted(change, after) else change.before.demotions
    return [line for line in _demotions(after) if line not in known]
