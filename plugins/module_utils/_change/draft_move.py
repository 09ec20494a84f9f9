"""Drafts a move: the switch to a source, and what persists it."""

from typing import Optional, Sequence

from .._record.model import ARGUMENTS, FALLBACK, PERSISTED, SOURCE, ArgumentEdit, BootLine, PersistedSource
from .._rules import RELIABLE, can_fall_back, replaces_watchdog, word_against_watchdog
from . import arguments
from .draft import Draft
from .draft_upkeep import guard_after_persisting
from .settings import Settings
from .source import first_origin, selection_of
from .survey import Survey
from .target import Intent, refuse_conflict


class MoveDrafter:
    """Adds one move to a draft."""

    def __init__(self, draft: Draft, settings: Settings, survey: Survey) -> None:
        self._draft = draft
        self._settings = settings
        self._survey = survey
        self._facts = survey.facts
        self._host = draft.previews.host

    def add(self, intent: Intent) -> None:
        """Adds to the draft the switch to the intent's target and what persists it, as far as the settings ask."""
        draft = self._draft
        settings = self._settings
        target = str(intent.target)
        draft.target = target
        if intent.switches:
            named_source = None if settings.name == "auto" else target
            draft.want(SOURCE, selection_of(self._host, self._survey.record, target, named_source))
            # A fault on record keeps a rollback, a later undo and the next boot from returning to the wrong source.
            fault = self._survey.fault
            draft.fault = fault._replace(source=target) if fault else None
        if settings.persist:
            self._persist(target)
        recorded_fault = draft.new.fallback
        if recorded_fault is None or draft.fault:  # a new fault names the target already
            return
        # The boot service follows the fault's record, so that must name the persisted source too.
        if settings.persist and target not in recorded_fault.wrong:
            draft.want(FALLBACK, recorded_fault._replace(source=target))

    def _persist(self, target: str) -> None:
        """Adds the parts that make later boots use `target`: the record, and the arguments or the boot service.

        The order of the steps matters. Each `want` and `_add_edit` appends to `draft.changed_parts` if the host
        differs, and the later steps read what was appended. It also sets `draft.reboot_required`.
        """
        draft = self._draft
        facts = self._facts
        method = self._settings.persist_method
        earlier = draft.old.persisted
        parts_before_persisting = set(draft.changed_parts)
        line, reason = self._arguments(target)
        if method == "service":
            draft.want_boot_service(target)
        if method == "bootloader" or line.remove:
            self._add_edit(target, line, reason)
        # What the other method installed goes last, so that the next boot is never left with neither.
        had_other_method = earlier is not None and earlier.method != method
        if method == "bootloader" and (draft.old.unit or had_other_method):
            draft.want_boot_service(source=None)
        lasting_parts = [part for part in draft.changed_parts if part not in parts_before_persisting]

        # The command line may hold the arguments already, as it does after a rollback.
        takes_effect_later = method == "service" or bool(lasting_parts) or arguments.awaits_reboot(facts)
        reaches_target_in_this_boot = facts.current == target or SOURCE in draft.changed_parts
        if takes_effect_later and not reaches_target_in_this_boot:
            draft.reboot_required = True
        record_is_outdated = earlier is not None and (earlier.target, earlier.method) != (target, method)
        if lasting_parts or record_is_outdated:
            origin = earlier.origin if earlier else first_origin(self._host, self._survey.record)
            draft.want(PERSISTED, PersistedSource(origin, target, method, line.add, line.remove, facts.boot_id))
            draft.move_parts_to_end(*lasting_parts)  # so the record that undoes these parts is written before them

    def _arguments(self, target: str) -> arguments.Arguments:
        """Returns the boot arguments for `target`: an earlier run's if they are still in place, and else new ones."""
        settings = self._settings
        facts = self._facts
        previews = self._draft.previews
        guard = guard_after_persisting(self._draft, settings) if target == "tsc" else None
        earlier_arguments = arguments.arguments_on_record(target, settings, facts, guarded=can_fall_back(guard))
        if earlier_arguments and not previews.of(ARGUMENTS, self._edit_to(earlier_arguments.line)).changed:
            return earlier_arguments
        user_turned_guard_off = settings.guard is False
        guarded = replaces_watchdog(guard, previews.reserved_cpus) and not user_turned_guard_off
        test = self._survey.tsc_test
        verdict = test.warp.verdict if test and test.warp else None
        line, reason = arguments.arguments_for(target, settings, facts, verdict, guarded)
        # A word that the host would have without our edits is somebody else's, and stays.
        our_superseded_words = [
            word for word in arguments.superseded_words(line, facts) if word not in self._words_without_us()
        ]
        return arguments.Arguments(BootLine(line.add, line.remove + our_superseded_words), reason)

    def _add_edit(self, target: str, line: BootLine, reason: Optional[str]) -> None:
        """Adds the edit of the boot arguments with its warnings, or refuses one that is unsafe."""
        draft = self._draft
        facts = self._facts
        effect = draft.want(ARGUMENTS, self._edit_to(line))
        before = effect.boot.before or []
        after = effect.boot.after or []
        if self._settings.name == "auto" and effect.changed and line.add:
            conflict = arguments.conflicting_argument([*before, *effect.boot.displaced], target, facts)
            if conflict:
                raise refuse_conflict(conflict, target, self._host.front)
        draft.boot_line = None if effect.boot.after is None else line
        draft.reboot_required |= effect.boot.reboot_required
        if target == "tsc":
            arguments.require_repair_kept(after, facts)
            guarded = replaces_watchdog(guard_after_persisting(draft, self._settings), draft.previews.reserved_cpus)
            draft.warnings += arguments.warnings_of_checks_off(before, after, facts, guarded or not effect.changed)
            draft.turns_watchdog_off = bool(word_against_watchdog(after))
        if reason:
            written = RELIABLE in line.add
            if RELIABLE in after and not written:
                reason += " A tsc=reliable that the role did not write stays."
            draft.tsc_reliable = {"written": written, "reason": reason}

    def _words_without_us(self) -> Sequence[str]:
        """Returns the arguments that the next boot would have if all our edits were reverted."""
        return self._draft.previews.of(ARGUMENTS, ArgumentEdit(allow_sealed=True)).boot.after or []

    def _edit_to(self, line: BootLine) -> ArgumentEdit:
        return self._draft.old.arguments._replace(line=line)
