"""Which source a host should get, and whether it can. Pure: settings and facts in, a target or a refusal out."""

from collections.abc import Iterator
from typing import NamedTuple

from ...module_utils._diagnosis.facts import Facts
from ...module_utils._diagnosis.terms import SLOW_SOURCES, first_logged, usable
from ...module_utils._diagnosis.unavailable import refuse_unavailable, why_tsc_is_missing
from ...module_utils._errors import Refusal
from ...module_utils._guard.settings import ONLY_REPORTS
from .arguments import blocking_arguments
from .codes import Code
from .settings import Settings

IN_CONTAINER = "This is a container, and the clocksource is its host's. Run this on the host."


class Intent(NamedTuple):
    """The code and the reason are the result's if nothing turns out to need changing."""

    code: str
    reason: str
    target: str | None = None
    switches: bool = False


def choose_target(settings: Settings, facts: Facts) -> Intent:
    advice = facts.advice
    if settings.opt_out:
        return Intent(Code.OPTED_OUT, "The host's variables opt it out.")
    if not settings.wants_change:
        unverified = facts.message_of(Code.CHANGE_UNVERIFIED)
        code = Code.CHANGE_UNVERIFIED if unverified else Code.ONLY_LOOKED
        return Intent(code, f"No variable asks for a change. Reads are {facts.verdict}. {unverified or advice.summary}")
    if not settings.chooses_source:
        return Intent(
            Code.ALREADY_GUARDED, f"The guard is installed as asked. Reads are {facts.verdict}. {advice.summary}"
        )
    if settings.name == "auto" and facts.correctness.verdict == "wrong":
        raise Refusal(facts.findings[0].message, str(advice.code))
    target = _auto_target(settings, facts) if settings.name == "auto" else settings.name
    if target is None and facts.verdict != "slow":
        return Intent(advice.code or Code.ALREADY_FAST, advice.summary)
    if facts.platform.container:
        raise Refusal(IN_CONTAINER, Code.IN_CONTAINER)
    if target is None:
        raise _refuse_auto(settings, facts)

    offered = target == facts.current or target in usable(facts.available)
    demoted = target == "tsc" and facts.tsc.state == "demoted"
    _require_reachable(target, settings, facts, offered, demoted)
    if settings.persist:
        _require_persistable(target, settings, facts)
    switches = settings.runtime and offered and not demoted and target != facts.current
    if settings.name == "auto" and target == facts.current and advice.code is None:
        return Intent(Code.ALREADY_FAST, advice.summary, target)
    return Intent(Code.ALREADY_SELECTED, f"The host is already set to {target}.", target, switches)


def refuse_conflict(word: str, target: str) -> Refusal:
    return Refusal(
        f"Somebody added the boot argument {word}, and clocksource_name=auto never changes an existing one. "
        f"Find out why. To replace it, set clocksource_name={target}.",
        Code.NEEDS_NAMED_SOURCE,
    )


def _auto_target(settings: Settings, facts: Facts) -> str | None:
    target = _advised_target(settings, facts)
    return None if target == "tsc" and facts.fallback else target


def _advised_target(settings: Settings, facts: Facts) -> str | None:
    advice, persisted = facts.advice, facts.persisted
    if advice.action == "switch" or (advice.action == "persist" and settings.persist):
        return advice.target
    if settings.trust_demoted_tsc and facts.verdict == "slow" and advice.code == Code.TSC_DEMOTED:
        return "tsc"
    # A host that is fast now stays so only while what the role persisted is in place.
    if settings.persist and facts.verdict == "fast" and persisted and persisted.target not in SLOW_SOURCES:
        return persisted.target
    return None


def _refuse_auto(settings: Settings, facts: Facts) -> Refusal:
    advice, message = facts.advice, facts.findings[0].message
    if advice.code in (Code.TSC_DEMOTED, Code.TSC_OUT_OF_SYNC):
        why = why_tsc_is_missing(facts)
        return Refusal(f"Reads on {facts.current} are slow, and the kernel does not offer tsc. {why}", why.code)
    if advice.action != "boot_args":
        return Refusal(message, str(advice.code))
    if advice.code != "forced_by_boot_arg" and not settings.persist:
        return Refusal(
            f"Only a boot change can fix this host, and clocksource_persist is off. {message}", Code.NEEDS_PERSIST
        )
    return Refusal(f"clocksource_name=auto never changes an existing boot argument. {message}", Code.NEEDS_NAMED_SOURCE)


