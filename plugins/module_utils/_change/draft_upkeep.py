"""Drafts what every run looks after: the guard, the boot service, and the record of a fallback."""

from typing import Optional

from .._codes import Code, FindingCode
from .._diagnosis.facts import Facts
from .._errors import Refusal, TimekeepingError
from .._host.records import Guard
from .._record.model import ARGUMENTS, FALLBACK, GUARD, UNIT
from .._rules import is_proved_wrong
from .._units.exporter import abandoned_metrics
from .._units.guard_options import ONLY_REPORTS
from .._units.installed import has_guard_timer, newer_guard_warning
from .draft import Draft
from .settings import Settings
from .target import IN_CONTAINER
from .watching import asked_guard, is_our_tsc, kernel_watches

GUARD_FINDINGS = (FindingCode.GUARD_SILENT, FindingCode.GUARD_BLIND)
NEXT_BOOT_MAY_USE_TSC = "Nothing of ours keeps the next boot off tsc, where the time was proved wrong."


def add_fault_upkeep(draft: Draft, facts: Facts) -> None:
    """Adds the writing of a fault's record to the disk, and the boot service that keeps the host off tsc.

    An error only becomes a warning, and does not stop the run.
    """
    recorded_fault = draft.new.fallback
    # Release 1.1.0 recorded no source to use in place of tsc.
    final_source = draft.target or facts.current
    if recorded_fault and recorded_fault.source is None and not is_proved_wrong(recorded_fault, final_source):
        recorded_fault = recorded_fault._replace(source=final_source)
    try:
        if not draft.fault:  # a new fault is recorded with its switch
            draft.want(FALLBACK, recorded_fault)
    except TimekeepingError as error:
        consequence = NEXT_BOOT_MAY_USE_TSC if recorded_fault else "An outdated record stays."
        draft.warnings.append(f"{consequence} {error}")
    if not (draft.fault or recorded_fault):
        return
    try:
        draft.want_boot_service(draft.new.unit)
    except TimekeepingError as error:
        draft.warnings.append(f"{NEXT_BOOT_MAY_USE_TSC} {error}")
    else:
        best_rated = facts.available[:1]
        kernel_may_boot_on_tsc = "tsc" in (facts.at_boot, *best_rated)
        if draft.new.unit is None and kernel_may_boot_on_tsc:
            draft.warnings.append(f"{NEXT_BOOT_MAY_USE_TSC} Persist another clocksource by its name.")


def add_guard_upkeep(draft: Draft, settings: Settings, facts: Facts, moves_to_tsc: bool) -> None:
    """Adds the guard that the settings ask for, or the guard that a TSC needs if we selected it."""
    installed = draft.old.guard
    front = draft.previews.host.front
    watchdog = False if draft.turns_watchdog_off else kernel_watches(draft.new, facts)
    we_selected_tsc = moves_to_tsc or is_our_tsc(draft.new)
    needs_guard = we_selected_tsc and not watchdog and settings.native_code
    newer_release_warning = newer_guard_warning(installed)
    if newer_release_warning:
        draft.warnings.append(newer_release_warning)
        return
    try:
        guard = _wanted_guard(draft, settings, needs_guard)
        if guard:
            _want_guard(draft, guard, facts, before_arguments=not watchdog)
        elif not installed and abandoned_metrics(draft.previews.host.root):
            draft.want(GUARD, None)
    except TimekeepingError as error:
        if settings.guard and not draft.fault:  # nothing may stop a fallback
            raise
        nobody_would_watch = watchdog is False and not installed  # None would mean that the watchdog is not known
        guard_is_auto = settings.guard is None
        if moves_to_tsc and nobody_would_watch and guard_is_auto:
            raise Refusal(
                f"No kernel watchdog checks this TSC, and the guard cannot be installed in its place. {error} To use "
                f"tsc with nobody watching it, use {front.settings(guard=False)}.",
                error.code,
            ) from None
        consequence = "The guard was left as it is" if installed else "The guard cannot be installed"
        draft.warnings.append(f"{consequence}. {error}")
        return
    guard_is_asked_for_or_changed = settings.guard or GUARD in draft.changed_parts
    if guard and not guard.native_code and guard_is_asked_for_or_changed:
        draft.warnings.append(ONLY_REPORTS)
    installed_guard_keeps_native_code = installed and (guard or installed).native_code
    if installed_guard_keeps_native_code and not settings.native_code:
        draft.warnings.append(
            f"The installed guard still loads native code. To update it, use {front.settings(guard=True)}."
        )
    if GUARD not in draft.changed_parts:
        draft.warnings += filter(None, map(facts.message_of, GUARD_FINDINGS))


def guard_after_persisting(draft: Draft, settings: Settings) -> Optional[Guard]:
    """Returns the guard that the host would have if tsc were persisted with the kernel's watchdog off."""
    installed = draft.old.guard
    if settings.guard is False or newer_guard_warning(installed):
        return installed
    guard = _with_metrics_found(draft, settings)
    if draft.previews.allows(GUARD, guard) and draft.previews.allows(UNIT, draft.old.unit or ""):
        return guard
    return installed if installed and installed.lasting else None


def _wanted_guard(draft: Draft, settings: Settings, needs_guard: bool) -> Optional[Guard]:
    """Returns the guard that the host should have, or None to leave its guard as it is."""
    installed = draft.old.guard
    if settings.guard is False:
        # A change still updates an installed guard, since one of an earlier release may not understand its record.
        changes_host = draft.changed_parts or draft.fault
        return installed.settings if installed and changes_host else None
    if settings.guard or installed or needs_guard:
        return _with_metrics_found(draft, settings)
    return None


def _with_metrics_found(draft: Draft, settings: Settings) -> Guard:
    """Returns the guard that the settings ask for, with `auto` for its metrics resolved on this host."""
    from .._units.guard_service import with_metrics_found  # pylint: disable=import-outside-toplevel  # few runs need it

    root = draft.previews.host.root
    return with_metrics_found(root, asked_guard(settings, draft.old.guard, has_guard_timer(root)))


def _want_guard(draft: Draft, guard: Guard, facts: Facts, before_arguments: bool) -> None:
    """Adds the guard and its boot service to the draft.

    They are ordered so that the guard starts on a verified source, and before an argument can turn the kernel's checks
    off.
    """
    if facts.platform.container:
        raise Refusal(IN_CONTAINER, Code.IN_CONTAINER)
    # A preview raises if its part cannot be set, so both come before the draft is changed.
    draft.previews.of(GUARD, guard)
    draft.previews.of(UNIT, draft.new.unit or "")
    draft.new = draft.new._replace(guard=guard)
    draft.want_boot_service(draft.new.unit)
    draft.want(GUARD, guard)
    if before_arguments and ARGUMENTS in draft.changed_parts:
        draft.move_parts_to_end(ARGUMENTS)
        # A boot service gives up its source only once the arguments are written. A new one stays before the guard,
        # whose fallback would otherwise end with the boot.
        if draft.old.unit is not None:
            draft.move_parts_to_end(UNIT)
