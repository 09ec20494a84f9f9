"""Runs the real modules' `main` on a simulated host, and loses the connection where a test asks for it."""

import contextlib
import importlib
from unittest import mock

from ansible.module_utils.common.arg_spec import ArgumentSpecValidator

CHANGING = (
    "clocksource_switch",
    "clocksource_record",
    "clocksource_service",
    "clocksource_pending",
    "clocksource_fallback",
    "clocksource_guard",
    "kernel_args",
)
MODULES = {
    name: importlib.import_module(f"ansible_collections.timekeeping.linux.plugins.modules.{name}")
    for name in ("clocksource_facts", *CHANGING)
}
UNREACHABLE = {"unreachable": True, "changed": False, "msg": "Failed to connect to the host."}


class Exited(BaseException):
    pass


class Module:
    """As much of AnsibleModule as ours use."""

    def __init__(self, arguments, check_mode, argument_spec, supports_check_mode, **rules):
        validation = ArgumentSpecValidator(argument_spec, **rules).validate(arguments)
        if validation.error_messages:
            self.fail_json(msg=str(validation.error_messages))
        self.params, self.check_mode, self._diff = validation.validated_parameters, check_mode, True

    def warn(self, message):
        pass

    def exit_json(self, **result):
        raise Exited(result)

    def fail_json(self, **result):
        raise Exited({**result, "failed": True})


def run_module(host, name, arguments, check_mode=False):
    """A call is noted by the module's name, with a question mark if it only previews a change."""
    name = name.rpartition(".")[2]
    call = f"{name}?" if check_mode and name in CHANGING else name
    state = host.state
    lost = state["lost"] or state["lost_at"] == call
    host.update(calls=[*state["calls"], call], lost=lost or state["lost_after"] == call)
    if state["dropped_at"] == call:
        host.update(dropped_at=None)
        return dict(UNREACHABLE)
    if lost:
        return dict(UNREACHABLE)
    result = _carry_out(host, name, dict(arguments), check_mode)
    return dict(UNREACHABLE) if state["lost_after"] == call else result


def _carry_out(host, name, arguments, check_mode):
    if name == "ping":
        return {"changed": False, "ping": "pong"}
    if name == "time_warp_test":
        return {"changed": False, **host.warp_test(arguments["source"], native_code=arguments["native_code"])}
    if name == "simulated_hook":
        host.update(**arguments)
        return {"changed": True}
    if name == "simulated_reboot":
        return _reboot(host)
    return _run_main(host, name, arguments, check_mode)


def _reboot(host):
    if host.state["never_returns"]:
        host.update(lost=True)
        return {"failed": True, "rebooted": True, "msg": "Timed out waiting for last boot time check"}
    host.boot()
    return {"changed": True, "rebooted": True}


def _run_main(host, name, arguments, check_mode):
    module = MODULES[name]
    # Every way from a module to the machine that it runs on.
    seams = {
        "AnsibleModule": lambda **options: Module(arguments, check_mode, **options),
        "_load_params": lambda: arguments,
        "Root": lambda directory="/": host.root,
        "Kernel": lambda root: host,
        "locked": lambda directory: contextlib.nullcontext(),
        "probe_clock": lambda *arguments: None,
        "check_clock": lambda options, seen, loader: host.check_clock(options),
        "benchmark": lambda loader: {"benchmark_error": "A simulated host has no costs."},
        "observe_live": lambda probe: host.observe(),
    }
    assert hasattr(module, "Root") or name == "clocksource_facts", f"{name} would run on this machine"
    with mock.patch.multiple(module, **{seam: value for seam, value in seams.items() if hasattr(module, seam)}):
        try:
            module.main()
        except Exited as exited:
            return exited.args[0]
