"""Chooses the boot arguments that persist a source, and whether they may turn off a check of the kernel's. Pure."""

from typing import Iterator, List, NamedTuple, Optional, Sequence, Union

from .._codes import Code
from .._diagnosis.facts import Facts
from .._diagnosis.observed_host import MINIMUM_KERNELS, SLOW_SOURCES, first_logged, kernel_series
from .._errors import Refusal
from .._host.boot_args import has_switch, parse_boot_args
from .._host.records import Persisted
from .._record.model import BootLine
from .._rules import NOWATCHDOG, RELIABLE, is_proved_wrong, word_against_watchdog
from .settings import Settings

CHECKS_TURNED_OFF = {
    RELIABLE: "the kernel's TSC watchdog, and its check at boot that the CPUs are in sync",
    NOWATCHDOG: "the kernel's TSC watchdog",
}


class TscOption(NamedTuple):
    """The tsc= argument to write, or None, and why."""

    word: Optional[str]
    reason: str


class Arguments(NamedTuple):
    line: BootLine
    reason: Optional[str] = None  # why tsc=reliable is written or is not; None for another source or method


def blocking_arguments(target: str, facts: Facts) -> List[str]:
    """Returns this boot's arguments that disable `target`, or make its reads slow."""
    switches = {"tsc": ["notsc"], "kvm-clock": ["no-kvmclock", "no-kvmclock-vsyscall"]}.get(target, [])
    words = [switch for switch in switches if has_switch(facts.args, switch)]
    if target == "tsc" and "unstable" in facts.args.tsc_options:
        words.append("tsc=unstable")
    host_has_tsc = facts.tsc.state != "not_applicable"
    target_could_be_fast = target not in SLOW_SOURCES
    if facts.args.vdso_off and target_could_be_fast and host_has_tsc:
        words.append(str(facts.args.vdso_word).rstrip("="))
    return words


def is_our_word(word: str) -> bool:
    """Whether this boot argument is one that a change can add."""
    return word in CHECKS_TURNED_OFF or word.startswith("clocksource=")


def unmet_arguments(line: Union[BootLine, Persisted], facts: Facts) -> List[str]:
    """Returns a phrase, such as "lacks clocksource=tsc", for each way in which this boot differs from `line`."""
    running = facts.args.words
    lacking = [f"lacks {word}" for word in line.add if word not in running]
    return lacking + [f"still has {word}" for word in line.remove if word in running or has_switch(facts.args, word)]


def awaits_reboot(facts: Facts) -> bool:
    """Whether the role has persisted something during this boot that only the next will show."""
    persisted = facts.persisted
    if not persisted or not persisted.this_boot:
        return False
    if is_proved_wrong(facts.fallback, persisted.target):  # a reboot would not select it
        return False
    return bool(unmet_arguments(persisted, facts)) or facts.current != persisted.target


def arguments_on_record(target: str, settings: Settings, facts: Facts, guarded: bool) -> Optional[Arguments]:
    """Returns the arguments that an earlier run chose, or None if they must be chosen again.

    The caller keeps them for as long as the boot files still have them. `guarded` says that the host is left with a
    guard that can fall back.
    """
    earlier = _persisted_earlier(target, settings, facts)
    if earlier is None or earlier.method != "bootloader":
        return None
    if settings.tsc_reliable is not None:  # the user's own choice outranks an earlier run's
        return None
    target_is_demoted_tsc = target == "tsc" and facts.tsc.state == "demoted"
    remedy_awaits_reboot = earlier.this_boot and _tsc_word(earlier)
    if target_is_demoted_tsc and not remedy_awaits_reboot:
        return None
    # A tsc=reliable is not kept on a CPU with tsc_adjust, where release 1.0.0 wrote it, or without a guard.
    if RELIABLE in earlier.add and "tsc_adjust" in (facts.tsc.flags or []):
        return None
    if RELIABLE in earlier.add and not guarded:
        return None
    reason = "It was decided when tsc was first persisted." if target == "tsc" else None
    return Arguments(BootLine(earlier.add, _removals(target, settings, facts)), reason)


