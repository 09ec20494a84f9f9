"""Builds the result of a run that began a change. It does so once, at the end, from what the host then shows."""

from .._codes import Code
from .._diagnosis.facts import Facts
from .._errors import TimekeepingError
from .._host.boot_args import parse_boot_args
from .._host.machine import cpus_kept_from_services
from .._record.model import ARGUMENTS, ArgumentEdit, BootLine, Change, Kind, Setup
from .arguments import awaits_reboot
from .draft import present_setup
from .host import Host
from .outcomes import Outcome
from .parts import set_part, switch_effect
from .result import Ending, Result, state_of
from .settings import Settings
from .watching import with_watch_note


def conclude(host: Host, settings: Settings, planned: Result, change: Change, end: Ending) -> Result:
    """Returns the result of the run.

    It takes from `planned` only what the run found and meant to do. All that describes the host is read from the host.
    """
    try:
        # The last facts of a host that stays on a wrong clock must show the fault.
        facts = host.facts(settings.warp_test) if end.code == Code.NO_HEALTHY_SOURCE else host.closing_facts()
        setup = present_setup(host, host.readable_record())
    except TimekeepingError as error:
        return planned.lost(error, end.reason or "The change was begun.", host.front)
    is_done = end.outcome == Outcome.CHANGED
    change_was_begun = end.began
    is_left_unfinished = change_was_begun and facts.pending is not None
    may_be_in_place = is_done or is_left_unfinished
    target = change.target
    actions = planned.actions if change_was_begun else []
    is_switching_fallback = change.kind == Kind.FALLBACK and change.switches
    if is_switching_fallback and facts.current != change.before.current and not planned.resumed:
        target = facts.current  # a fallback chooses its source as it goes
        actions = [*switch_effect(str(change.before.current), str(target)).actions, *actions[1:]]
    result = Result(
        outcome=end.outcome,
        code=end.code,
        reason=end.reason or " ".join(actions),
        target=target,
        actions=actions,
        reboots=planned.reboots and change_was_begun,
        reboot_required=_is_reboot_due(host, change, facts, change_was_begun),
        warp_test=planned.warp_test,
        tsc_reliable=planned.tsc_reliable if may_be_in_place else None,
        diff=planned.diff,
        undo=host.front.how_to_undo if may_be_in_place and change.kind != Kind.UNDO else None,
        warnings=planned.warnings,
        cohort=planned.cohort,
        before=planned.before,
        after=state_of(facts),
        pending=facts.pending is not None,
        resumed=planned.resumed,
        hooks=planned.hooks,
    )
    moved_to_tsc = may_be_in_place and change.is_move_going_ahead and target == "tsc"
    return with_watch_note(result, setup, facts, cpus_kept_from_services(host.root), settings, host.front, moved_to_tsc)


def _is_reboot_due(host: Host, change: Change, facts: Facts, change_was_begun: bool) -> bool:
    """Whether the next boot differs from this one by our doing. After a fallback, a reboot would gain nothing."""
    if awaits_reboot(facts):  # the record shows it, so the boot files need not be read
        return True
    stays_on_fallback = facts.fallback is not None and change.kind != Kind.MOVE
    if stays_on_fallback or not change_was_begun:
        return False
    has_rebooted = facts.boot_id != change.boot_id
    if change.is_being_rolled_back:  # after its reboot, the kernel runs with the arguments that were taken back
        return has_rebooted and _next_boot_has_other_arguments(host, change, facts)
    return change.reboot_required and not has_rebooted and _next_boot_has_other_arguments(host, change, facts)


def _next_boot_has_other_arguments(host: Host, change: Change, facts: Facts) -> bool:
    """Whether the boot files give the next kernel other arguments than the running kernel has."""
    try:
        # The preview of an edit that changes nothing reads the next boot's arguments.
        empty_edit = Setup(arguments=ArgumentEdit(change.id, BootLine(add=[], remove=[])))
        next_boot = set_part(host, ARGUMENTS, empty_edit, dry_run=True).boot.after
    except TimekeepingError:  # there is no bootloader that we could have edited
        return False
    return next_boot is not None and sorted(parse_boot_args(next_boot).words) != sorted(facts.args.words)
