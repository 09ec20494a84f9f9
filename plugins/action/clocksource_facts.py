"""The module of the same name, with the controller's clock as a reference, and for a host whose Python is too old."""

import time
from typing import Any

from ..module_utils._errors import TimekeepingError
from ..modules.clocksource_facts import ARGUMENT_SPEC
from ..plugin_utils._controller_clock import with_controller
from ..plugin_utils._old_python import ModuleOrTool, Result


class ActionModule(ModuleOrTool):
    OPTIONS = ARGUMENT_SPEC

    def run(self, tmp: Any = None, task_vars: Any = None) -> Result:
        sent = time.time()
        result = super().run(tmp, task_vars)
        received = time.time()
        by_host = result.pop("wall_clock", None)
        if by_host and result["ansible_facts"]["ansible_clocksource"]["correctness"]["warp_test"]:
            with_controller(result["ansible_facts"]["ansible_clocksource"], (sent, received), by_host)
        return result

    def through_tool(self, options: dict[str, Any]) -> Result:
        flags = {"--no-checks": not options["checks"], "--rate": options["rate"]}
        limit = f"--max-offset={options['max_offset']}"
        facts = self.run_tool("check", "--for-ansible", limit, *(flag for flag, wanted in flags.items() if wanted))
        result = {"check_mode": bool(self._task.check_mode), "ansible_facts": {"ansible_clocksource": facts}}
        try:
            return {**result, "benchmark": self.run_tool("bench")} if options["benchmark"] else result
        except TimekeepingError as error:
            return {**result, "benchmark_error": error.args[0]}
