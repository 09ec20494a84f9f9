"""The steps that would bring a host to what its variables ask, each previewed on that host."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace

from ...module_utils._diagnosis.facts import Facts
from ...module_utils._errors import Refusal
from ...module_utils._host.boot_args import parse_boot_args
from ...module_utils._storage.places import LASTING_STATE
from . import arguments
from .change import BootLine
from .codes import Code
from .host import ManagedHost
from .intent import IN_CONTAINER, Intent, refuse_conflict
from .steps import (
    FULL_UNDO,
    EditArguments,
    Effect,
    RevertArguments,
    SetFallback,
    SetGuard,
    SetPersistRecord,
    SetService,
    Step,
    Switch,
)


@dataclass
class Draft:
    target: str | None
    steps: list[Step] = field(default_factory=list)  # only those that change something
    effects: list[Effect] = field(default_factory=list)
    boot_line: BootLine | None = None
    bootloader: str | None = None
    reboot_required: bool = False
    tsc_reliable: dict[str, object] | None = None
    warnings: list[str] = field(default_factory=list)
    candidates: list[str] = field(default_factory=list)

    def add(self, step: Step, preview: Effect) -> None:
        if preview.changed:
            self.steps.append(step.with_preview(preview))
            self.effects.append(preview)
            self.warnings += preview.notes

    @property
    def only_guards(self) -> bool:
        return bool(self.steps) and all(isinstance(step, SetGuard) for step in self.steps)

    def without_switch(self, current: str | None) -> "Draft":
        kept = [index for index, step in enumerate(self.steps) if not step.LIVE]
        return replace(
            self, target=current, steps=[self.steps[i] for i in kept], effects=[self.effects[i] for i in kept]
        )


def require_words_undone(revert: Effect, facts: Facts) -> None:
    """Without its own record, kernel_args cannot tell our words in an entry file from anybody else's."""
    added = facts.persisted.add if facts.persisted else []
    if added and not revert.changed and set(added) <= set(revert.after or []):
        raise Refusal(
            f"The role persisted {' '.join(added)}, and the default entry still has that, but "
            f"/{LASTING_STATE}/kernel_args.json has no record of the edit. Restore that file, or remove the arguments "
            f"by hand, and undo again. If they are meant to stay, delete /{LASTING_STATE}/clocksource.json.",
            Code.UNDO_INCOMPLETE,
        )


class Drafter:
    def __init__(self, host: ManagedHost, facts: Facts, change_id: str) -> None:
        self._host, self._facts, self._settings, self._id = host, facts, host.settings, change_id
        self._previews: dict[str, Effect] = {}

    def undo(self) -> Draft:
        previews = switch, edit, __ = [self._preview(step) for step in FULL_UNDO]
        require_words_undone(edit, self._facts)
        draft = Draft(switch.after, bootloader=edit.bootloader)
        for step, preview in zip(FULL_UNDO, previews, strict=True):
            draft.add(step, preview)
        self._add_step(draft, SetGuard(None))
        # Somebody else's pending edit is no reason to reboot a host.
        draft.reboot_required = edit.reboot_required and (edit.changed or switch.undone_this_boot)
        if edit.after is not None:
            restored = parse_boot_args(edit.after).words
            draft.boot_line = BootLine(restored, [word for word in self._facts.args.words if word not in restored])
        return draft

    def move(self, intent: Intent, warp_verdict: str | None = None) -> Draft:
        draft = Draft(intent.target)
        if intent.switches:
            self._add_step(draft, Switch(intent.target))
        if self._settings.persist:
            self._persist(draft, str(intent.target), warp_verdict)
        if intent.target == "tsc" and self._facts.fallback:  # only a named tsc comes here, and it is tested
            self._add_step(draft, SetFallback(None))
        return draft

    def add_guard(self, draft: Draft) -> None:
        """It comes last, so that it starts on a source that is verified."""
        if self._facts.platform.container:
            raise Refusal(IN_CONTAINER, Code.IN_CONTAINER)
        self._add_step(draft, SetGuard(self._settings.wanted_guard._asdict()))

    def _persist(self, draft: Draft, target: str, warp_verdict: str | None) -> None:
        """What the other method installed goes last, so that the next boot is never left with neither."""
        facts, method, live_steps = self._facts, self._settings.persist_method, len(draft.steps)
        line, reason = self._arguments(target, warp_verdict)
        if method == "service":
            self._add_step(draft, SetService(target))
        if method == "bootloader" or line.remove:
            self._edit(draft, target, line, reason)
        if method == "bootloader" and (facts.boot_service or (facts.persisted and facts.persisted.method != method)):
            self._add_step(draft, SetService(None))

        # The command line may hold the arguments already, as it does after a rollback.
        takes_effect_later = method == "service" or len(draft.steps) > live_steps or arguments.awaits_reboot(facts)
        draft.reboot_required |= takes_effect_later and facts.current != target and not live_steps

        outdated = facts.persisted and (facts.persisted.target, facts.persisted.method) != (target, method)
        if len(draft.steps) > live_steps or outdated:
            record_step = SetPersistRecord({"target": target, "method": method, **asdict(line)})
            draft.steps.insert(live_steps, record_step.with_preview(preview := self._preview(record_step)))
            draft.effects.insert(live_steps, preview)

    def _arguments(self, target: str, warp_verdict: str | None) -> arguments.Arguments:
        kept = arguments.arguments_on_record(target, self._settings, self._facts)
        if kept and not self._preview(self._edit_step(kept.line)).changed:
            return kept
        line, reason = arguments.arguments_for(target, self._settings, self._facts, warp_verdict)
        # A word that the host would have without our edits is somebody else's, and stays.
        ours = [word for word in arguments.superseded_words(line, self._facts) if word not in self._words_without_us()]
        return arguments.Arguments(BootLine(line.add, line.remove + ours), reason)

    def _edit(self, draft: Draft, target: str, line: BootLine, reason: str | None) -> None:
        facts, edit = self._facts, self._add_step(draft, self._edit_step(line))
        before, after = edit.before or [], edit.after or []
        if self._settings.name == "auto" and edit.changed and line.add:
            # An edit that leaves the menu's words as they are displaces a word that has not reached the menu yet.
            conflict = arguments.conflicting_argument(
                self._words_without_us() if before == after else before, target, facts
            )
            if conflict:
                raise refuse_conflict(conflict, target)
        draft.boot_line = None if edit.after is None else line
        draft.bootloader = edit.bootloader
        draft.reboot_required |= edit.reboot_required
        if target == "tsc":
            arguments.require_repair_kept(after, facts)
            draft.warnings += arguments.check_warnings(before, after, facts)
        if reason:
            written = arguments.RELIABLE in line.add
            stays = " A tsc=reliable that the role did not write stays." * (arguments.RELIABLE in after and not written)
            draft.tsc_reliable = {"written": written, "reason": reason + stays}

    def _words_without_us(self) -> Sequence[str]:
        return self._preview(RevertArguments()).after or []

    def _edit_step(self, line: BootLine) -> Step:
        return EditArguments(self._id, line.add, line.remove)

    def _add_step(self, draft: Draft, step: Step) -> Effect:
        draft.add(step, preview := self._preview(step))
        return preview

    def _preview(self, step: Step) -> Effect:
        if repr(step) not in self._previews:
            self._previews[repr(step)] = step.preview(self._host)
        return self._previews[repr(step)]
