"""Explains, from a host's facts, why the kernel does not offer a clocksource."""

from .._codes import Code, FindingCode
from .._errors import Refusal
from .._front_end import ANSIBLE, FrontEnd
from .._host.boot_args import tsc_disabled_by
from .._host.records import DEMOTIONS
from .._host.sources import usable
from .demotion import fix_platform, trusting_argument
from .facts import Facts
from .observed_host import first_logged


def refuse_unavailable(name: str, facts: Facts, front_end: FrontEnd = ANSIBLE) -> Refusal:
    """Returns the refusal for a clocksource that is not on offer. The caller raises it."""
    offered = f"Available: {', '.join(usable(facts.available)) or 'none that can be read'}."
    if name != "tsc":
        return Refusal(f"The kernel offers no clocksource named {name!r}. {offered}", Code.UNAVAILABLE)
    why = why_tsc_is_missing(facts, front_end)
    return Refusal(f"The kernel does not offer tsc. {why} {offered}", why.code)


def why_tsc_is_missing(facts: Facts, front_end: FrontEnd = ANSIBLE) -> Refusal:
    """Returns a refusal whose message and code say why the kernel does not offer tsc."""
    state = facts.tsc.state
    argument = tsc_disabled_by(facts.args)
    out_of_sync = first_logged(facts.events, "out_of_sync")
    unusable = facts.message_of(FindingCode.TSC_UNUSABLE)
    if state == "not_applicable":
        return Refusal(f"Only x86 has a TSC, and this is {facts.platform.architecture}.", Code.TSC_MISSING)
    if out_of_sync:
        return Refusal(
            f"The kernel measured the CPUs' TSCs out of sync: '{out_of_sync}'. Nothing "
            f"overrides that. {fix_platform(facts.platform.hypervisor)}",
            Code.TSC_OUT_OF_SYNC,
        )
    if argument:
        return Refusal(
            f"The host booted with {argument}. To remove it, use {front_end.settings(name='tsc', persist='true')}, "
            "and reboot.",
            Code.TSC_DISABLED,
        )
    if unusable:
        return Refusal(unusable, Code.TSC_UNUSABLE)
    if state == "demoted":
        line = first_logged(facts.events, *DEMOTIONS)
        evidence = f": '{line}'" if line else ", and the log that could be read does not say why"
        outlook = facts.message_of(FindingCode.DEMOTION_RECURS) or "After a false alarm a reboot brings it back."
        if facts.advice.code == FindingCode.TSC_DEMOTED and facts.advice.action == "boot_args":
            outlook = facts.advice.summary
        by_watchdog = first_logged(facts.events, "watchdog")
        argument = trusting_argument(facts.platform.kernel) if by_watchdog else "tsc=reliable"
        return Refusal(
            f"It marked the TSC unstable during this boot{evidence}. {outlook} If you know that it is stable, "
            f"{front_end.trust_tsc(argument)}. That takes effect at the next boot.",
            Code.TSC_DEMOTED,
        )
    if state == "absent" and facts.platform.hypervisor == "hyperv":
        return Refusal("This Hyper-V host does not guarantee a stable TSC; use its own clocksource.", Code.TSC_MISSING)
    if state == "absent" and "tsc" in (facts.tsc.flags or []):
        return Refusal("This kernel never registered the TSC as a clocksource.", Code.TSC_MISSING)
    if state == "absent":
        return Refusal("The CPU has no tsc flag.", Code.TSC_MISSING)
    return Refusal("The reason is unknown.", Code.TSC_MISSING)
