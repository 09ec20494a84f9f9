"""Runs the real modules' `main` on a simulated host, and loses the connection where a test asks for it."""

import contextlib
import importlib
import json
from unittest import mock

from ansible.module_utils.common.arg_spec import ArgumentSpecValidator
from ansible_collections.timekeeping.linux.plugins.module_utils._boot import editor

from tests.support.simulator.host import Killed

MODULES = {
    name: importlib.import_module(f"ansible_collections.timekeeping.linux.plugins.modules.clocksource_{name}")
    for name in ("facts", "engine", "switch", "service", "guard", "compare")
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
        self._warnings = []

    def warn(self, message):
        self._warnings.append(message)

    def exit_json(self, **result):
        raise Exited({**result, "warnings": self._warnings} if self._warnings else result)

    def fail_json(self, **result):
        raise Exited({**result, "failed": True})


def run_module(host, name, arguments, check_mode=False):
    name = name.rpartition(".")[2]
    host.update(calls=[*host.state["calls"], name])
    if host.state["lost"]:
        return dict(UNREACHABLE)
    try:
        with host.event(name):
            return json.loads(json.dumps(_carry_out(host, name, json.loads(json.dumps(arguments)), check_mode)))
    except Killed:
        if not host.state["lost"]:  # the test has killed the controller too
            raise
        return dict(UNREACHABLE)


@contextlib.contextmanager
def noting_boot_edits(host):
    edit = editor.edit_arguments

    def noted(target, *arguments):
        with contextlib.nullcontext() if target.check_mode else host.event("boot_edit"):
            return edit(target, *arguments)

    with mock.patch.object(editor, "edit_arguments", noted):
        yield


def _carry_out(host, name, arguments, check_mode):
    if name == "ping":
        return {"changed": False, "ping": "pong"}
    if name == "simulated_hook":
        host.update(**arguments)
        return {"changed": True}
    if name == "simulated_reboot":
        return _reboot(host)
    return _run_main(host, MODULES[name.removeprefix("clocksource_")], arguments, check_mode)


def _reboot(host):
    if host.state["never_returns"]:
        host.update(lost=True)
        return {"failed": True, "rebooted": True, "msg": "Timed out waiting for last boot time check"}
    host.boot()
    return {"changed": True, "rebooted": True}


def _run_main(host, module, arguments, check_mode):
    stand_ins = {
        "AnsibleModule": lambda **options: Module(arguments, check_mode, **options),
        "Root": lambda directory: host.root,  # the option root, of the modules that can work on an image
        "signal": mock.Mock(),
    }
    present = {name: value for name, value in stand_ins.items() if hasattr(module, name)}
    with host.in_place_of_this_machine(), mock.patch.multiple(module, **present), noting_boot_edits(host):
        try:
            module.main()
        except Exited as exited:
            return exited.args[0]
