"""Private. Connects the role's tasks to its engine: it runs the modules, and prints to the terminal.

Each task runs one `phase`. It registers its result as `__clocksource_run`, from which the next phase continues.
"""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict
from typing import Any

from ansible.errors import AnsibleConnectionFailure, AnsibleError
from ansible.plugins.action import ActionBase
from ansible.utils.display import Display

from ..module_utils._display.text import printable
from ..module_utils._errors import TimekeepingError
from ..module_utils._plain import plain
from ..plugin_utils._role.codes import Code, Outcome
from ..plugin_utils._role.host import ManagedHost, ModuleResult
from ..plugin_utils._role.plan import Plan
from ..plugin_utils._role.registered import VARIABLE
from ..plugin_utils._role.result import RoleResult, summary
from ..plugin_utils._role.run import Engine, Next, RunState
from ..plugin_utils._role.settings import Settings
from ..plugin_utils._role.variables import SettingsReader
from ..plugin_utils._rollout.request import Request
from ..plugin_utils._status import connection_refusal
from ..plugin_utils._variables import warn

CONTINUES_FROM = {
    "prepared": {Next.BEFORE_CHANGE},
    "rebooted": {Next.REBOOT},
    "undrained": {Next.UNDRAIN},
    "healthy": {Next.AFTER_CHANGE},
    "failed": {Next.BEFORE_CHANGE, Next.REBOOT, Next.UNDRAIN, Next.AFTER_CHANGE},
    "soaked": {Next.SOAK},
}
ARGUMENT_SPEC = {
    "phase": {"choices": ["plan", "change", *CONTINUES_FROM, "lost"], "required": True},
    "rollout": {"type": "bool", "default": False},  # with plan and change; later phases remember it
    "admitted": {"type": "bool", "default": True},
}
ANSIBLES_KEYS = ("invocation", "warnings", "deprecations", "exception")
CONNECTION_VARIABLES = ("ansible_connection", "ansible_shell_type", "ansible_network_os")


