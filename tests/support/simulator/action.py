"""Action plugins that reach a simulated host in place of a real one."""

import time

from ansible.errors import AnsibleConnectionFailure
from ansible.plugins.action import ActionBase

from tests.support.simulator.host import SimulatedHost
from tests.support.simulator.modules import run_module


class SimulatedConnection:
    """For an action that runs modules. It fails as Ansible's own `_execute_module` does."""

    def _execute_module(self, module_name, module_args, task_vars):
        host, started = SimulatedHost(task_vars["simulated_root"]), time.process_time()
        result = run_module(host, module_name, module_args, self._task.check_mode)
        host.update(cpu_s=host.state["cpu_s"] + time.process_time() - started)
        if result.get("unreachable"):
            raise AnsibleConnectionFailure(result["msg"])
        return result


class ActionModule(SimulatedConnection, ActionBase):
    """Stands in for a task that names a module."""

    def run(self, tmp=None, task_vars=None):
        return self._execute_module(self._task.action, self._task.args, task_vars)
