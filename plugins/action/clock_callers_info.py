"""Runs the module of the same name, or the tool on a host whose Python is too old for this Ansible."""

from typing import Any

from ..modules.clock_callers_info import ARGUMENT_SPEC
from ..plugin_utils._old_python import ModuleOrTool, TaskResult


class ActionModule(ModuleOrTool):
    OPTIONS = ARGUMENT_SPEC

    def through_tool(self, options: dict[str, Any]) -> TaskResult:
        return self.run_tool("callers", f"--duration={options['duration']}", f"--top={options['top']}")
