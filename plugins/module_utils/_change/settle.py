"""Decides what becomes of a change that an interrupted run left on record. README.md has the table."""

from typing import Dict, NamedTuple, Optional

from .._codes import Code
from .._errors import TimekeepingError
from .._record.model import ARGUMENTS, GUARD, SOURCE, UNIT, Change, Kind, RollbackCause, Stage
from .._rules import is_proved_wrong
from .draft import Previews, present_setup
from .effect import Effect
from .outcomes import code_of_fault
from .settings import Settings
from .stages import FINISH, PLAN_AGAIN, POLICIES, ROLL_BACK
from .survey import Survey

HALF_MADE = "An interrupted run left its change half made."
TRIAL_LEFT = "A comparison of two clocksources had not ended."


class Settlement(NamedTuple):
    change: Change  # it has a `cause` if it is to be rolled back
    remaining: Dict[str, Effect] = {}  # the parts that are still to be set


def settle(change: Change, settings: Settings, survey: Survey, previews: Previews) -> Optional[Settlement]:
    """Returns how to finish, verify or roll back an interrupted change, or None if this run's own replaces it."""
    policy = POLICIES[change.kind].found_interrupted
    if settings.undoes or policy == PLAN_AGAIN:
        return None
    if change.is_being_rolled_back:
        return Settlement(change._replace(fault=survey.fault or change.fault))
    if policy == FINISH:
        fallback_is_due = survey.fault and settings.may_switch_or_persist
        if change.kind == Kind.GUARD and fallback_is_due:  # the fallback comes before upkeep
            return None
        # Neither upkeep nor a fallback depends on a boot, so either can be finished in this one.
        change = change._replace(boot_id=survey.facts.boot_id)
        return Settlement(change, _unset_parts(change, survey, previews))
    rebooted = survey.facts.boot_id != change.boot_id
    cause = _reason_to_roll_back(change, policy, survey, previews)
    if cause is None:
        return Settlement(change)
    return Settlement(change._replace(cause=cause._replace(after_reboot=rebooted), fault=survey.fault or change.fault))


def _reason_to_roll_back(change: Change, policy: str, survey: Survey, previews: Previews) -> Optional[RollbackCause]:
    """Returns why an interrupted move or trial must be rolled back, or None if it can be verified."""
    if policy == ROLL_BACK:
        return RollbackCause(Code.ABANDONED, TRIAL_LEFT)
    fault = survey.fault or survey.facts.fallback
    if fault and is_proved_wrong(fault, change.target):  # the guard or this run has proved that since the change began
        return RollbackCause(code_of_fault(fault.code), fault.reason)
    if survey.fault or not _is_made(change, survey, previews):
        return RollbackCause(Code.ABANDONED, HALF_MADE)
    return None


def _is_made(change: Change, survey: Survey, previews: Previews) -> bool:
    """Whether every part of a move is set."""
    has_rebooted = survey.facts.boot_id != change.boot_id
    affects_next_boot = ARGUMENTS in change.parts or UNIT in change.parts
    if has_rebooted and change.switches and not affects_next_boot:
        return survey.facts.current == change.target  # a live switch ends with its boot
    if change.stage != Stage.APPLY:  # no part is set before that stage, and every part is set after it
        return change.stage != Stage.BEFORE_CHANGE
    present = present_setup(previews.host, survey.record)
    # A service that is set as it should be counts, even if it has the files of an earlier release.
    counts_as_set = {
        SOURCE: has_rebooted,
        UNIT: present.unit == change.new.unit,
        GUARD: (present.guard and present.guard.settings) == (change.new.guard and change.new.guard.settings),
    }
    return all(counts_as_set.get(part) for part in _unset_parts(change, survey, previews))


def _unset_parts(change: Change, survey: Survey, previews: Previews) -> Dict[str, Effect]:
    """Returns the parts of the change that do not have their new value yet, each with the effect of setting it."""
    effects = {}
    for part in change.parts:
        try:
            if part == SOURCE and change.kind == Kind.FALLBACK:  # a fallback chooses its source again
                effects[part] = Effect(is_proved_wrong(change.fault, survey.facts.current))
            else:
                effects[part] = previews.of(part, getattr(change.new, part))
        except TimekeepingError:  # the part counts as not set, and setting it will report the error
            effects[part] = Effect(changed=True)
    return {part: effect for part, effect in effects.items() if effect.changed}