class ActionModule(ActionBase):
    _supports_async = False

    def run(self, tmp: Any = None, task_vars: Any = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        __, options = self.validate_argument_spec(ARGUMENT_SPEC)  # type: ignore[no-untyped-call]
        self._variables = task_vars
        self._for_ansible: dict[str, Any] = {"changed": False}
        phase = options["phase"]
        if phase == "lost":  # a task of its own, since Ansible prints the whole result of an unreachable host
            return {"changed": False, "unreachable": True, "msg": task_vars[VARIABLE]["failure"]}
        follows = phase in CONTINUES_FROM or (phase == "change" and options["rollout"])
        self._earlier = plain(task_vars.get(VARIABLE) or {}) if follows else {}
        self._in_rollout = options["rollout"] or self._earlier.get("rollout", False)
        self._warned = set(self._earlier.get("warned", ()))
        self._request = Request.load(task_vars) if self._in_rollout else None
        self._approval = self._request.approval(task_vars["inventory_hostname"]) if self._request else None
        if self._request and self._request.plan and not self._approval:  # the plan does not name this host
            return {"changed": False}
        try:
            return self._continue(phase) if phase in CONTINUES_FROM else self._begin(phase, options["admitted"])
        except TimekeepingError as error:
            return {"changed": False, "failed": True, "msg": printable(error), "code": str(error.code)}
        finally:
            self._remove_remote_files()

    def _begin(self, phase: str, admitted: bool) -> dict[str, Any]:
        host = ManagedHost(self._run_module, self._read_settings())
        if not admitted:
            planned = RoleResult.load(self._earlier["result"])
            return self._register(host, RunState(planned.without_canary()))
        engine = Engine(host, self._task.check_mode, self._in_rollout, self._announce, self._approval)
        plan = engine.plan()
        if plan.change and self._task.check_mode:
            self._for_ansible.update(changed=True, diff=plan.diff)
        elif plan.change and phase == "plan":
            return self._register(host, RunState(plan.result.not_started()), quiet=True)
        return self._register(host, engine.carry_out(plan), quiet=phase == "plan")

    def _read_settings(self) -> Settings:
        reader = SettingsReader(self._templar, self._loader, self._variables["playbook_dir"], self._in_rollout)
        if not (self._request and self._request.plan):
            return reader.read(self._variables)
        values = plain(self._request.recorded.of_host(self._variables["inventory_hostname"]))
        reader.require_same_hooks(values, self._request.recorded.hooks)  # again, since a rollout can take hours
        return reader.settings(values, self._variables)

    def _continue(self, phase: str) -> dict[str, Any]:
        if "state" not in self._earlier:  # Ansible failed the last phase, and that stays the host's result
            return {"failed": True, "msg": self._earlier.get("msg")}
        host = ManagedHost(self._run_module, Settings(**self._earlier["settings"]))
        state = RunState.load(self._earlier["state"])
        engine = Engine(host, False, self._in_rollout, self._announce, self._approval)
        if state.next not in CONTINUES_FROM[phase]:
            return self._register(host, state, quiet=True)
        if phase == "rebooted":
            return self._register(host, engine.after_reboot(state, self._variables["__clocksource_reboot"]))
        if phase == "failed":
            return self._register(host, engine.after_hook_failed(state, self._variables["ansible_failed_result"]))
        continuations = {
            "prepared": engine.after_preparation,
            "undrained": engine.after_undrain,
            "healthy": engine.after_health_check,
            "soaked": engine.after_soak,
        }
        return self._register(host, continuations[phase](state))

    def _register(self, host: ManagedHost, state: RunState, quiet: bool = False) -> dict[str, Any]:
        """A rollout prints its plan itself, for all hosts at once, and so a quiet phase says nothing."""
        result = state.result_so_far
        if not quiet:
            self._for_ansible["changed"] |= result.outcome == Outcome.ROLLED_BACK
            self._warn(result)
            if state.next is None:
                self._say(summary(result))
        failing = [Outcome.FAILED, Outcome.ROLLED_BACK, *[Outcome.REFUSED] * host.settings.fail_on_refusal]
        fails = result.outcome in failing and state.next is None
        return {
            **self._for_ansible,
            "result": result.published(),
            "gathered": host.gathered or self._earlier.get("gathered"),
            "next": str(state.next or ""),
            "failure": printable(f"{result.outcome} ({result.code}): {result.reason}") if fails else "",
            "state": state.stored(),
            "settings": asdict(host.settings),
            "rollout": self._in_rollout,
            "warned": sorted(self._warned.union(result.warnings)),
        }

    def _announce(self, plan: Plan) -> None:
        self._say([f"plan: {plan.result.reason}"])
        self._warn(plan.result)
        self._for_ansible.update(changed=True, diff=plan.diff)

    def _say(self, lines: list[str]) -> None:
        if not self._task.no_log:
            Display().display(
                f"{printable(self._variables['inventory_hostname'])}: " + "\n  ".join(map(printable, lines))
            )

    def _warn(self, result: RoleResult) -> None:
        warn({self._variables["inventory_hostname"]: [text for text in result.warnings if text not in self._warned]})
        self._warned.update(result.warnings)

    def _run_module(self, name: str, options: dict[str, Any], check_mode: bool) -> ModuleResult:
        connection = {key: self._templar.template(self._variables.get(key)) for key in CONNECTION_VARIABLES}
        if reason := connection_refusal(connection):
            return {"failed": True, "msg": reason, "code": Code.NOT_LINUX.value}
        task, modes = self._task, (self._task.check_mode, self._task.diff)
        task.check_mode, task.diff = check_mode or task.check_mode, True
        try:
            result = self._execute_module(
                module_name=f"timekeeping.linux.{name}", module_args=dict(options), task_vars=self._variables
            )
        except AnsibleConnectionFailure as error:
            self._connection._shell.tmpdir = None  # it may be gone, and removing it would fail the same way
            return {"unreachable": True, "msg": str(error)}
        except AnsibleError as error:  # such as a missing password for become
            return {"failed": True, "msg": str(error)}
        finally:
            task.check_mode, task.diff = modes
        return self._split_result(name, result)

    def _split_result(self, name: str, result: Mapping[str, Any]) -> ModuleResult:
        """Passes the facts and the discovered interpreter on to Ansible, and returns the rest of the result."""
        self._for_ansible.setdefault("ansible_facts", {}).update(result.get("ansible_facts") or {})
        if name == "clocksource_facts":
            for key in ("warnings", "deprecations"):
                if result.get(key):
                    self._for_ansible[key] = result[key]
        own = {key: value for key, value in result.items() if key not in ANSIBLES_KEYS and not key.startswith("_")}
        return {**plain(own), "failed": bool(result.get("failed") or result.get("rc"))}

    def _remove_remote_files(self) -> None:
        """Ansible would do it after this task, and if that lost the connection it would drop the task's result."""
        with suppress(AnsibleError):
            self.cleanup()  # type: ignore[no-untyped-call]
        self._connection._shell.tmpdir = None
