"""Refuses a move whose evidence is missing, or that could not be verified afterwards. Pure."""

from typing import List, Optional, Type

from .._codes import Code, FindingCode
from .._diagnosis.facts import Facts
from .._diagnosis.observed_host import is_provable
from .._errors import Refusal, TimekeepingError
from .._front_end import FrontEnd
from .._host.records import DEMOTIONS, WarpResult
from .._record.model import StartingPoint
from .._rules import warp_verdict
from .settings import Settings


def starting_point(facts: Facts) -> StartingPoint:
    """Returns the state of the host before a change, with which the verification compares it afterwards."""
    return StartingPoint(facts.current, facts.verdict, facts.read_ns, facts.tsc.state, demotions(facts))


def demotions(facts: Facts) -> List[str]:
    """Returns the log lines in which the kernel marked the TSC unstable."""
    return [event.line for event in facts.events if event.kind in DEMOTIONS]


def require_native_code(settings: Settings, target: Optional[str], front: FrontEnd, context: str = "") -> None:
    """Refuses a change to `target` that needs a warp test, if native code is off. `context` begins the message."""
    may_go_untested = target != "tsc" and settings.accept_inconclusive
    if settings.native_code or may_go_untested:
        return
    cause = f"{context}The warp test cannot run with {front.settings(native_code=False)}."
    if target == "tsc":
        raise Refusal(f"{cause} Nothing selects or persists tsc without that test.", Code.TSC_UNPROVEN)
    untested = front.settings(accept_inconclusive=True)
    raise Refusal(f"{cause} To take {target} untested, use {untested}.", Code.CLOCK_UNPROVEN)


def require_tsc_passed(test: WarpResult, settings: Settings, front: FrontEnd) -> None:
    """Refuses if the TSC failed the warp test, or if the test was inconclusive and the user does not accept that."""
    verdict = warp_verdict(test, "tsc", settings.warp_test)
    if verdict == "fail":  # a measurement outranks any setting
        raise Refusal(
            f"The TSC failed the warp test, so time would run backwards on it. {test.reason} No setting overrides "
            "that: update the firmware, or move the guest to another hypervisor host.",
            Code.TSC_OUT_OF_SYNC,
        )
    if verdict != "pass" and not settings.accept_inconclusive:
        raise Refusal(f"The warp test was inconclusive. {test.reason} {_without_proof(front)}", Code.TSC_UNPROVEN)


def require_clock_testable(facts: Facts, target: Optional[str], settings: Settings, front: FrontEnd) -> None:
    """Refuses a move to a source other than tsc if the warp test could not verify it.

    It judges by the test on the old source. Only an inconclusive test refuses, since a failed one is a reason to leave.
    """
    require_native_code(settings, target, front)
    test = facts.correctness.warp_test
    if test and warp_verdict(test, target, settings.warp_test) == "inconclusive" and not settings.accept_inconclusive:
        raise Refusal(
            f"The warp test is inconclusive here, so the change could not be verified. {test.reason} "
            + _without_proof(front),
            Code.CLOCK_UNPROVEN,
        )


def require_provable(facts: Facts, target: Optional[str], front: FrontEnd) -> None:
    """Refuses a move if nothing on this host could show that reads on `target` stay in the vDSO."""
    if not is_provable(target, facts.read_path):
        raise Refusal(
            f"Nothing could show that reads on {target} stay in the vDSO, so the change could not be verified. "
            f"{facts.message_of(FindingCode.PROOF_UNAVAILABLE) or facts.evidence} Use a 64-bit Python with ctypes "
            f"{front.choose_python}, or persist the clocksource with no switch and no reboot.",
            Code.NO_PROOF,
        )


def require_readable_log(facts: Facts, error: Type[TimekeepingError] = TimekeepingError) -> None:
    if not facts.log_readable:
        raise error(
            "The kernel's log cannot be read, so nothing shows whether the kernel marks the TSC unstable after the "
            "change. Make /dev/kmsg or the journal readable for root.",
            Code.LOG_UNREADABLE,
        )


def _without_proof(front: FrontEnd) -> str:
    accept = front.settings(accept_inconclusive=True)
    return f"The role takes its options in clocksource_warp_test. To continue without the proof, use {accept}."
