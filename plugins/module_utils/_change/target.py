"""Chooses the source that a host should get, and refuses one that it cannot get. Pure."""

from typing import Iterator, NamedTuple, Optional

from .._codes import Code, FindingCode
from .._diagnosis.facts import Facts
from .._diagnosis.observed_host import GUESTS_LOSE_THEIR_CLOCK, SLOW_SOURCES, first_logged
from .._diagnosis.unavailable import refuse_unavailable, why_tsc_is_missing
from .._errors import Refusal
from .._front_end import FrontEnd
from .._host.sources import usable
from .._record.model import Kind, Record
from .._rules import is_proved_wrong, may_select, overrides_a_choice
from .arguments import blocking_arguments
from .settings import Settings

IN_CONTAINER = "This is a container, and the clocksource is its host's. Run this on the host."


class Intent(NamedTuple):
    """The source that a run aims for. If nothing needs changing, the result takes this code and this reason."""

    code: str
    reason: str
    target: Optional[str] = None
    switches: bool = False


def choose_target(settings: Settings, facts: Facts, chosen: Optional[str], front: FrontEnd) -> Intent:
    """Returns the source that the settings ask for on this host, or refuses.

    `chosen` is the source that somebody named or persisted earlier.
    """
    advice = facts.advice
    if settings.opt_out:
        return Intent(Code.OPTED_OUT, "The host's variables opt it out.")
    if not settings.wants_change:
        unverified = facts.message_of(FindingCode.CHANGE_UNVERIFIED)
        code = Code.CHANGE_UNVERIFIED if unverified else Code.ONLY_LOOKED
        return Intent(code, f"No variable asks for a change. Reads are {facts.verdict}. {unverified or advice.summary}")
    if not settings.may_switch_or_persist:
        reads = f"Reads are {facts.verdict}. {advice.summary}"
        if not settings.guard:
            return Intent(Code.ONLY_LOOKED, f"No fallback is on record here, so there is none to clear. {reads}")
        return Intent(Code.ALREADY_GUARDED, f"The guard is installed as asked. {reads}")
    no_switch_fixes_wrong_time = facts.correctness.verdict == "wrong" and advice.action != "switch"
    if settings.name == "auto" and no_switch_fixes_wrong_time:
        raise Refusal(facts.findings[0].message, advice.code or Code.ERROR)
    if _fallback_stands(settings, facts, chosen):
        return Intent(Code.TSC_FALLBACK, f"The host stays on {facts.current}, since it has fallen back from tsc.")
    target = _auto_target(settings, facts, chosen, front) if settings.name == "auto" else settings.name
    if target is None and facts.verdict != "slow":
        return Intent(advice.code or Code.ALREADY_FAST, advice.summary)
    if facts.platform.container:
        raise Refusal(IN_CONTAINER, Code.IN_CONTAINER)
    if target is None:
        raise _refuse_auto(settings, facts, front)

    offered = target == facts.current or target in usable(facts.available)
    demoted = target == "tsc" and facts.tsc.state == "demoted"
    _require_reachable(target, settings, facts, front, offered, demoted)
    if settings.persist:
        _require_persistable(target, settings, facts, front)
    is_selectable_now = offered and not demoted
    switches = settings.runtime and is_selectable_now and target != facts.current
    if settings.name == "auto" and target == facts.current and advice.code is None:
        return Intent(Code.ALREADY_FAST, advice.summary, target)
    return Intent(Code.ALREADY_SELECTED, f"The host is already set to {target}.", target, switches)


def require_comparable(settings: Settings, facts: Facts, record: Record) -> None:
    """Refuses a comparison on a host that has an open change, wrong time or KVM guests.

    A comparison returns to the running source again and again, and must not erase anything that is on record.
    """
    if record.pending and record.pending.kind == Kind.TRIAL:  # that is taken back first
        return
    if record.pending:
        raise Refusal(str(facts.message_of(FindingCode.CHANGE_UNVERIFIED)), Code.CHANGE_UNVERIFIED)
    if facts.correctness.verdict == "wrong":
        raise Refusal(facts.findings[0].message, facts.correctness.code or Code.ERROR)
    if is_proved_wrong(record.fallback, settings.name) or is_proved_wrong(record.fallback, facts.current):
        raise Refusal(str(facts.message_of(FindingCode.TSC_FALLBACK)), Code.TSC_FALLBACK)
    if facts.platform.runs_guests:
        raise refuse_for_guests()


def refuse_for_guests() -> Refusal:
    return Refusal(f"{GUESTS_LOSE_THEIR_CLOCK} Move or stop them first.", Code.RUNS_GUESTS)


def refuse_conflict(word: str, target: str, front: FrontEnd) -> Refusal:
    return Refusal(
        f"Somebody added the boot argument {word}, and auto never changes an existing one. "
        f"Find out why. To replace it, use {front.settings(name=target)}.",
        Code.NEEDS_NAMED_SOURCE,
    )


def _fallback_stands(settings: Settings, facts: Facts, chosen: Optional[str]) -> bool:
    """Whether a fault on record leaves this run no source to move to.

    That is no failure, since the same run may be repeated every night.
    """
    if facts.fallback is None:
        return False
    if settings.name != "auto":
        return not may_select(facts.fallback, settings.name, facts.available)
    target = _advised_target(settings, facts)
    return target is None or is_proved_wrong(facts.fallback, target) or overrides_a_choice(chosen, target)


