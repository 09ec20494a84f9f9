"""Stands in for every task that would reach a host, and runs the real module's `main` on a simulated one."""

import importlib
from unittest import mock

from ansible.module_utils.common.arg_spec import ArgumentSpecValidator
from ansible.plugins.action import ActionBase

from tests.support.simulator.host import SimulatedHost

MODULES = ("clocksource_facts", "clocksource_switch", "clocksource_record", "clocksource_service", "kernel_args")
ACTIONS = (*MODULES, "time_warp_test", "simulated_reboot")


class Exited(BaseException):
    pass


class Module:
    """As much of AnsibleModule as ours use."""

    def __init__(self, task, argument_spec, supports_check_mode, **rules):
        validation = ArgumentSpecValidator(argument_spec, **rules).validate(dict(task.args))
        if validation.error_messages:
            self.fail_json(msg=str(validation.error_messages))
        self.params, self.check_mode, self._diff = validation.validated_parameters, task.check_mode, task.diff

    def warn(self, message):
        pass

    def exit_json(self, **result):
        raise Exited(result)

    def fail_json(self, **result):
        raise Exited({**result, "failed": True})


class ActionModule(ActionBase):
    _requires_connection = False

    def run(self, tmp=None, task_vars=None):
        host = SimulatedHost(task_vars["simulated_root"])
        name = self._task.action.rpartition(".")[2]
        call = f"{name}?" if self._task.check_mode and name not in ("clocksource_facts", "time_warp_test") else name
        host.update(calls=[*host.state["calls"], call], lost=host.state["lost"] or host.state["lost_at"] == call)
        if host.state["lost"]:
            return {"unreachable": True, "changed": False, "msg": "Failed to connect to the host."}
        if name == "time_warp_test":
            verdict = host.state[f"{self._task.args['source']}_test"]
            return {"changed": False, "verdict": verdict, "reason": f"Simulated: {verdict}."}
        if name == "simulated_reboot":
            return self._reboot(host)
        return self._run_module(name, host)

    def _reboot(self, host):
        if host.state["never_returns"]:
            host.update(lost=True)
            return {"failed": True, "rebooted": True, "msg": "Timed out waiting for last boot time check"}
        host.boot()
        return {"changed": True, "rebooted": True}

    def _run_module(self, name, host):
        module = importlib.import_module(f"ansible_collections.timekeeping.linux.plugins.modules.{name}")
        # Every way from a module to the machine that it runs on.
        seams = {
            "AnsibleModule": lambda **options: Module(self._task, **options),
            "_load_params": lambda: dict(self._task.args),
            "Root": lambda directory="/": host.root,
            "Kernel": lambda root: host,
            "locked": lambda directory: mock.MagicMock(),
            "probe_clock": lambda *arguments: None,
            "observe_live": lambda probe: host.observe(),
        }
        assert hasattr(module, "Root") or name == "clocksource_facts", f"{name} would run on this machine"
        with mock.patch.multiple(module, **{seam: value for seam, value in seams.items() if hasattr(module, seam)}):
            try:
                module.main()
            except Exited as exited:
                return exited.args[0]
