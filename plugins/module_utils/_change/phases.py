"""What the role's tasks and the engine on the host say to each other."""

from typing import Any, Dict, NamedTuple, Optional

from .._record.model import Stage
from .approval import Approval
from .result import Progress
from .settings import Settings

# Each phase that continues a run, with the stages that it continues from.
CONTINUES_FROM = {
    "prepared": [Stage.BEFORE_CHANGE],
    "rebooted": [Stage.REBOOT],
    "undrained": [Stage.AFTER_REBOOT],
    "healthy": [Stage.AFTER_CHANGE],
    "failed": [Stage.BEFORE_CHANGE, Stage.REBOOT, Stage.AFTER_REBOOT, Stage.AFTER_CHANGE],
    "soaked": [Stage.SOAK],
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
    hook_error: Optional[str] = None  # of the hook that it continues from
    reboot_error: Optional[str] = None