def _auto_target(settings: Settings, facts: Facts, chosen: Optional[str], front: FrontEnd) -> Optional[str]:
    """Returns the source that `auto` chooses, or None. Refuses if that would override a person's choice."""
    target = _advised_target(settings, facts)
    # A comparison returns to the running source, and so overrides nobody.
    if overrides_a_choice(chosen, target) and not settings.trial:
        raise Refusal(
            f"Somebody named or persisted {chosen} here, and auto never overrides that. To move to {target}, use "
            f"{front.settings(name=target)}.",
            Code.NEEDS_NAMED_SOURCE,
        )
    return target


def _advised_target(settings: Settings, facts: Facts) -> Optional[str]:
    """Returns the source that the diagnosis advises and the settings allow, or None."""
    advice = facts.advice
    persisted = facts.persisted
    needs_persist = (advice.settings or {}).get("persist")
    settings_allow_advice = settings.persist or not needs_persist
    if advice.action in ("switch", "persist") and settings_allow_advice:
        return advice.target
    is_slow_from_demotion = facts.verdict == "slow" and advice.code == FindingCode.TSC_DEMOTED
    if settings.trust_demoted_tsc and is_slow_from_demotion:
        return "tsc"
    if not settings.persist:
        return None
    # A host that is fast now stays so only while what was persisted is in place.
    if facts.verdict == "fast" and persisted and persisted.target not in SLOW_SOURCES:
        return persisted.target
    # tsc=reliable is written only while tsc is persisted, so a host that runs well on tsc gets that as its target.
    if settings.tsc_reliable and facts.current == "tsc" and facts.verdict != "slow":
        return "tsc"
    return None


def _refuse_auto(settings: Settings, facts: Facts, front: FrontEnd) -> Refusal:
    """Returns the refusal for a slow host for which `auto` has no source."""
    advice = facts.advice
    message = facts.findings[0].message
    if advice.code in (FindingCode.TSC_DEMOTED, FindingCode.TSC_OUT_OF_SYNC):
        why = why_tsc_is_missing(facts, front)
        return Refusal(f"Reads on {facts.current} are slow, and the kernel does not offer tsc. {why}", why.code)
    if advice.code == FindingCode.TSC_RATE_WRONG:
        return Refusal(message, Code.CLOCK_RATE_WRONG)
    if advice.action != "boot_args":
        return Refusal(message, advice.code or Code.ERROR)
    if advice.code != FindingCode.FORCED_BY_BOOT_ARG and not settings.persist:
        needs = f"Only a boot change can fix this host, which needs {front.settings(persist=True)}."
        return Refusal(f"{needs} {message}", Code.NEEDS_PERSIST)
    return Refusal(f"auto never changes an existing boot argument. {message}", Code.NEEDS_NAMED_SOURCE)


def _require_reachable(
    target: str, settings: Settings, facts: Facts, front: FrontEnd, offered: bool, demoted: bool
) -> None:
    """Refuses a target that the kernel does not offer or keeps slow, unless these settings can fix that."""
    if target == "tsc" and (first_logged(facts.events, "out_of_sync") or facts.message_of(Code.TSC_UNUSABLE)):
        raise why_tsc_is_missing(facts, front)
    blockers = blocking_arguments(target, facts)
    is_disabled_by_argument = any(not word.startswith("vdso") for word in blockers)  # a vdso argument only slows it
    demotion_stands = demoted and not settings.trust_demoted_tsc
    is_missing_for_other_reason = not (offered or is_disabled_by_argument or demoted)
    if demotion_stands or is_missing_for_other_reason:
        raise refuse_unavailable(target, facts, front)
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
        persist = front.settings(persist=True)
        raise Refusal(f"Only a boot change can fix this host, since {cause}. Use {persist}.", Code.NEEDS_PERSIST)
    if settings.persist_method == "service":
        raise Refusal(
            f"A service cannot fix this host, since {cause}. Set clocksource_persist_method=bootloader.",
            Code.NEEDS_BOOTLOADER,
        )


def _require_persistable(target: str, settings: Settings, facts: Facts, front: FrontEnd) -> None:
    """Refuses to let `auto` replace somebody's clocksource= argument."""
    source_in_argument = facts.args.source
    persisted = facts.persisted
    # An earlier run, with the source named, may have overridden this boot's argument already.
    overridden = persisted and persisted.target == target and (persisted.this_boot or facts.boot_service == target)
    argument_chose_other = source_in_argument == facts.at_boot and source_in_argument not in (None, target)
    if settings.name == "auto" and argument_chose_other and not overridden:
        raise refuse_conflict(f"clocksource={source_in_argument}", target, front)


def warnings_about(target: str, settings: Settings, facts: Facts) -> Iterator[str]:
    """Yields a warning for each risk or side effect of a move to `target`."""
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
    next_boot_selects_target = settings.persist or target in (facts.at_boot, facts.boot_service)
    if not next_boot_selects_target and not settings.trial:
        yield f"The next boot returns to {facts.at_boot}, unless {target} is persisted."
