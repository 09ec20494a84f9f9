"""The safety rules. Whatever selects a clocksource, sets up a guard or reports on either asks here.

Each function is pure. _change/README.md gives the reasons.
"""

from typing import AbstractSet, Any, List, Mapping, Optional, Sequence

from ._codes import FindingCode
from ._host.machine import parse_cpu_list
from ._host.records import Fallback, Guard, WarpResult
from ._host.sources import TSC_SOURCES, fallback_candidates

WRONG_RATE = FindingCode.CLOCK_RATE_WRONG
RELIABLE = "tsc=reliable"
NOWATCHDOG = "tsc=nowatchdog"
KERNEL = "kernel"
GUARD = "guard"
NOBODY = "nobody"


# 1. May this source be selected?


def is_proved_wrong(fault: Optional[Fallback], source: Optional[str]) -> bool:
    """Whether `fault` lists `source` as wrong. A fault lists every source of `TSC_SOURCES` as "tsc"."""
    name = "tsc" if source in TSC_SOURCES else source
    return fault is not None and name in fault.wrong


def alternatives(fault: Fallback, offered: Sequence[str]) -> List[str]:
    """Returns the sources that a host with this fault may use, best rated first."""
    return [name for name in fallback_candidates(offered) if name not in fault.wrong]


def may_select(fault: Optional[Fallback], source: Optional[str], offered: Sequence[str]) -> bool:
    """Whether `source` may be selected. One that was proved wrong may be only while no other is on offer."""
    if fault is None or not is_proved_wrong(fault, source):
        return True
    return not alternatives(fault, offered)


def must_leave(
    fault: Optional[Fallback], current: Optional[str], offered: Sequence[str], runs_guests: Optional[bool]
) -> bool:
    """Whether a fault on record means that the host must leave its running source.

    A host that runs KVM guests leaves tsc only for a warp, and not for a wrong rate, since its guests would lose their
    fast clock.
    """
    if fault is None or may_select(fault, current, offered):
        return False
    stays_for_its_guests = runs_guests and fault.code == WRONG_RATE and current in TSC_SOURCES
    return not stays_for_its_guests


def came_from_a_bad_rtc(fault: Fallback, offered: Sequence[str]) -> bool:
    """Whether the fault says that every source has a wrong rate. Then the reference, the RTC, is the wrong clock."""
    several_have_wrong_rate = fault.code == WRONG_RATE and len(fault.wrong) > 1
    no_source_is_left = bool(offered) and not alternatives(fault, offered)
    return several_have_wrong_rate and no_source_is_left


def needed_unit(
    source: Optional[str], guard: Optional[Guard], fault: Optional[Fallback], has_systemd: bool
) -> Optional[str]:
    """Returns the boot service that a host needs, as `Setup.unit` names it.

    That is the source to select, "" for a service that only follows a fallback, or None for no service. A guard cannot
    write to /etc, so it needs the service before its first fallback.
    """
    if source:
        return source
    if guard or (fault and has_systemd):
        return ""
    return None


# 2. Who watches this TSC?


def effective_guard(guard: Guard) -> Guard:
    """Returns the settings that a guard really acts on.

    Without native code it only reports, since every switch must pass the warp test, which needs that code.
    """
    guard = guard._replace(metrics=guard.metrics or None)
    return guard if guard.native_code else guard._replace(action="report", switch=False)


def can_fall_back(guard: Optional[Guard]) -> bool:
    return guard is not None and effective_guard(guard).action == "fall_back"


def replaces_watchdog(guard: Optional[Guard], reserved_cpus: AbstractSet[int]) -> bool:
    """Whether the guard can fall back, and tests every online CPU. A guard never runs on a reserved CPU."""
    return can_fall_back(guard) and not reserved_cpus


def tsc_watcher(watchdog: Optional[bool], guard: Optional[Guard], reserved_cpus: AbstractSet[int]) -> Optional[str]:
    """Returns who would notice that the TSC has gone wrong, or None if that is not known."""
    if watchdog:
        return KERNEL
    if replaces_watchdog(guard, reserved_cpus):
        return GUARD
    return None if watchdog is None else NOBODY


def word_against_watchdog(words: Sequence[str]) -> Optional[str]:
    """Returns the boot argument among `words` that turns the kernel's watchdog off, or None."""
    return next((word for word in (RELIABLE, NOWATCHDOG) if word in words), None)


# 3. Did the warp test pass?


def warp_verdict(test: WarpResult, source: Optional[str], options: Mapping[str, Any]) -> str:
    """Returns what a test with the user's `options` says of running on `source`.

    Each CPU has a TSC of its own, so tsc needs them all. Another source needs those that the test was allowed to use.
    """
    if source not in TSC_SOURCES and passed_where_allowed(test, options):
        return "pass"
    return test.verdict


def passed_where_allowed(test: WarpResult, options: Mapping[str, Any]) -> bool:
    """Whether the warp test passed on every CPU that it was allowed to use.

    The test's own verdict is "inconclusive" if it leaves a CPU out, even if all the others pass.
    """
    if test.verdict != "inconclusive":
        return test.verdict == "pass"
    missed = set(test.cpus_untested)
    excused = set(test.cpus_reserved)
    if options.get("cpus"):
        allowed = parse_cpu_list(",".join(map(str, options["cpus"])))
        excused |= missed - allowed
    has_compared_cpus = len(test.cpus_tested) > 1
    missed_only_excused_cpus = bool(missed) and missed <= excused
    return has_compared_cpus and missed_only_excused_cpus


# 4. Whose choice wins?


def chosen_source(
    named: Optional[str], persisted: Optional[str], unit: Optional[str], fault: Optional[Fallback]
) -> Optional[str]:
    """Returns the source that a person named or persisted, or None if there is none or it was proved wrong."""
    chosen = named or persisted or unit
    return chosen if chosen and not is_proved_wrong(fault, chosen) else None


def overrides_a_choice(chosen: Optional[str], target: Optional[str]) -> bool:
    """Whether a move to `target` would override the source that a person chose.

    Only a person may make such a move, by naming `target`. `auto` and the guard may not.
    """
    return target is not None and chosen not in (None, target)
