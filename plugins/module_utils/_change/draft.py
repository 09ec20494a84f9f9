"""The parts that must change to bring a host to what its settings ask, each previewed on that host."""

from typing import Any, Dict, List, Optional, Sequence

from .._boot import history
from .._diagnosis.facts import Facts
from .._errors import Refusal, TimekeepingError
from .._host.boot_args import parse_boot_args
from .._host.change_record import (
    ARGUMENTS,
    FALLBACK,
    GUARD,
    PERSISTED,
    SOURCE,
    UNIT,
    ArgumentEdit,
    BootLine,
    PersistedSource,
    Record,
    Selection,
    Setup,
)
from .._host.records import Fallback, Guard
from .._host.units import has_guard_timer, read_guard
from . import arguments, fallback
from .boot_unit import needed_unit, unit_setting
from .codes import Code
from .effect import BootEffect, Effect
from .guard_choice import automatic_guard, can_fall_back
from .guard_setup import with_metrics_found
from .host import Host
from .parts import set_part, switch_effect
from .settings import Settings, effective_guard
from .source import gone_warning, present_origin, present_selection, selection_of, still_offered
from .target import IN_CONTAINER, Intent, refuse_conflict

NEXT_BOOT_MAY_USE_TSC = "Nothing of ours keeps the next boot off tsc, where the time was proved wrong."


class Draft:
    def __init__(self, old: Setup, target: Optional[str]) -> None:
        self.old = self.new = old
        self.target = target
        self.effects: Dict[str, Effect] = {}  # of the parts that change, in their order
        self.fault: Optional[Fallback] = None
        self.boot_line: Optional[BootLine] = None
        self.boot = BootEffect()
        self.reboot_required = False
        self.tsc_reliable: Optional[Dict[str, Any]] = None
        self.warnings: List[str] = []
        self.unwatched = False  # it selects a TSC that no kernel watchdog will check

    @property
    def acts(self) -> bool:
        return bool(self.effects or self.fault)

    def add(self, part: str, value: Any, effect: Effect) -> None:
        self.new = self.new._replace(**{part: value})
        if effect.changed:
            self.effects[part] = effect
            self.warnings += effect.boot.notes
        else:  # it may have been wanted otherwise before
            self.effects.pop(part, None)
        if part == ARGUMENTS:
            self.boot = effect.boot