def arguments_for(
    target: str, settings: Settings, facts: Facts, warp_verdict: Optional[str], guarded: bool
) -> Arguments:
    """Returns the boot arguments to add and to remove, so that the host boots on `target`.

    Before the warp test has run, these are the arguments that a passed test would allow.

    `guarded` says that the host is left with a guard that can fall back, and that tests every online CPU.
    """
    remove = _removals(target, settings, facts)
    if settings.persist_method == "service":
        return Arguments(BootLine(add=[], remove=remove))
    earlier = _persisted_earlier(target, settings, facts)
    blockers = blocking_arguments(target, facts)
    # After the reboot the blocker is gone, and only the record shows that its removal was enough. A later run then
    # adds nothing either, unless the user asks for tsc=reliable.
    earlier_run_only_removed = earlier is not None and not earlier.add
    removal_is_the_fix = bool(blockers) or (earlier_run_only_removed and not settings.tsc_reliable)
    add = [] if removal_is_the_fix and _boots_on(target, facts) else [f"clocksource={target}"]
    if target != "tsc":
        return Arguments(BootLine(add, remove))
    argument_disables_tsc = "notsc" in blockers or "tsc=unstable" in blockers
    earlier_word = _tsc_word(earlier)
    # That word keeps the watchdog off, so this boot cannot show the demotion against which it may have been written.
    demotion_may_be_hidden = settings.trust_demoted_tsc and earlier_word is not None
    if argument_disables_tsc:
        option = TscOption(
            word=None, reason="Removing the argument is the fix, and the kernel has not yet checked this TSC."
        )
    elif not add:
        option = TscOption(word=None, reason="Removing the argument is the fix, so none is added.")
    elif facts.tsc.state == "demoted" or demotion_may_be_hidden:
        option = _option_against_demotion(settings, facts, earlier_word, guarded)
    else:
        option = _option_by_policy(settings, facts, warp_verdict, guarded)
    add += filter(None, [option.word])
    return Arguments(BootLine(add, [word for word in remove if word not in add]), option.reason)


def superseded_words(line: BootLine, facts: Facts) -> List[str]:
    """Returns the arguments that an earlier run added, and that `line` does not keep, remove or replace."""
    displaces_source = any(word.startswith("clocksource=") for word in line.add)
    added_earlier = facts.persisted.add if facts.persisted else []
    superseded = []
    for word in filter(is_our_word, added_earlier):
        is_kept_or_removed = word in line.add or word in line.remove
        is_replaced = displaces_source and word.startswith("clocksource=")
        if not (is_kept_or_removed or is_replaced):
            superseded.append(word)
    return superseded


def conflicting_argument(words: Optional[Sequence[str]], target: str, facts: Facts) -> Optional[str]:
    """Returns an argument among `words` with which somebody else selects another clocksource, or None.

    Our own arguments do not count. Where none are on record, this boot's do not, since they were checked already.
    """
    accepted_words = facts.persisted.add if facts.persisted else facts.args.words
    for word in parse_boot_args(words or []).words:
        source = parse_boot_args([word]).source
        if source not in (None, target) and word not in accepted_words:
            return word
    return None


def require_repair_kept(next_boot: Sequence[str], facts: Facts) -> None:
    """Refuses tsc=reliable for the next boot if the kernel had to bring the TSCs into sync in this one."""
    repair = first_logged(facts.events, "repaired")
    if repair and RELIABLE in next_boot:
        raise Refusal(
            f"The kernel had to bring this host's TSCs into sync at boot: '{repair}'. The next boot would get "
            "tsc=reliable, which skips that repair, so time would jump between CPUs. Set "
            "clocksource_tsc_reliable=false, and remove any tsc=reliable that the role did not write.",
            Code.TSC_NEEDS_REPAIR,
        )


def warnings_of_checks_off(before: Sequence[str], after: Sequence[str], facts: Facts, guarded: bool) -> Iterator[str]:
    """Yields a warning for each check of the kernel's that the arguments turn off.

    `before` and `after` are the next boot's arguments, before and after the edit.
    """
    for word, checks in CHECKS_TURNED_OFF.items():
        was_already_off = word in before and word in facts.args.words
        if word in after and not guarded and not was_already_off:
            yield f"{word} turns off {checks}. If the TSC goes wrong later, nothing falls back or logs it."
    if RELIABLE in after and "tsc_adjust" in (facts.tsc.flags or []):
        yield (
            "On this CPU, tsc=reliable also skips the kernel's repair of a TSC that is out of sync, so time may jump "
            "after a reboot."
        )


def _persisted_earlier(target: str, settings: Settings, facts: Facts) -> Optional[Persisted]:
    """Returns what an earlier run persisted if it has the same target and method, or None."""
    persisted = facts.persisted
    if persisted and persisted.target == target and persisted.method == settings.persist_method:
        return persisted
    return None


def _tsc_word(earlier: Optional[Persisted]) -> Optional[str]:
    """Returns the argument with which an earlier run turned the kernel's watchdog off, or None."""
    return word_against_watchdog(earlier.add if earlier else [])


def _removals(target: str, settings: Settings, facts: Facts) -> List[str]:
    """Returns the arguments to remove.

    An argument that blocks the target stays in this list. One that the role had added stays only until the reboot.
    """
    earlier = _persisted_earlier(target, settings, facts)
    words = []
    if earlier:
        words = [word for word in earlier.remove if earlier.this_boot or not is_our_word(word)]
    if settings.persist_method == "bootloader":
        words += blocking_arguments(target, facts)
        # The obsolete clock= selects a source too, and would compete with clocksource=.
        if has_switch(facts.args, "clock"):
            words.append("clock")
    return list(dict.fromkeys(words))


