"""Runs the module of the same name, and adds the controller's clock as a reference for the offset.

On a host whose Python is too old for this Ansible, it runs the tool in place of the module.
"""

import time
from typing import Any

from ..module_utils._errors import TimekeepingError
from ..modules.clocksource_facts import ARGUMENT_SPEC
from ..plugin_utils._controller_clock import add_controller_reference
from ..plugin_utils._old_python import ModuleOrTool, TaskResult


class ActionModule(ModuleOrTool):
    OPTIONS = ARGUMENT_SPEC

    def run(self, tmp: Any = None, task_vars: Any = None) -> TaskResult:
        sent = time.time()
        result = super().run(tmp, task_vars)
        received = time.time()
        host_times = result.pop("wall_clock", None)  # missing if the module failed, or the tool ran in its place
        # The offset is one of the time checks, and the facts have a warp test only if those checks ran.
        if host_times and result["ansible_facts"]["ansible_clocksource"]["correctness"]["warp_test"]:
            add_controller_reference(result["ansible_facts"]["ansible_clocksource"], (sent, received), host_times)
        return result

    def through_tool(self, options: dict[str, Any]) -> TaskResult:
        flags = {"--no-checks": not options["checks"], "--rate": options["rate"]}
        limit = f"--max-offset={options['max_offset']}"
        facts = self.run_tool("check", "--for-ansible", limit, *(flag for flag, wanted in flags.items() if wanted))
        result = {"check_mode": bool(self._task.check_mode), "ansible_facts": {"ansible_clocksource": facts}}
        try:
            return {**result, "benchmark": self.run_tool("bench")} if options["benchmark"] else result
        except TimekeepingError as error:
            return {**result, "benchmark_error": error.args[0]}
