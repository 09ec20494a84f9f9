"""Which source a host should get, and whether it can. Pure: settings and facts in, a target or a refusal out."""

from typing import Iterator, NamedTuple, Optional

from .._diagnosis.facts import Facts
from .._diagnosis.terms import GUESTS_LOSE_THEIR_CLOCK, SLOW_SOURCES, first_logged, usable
from .._diagnosis.unavailable import refuse_unavailable, why_tsc_is_missing
from .._errors import Refusal
from .._front_end import FrontEnd
from .._host.change_record import Record
from .._host.records import Guard
from .arguments import blocking_arguments
from .codes import Code
from .settings import ONLY_REPORTS, Settings

IN_CONTAINER = "This is a container, and the clocksource is its host's. Run this on the host."


class Intent(NamedTuple):
    """The code and the reason are the result's if nothing turns out to need changing."""

    code: str
    reason: str
    target: Optional[str] = None
    switches: bool = False


def choose_target(settings: Settings, facts: Facts, chosen: Optional[str], front: FrontEnd) -> Intent:
    """`chosen` is the source that somebody named or persisted earlier."""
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
    if settings.name == "auto" and facts.correctness.verdict == "wrong" and advice.action != "switch":
        raise Refusal(facts.findings[0].message, str(advice.code))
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
    switches = settings.runtime and offered and not demoted and target != facts.current
    if settings.name == "auto" and target == facts.current and advice.code is None:
        return Intent(Code.ALREADY_FAST, advice.summary, target)
    return Intent(Code.ALREADY_SELECTED, f"The host is already set to {target}.", target, switches)


def require_comparable(settings: Settings, facts: Facts, record: Record) -> None:
    """A comparison returns to the running source again and again, and forgets nothing that is on record."""
    if record.pending and record.pending.is_trial:  # that is taken back first
        return
    if record.pending:
        raise Refusal(str(facts.message_of(Code.CHANGE_UNVERIFIED)), Code.CHANGE_UNVERIFIED)
    if facts.correctness.verdict == "wrong":
        raise Refusal(facts.findings[0].message, str(facts.correctness.code))
    if settings.name in record.wrong or facts.current in record.wrong:
        raise Refusal(str(facts.message_of(Code.TSC_FALLBACK)), Code.TSC_FALLBACK)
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


def _auto_target(settings: Settings, facts: Facts, chosen: Optional[str], front: FrontEnd) -> Optional[str]:
    target = _advised_target(settings, facts)
    if target and facts.fallback and target in facts.fallback.wrong:
        if settings.tsc_reliable and target == facts.current:  # asked for, so it must not pass in silence
            raise Refusal(str(facts.message_of(Code.TSC_FALLBACK)), Code.TSC_FALLBACK)
        return None
    if target and chosen not in (None, target):
        raise Refusal(
            f"Somebody named or persisted {chosen} here, and auto never overrides that. To move to {target}, use "
            f"{front.settings(name=target)}.",
            Code.NEEDS_NAMED_SOURCE,
        )
    return target


def _advised_target(settings: Settings, facts: Facts) -> Optional[str]:
    advice, persisted = facts.advice, facts.persisted
    if advice.action == "switch" or (advice.action == "persist" and settings.persist):
        return advice.target
    if settings.trust_demoted_tsc and facts.verdict == "slow" and advice.code == Code.TSC_DEMOTED:
        return "tsc"
    # A host that is fast now stays so only while what was persisted is in place.
    if settings.persist and facts.verdict == "fast" and persisted and persisted.target not in SLOW_SOURCES:
        return persisted.target
    if settings.persist and settings.tsc_reliable and facts.current == "tsc" and facts.verdict != "slow":
        return "tsc"
    return None


def _refuse_auto(settings: Settings, facts: Facts, front: FrontEnd) -> Refusal:
    advice, message = facts.advice, facts.findings[0].message
    if advice.code in (Code.TSC_DEMOTED, Code.TSC_OUT_OF_SYNC):
        why = why_tsc_is_missing(facts, front)
        return Refusal(f"Reads on {facts.current} are slow, and the kernel does not offer tsc. {why}", why.code)
    if advice.action != "boot_args":
        return Refusal(message, Code.CLOCK_RATE_WRONG if advice.code == "tsc_rate_wrong" else str(advice.code))
    if advice.code != "forced_by_boot_arg" and not settings.persist:
        needs = f"Only a boot change can fix this host, which needs {front.settings(persist='true')}."
        return Refusal(f"{needs} {message}", Code.NEEDS_PERSIST)
    return Refusal(f"auto never changes an existing boot argument. {message}", Code.NEEDS_NAMED_SOURCE)


def _require_reachable(
    target: str, settings: Settings, facts: Facts, front: FrontEnd, offered: bool, demoted: bool
) -> None:
    if target == "tsc" and (first_logged(facts.events, "out_of_sync") or facts.message_of(Code.TSC_UNUSABLE)):
        raise why_tsc_is_missing(facts, front)
    blockers = blocking_arguments(target, facts)
    disabled = any(not word.startswith("vdso") for word in blockers)
    if (demoted and not settings.trust_demoted_tsc) or not (offered or disabled or demoted):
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
        persist = front.settings(persist="true")
        raise Refusal(f"Only a boot change can fix this host, since {cause}. Use {persist}.", Code.NEEDS_PERSIST)
    if settings.persist_method == "service":
        raise Refusal(
            f"A service cannot fix this host, since {cause}. Set clocksource_persist_method=bootloader.",
            Code.NEEDS_BOOTLOADER,
        )


def _require_persistable(target: str, settings: Settings, facts: Facts, front: FrontEnd) -> None:
    named, persisted = facts.args.source, facts.persisted
    # An earlier run, with the source named, may have overridden this boot's argument already.
    overridden = persisted and persisted.target == target and (persisted.this_boot or facts.boot_service == target)
    if settings.name == "auto" and named == facts.at_boot and named not in (None, target) and not overridden:
        raise refuse_conflict(f"clocksource={named}", target, front)


def guard_advice(
    source: Optional[str], unwatched: bool, guard: Optional[Guard], settings: Settings, facts: Facts, front: FrontEnd
) -> Optional[str]:
    """`source` is the one that the host is left on, and `guard` the one that this run sets up."""
    if guard and not guard.native_code and (settings.guard or not settings.native_code):
        return ONLY_REPORTS
    if not settings.native_code and facts.guard and facts.guard.native_code:
        return f"The installed guard still loads native code. To update it, use {front.settings(guard='true')}."
    if guard or facts.guard:
        return None if guard else facts.message_of("guard_silent")
    if source != "tsc" or not (unwatched or facts.tsc.watchdog is False) or facts.platform.container:
        return None
    return (
        "No kernel watchdog checks this TSC, so nothing would notice if it went wrong later, as after a migration. "
        f"Use {front.settings(guard='true')} to keep checking it."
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
    if not (settings.persist or settings.trial) and target not in (facts.at_boot, facts.boot_service):
        yield f"The next boot returns to {facts.at_boot}, unless {target} is persisted."
