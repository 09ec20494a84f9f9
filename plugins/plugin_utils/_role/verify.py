"""Is a host healthy after a change, and can that be shown at all? Missing evidence counts as a failure."""

from collections.abc import Iterator

from ...module_utils._diagnosis.facts import Facts
from ...module_utils._diagnosis.terms import SLOW_SOURCES
from ...module_utils._errors import Refusal, TimekeepingError
from ...module_utils._switching.examiner import WarpTest, slower_reads
from .arguments import is_role_word, unmet_arguments
from .change import PendingChange, demotions_of
from .codes import Code
from .settings import Settings

WITHOUT_PROOF = (
    "Its options go in clocksource_warp_test; clocksource_accept_inconclusive=true continues without the proof."
)

Problems = Iterator[TimekeepingError]


def require_native_code(settings: Settings, target: str | None, context: str = "") -> None:
    """For a change to `target` that depends on a warp test. `context` begins the message."""
    if settings.native_code or (target != "tsc" and settings.accept_inconclusive):
        return
    cause = f"{context}The warp test cannot run, since clocksource_native_code is false. Set it to true for this run."
    if target == "tsc":
        raise Refusal(f"{cause} No variable selects or persists tsc without that test.", Code.TSC_UNPROVEN)
    raise Refusal(f"{cause} To use {target} untested, set clocksource_accept_inconclusive=true.", Code.CLOCK_UNPROVEN)


def require_tsc_passed(test: WarpTest, settings: Settings) -> None:
    if test.verdict == "fail":  # a measurement outranks any variable
        raise Refusal(
            f"The TSC failed the warp test, so time would run backwards on it. {test.reason} No variable overrides "
            "that: update the firmware, or move the guest to another hypervisor host.",
            Code.TSC_OUT_OF_SYNC,
        )
    if test.verdict != "pass" and not settings.accept_inconclusive:
        raise Refusal(f"The warp test was inconclusive. {test.reason} {WITHOUT_PROOF}", Code.TSC_UNPROVEN)


def require_clock_testable(test: WarpTest) -> None:
    """`test` ran on the old clocksource. Only an inconclusive result refuses: a failure is a reason to leave."""
    if test.verdict == "inconclusive":
        raise Refusal(
            f"The warp test is inconclusive here, so the change could not be verified. {test.reason} {WITHOUT_PROOF}",
            Code.CLOCK_UNPROVEN,
        )


def require_provable(target: str | None, facts: Facts) -> None:
    if target not in SLOW_SOURCES and facts.read_path is None:
        raise Refusal(
            f"Nothing could show that reads on {target} stay in the vDSO, so the change could not be verified. "
            f"{facts.message_of('proof_unavailable') or facts.evidence} Name a 64-bit Python with ctypes in "
            "ansible_python_interpreter, or persist the clocksource with no switch and no reboot.",
            Code.NO_PROOF,
        )


def require_readable_log(facts: Facts, error: type[TimekeepingError] = TimekeepingError) -> None:
    if not facts.log_readable:
        raise error(
            "The kernel's log cannot be read, so nothing shows whether the kernel marks the TSC unstable after the "
            "change. Make /dev/kmsg or the journal readable for root.",
            Code.LOG_UNREADABLE,
        )


def verify_host(change: PendingChange, after: Facts) -> None:
    problem = next(_problems(change, after), None)
    if problem:
        raise problem


def verify_clock(change: PendingChange, test: WarpTest, settings: Settings) -> None:
    if test.verdict == "fail":
        raise TimekeepingError(f"Time ran backwards on {change.target}. {test.reason}", Code.TIME_RAN_BACKWARDS)
    if test.verdict != "pass" and not settings.accept_inconclusive:
        raise TimekeepingError(
            f"Time was not shown to run forwards on {change.target}. {test.reason}", Code.CLOCK_UNPROVEN
        )


def verify_soak(change: PendingChange, after: Facts) -> None:
    if change.only_guards:
        return
    found = after.correctness
    if found.proved and after.current == change.target and (change.switches or change.has_rebooted(after)):
        code = Code.CLOCK_RATE_WRONG if found.code == Code.CLOCK_RATE_WRONG else Code.TIME_RAN_BACKWARDS
        raise TimekeepingError(f"Time went wrong on {change.target} during the soak. {found.evidence}", code)
    if change.falls_back:  # the log may well hold the TSC's fault
        return
    require_readable_log(after)
    # A host that was moved away from a bad TSC logs the same demotion in every boot.
    if change.has_rebooted(after) and change.target != "tsc" and change.before.tsc_state in ("demoted", "absent"):
        return
    for line in _new_demotions(change, after):
        raise TimekeepingError(f"The kernel has marked the TSC unstable since the change: '{line}'.", Code.TSC_DEMOTED)


def _problems(change: PendingChange, after: Facts) -> Problems:
    if change.only_guards:  # it promises no source, and the guard itself may switch
        return
    rebooted = change.has_rebooted(after)
    if rebooted and change.boot_line and (unmet := unmet_arguments(change.boot_line, after)):
        yield TimekeepingError(
            f"After the reboot the command line {' and '.join(unmet)}. Something else decides what this host boots.",
            Code.BOOT_ARGS_NOT_APPLIED,
        )
    if not change.undoes:
        yield from _source_problems(change, after, rebooted)
    # After an undo's reboot the restored command line chooses. Slow is fine: that is how the host was.
    elif not rebooted and after.current != change.target:
        yield TimekeepingError(f"The host is on {after.current}, and its record says {change.target}.", Code.NOT_HELD)


def _source_problems(change: PendingChange, after: Facts, rebooted: bool) -> Problems:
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
    still_blocked = any(word != "clock" and not is_role_word(word) for word in removed)
    unproved = moved and not still_blocked and after.read_path != "vdso"
    if unproved or (after.verdict != "fast" and (before.verdict == "fast" or (moved and not still_blocked))):
        yield TimekeepingError(f"Reads were not shown to stay in the vDSO. {after.evidence}", Code.NOT_FAST)
    if slower := slower_reads(before.current, before.read_ns, after):
        yield TimekeepingError(slower, Code.DEARER)


def _new_demotions(change: PendingChange, after: Facts) -> list[str]:
    known = [] if change.has_rebooted(after) else change.before.demotions
    return [line for line in demotions_of(after) if line not in known]
