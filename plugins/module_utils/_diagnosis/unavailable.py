"""Why a host cannot switch to a source, from its facts. The switch and the role say the same."""

from .._errors import Refusal
from .._host.boot_args import tsc_disabled_by
from .._host.records import DEMOTIONS
from .phrases import fix_platform
from .record import Facts
from .terms import first_logged, usable


def refuse_unavailable(name: str, facts: Facts) -> Refusal:
    offered = f"Available: {', '.join(usable(facts.available)) or 'none that can be read'}."
    if name != "tsc":
        return Refusal(f"The kernel offers no clocksource named {name!r}. {offered}", "unavailable")
    why = why_tsc_is_missing(facts)
    return Refusal(f"The kernel does not offer tsc. {why} {offered}", why.code)


def why_tsc_is_missing(facts: Facts) -> Refusal:
    state, argument = facts.tsc.state, tsc_disabled_by(facts.args)
    out_of_sync, unusable = first_logged(facts.events, "out_of_sync"), facts.message_of("tsc_unusable")
    if state == "not_applicable":
        return Refusal(f"Only x86 has a TSC, and this is {facts.platform.architecture}.", "tsc_missing")
    if out_of_sync:
        return Refusal(
            f"The kernel measured the CPUs' TSCs out of sync: '{out_of_sync}'. No variable "
            f"overrides that. {fix_platform(facts.platform.hypervisor)}",
            "tsc_out_of_sync",
        )
    if argument:
        return Refusal(
            f"The host booted with {argument}. The role removes it with clocksource_name=tsc, "
            "clocksource_persist=true and a reboot.",
            "tsc_disabled",
        )
    if unusable:
        return Refusal(unusable, "tsc_unusable")
    if state == "demoted":
        line = first_logged(facts.events, *DEMOTIONS)
        evidence = f": '{line}'" if line else ", and the log that could be read does not say why"
        outlook = facts.message_of("demotion_recurs") or "After a false alarm a reboot brings it back."
        if facts.advice.code == "tsc_demoted" and facts.advice.action == "boot_args":
            outlook = facts.advice.summary
        return Refusal(
            f"It marked the TSC unstable during this boot{evidence}. {outlook} If you know that it is stable, set "
            "clocksource_persist=true and clocksource_trust_demoted_tsc=true, and reboot.",
            "tsc_demoted",
        )
    if state == "absent" and facts.platform.hypervisor == "hyperv":
        return Refusal("This Hyper-V host does not guarantee a stable TSC; use its own clocksource.", "tsc_missing")
    if state == "absent" and "tsc" in (facts.tsc.flags or []):
        return Refusal("This kernel never registered the TSC as a clocksource.", "tsc_missing")
    if state == "absent":
        return Refusal("The CPU has no tsc flag.", "tsc_missing")
    return Refusal("The reason is unknown.", "tsc_missing")
