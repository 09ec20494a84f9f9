"""Is a host well after a step? Missing evidence counts against it."""

from collections.abc import Iterator, Mapping
from typing import Any

from ...module_utils._diagnosis.terms import DEMOTIONS, SLOW_SOURCES
from ...module_utils._errors import TimekeepingError
from .evidence import Registered, error_of, facts_of, was_attempted
from .intent import Facts, unmet_arguments
from .plan import Plan

Progress = Mapping[str, Registered]

# Two timings of 5 ms on a busy host differ by tens of percent; an emulated TSC costs several times more.
DEARER_FACTOR = 1.5
DEARER_MARGIN_NS = 20.0


def find_problem(plan: Plan, progress: Progress, stage: str) -> TimekeepingError | None:
    """`stage` is switched, edited, rebooted or soaked."""
    for result in progress.values():
        if result.get("unreachable"):
            return error_of(result, "")
    if stage == "edited":
        return None
    after = facts_of(progress["facts"])
    if after is None or plan.facts is None:
        return error_of(progress["facts"], "ansible_clocksource")
    rebooted = was_attempted(progress["reboot"])
    problems = _boot_problems(plan, after) if rebooted else []
    if plan.state == "absent":
        problems += _undo_problems(plan, after, rebooted)
    else:
        problems += _change_problems(plan, plan.facts, after, rebooted)
    if stage == "soaked" and plan.state == "present":
        problems += _log_problems(plan, plan.facts, after, rebooted)
    if stage != "soaked" and plan.test_clock:
        problems += _clock_problems(plan, progress["clock_test"])
    return problems[0] if problems else None


def _boot_problems(plan: Plan, after: Facts) -> list[TimekeepingError]:
    unmet = unmet_arguments(plan.boot_edit, after["boot_args"] or []) if plan.boot_edit else []
    if not unmet:
        return []
    return [
        TimekeepingError(
            f"After the reboot the command line {' and '.join(unmet)}. Something else decides what this host boots.",
            "boot_args_not_applied",
        )
    ]


def _undo_problems(plan: Plan, after: Facts, rebooted: bool) -> Iterator[TimekeepingError]:
    # After a reboot the restored command line chooses. Slow is fine: that is how the host was.
    if not rebooted and after["current"] != plan.target:
        yield TimekeepingError(f"The host is on {after['current']}, and its record says {plan.target}.", "not_held")


def _change_problems(plan: Plan, before: Facts, after: Facts, rebooted: bool) -> Iterator[TimekeepingError]:
    moved = rebooted or "switch" in plan.steps
    expected = plan.target if moved else before["current"]
    if after["current"] != expected:
        demotions = _demotions(after, None if rebooted else before)
        if demotions:
            yield TimekeepingError(
                f"The kernel gave up the TSC, and the host is on {after['current']}: '{demotions[0]}'.", "tsc_demoted"
            )
        yield TimekeepingError(f"The host should be on {expected}, and is on {after['current']}.", "not_held")
    if expected in SLOW_SOURCES:  # asked for by name, or not left yet
        return
    # An argument that keeps reads slow goes only with the reboot.
    held_back = not rebooted and bool(plan.boot_edit and set(plan.boot_edit["remove"]) - {"clock"})
    must_be_fast = (moved and not held_back) or before["verdict"] == "fast"
    proved_fast = after["verdict"] == "fast" and after["vdso"]["paths"].get("CLOCK_MONOTONIC") == "vdso"
    if must_be_fast and not proved_fast:
        yield TimekeepingError(f"Reads were not shown to stay in the vDSO. {after['evidence']}", "not_fast")
    if after["current"] != before["current"] and _clearly_dearer(before["read_ns"], after["read_ns"]):
        yield TimekeepingError(
            f"A read costs {after['read_ns']:,.0f} ns on {after['current']}, against {before['read_ns']:,.0f} ns on "
            f"{before['current']}. The hypervisor may be emulating the counter.",
            "dearer",
        )


def _clearly_dearer(before_ns: float | None, after_ns: float | None) -> bool:
    return before_ns is not None and after_ns is not None and after_ns > before_ns * DEARER_FACTOR + DEARER_MARGIN_NS


def _log_problems(plan: Plan, before: Facts, after: Facts, rebooted: bool) -> Iterator[TimekeepingError]:
    if not after["kernel_log"]["readable"]:
        yield TimekeepingError(
            "The kernel's log cannot be read, so nothing shows that the kernel still trusts the TSC.", "log_unreadable"
        )
    # A host that was moved away from a bad TSC logs the same demotion in every boot.
    if rebooted and plan.target != "tsc" and before["tsc"]["state"] in ("demoted", "absent"):
        return
    for line in _demotions(after, None if rebooted else before):
        yield TimekeepingError(f"The kernel has logged against the TSC since the change: '{line}'.", "tsc_demoted")


def _demotions(facts: Facts, earlier: Facts | None) -> list[str]:
    known = earlier["kernel_log"]["events"] if earlier else []
    return [
        event["line"] for event in facts["kernel_log"]["events"] if event["kind"] in DEMOTIONS and event not in known
    ]


def _clock_problems(plan: Plan, test: Mapping[str, Any]) -> Iterator[TimekeepingError]:
    error = error_of(test, "verdict")
    if error:
        yield error
    elif test["verdict"] == "fail":
        yield TimekeepingError(f"Time ran backwards on {plan.target}. {test['reason']}", "time_ran_backwards")
    elif test["verdict"] != "pass" and not plan.accept_inconclusive:
        yield TimekeepingError(
            f"Time was not shown to run forwards on {plan.target}. {test['reason']}", "clock_unproven"
        )