def _require_reachable(target: str, settings: Settings, facts: Facts, offered: bool, demoted: bool) -> None:
    if target == "tsc" and (first_logged(facts.events, "out_of_sync") or facts.message_of(Code.TSC_UNUSABLE)):
        raise why_tsc_is_missing(facts)
    blockers = blocking_arguments(target, facts)
    disabled = any(not word.startswith("vdso") for word in blockers)
    if (demoted and not settings.trust_demoted_tsc) or not (offered or disabled or demoted):
        raise refuse_unavailable(target, facts)
    if demoted and "reliable" in facts.args.tsc_options:
        raise Refusal(
            "The kernel does not offer tsc although the host booted with tsc=reliable, so no argument can bring it "
            "back. Search this boot's log (journalctl -k -b) for 'TSC'.",
            Code.TSC_UNUSABLE,
        )
    if not (blockers or demoted):
        return
    cause = f"it booted with {' '.join(blockers)}" if blockers else "the kernel marked its TSC unstable"
    if not settings.persist:
        raise Refusal(
            f"Only a boot change can fix this host, since {cause}. Set clocksource_persist=true.", Code.NEEDS_PERSIST
        )
    if settings.persist_method == "service":
        raise Refusal(
            f"A service cannot fix this host, since {cause}. Set clocksource_persist_method=bootloader.",
            Code.NEEDS_BOOTLOADER,
        )


def _require_persistable(target: str, settings: Settings, facts: Facts) -> None:
    if unreadable := facts.message_of(Code.RECORD_UNREADABLE):
        raise Refusal(unreadable, Code.RECORD_UNREADABLE)
    named, persisted = facts.args.source, facts.persisted
    # An earlier run, with the source named, may have overridden this boot's argument already.
    overridden = persisted and persisted.target == target and (persisted.this_boot or facts.boot_service == target)
    if settings.name == "auto" and named == facts.at_boot and named not in (None, target) and not overridden:
        raise refuse_conflict(f"clocksource={named}", target)


def guard_advice(source: str | None, turns_watchdog_off: bool, settings: Settings, facts: Facts) -> str | None:
    """`source` is the one that the host is left on."""
    if not settings.native_code and settings.guard:
        return ONLY_REPORTS
    if not settings.native_code and facts.guard and facts.guard.native_code:
        return "The installed guard still loads native code. To update it, set clocksource_guard=true."
    unwatched = turns_watchdog_off or facts.tsc.watchdog is False
    if source != "tsc" or not unwatched or facts.guard or settings.guard or facts.platform.container:
        return None
    return (
        "No kernel watchdog checks this TSC, so nothing would notice if it went wrong later, as after a migration. "
        "Set clocksource_guard=true to keep checking it."
    )


def warnings_about(target: str, settings: Settings, facts: Facts) -> Iterator[str]:
    for tool in facts.managed_by:
        yield f"{tool} also sets the clocksource here, and may undo this. Make its configuration agree."
    if target in SLOW_SOURCES:
        yield f"{target} is a slow clocksource."
    if target == "tsc" and not facts.tsc.trusted:
        yield (
            "Neither the CPU nor the hypervisor guarantees a stable TSC. Time may jump after a migration, a suspend "
            "or a deep sleep state."
        )
    if target == "tsc" and facts.tsc.state == "demoted":
        yield "The kernel marked this TSC unstable. Overriding that hides a real fault as well as a false alarm."
        if not facts.log_complete:
            yield "The kernel's log is incomplete, so it may have measured the CPUs out of sync."
    if facts.args.source not in (None, target):
        yield f"This overrides a boot argument that asks for {facts.args.source}."
    if not settings.persist and target not in (facts.at_boot, facts.boot_service):
        yield f"The next boot returns to {facts.at_boot}, unless {target} is persisted."
