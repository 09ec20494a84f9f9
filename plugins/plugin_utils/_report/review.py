"""What the reviewer of a plan asks of each host: does it reboot, which hooks run, and how is it undone?"""

from .commands import Invocation
from .host import Host, Record

TERMS = ("Reboot", "Hooks")
CHANGES = ("changed", "would_change")


def review_terms(host: Host) -> dict[str, str]:
    """The same for many hosts. Empty where the rollout has nothing to do."""
    result = host.result or {}
    if not result.get("actions"):
        return {"Reboot": _reboot(result)} if host.awaits_reboot else {}
    terms = {"Reboot": _reboot(result)} if host.outcome in CHANGES or host.awaits_reboot else {}
    if result.get("hooks") is not None:  # an older result does not say
        terms["Hooks"] = ", ".join(f"{name}: {path}" for name, path in result["hooks"].items()) or "None."
    return terms


def undo_command(host: Host, invocation: Invocation) -> str | None:
    can_be_undone = (host.result or {}).get("undo") and host.outcome not in ("not_started", "rolled_back")
    return invocation.undo(host.name) if can_be_undone else None


def _reboot(result: Record) -> str:
    if result.get("reboots"):
        return "The rollout reboots the host." if result.get("check_mode") else "The rollout rebooted the host."
    if not result.get("reboot_required"):
        return "No reboot is needed."
    edits_arguments = any(
        " at boot: " in action or "boot arguments" in action for action in result.get("actions") or ()
    )
    what = "The changed boot arguments take" if edits_arguments else "The change to the boot files takes"
    return f"No reboot now. {what} effect at the next reboot, which is left to you."
