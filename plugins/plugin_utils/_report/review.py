"""What the reviewer of a plan asks of each host: does it reboot, which hooks run, and how is it undone?"""

from .commands import Invocation
from .host import Host

TERMS = ("Reboot", "Hooks")
CHANGES = ("changed", "would_change")


def review_terms(host: Host) -> dict[str, str]:
    """Terms that many hosts can share. Empty where the rollout has nothing to do."""
    result, terms = host.result or {}, {}
    if host.outcome in CHANGES and result.get("reboots"):
        terms["Reboot"] = f"The rollout {'reboots' if host.outcome == 'would_change' else 'rebooted'} the host."
    elif host.awaits_reboot or host.would_await_reboot:
        terms["Reboot"] = _reboot_later(result.get("actions") or [])
    elif host.outcome in CHANGES:
        terms["Reboot"] = "No reboot is needed."
    if result.get("actions") and result.get("hooks") is not None:  # an older result does not say
        terms["Hooks"] = ", ".join(f"{name}: {path}" for name, path in result["hooks"].items()) or "None."
    return terms


def undo_command(host: Host, invocation: Invocation) -> str | None:
    can_be_undone = (host.result or {}).get("undo") and host.outcome not in ("not_started", "rolled_back")
    return invocation.undo(host.name) if can_be_undone else None


def _reboot_later(actions: list[str]) -> str:
    edits_arguments = any(" at boot: " in action or "boot arguments" in action for action in actions)
    what = "The changed boot arguments take" if edits_arguments else "The change to the boot files takes"
    return f"No reboot now. {what} effect at the next reboot, which is left to you."
