"""Why a host cannot switch to a source, from its facts. The switch and the role say the same."""

from typing import Any, Mapping, Optional

from .._errors import Refusal
from .._host.boot_args import parse_boot_args, tsc_disabled_by
from .terms import DEMOTIONS, usable


def logged(facts: Mapping[str, Any], *kinds: str) -> Optional[str]:
    return next((str(event["line"]) for event in facts["kernel_log"]["events"] if event["kind"] in kinds), None)


def refuse_unavailable(name: str, facts: Mapping[str, Any]) -> Refusal:
    offered = f"Available: {', '.join(usable(facts['available'] or [])) or 'none that can be read'}."
    if name != "tsc":
        return Refusal(f"The kernel offers no clocksource named {name!r}. {offered}", "unavailable")
    why = why_tsc_is_missing(facts)
    return Refusal(f"The kernel does not offer tsc. {why} {offered}", why.code)


def why_tsc_is_missing(facts: Mapping[str, Any]) -> Refusal:
    state, platform = facts["tsc"]["state"], facts["platform"]
    argument = tsc_disabled_by(parse_boot_args(facts["boot_args"] or []))
    if state == "not_applicable":
        return Refusal(f"Only x86 has a TSC, and this is {platform['architecture']}.", "tsc_missing")
    if logged(facts, "out_of_sync"):
        return Refusal(
            f"The kernel measured the CPUs' TSCs out of step: '{logged(facts, 'out_of_sync')}'. No variable "
            "overrides that: update the firmware, or move the guest to another hypervisor host.",
            "tsc_out_of_sync",
        )
    if argument:
        return Refusal(
            f"The host booted with {argument}. The role removes it with clocksource_name=tsc, "
            "clocksource_persist=true and a reboot.",
            "tsc_disabled",
        )
    if state == "demoted":
        line = logged(facts, *DEMOTIONS)
        evidence = f": '{line}'" if line else ", and the log that could be read does not say why"
        return Refusal(
            f"It gave up the TSC during this boot{evidence}. After a false alarm a reboot brings it back. If you "
            "know that it is sound, set clocksource_persist=true and clocksource_trust_demoted_tsc=true, and reboot.",
            "tsc_demoted",
        )
    if state == "absent" and platform["hypervisor"] == "hyperv":
        return Refusal("This Hyper-V host does not vouch for the TSC; use its own clocksource.", "tsc_missing")
    if state == "absent":
        return Refusal("The CPU has no tsc flag.", "tsc_missing")
    return Refusal("The reason could not be learned.", "tsc_missing")
