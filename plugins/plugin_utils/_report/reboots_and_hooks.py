"""Words what a reviewer of a rollout needs to know of each host: its reboot, its hooks and its warnings."""

from collections import defaultdict
from collections.abc import Iterable

from ...module_utils._display.text import some_names
from .causes import title_of
from .host import ReportHost

TERMS = ("Reboot", "Hooks")
REBOOT_LATER = "No reboot now. The change to the boot files takes effect at the next reboot, which is left to you."
REBOOT_AGAIN = "It needs one more reboot, which is left to you, to drop the boot arguments that were rolled back."
REBOOT_UNKNOWN = "The change includes a reboot. Whether the host is up, and on which boot, is unknown."


def review_terms(host: ReportHost) -> dict[str, str]:
    """Returns the host's texts for TERMS, worded so that many hosts can share them.

    The result is empty where the rollout has nothing to do.
    """
    terms = {"Reboot": _reboot(host), "Hooks": hooks_of(host)}
    return {term: text for term, text in terms.items() if text}


def caption_of_actions(host: ReportHost) -> str:
    """Returns the caption that says how much of a result's actions was done.

    A result lists the planned actions, whatever happened. The caption is empty if they were done, or would be.
    """
    if host.outcome in ("changed", "would_change"):
        return ""
    if host.is_lost:
        return "Planned. How much of it is in place is unknown:"
    if host.is_changed:
        return "Planned and begun, but not verified to the end:"
    captions = {"rolled_back": "Planned, and rolled back:", "failed": "Planned, and not completed:"}
    return captions.get(host.outcome or "", "Planned, and not begun:")


def hooks_of(host: ReportHost) -> str:
    """Returns the hooks of the host's change as text. Empty if there is no change, or no hooks were recorded."""
    result = host.result
    if not (result and result.actions and result.hooks is not None):
        return ""
    return ", ".join(f"{name}: {path}" for name, path in result.hooks.items()) or "None."


def alerts(hosts: Iterable[ReportHost]) -> list[tuple[str, str]]:
    """Returns the alerts about wrong time and then the warnings, each as a tone and a line that names its hosts."""
    names: dict[tuple[str, str], list[str]] = defaultdict(list)
    for host in hosts:
        if host.state == "wrong":
            names["wrong", _wrong_time(host)].append(host.name)
        warnings = host.result.warnings if host.result else ()
        for warning in warnings:
            names["warning", warning].append(host.name)
    leads = {"wrong": "Time is wrong on", "warning": "Warning for"}
    ranked = sorted(names.items(), key=lambda item: (item[0][0] != "wrong", -len(item[1])))
    return [(tone, f"{leads[tone]} {some_names(affected)}: {text}") for (tone, text), affected in ranked]


def _wrong_time(host: ReportHost) -> str:
    """Returns why the host's time is wrong. If its clock must be set, says so, since no rollout sets a clock."""
    cause = host.time_cause or "wrong_time"
    advice = host.advice_for(cause)
    return f"{title_of(cause)}. {advice.summary}" if advice.action == "synchronize" else f"{title_of(cause)}."


def _reboot(host: ReportHost) -> str:
    """Returns a sentence about the host's reboot, or '' if the rollout does not change the host."""
    if host.is_lost:
        return REBOOT_UNKNOWN if host.result and host.result.reboots else ""
    if host.runs_on_withdrawn_arguments:
        return f"The rollout rebooted the host. {REBOOT_AGAIN}" if host.reboots else REBOOT_AGAIN
    if host.reboots:
        return f"The rollout {'reboots' if host.outcome == 'would_change' else 'rebooted'} the host."
    if host.awaits_reboot or host.would_await_reboot:
        return REBOOT_LATER
    return "No reboot is needed." if host.is_changed or host.outcome == "would_change" else ""
