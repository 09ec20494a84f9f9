"""Drafts the two ways back: a fallback from wrong time, and an undo."""

from .._codes import Code
from .._errors import Refusal, TimekeepingError
from .._host.boot_args import parse_boot_args
from .._host.records import Fallback
from .._record.model import ARGUMENTS, GUARD, PERSISTED, SOURCE, UNIT, BootLine, Kind, Origin, Selection
from .._storage.places import LASTING_STATE
from .._units.installed import has_systemd
from . import fallback
from .draft import Draft
from .draft_upkeep import add_fault_upkeep
from .effect import Effect
from .parts import switch_effect
from .settings import Settings
from .source import first_origin, gone_warning, present_origin, still_offered
from .survey import Survey


def add_fallback(draft: Draft, fault: Fallback, settings: Settings) -> None:
    """Adds the switch away from the running source, if the settings allow one.

    With `persist` it also adds the removal of what persists tsc.
    """
    host = draft.previews.host
    source = next(iter(fallback.candidates(host, fault)), None)
    draft.fault = fault._replace(source=source)
    draft.target = host.current()
    if source and settings.may_leave_now:
        host.require_switchable()
        draft.changed_parts[SOURCE] = switch_effect(host.current(), source)
        draft.target = source
    if may_unpersist_tsc(draft, settings):
        unpersist(draft)


def may_unpersist_tsc(draft: Draft, settings: Settings) -> bool:
    """Whether we have persisted tsc, and the settings allow a fallback to remove that."""
    persisted = draft.old.persisted
    return settings.persist and persisted is not None and persisted.target == "tsc"


def unpersist(draft: Draft) -> None:
    """Adds the removal of what persists a TSC that was proved wrong.

    An error only becomes a warning, since nothing may stop a fallback.
    """
    try:
        draft.want_boot_service(None if draft.new.unit == "tsc" else draft.new.unit)
        draft.want(ARGUMENTS, draft.old.arguments._replace(id=None))  # with no id, it reverts all our edits
        draft.want(PERSISTED, None)
    except TimekeepingError as error:
        draft.warnings.append(f"What persists tsc could not be removed. {error}")


def add_undo(draft: Draft, survey: Survey) -> None:
    """Adds the undo of all that we did. A fault stays on record, with the boot service that keeps the host off tsc."""
    record = survey.record
    facts = survey.facts
    host = draft.previews.host
    draft.target = facts.current
    source_is_our_choice = record.persisted or record.switched_from or record.named
    clears_recorded_fault = record.fallback and survey.clears_fault
    if draft.new.fallback:
        _stay_off_wrong_source(draft, survey)
    elif source_is_our_choice or clears_recorded_fault:
        wanted = Selection(record.persisted.origin if record.persisted else first_origin(host, record))
        offered = still_offered(host, wanted)
        _select(draft, offered)
        draft.warnings += filter(None, [gone_warning(wanted, offered)])
    revert = draft.want(ARGUMENTS, draft.old.arguments._replace(id=None))  # with no id, it reverts all our edits
    finishes_interrupted_undo = record.pending and record.pending.kind == Kind.UNDO
    if not finishes_interrupted_undo:
        _require_words_undone(draft, revert)
    draft.want(GUARD, None)
    if draft.new.fallback and has_systemd(host.root):
        draft.new = draft.new._replace(unit="")  # a boot service that only follows the fallback
    else:
        draft.want(UNIT, None)
    add_fault_upkeep(draft, facts)
    draft.want(PERSISTED, None)  # the record goes last, since an undo that is cut short needs it

    if draft.new.fallback:
        what_stays = "The record of its fallback stays"
        if draft.new.unit == "":
            what_stays += ", and the boot service,"
        clear_setting = host.front.settings(clear_fallback=True)
        draft.warnings.append(
            f"The host stays on {draft.target}. {what_stays} so that it keeps off tsc. Once the platform is "
            f"repaired, undo again with {clear_setting}."
        )
        return
    # Somebody else's pending edit is no reason to reboot a host.
    edit_is_ours = bool(revert.changed or record.undone or record.persisted)
    draft.reboot_required = revert.boot.reboot_required and edit_is_ours
    if revert.boot.after is not None:
        restored_words = parse_boot_args(revert.boot.after).words
        draft.boot_line = BootLine(
            add=restored_words, remove=[word for word in facts.args.words if word not in restored_words]
        )


def _stay_off_wrong_source(draft: Draft, survey: Survey) -> None:
    """Adds the source for an undo on a host with a fault: it stays, and this boot's switches are forgotten.

    A host that is found on a wrong source leaves it now, since the undo removes its guard.
    """
    host = draft.previews.host
    record = survey.record
    other_sources = fallback.candidates(host, survey.fault) if survey.fault else []
    if other_sources:
        _select(draft, Selection(Origin(other_sources[0], other_sources[0])))
    elif record.switched_from or record.named:
        _select(draft, Selection(present_origin(host)))


def _select(draft: Draft, selection: Selection) -> None:
    draft.target = selection.choice.source
    draft.want(SOURCE, selection)


def _require_words_undone(draft: Draft, revert: Effect) -> None:
    """Refuses an undo that would leave our boot arguments in place.

    That happens if kernel_args.json is lost: the editor then cannot tell our arguments from anybody else's.
    """
    added = draft.old.persisted.add if draft.old.persisted else []
    next_boot_keeps_them = set(added) <= set(revert.boot.after or [])
    if added and next_boot_keeps_them and not revert.changed:
        raise Refusal(
            f"The role persisted {' '.join(added)}, and the default entry still has that, but "
            f"/{LASTING_STATE}/kernel_args.json has no record of the edit. Restore that file, or remove the "
            "arguments by hand, and undo again.",
            Code.UNDO_INCOMPLETE,
        )
