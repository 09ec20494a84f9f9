"""Defines the options with which the role's tasks call the engine on the host. A phase names one such call."""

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
    "rollout": {"type": "bool", "default": False},  # given with plan and change; later phases remember it
    "admitted": {"type": "bool", "default": True},
    "run": {"type": "dict"},
}


class Run(NamedTuple):
    """What the controller sends to the engine in the option `run`."""

    settings: Settings
    approval: Optional[Approval] = None
    progress: Optional[Progress] = None  # None at the start
    hook_error: Optional[str] = None  # the error of the hook that the run continues from
    reboot_error: Optional[str] = None
