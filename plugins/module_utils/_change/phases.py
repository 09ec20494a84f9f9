"""What the role's tasks and the engine on the host say to each other."""

from typing import Any, Dict, NamedTuple, Optional

from .approval import Approval
from .codes import Next
from .result import Progress
from .settings import Settings

# Each phase that continues a run, with the stops that it continues from.
CONTINUES_FROM = {
    "prepared": [Next.BEFORE_CHANGE],
    "rebooted": [Next.REBOOT],
    "undrained": [Next.UNDRAIN],
    "healthy": [Next.AFTER_CHANGE],
    "failed": [Next.BEFORE_CHANGE, Next.REBOOT, Next.UNDRAIN, Next.AFTER_CHANGE],
    "soaked": [Next.SOAK],
}
ARGUMENT_SPEC: Dict[str, Dict[str, Any]] = {
    "phase": {"type": "str", "choices": ["plan", "change", *CONTINUES_FROM, "lost"], "required": True},
    "rollout": {"type": "bool", "default": False},  # with plan and change; later phases remember it
    "admitted": {"type": "bool", "default": True},
    "run": {"type": "dict"},
}


class Run(NamedTuple):
    settings: Settings
    approval: Optional[Approval] = None
    progress: Optional[Progress] = None  # None at the start
    failure: Optional[str] = None  # of the hook or the reboot that it continues from
