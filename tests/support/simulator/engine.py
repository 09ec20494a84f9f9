"""Drives the engine on a simulated host as the role's tasks do, or as the tool does, without Ansible."""

import contextlib
import functools
import io
import json
from unittest import mock

from ansible_collections.timekeeping.linux.plugins.module_utils._change.engine import Engine
from ansible_collections.timekeeping.linux.plugins.module_utils._change.phases import CONTINUES_FROM
from ansible_collections.timekeeping.linux.plugins.module_utils._change.result import Result
from ansible_collections.timekeeping.linux.plugins.module_utils._change.settings import Settings
from ansible_collections.timekeeping.linux.plugins.module_utils._errors import TimekeepingError
from ansible_collections.timekeeping.linux.plugins.module_utils._measure.native import NativeLoader
from ansible_collections.timekeeping.linux.plugins.module_utils._plain import plain
from ansible_collections.timekeeping.linux.plugins.module_utils._record.model import Stage
from ansible_collections.timekeeping.linux.plugins.module_utils._tool import change, main

from tests.support.simulator.modules import noting_boot_edits, run_module

HOOKS = {"before_reboot": "drain.yml", "after_reboot": "undrain.yml"}
CHANGE_HOOKS = {"before_change": "drain.yml", "after_change": "undrain.yml"}
# At each stop: the hook that runs, and whether it drains the host or brings it back.
STOPS = {
    Stage.BEFORE_CHANGE: ("before_change", True),
    Stage.REBOOT: ("before_reboot", True),
    Stage.AFTER_REBOOT: ("after_reboot", False),
    Stage.AFTER_CHANGE: ("after_change", False),
    Stage.SOAK: (None, None),
}


def plan(host, check_mode=False, **settings):
    loader = NativeLoader(settings.get("native_code", True))
    return Engine(host.for_engine(loader=loader), Settings(**settings), check_mode).plan()


def run_role(host, call=None, check_mode=False, soaks=False, approval=None, **settings):
    """`clocksource_result`. `call` stands between the controller and the host, for the reboot and the hooks too."""
    call = call or functools.partial(run_module, host)
    phase, run, result = "change", {}, Result("failed", "", "", check_mode)
    while True:
        run |= {"settings": Settings(**settings), "approval": approval}
        answer = call("clocksource_engine", plain({"phase": phase, "rollout": soaks, "run": run}), check_mode)
        if "progress" not in answer:
            error = TimekeepingError(answer["msg"], answer.get("code", "unreachable"))
            return (result.stopped_by(error) if check_mode else result.lost(error, ""))._asdict()
        progress = answer["progress"]
        result, stop = Result(**progress["plan"]["result"]), progress["next"]
        if not stop:
            return result._asdict()
        hook, drains = STOPS[stop]
        failure = call("simulated_hook", {"drained": drains}, False).get("msg") if settings.get(hook) else None
        phase = "failed" if failure else next(name for name, stops in CONTINUES_FROM.items() if stops == [stop])
        reboot_error = call("simulated_reboot", {}, False).get("msg") if phase == "rebooted" else None
        run = {"progress": progress, "hook_error": failure, "reboot_error": reboot_error}


def run_tool(host, *arguments):
    """The exit status of `timekeeping fix`, `undo` or `compare`, and what it prints."""
    with (
        host.in_place_of_this_machine(),
        mock.patch.object(change, "signal"),
        noting_boot_edits(host),
        contextlib.redirect_stdout(io.StringIO()) as out,
    ):
        status = main.main(list(arguments))
    return status, json.loads(out.getvalue()) if "--json" in arguments else out.getvalue()


def outcome(result):
    return f"{result['outcome']} {result['code']}"