class Drafter:
    def __init__(self, host: Host, settings: Settings, facts: Facts, record: Record, change_id: str) -> None:
        self._host, self._settings, self._facts, self._record = host, settings, facts, record
        unit, guard = unit_setting(host.root), read_guard(host.root)
        self._present = Setup(None, record.persisted, unit, self._edit_of(change_id), record.fallback, guard)
        self._id = change_id
        self._previews: Dict[str, Effect] = {}

    def nothing(self) -> Draft:
        return Draft(self._present, None)

    def move(self, intent: Intent, warp_verdict: Optional[str] = None) -> Draft:
        draft, target = Draft(self._present, intent.target), str(intent.target)
        if intent.switches:
            named = None if self._settings.name == "auto" else target
            self._select(draft, selection_of(self._host, self._record, target, named))
        draft.unwatched = (
            target == "tsc" and (intent.switches or self._settings.persist) and not self._facts.tsc.watchdog
        )
        if self._settings.persist:
            self._persist(draft, target, warp_verdict)
        left = self._record.fallback
        if left and (target in left.wrong or self._settings.persist):  # only a source that was named comes here
            # It is tested before this part is set.
            wrong, source = [name for name in left.wrong if name != target], left.source
            kept = left._replace(wrong=wrong, source=target if self._settings.persist else source)
            self._want(draft, FALLBACK, None if target == "tsc" else kept)
            self._want_unit(draft, draft.new.unit)
        return draft

    def undo(self) -> Draft:
        record, draft = self._record, Draft(self._present, self._facts.current)
        origin = record.persisted.origin if record.persisted else record.switched_from
        if record.fallback:
            if record.switched_from or record.named:
                self._select(draft, Selection(present_origin(self._host)))
        elif origin or record.named:
            wanted = Selection(origin or present_origin(self._host))
            offered = still_offered(self._host, wanted)
            self._select(draft, offered)
            draft.warnings += filter(None, [gone_warning(wanted, offered)])
        revert = self._want(draft, ARGUMENTS, self._edit_of(None))
        edit = revert.boot
        if not (record.pending and record.pending.undoes):
            self._require_words_undone(revert)
        for part in (GUARD, UNIT, PERSISTED):  # the record goes last, since an undo that is cut short needs it
            self._want(draft, part, None)
        # Somebody else's pending edit is no reason to reboot a host.
        draft.reboot_required = edit.reboot_required and bool(revert.changed or record.undone or record.persisted)
        if edit.after is not None:
            restored = parse_boot_args(edit.after).words
            draft.boot_line = BootLine(restored, [word for word in self._facts.args.words if word not in restored])
        if record.fallback and (draft.acts or draft.reboot_required):
            draft.warnings.append(f"The host stays on {draft.target}, and the record of its fallback stays too.")
            draft.warnings.append(NEXT_BOOT_MAY_USE_TSC)
        return draft

    def fall_back(self, fault: Optional[Fallback]) -> Draft:
        """With no new `fault`, the host has left tsc already, and only its next boot is still to be put right."""
        host, draft = self._host, Draft(self._present, self._facts.current)
        if fault:
            source = next(iter(fallback.candidates(host, fault)), None)
            draft.fault = fault._replace(source=source)
            if source and self._settings.may_leave_now:
                host.require_switchable()
                draft.target, draft.effects[SOURCE] = source, switch_effect(host.current(), source)
        elif self._record.fallback and self._record.fallback.source is None:  # release 1.1.0 recorded none
            self._want(draft, FALLBACK, self._record.fallback._replace(source=self._facts.current))
        try:
            self._keep_boots_off_tsc(draft, draft.fault or draft.new.fallback)
        except TimekeepingError as error:
            if not fault:
                raise
            draft.warnings.append(f"{NEXT_BOOT_MAY_USE_TSC} {error}")  # the switch is urgent
        return draft

    def unpersists_tsc(self) -> bool:
        persisted = self._record.persisted
        return self._settings.persist and persisted is not None and persisted.target == "tsc"

    def guard_for(self, draft: Draft) -> Optional[Guard]:
        """The guard to install or update. None leaves the host's as it is."""
        settings, present = self._settings, self._present.guard
        has_timer = has_guard_timer(self._host.root)
        if settings.guard or (settings.guard is None and (draft.unwatched or (present and has_timer))):
            return self._asked_guard(lasting=settings.persist)
        return present if draft.acts else None  # that of another release may not understand this change's record

    def add_guard(self, draft: Draft, guard: Guard) -> None:
        """It starts on a source that is verified, and before any argument can turn the kernel's checks off."""
        if self._facts.platform.container:
            raise Refusal(IN_CONTAINER, Code.IN_CONTAINER)
        effect = self._preview(GUARD, guard)
        draft.new = draft.new._replace(guard=guard)
        self._want_unit(draft, draft.new.unit)
        draft.add(GUARD, guard, effect)
        if draft.unwatched and ARGUMENTS in draft.effects:
            for part in filter(draft.effects.__contains__, (ARGUMENTS, UNIT)):
                draft.effects[part] = draft.effects.pop(part)

    def _asked_guard(self, lasting: bool) -> Guard:
        root, settings = self._host.root, self._settings
        if settings.guard:
            return with_metrics_found(root, effective_guard(settings.asked_guard))
        return with_metrics_found(root, automatic_guard(settings, self._present.guard, has_guard_timer(root), lasting))

    def _will_be_guarded(self) -> bool:
        """If tsc is persisted with the kernel's watchdog off."""
        if self._settings.guard is False:
            return can_fall_back(self._present.guard)
        guard = self._asked_guard(lasting=True)
        try:
            self._preview(GUARD, guard)
            self._preview(UNIT, self._present.unit or "")
        except TimekeepingError:
            return False
        return can_fall_back(guard)

    def _keep_boots_off_tsc(self, draft: Draft, left: Optional[Fallback]) -> None:
        unpersists = self.unpersists_tsc()
        source = None if unpersists and draft.new.unit == "tsc" else draft.new.unit
        unit = needed_unit(self._host.root, source, draft.new.guard, left)
        self._want(draft, UNIT, unit)
        if unit is None and "tsc" in (self._facts.at_boot, self._facts.available[0]):
            draft.warnings.append(f"{NEXT_BOOT_MAY_USE_TSC} Persist another clocksource by its name.")
        if unpersists:
            draft.reboot_required = self._want(draft, ARGUMENTS, self._edit_of(None)).boot.reboot_required
            self._want(draft, PERSISTED, None)

    def _persist(self, draft: Draft, target: str, warp_verdict: Optional[str]) -> None:
        """What the other method installed goes last, so that the next boot is never left with neither."""
        facts, method, earlier = self._facts, self._settings.persist_method, self._record.persisted
        line, reason = self._arguments(target, warp_verdict)
        live, draft.effects = draft.effects, {}
        if method == "service":
            self._want(draft, UNIT, target)
        if method == "bootloader" or line.remove:
            self._edit(draft, target, line, reason)
        if method == "bootloader" and (self._present.unit or (earlier and earlier.method != method)):
            self._want_unit(draft, None)
        lasting, draft.effects = draft.effects, live

        # The command line may hold the arguments already, as it does after a rollback.
        takes_effect_later = method == "service" or bool(lasting) or arguments.awaits_reboot(facts)
        draft.reboot_required |= takes_effect_later and facts.current != target and not live
        if lasting or (earlier and (earlier.target, earlier.method) != (target, method)):
            origin = earlier.origin if earlier else self._record.switched_from or present_origin(self._host)
            self._want(draft, PERSISTED, PersistedSource(origin, target, method, *line, facts.boot_id))
        draft.effects.update(lasting)

    def _arguments(self, target: str, warp_verdict: Optional[str]) -> arguments.Arguments:
        guarded = target == "tsc" and self._will_be_guarded()
        kept = arguments.arguments_on_record(target, self._settings, self._facts, guarded)
        if kept and not self._preview(ARGUMENTS, self._edit_of(self._id, kept.line)).changed:
            return kept
        guarded = guarded and self._settings.guard is not False
        line, reason = arguments.arguments_for(target, self._settings, self._facts, warp_verdict, guarded)
        # A word that the host would have without our edits is somebody else's, and stays.
        ours = [word for word in arguments.superseded_words(line, self._facts) if word not in self._words_without_us()]
        return arguments.Arguments(BootLine(line.add, line.remove + ours), reason)

    def _edit(self, draft: Draft, target: str, line: BootLine, reason: Optional[str]) -> None:
        effect = self._want(draft, ARGUMENTS, self._edit_of(self._id, line))
        facts, edit = self._facts, effect.boot
        before, after = edit.before or [], edit.after or []
        if self._settings.name == "auto" and effect.changed and line.add:
            conflict = arguments.conflicting_argument([*before, *edit.displaced], target, facts)
            if conflict:
                raise refuse_conflict(conflict, target, self._host.front)
        draft.boot_line = None if edit.after is None else line
        draft.reboot_required |= edit.reboot_required
        if target == "tsc":
            arguments.require_repair_kept(after, facts)
            draft.warnings += arguments.check_warnings(before, after, facts, self._will_be_guarded())
            draft.unwatched |= any(word in after for word in arguments.CHECKS_TURNED_OFF)
        if reason:
            written = arguments.RELIABLE in line.add
            if arguments.RELIABLE in after and not written:
                reason += " A tsc=reliable that the role did not write stays."
            draft.tsc_reliable = {"written": written, "reason": reason}

    def _require_words_undone(self, revert: Effect) -> None:
        """Without its own record, the editor cannot tell our words in an entry file from anybody else's."""
        added = self._record.persisted.add if self._record.persisted else []
        if added and not revert.changed and set(added) <= set(revert.boot.after or []):
            raise Refusal(
                f"The role persisted {' '.join(added)}, and the default entry still has that, but "
                f"/{history.RECORD} has no record of the edit. Restore that file, or remove the "
                "arguments by hand, and undo again.",
                Code.UNDO_INCOMPLETE,
            )

    def _words_without_us(self) -> Sequence[str]:
        return self._preview(ARGUMENTS, self._edit_of(None)._replace(allow_sealed=True)).boot.after or []

    def _edit_of(self, edit_id: Optional[str], line: Optional[BootLine] = None) -> ArgumentEdit:
        return ArgumentEdit(edit_id, line, self._settings.allow_sealed_boot)

    def _select(self, draft: Draft, selection: Selection) -> None:
        draft.old = draft.old._replace(source=present_selection(self._host, self._record))
        draft.target = selection.choice.source
        self._want(draft, SOURCE, selection)

    def _want_unit(self, draft: Draft, source: Optional[str]) -> None:
        self._want(draft, UNIT, needed_unit(self._host.root, source, draft.new.guard, draft.new.fallback))

    def _want(self, draft: Draft, part: str, value: Any) -> Effect:
        effect = self._preview(part, value)
        draft.add(part, value, effect)
        return effect

    def _preview(self, part: str, value: Any) -> Effect:
        key = f"{part} {value!r}"
        if key not in self._previews:
            self._previews[key] = set_part(self._host, part, Setup()._replace(**{part: value}), dry_run=True)
        return self._previews[key]