def _boots_on(target: str, facts: Facts) -> bool:
    """Whether the kernel would choose the target by itself once no argument disables it."""
    argument_names_other_source = facts.args.source not in (None, target)
    target_is_demoted_tsc = target == "tsc" and facts.tsc.state == "demoted"
    if argument_names_other_source or target_is_demoted_tsc:
        return False
    if target in facts.available:
        return facts.at_boot == target
    # The target is disabled, so its rating is not known. It is taken to outrank only the slow sources.
    return all(name in SLOW_SOURCES for name in facts.available)


def _why_not_reliable(settings: Settings, facts: Facts, guarded: bool) -> Optional[str]:
    """Returns why tsc=reliable must not be written, or None if nothing forbids it."""
    if settings.tsc_reliable is not None:
        return None if settings.tsc_reliable else "clocksource_tsc_reliable is false."
    if facts.tsc.flags is None or facts.platform.cpus_offline is None:
        return "The CPU's flags, or which CPUs are online, could not be read."
    if "tsc_adjust" in facts.tsc.flags:
        return "On a CPU with tsc_adjust it would skip the kernel's repair of a TSC that is out of sync at boot."
    if facts.platform.cpus_offline:
        return "Some CPUs are offline, so the warp test could not test them."
    if not guarded:
        return (
            "It turns the kernel's watchdog off, and no guard that can fall back and tests every CPU takes its place."
        )
    return None


def _option_by_policy(settings: Settings, facts: Facts, warp_verdict: Optional[str], guarded: bool) -> TscOption:
    """Returns the tsc= argument for a TSC that the kernel has not marked unstable."""
    objection = _why_not_reliable(settings, facts, guarded)
    if objection:
        return TscOption(word=None, reason=objection)
    if settings.tsc_reliable:
        return TscOption(RELIABLE, "clocksource_tsc_reliable is true.")
    if warp_verdict not in (None, "pass"):
        return TscOption(word=None, reason="The warp test did not pass.")
    # After a switch nothing shows how kvm-clock fared, so it counts as slow.
    on_fast_kvm_clock = facts.current == "kvm-clock" and facts.verdict == "fast"
    best_rated = facts.available[:1]
    kernel_prefers_kvm_clock = "kvm-clock" in (facts.current, facts.at_boot, *best_rated)
    if kernel_prefers_kvm_clock and not on_fast_kvm_clock:
        return TscOption(word=None, reason="A slow kvm-clock means that the hypervisor distrusts the TSC.")
    if facts.tsc.xen_hvm:
        return TscOption(RELIABLE, "The warp test passed, and Xen keeps an HVM guest's TSC right.")
    if facts.tsc.invariant and facts.platform.hypervisor != "xen":
        return TscOption(RELIABLE, "The warp test passed, and the TSC is invariant.")
    return TscOption(word=None, reason="Neither the CPU nor the hypervisor guarantees a stable TSC.")


def _option_against_demotion(settings: Settings, facts: Facts, earlier_word: Optional[str], guarded: bool) -> TscOption:
    """Returns the tsc= argument that keeps the kernel from marking the TSC unstable again, or refuses.

    The weaker tsc=nowatchdog is enough where only the watchdog objects, and it keeps the check at boot.
    """
    objection = _why_not_reliable(settings, facts, guarded)
    by_watchdog = bool(first_logged(facts.events, "watchdog")) or earlier_word == NOWATCHDOG
    # The kernel guesses that the CPUs are out of sync only if the TSC is not invariant.
    may_be_watchdog = by_watchdog or bool(facts.tsc.invariant)
    kernel_has_nowatchdog = (kernel_series(facts.platform.kernel) or (0, 0)) >= MINIMUM_KERNELS[NOWATCHDOG]
    nowatchdog_is_enough = kernel_has_nowatchdog and may_be_watchdog and not first_logged(facts.events, "other_cause")
    # Where the watchdog is only suspected, tsc=reliable is the surer remedy, unless something forbids it.
    prefers_nowatchdog = not settings.tsc_reliable and (by_watchdog or objection)
    if nowatchdog_is_enough and prefers_nowatchdog:
        return TscOption(NOWATCHDOG, "tsc=nowatchdog is written in its place, which keeps the check at boot.")
    if objection is None:
        return TscOption(RELIABLE, "The kernel marked this TSC unstable, and would again without it.")
    raise Refusal(
        f"Only tsc=reliable can keep this kernel from marking the TSC unstable, and the role will not write it. "
        f"{objection} If you accept the risk, set clocksource_tsc_reliable=true.",
        Code.NEEDS_TSC_RELIABLE,
    )
