"""The module of the same name, also for a host whose Python is too old for this Ansible."""

from typing import Any

from ..plugin_utils._old_python import ModuleOrTool, Result


class ActionModule(ModuleOrTool):
    OPTIONS = {  # noqa: RUF012
        "duration": {"type": "float", "default": 5},
        "top": {"type": "int", "default": 10},
        "native_code": {"type": "bool", "default": True},
    }

    def through_tool(self, options: dict[str, Any]) -> Result:
        return self.run_tool("callers", f"--duration={options['duration']}", f"--top={options['top']}")
