"""Runs a module, or on a host whose Python is too old for this Ansible, the command-line tool in its place."""

import json
import shlex
from typing import Any

from ansible.plugins.action.normal import ActionModule as ModuleAction
from ansible.release import __version__ as core_version

from ..module_utils._codes import Code
from ..module_utils._errors import TimekeepingError
from ._status import problem_of

TaskResult = dict[str, Any]


class ModuleOrTool(ModuleAction):
    """The base of an action plugin that falls back to the tool when its module finds no usable Python."""

    OPTIONS: dict[str, dict[str, Any]]  # the module's argument spec, checked here when the module cannot run

    def through_tool(self, options: dict[str, Any]) -> TaskResult:
        """Returns the result that the module would have given. A subclass gets it from `run_tool`."""
        raise NotImplementedError

    def run(self, tmp: Any = None, task_vars: Any = None) -> TaskResult:
        task_arguments = dict(self._task.args)  # running the module adds Ansible's own arguments
        result: TaskResult = super().run(tmp, task_vars)  # type: ignore[no-untyped-call]
        module_failed = result.get("failed") or result.get("rc")
        if not module_failed or self._task.async_val:  # the tool cannot run as an async job
            return result
        problem = problem_of({**result, "failed": True})
        if problem is None or problem.code != Code.NO_PYTHON:
            return result
        self._task.args = task_arguments
        __, options = self.validate_argument_spec(self.OPTIONS)  # type: ignore[no-untyped-call]
        try:
            self._command = self._send_tool(task_vars)
            if not options["native_code"]:
                self._command += " --no-native-code"
            return {"changed": False, **self.through_tool(options)}
        except ToolCannotRun:
            return result
        except TimekeepingError as error:
            return {"changed": False, "failed": True, "msg": error.args[0], "code": error.code}
        finally:
            self._remove_tmp_path(self._connection._shell.tmpdir)  # type: ignore[no-untyped-call]

    def run_tool(self, *arguments: str) -> TaskResult:
        """Runs a command of the tool on the host, and returns its JSON output.

        Its stderr is dropped, since ssh with a terminal would mix it into the output.
        """
        command = f"{self._command} {shlex.join(arguments)} --json 2>/dev/null"
        done = self._low_level_execute_command(command)  # type: ignore[no-untyped-call]
        output = str(done["stdout"]).replace("\r", "")
        try:
            answer, __ = json.JSONDecoder().raw_decode(output, output.index('{\n  "'))  # after any login banner
        except ValueError:
            raise ToolCannotRun from None
        answer = marked_unsafe(answer)
        if answer.get("failed"):
            raise TimekeepingError(answer["msg"], answer["code"])
        return dict(answer)

    def _send_tool(self, task_vars: dict[str, Any]) -> str:
        """Copies the tool to the host, and returns the command that runs it.

        If the inventory names no interpreter, the tool finds one, which may be EL8's platform-python.
        """
        from ..module_utils._bundle.build import build_tool  # late, since it imports every command of the tool

        directory = self._make_tmp_path()
        path = self._connection._shell.join_path(directory, "timekeeping")
        self._transfer_data(path, build_tool())
        self._fixup_perms2([directory, path], execute=False)  # type: ignore[no-untyped-call]
        variables = task_vars.get("ansible_delegated_vars", {}).get(self._task.delegate_to, task_vars)
        interpreter = str(self._templar.template(variables.get("ansible_python_interpreter")) or "auto")
        program = "/bin/sh" if interpreter.startswith("auto") else f"{shlex.join(_words_of(interpreter))} -I -S"
        return f"{program} {shlex.quote(path)}"


class ToolCannotRun(Exception):
    """The host has no Python 3.6 for the tool either, so the task reports the module's failure."""


def _words_of(interpreter: str) -> list[str]:
    """Splits an interpreter into shell words. A path may hold a space, but /usr/bin/env python3 is two words."""
    return interpreter.split() if interpreter.partition(" ")[0].endswith("/env") else [interpreter]


def marked_unsafe(value: Any) -> Any:
    """Returns `value` marked as unsafe, so that ansible-core before 2.19 does not template a host's text."""
    if tuple(map(int, core_version.split(".")[:2])) >= (2, 19):
        return value
    from ansible.utils.unsafe_proxy import wrap_var

    return wrap_var(value)
