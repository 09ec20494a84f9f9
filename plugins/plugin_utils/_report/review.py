"""What the reviewer of a plan asks of each host: does it reboot, which hooks run, and how is it undone?"""

from .commands import Invocation
from .host import Host

TERMS = ("Reboot", "Hooks")
CHANGES = ("changed", "would_change")
REBOOT_LATER = "No reboot now. The change to the boot files takes effect at the next reboot, which is left to you."


def review_terms(host: Host) -> dict[str, str]:
    """Terms that many hosts can share. Empty where the rollout has nothing to do."""
    result, terms = host.result, {}
    if result and host.outcome in CHANGES and result.reboots:
        terms["Reboot"] = f"The rollout {'reboots' if host.outcome == 'would_change' else 'rebooted'} the host."
    elif host.awaits_reboot or host.would_await_reboot:
        terms["Reboot"] = REBOOT_LATER
    elif host.outcome in CHANGES:
        terms["Reboot"] = "No reboot is needed."
    if result and result.actions and result.hooks is not None:
        terms["Hooks"] = ", ".join(f"{name}: {path}" for name, path in result.hooks.items()) or "None."
    return terms


def undo_command(host: Host, invocation: Invocation) -> str | None:
    can_be_undone = host.result and host.result.undo and host.outcome not in ("not_started", "rolled_back")
    return invocation.undo(host.name) if can_be_undone else None
