"""Takes a host off a TSC that is proved wrong. It acts only on a live measurement, never on a log line."""

from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timezone

from ...module_utils._diagnosis.facts import Facts
from ...module_utils._diagnosis.terms import TSC_SOURCES, fallback_candidates
from ...module_utils._display.text import TIME_FORMAT
from ...module_utils._errors import Refusal, TimekeepingError
from ...module_utils._switching.examiner import NONE_OFFERED, NONE_PASSES, tsc_is_proved_wrong
from .change import PendingChange, RollbackCause, StartingPoint
from .codes import Code, Outcome
from .draft import Draft
from .host import ManagedHost
from .result import RUN_AGAIN, RoleResult, state_of
from .rollback import unknown_state
from .settings import Settings
from .steps import RevertArguments, SetFallback, SetPersistRecord, SetService, Switch
from .verify import require_native_code

# These say that the new source is no better. Any other failure is no reason to leave it.
SOURCE_FAILURES = (Code.TIME_RAN_BACKWARDS, Code.CLOCK_UNPROVEN, Code.CLOCK_RATE_WRONG, Code.NOT_HELD)


def needs_fallback(settings: Settings, facts: Facts) -> bool:
    """Also where an earlier run left tsc, and the role's arguments would still bring it back."""
    if tsc_is_proved_wrong(facts):
        return settings.name in ("auto", "tsc")
    return bool(facts.fallback) and settings.name == "auto" and _unpersists_tsc(settings, facts)


def draft_fallback(host: ManagedHost, facts: Facts) -> Draft:
    settings, draft = host.settings, Draft(facts.current)
    if tsc_is_proved_wrong(facts):
        _leave_tsc(host, facts, draft)
    if _unpersists_tsc(settings, facts):
        _unpersist_tsc(host, draft)
    elif facts.at_boot in TSC_SOURCES or facts.boot_service == "tsc":
        draft.warnings.append(
            "The next boot returns to tsc. To prevent that, run again with clocksource_persist=true and a clocksource "
            "named in clocksource_name."
        )
    return draft


def _unpersists_tsc(settings: Settings, facts: Facts) -> bool:
    return settings.persist and facts.persisted is not None and facts.persisted.target == "tsc"


def _leave_tsc(host: ManagedHost, facts: Facts, draft: Draft) -> None:
    settings, found = host.settings, facts.correctness
    wrong = f"Time is wrong on tsc. {found.evidence}"
    candidates = fallback_candidates(facts.available)
    if facts.platform.container:
        raise Refusal(f"{wrong} This is a container, so run this on its host.", Code.IN_CONTAINER)
    if not (settings.runtime or _unpersists_tsc(settings, facts)):
        raise Refusal(f"{wrong} To take the host off tsc, set clocksource_runtime=true.", Code.NEEDS_RUNTIME)
    if settings.runtime and not candidates and not _unpersists_tsc(settings, facts):
        raise Refusal(f"{wrong} {NONE_OFFERED}", Code.NO_HEALTHY_SOURCE)
    if found.code != Code.CLOCK_RATE_WRONG and (second := host.warp_test("clock")).verdict != "fail":
        raise Refusal(
            f"{wrong} A second warp test did not confirm that ({second.verdict}), so the host stays on tsc. Run again, "
            "with a longer duration in clocksource_warp_test.",
            Code.WARP_UNCONFIRMED,
        )
    if settings.runtime and candidates:
        require_native_code(settings, candidates[0], f"{wrong} ")
        draft.target, draft.candidates = candidates[0], candidates[1:]
        draft.add(switch := Switch(draft.target), switch.preview(host))
    else:
        why = NONE_OFFERED if settings.runtime else "To take the host off tsc now, set clocksource_runtime=true."
        draft.warnings.append(f"{wrong} {why}")
    now = datetime.now(timezone.utc).strftime(TIME_FORMAT)
    record = SetFallback({"code": found.code, "reason": found.evidence, "at": now})
    draft.add(record, record.preview(host))


def _unpersist_tsc(host: ManagedHost, draft: Draft) -> None:
    try:
        previews = [
            (step, step.preview(host)) for step in (RevertArguments(), SetService(None), SetPersistRecord(None))
        ]
    except Refusal as refusal:
        if not draft.steps:
            raise
        draft.warnings.append(f"What the role persisted could not be undone. {refusal}")  # the switch is urgent
        return
    for step, preview in previews:
        draft.add(step, preview)
        draft.reboot_required |= preview.reboot_required


def with_next_candidate(change: PendingChange, cause: RollbackCause) -> PendingChange | None:
    """A source can be tested only while it runs, so each is tried in turn."""
    if cause.code not in SOURCE_FAILURES or not change.candidates or not change.switches:
        return None
    name = change.candidates[0]
    steps = [replace(step, name=name) if isinstance(step, Switch) else step for step in change.steps]
    return replace(change, target=name, candidates=change.candidates[1:], steps=steps)


def after_reboot(change: PendingChange, facts: Facts) -> PendingChange:
    """The reboot has ended the switch. The other steps still run, and the new boot is then assessed as usual."""
    steps = [step for step in change.steps if not step.LIVE]
    return replace(change, steps=steps, target=facts.current, boot_id=facts.boot_id, before=StartingPoint.of(facts))


def end_failed_fallback(
    host: ManagedHost, change: PendingChange, planned: RoleResult, cause: RollbackCause
) -> RoleResult:
    """With no source that passes, the host stays as it was. After any other failure it stays off tsc."""
    if cause.code not in SOURCE_FAILURES or not change.switches:
        with suppress(TimekeepingError):
            planned = replace(planned, after=state_of(host.facts()))
        return planned.failed(cause.code, f"{cause.reason} {RUN_AGAIN}")
    reason = f"{cause.reason} {NONE_PASSES}"
    try:
        Switch(change.before.current).apply(host)
        facts = host.facts()
        change.delete(host)
    except TimekeepingError as error:
        return unknown_state(planned, reason, error)
    return replace(
        planned,
        outcome=Outcome.ROLLED_BACK,
        code=Code.NO_HEALTHY_SOURCE,
        reason=reason,
        after=state_of(facts),
        reboot_required=False,
        pending=False,
    )
