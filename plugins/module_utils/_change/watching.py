"""Works out which guard the settings ask for, and warns of a TSC that we selected and nobody watches. Pure."""

from typing import AbstractSet, Optional

from .._diagnosis.facts import Facts
from .._front_end import FrontEnd
from .._host.records import Guard
from .._record.model import Setup
from .._rules import GUARD, KERNEL, can_fall_back, is_proved_wrong, tsc_watcher, word_against_watchdog
from .._units.guard_options import AUTO
from .result import Result
from .settings import Settings

TIMER_INTERVAL_S = 60  # the default of release 1.1.0


def asked_guard(settings: Settings, installed: Optional[Guard], has_timer: bool) -> Guard:
    """Returns the installed guard with each option that the user set. The value of `metrics` may still be `auto`."""
    guard = installed.settings if installed else Guard(native_code=settings.native_code)
    if guard.metrics is None:  # node_exporter may have been installed since
        guard = guard._replace(metrics=AUTO)
    # A guard of release 1.1.0 that has that release's default interval gets the present default.
    if has_timer and guard.interval == TIMER_INTERVAL_S:
        guard = guard._replace(interval=Guard().interval)
    # A run without native code disarms a guard only if it asks for the guard too.
    if settings.native_code or settings.guard:
        guard = guard._replace(native_code=settings.native_code)
    return guard._replace(**settings.guard_options)


def is_our_tsc(setup: Setup) -> bool:
    """Whether we selected tsc for this boot or for the next, and no fallback has overruled that."""
    selection = setup.source
    persisted = setup.persisted
    switched_to_tsc = selection and selection.choice.source == "tsc" and (selection.switched_from or selection.named)
    persisted_tsc = setup.unit == "tsc" or (persisted and persisted.target == "tsc")
    return bool(switched_to_tsc or persisted_tsc) and not is_proved_wrong(setup.fallback, "tsc")


def kernel_watches(setup: Setup, facts: Facts) -> Optional[bool]:
    """Whether the kernel checks the TSC in this boot, and will in the next. None if that is not known."""
    return False if _our_watchdog_argument(setup) else facts.tsc.watchdog


def with_watch_note(
    result: Result,
    setup: Setup,
    facts: Facts,
    reserved: AbstractSet[int],
    settings: Settings,
    front: FrontEnd,
    moved_to_tsc: bool,
) -> Result:
    """Adds a sentence if `setup` leaves a TSC that we selected unwatched.

    That is a warning when a run changes the host, and for as long as our argument keeps the kernel's watchdog off.
    Otherwise it would repeat every night, so it goes into the reason.
    """
    we_selected_tsc = moved_to_tsc or is_our_tsc(setup)
    if not we_selected_tsc or settings.trial or settings.opt_out:
        return result
    note = unwatched_warning(setup, facts, reserved, front)
    if note is None:
        return result
    guard_should_replace_watchdog = _our_watchdog_argument(setup) and not settings.declines_guard
    if result.actions or guard_should_replace_watchdog:
        return result.warned(note)
    return result._replace(reason=f"{result.reason} {note}")


def unwatched_warning(setup: Setup, facts: Facts, reserved: AbstractSet[int], front: FrontEnd) -> Optional[str]:
    """Returns a sentence unless the kernel or the guard would watch the TSC of a host with this setup."""
    watcher = tsc_watcher(kernel_watches(setup, facts), setup.guard, reserved)
    if watcher in (KERNEL, GUARD):
        return None
    kernel = "No kernel watchdog checks this TSC" if watcher else "No kernel watchdog is known to check this TSC"
    return f"{kernel}, so nothing may notice if it goes wrong later, as after a migration. {_remedy(setup, front)}"


def _our_watchdog_argument(setup: Setup) -> Optional[str]:
    """Returns the argument that we persisted and that turns the kernel's watchdog off, or None."""
    return word_against_watchdog(setup.persisted.add if setup.persisted else [])


def _remedy(setup: Setup, front: FrontEnd) -> str:
    """Returns the advice on how to get the TSC watched."""
    if setup.guard is None:
        return f"Use {front.settings(guard=True)} to keep checking it."
    if not can_fall_back(setup.guard):
        needed = {"guard_action": "fall_back"} if setup.guard.native_code else {"native_code": True}
        return f"The guard only reports. Use {front.settings(**needed)} to let it act."
    untested = "The guard does not test the reserved CPUs."
    if _our_watchdog_argument(setup):
        return f"{untested} To get the watchdog back, use {front.settings(persist=True, tsc_reliable=False)}."
    return untested
