"""The module of the same name, also for a host whose Python is too old for this Ansible."""

from typing import Any

from ..module_utils._errors import TimekeepingError
from ..plugin_utils._old_python import ModuleOrTool, Result, ToolCannotRun


class ActionModule(ModuleOrTool):
    OPTIONS = {  # noqa: RUF012
        **{name: {"type": "bool", "default": False} for name in ("checks", "rate", "benchmark", "ignore_pending")},
        "native_code": {"type": "bool", "default": True},
    }

    def through_tool(self, options: dict[str, Any]) -> Result:
        if options["ignore_pending"]:  # that is for a change, which needs the modules anyway
            raise ToolCannotRun
        facts = self.run_tool(
            "check", "--for-ansible", *["--no-checks"] * (not options["checks"]), *["--rate"] * options["rate"]
        )
        result = {"check_mode": bool(self._task.check_mode), "ansible_facts": {"ansible_clocksource": facts}}
        try:
            return {**result, "benchmark": self.run_tool("bench")} if options["benchmark"] else result
        except TimekeepingError as error:
            return {**result, "benchmark_error": error.args[0]}
