"""The module of the same name, also for a host whose Python is too old for this Ansible."""

from typing import Any

from ..module_utils._errors import TimekeepingError
from ..modules.clocksource_facts import ARGUMENT_SPEC
from ..plugin_utils._old_python import ModuleOrTool, Result, ToolCannotRun


class ActionModule(ModuleOrTool):
    OPTIONS = ARGUMENT_SPEC

    def through_tool(self, options: dict[str, Any]) -> Result:
        if options["ignore_pending"]:  # that is for a change, which needs the modules anyway
            raise ToolCannotRun
        flags = {"--no-checks": not options["checks"], "--rate": options["rate"]}
        facts = self.run_tool("check", "--for-ansible", *(flag for flag, wanted in flags.items() if wanted))
        result = {"check_mode": bool(self._task.check_mode), "ansible_facts": {"ansible_clocksource": facts}}
        try:
            return {**result, "benchmark": self.run_tool("bench")} if options["benchmark"] else result
        except TimekeepingError as error:
            return {**result, "benchmark_error": error.args[0]}
