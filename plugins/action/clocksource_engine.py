"""Private. Connects the role's tasks to the engine on the host: it reads the variables, and prints to the terminal.

Each task runs one `phase`, with at most one module run. It registers its result as `__clocksource_run`, from which the
next phase continues.
"""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from ansible.errors import AnsibleConnectionFailure, AnsibleError
from ansible.plugins.action import ActionBase
from ansible.utils.display import Display

from ..module_utils._change.outcomes import Outcome
from ..module_utils._change.phases import ARGUMENT_SPEC, CONTINUES_FROM
from ..module_utils._change.result import Result, summary
from ..module_utils._change.settings import Settings
from ..module_utils._codes import Code
from ..module_utils._display.text import printable
from ..module_utils._errors import TimekeepingError, with_full_stop
from ..module_utils._plain import plain
from ..plugin_utils._role.registered import VARIABLE, error_of
from ..plugin_utils._role.variables import SettingsReader
from ..plugin_utils._rollout.request import RolloutRequest
from ..plugin_utils._status import connection_refusal, failed_task
from ..plugin_utils._variables import misspelling_warnings, warn

# The keys of the module's result that Ansible itself acts on, and that the task therefore passes on.
KEYS_FOR_ANSIBLE = ("changed", "diff", "ansible_facts", "warnings", "deprecations")
CONNECTION_VARIABLES = ("ansible_connection", "ansible_shell_type", "ansible_network_os")

EngineProgress = dict[str, Any]  # the controller reads only the engine's result and its next step


class ActionModule(ActionBase):
    _supports_async = False

    def run(self, tmp: Any = None, task_vars: Any = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        __, options = self.validate_argument_spec(ARGUMENT_SPEC)  # type: ignore[no-untyped-call]
        self._variables = task_vars
        self._phase = options["phase"]
        self._for_ansible: dict[str, Any] = {"changed": False}
        if self._phase == "lost":  # a task of its own, since Ansible prints the whole result of an unreachable host
            return {"changed": False, "unreachable": True, "msg": task_vars[VARIABLE]["failure"]}
        # In a rollout, `change` follows `plan`. A first phase ignores what an earlier run of the role registered.
        follows_a_phase = self._phase in CONTINUES_FROM or (self._phase == "change" and options["rollout"])
        self._last_phase_result = plain(task_vars.get(VARIABLE) or {}) if follows_a_phase else {}
        self._gathered = self._last_phase_result.get("gathered")
        self._in_rollout = options["rollout"] or self._last_phase_result.get("rollout", False)
        self._request = RolloutRequest.load(task_vars) if self._in_rollout else None
        self._approval = self._request.approval(task_vars["inventory_hostname"]) if self._request else None
        if self._request and self._request.plan and not self._approval:  # the plan does not name this host
            return {"changed": False}
        try:
            return self._continue() if self._phase in CONTINUES_FROM else self._begin(options["admitted"])
        except TimekeepingError as error:
            return failed_task(error)
        finally:
            self._remove_remote_files()

    def _begin(self, admitted: bool) -> dict[str, Any]:
        """Runs the first phase on the host, `plan` or `change`, and returns the task's result."""
        settings = self._read_settings()
        check_mode = bool(self._task.check_mode)
        planned = Result(**self._last_phase_result["result"]) if "result" in self._last_phase_result else None
        if planned and not admitted:
            return self._register(settings, planned.without_canary())
        only_plans = self._phase == "plan"
        try:
            result, progress = self._run_engine({"settings": settings}, check_mode or only_plans)
        except TimekeepingError as error:
            result = Result(Outcome.FAILED, "", "", check_mode).stopped_by(error)
            progress = None
            may_have_changed_host = settings.wants_change and not (check_mode or only_plans)
            if error.code == Code.UNREACHABLE and may_have_changed_host:
                result = (planned or result).lost(error, "The change may have begun.")
        # A real rollout plans in check mode, but the predicted change must not show as one that was made.
        if only_plans and not check_mode:
            would_change = self._for_ansible["changed"]
            self._for_ansible["changed"] = False
            self._for_ansible.pop("diff", None)
            if would_change:
                result = result.not_started()
            result = result._replace(check_mode=False)
        result = result._replace(warnings=[*misspelling_warnings(self._variables), *result.warnings])
        if progress:
            self._print([f"plan: {result.reason}"])
        return self._register(settings, result, progress, quiet=only_plans)

    def _read_settings(self) -> Settings:
        """Returns the host's settings: the approved plan's if there is a plan, and otherwise its variables'."""
        reader = SettingsReader(self._templar, self._loader, self._variables["playbook_dir"], self._in_rollout)
        if not (self._request and self._request.plan):
            return reader.read(self._variables)
        values = plain(self._request.recorded.of_host(self._variables["inventory_hostname"]))
        reader.require_same_hooks(values, self._request.recorded.hooks)  # again, since a rollout can take hours
        return reader.settings(values, self._variables)

    def _continue(self) -> dict[str, Any]:
        """Runs a phase that follows a hook, a reboot or the soak, if the engine is waiting for that phase."""
        if "settings" not in self._last_phase_result:  # Ansible failed the last phase, and that stays the host's result
            return {"failed": True, "msg": self._last_phase_result.get("msg")}
        settings = Settings(**self._last_phase_result["settings"])
        progress = self._last_phase_result["progress"]
        planned = Result(**(progress["plan"]["result"] if progress else self._last_phase_result["result"]))
        if not progress or progress["next"] not in CONTINUES_FROM[self._phase]:
            return self._register(settings, planned, progress, quiet=True)
        failure = self._failure()
        # The diffs are not sent back, since they are long and the host logs a module's options.
        plan = {**progress["plan"], "result": planned._replace(diff=[]), "diff": []}
        error_name = "reboot_error" if self._phase == "rebooted" else "hook_error"
        try:
            run = {"settings": settings, "progress": {**progress, "plan": plan}, error_name: failure}
            result, progress = self._run_engine(run, check_mode=False)
        except TimekeepingError as error:
            result = planned.lost(error, failure or "The change was begun.")
            progress = None
        return self._register(settings, result._replace(diff=result.diff or planned.diff), progress)

    def _failure(self) -> str | None:
        """Returns the error message of the hook or the reboot that this phase follows, or None if it succeeded."""
        if self._phase == "failed":
            return with_full_stop(error_of({**self._variables["ansible_failed_result"], "failed": True}))
        reboot = self._variables["__clocksource_reboot"] if self._phase == "rebooted" else {}
        what_happened = "did not come back from its reboot" if reboot.get("rebooted") else "could not be rebooted"
        error = error_of(reboot)
        return f"The host {what_happened}: {with_full_stop(error)}" if error else None

    def _run_engine(self, run: dict[str, Any], check_mode: bool) -> tuple[Result, EngineProgress | None]:
        """Runs the engine on the host, and returns its result and its progress.

        The progress is None once the run has ended. This also updates `_for_ansible` and `_gathered`, even if it
        raises, so it must run before `_register`.
        """
        options = {"phase": self._phase, "rollout": self._in_rollout, "run": {**run, "approval": self._approval}}
        answer = self._run_module(plain(options), check_mode)
        self._for_ansible.update({key: answer[key] for key in KEYS_FOR_ANSIBLE if answer.get(key)})
        if error := error_of(answer):
            self._gathered = {key: answer[key] for key in answer if key not in KEYS_FOR_ANSIBLE and key[0] != "_"}
            self._gathered.pop("exception", None)
            raise error
        progress = plain(answer["progress"])
        if facts := (answer.get("ansible_facts") or {}).get("ansible_clocksource"):
            self._gathered = {"ansible_facts": {"ansible_clocksource": facts}}
        return Result(**progress["plan"]["result"]), progress if progress["next"] else None

    def _run_module(self, options: dict[str, Any], check_mode: bool) -> Mapping[str, Any]:
        """Returns the result of the engine's module. An Ansible error becomes a failed or unreachable result."""
        connection = {key: self._templar.template(self._variables.get(key)) for key in CONNECTION_VARIABLES}
        if reason := connection_refusal(connection):
            return {"failed": True, "msg": reason, "code": Code.NOT_LINUX}
        task_mode = self._task.check_mode
        self._task.check_mode = check_mode
        try:
            answer = self._execute_module(
                module_name="timekeeping.linux.clocksource_engine", module_args=options, task_vars=self._variables
            )
        except AnsibleConnectionFailure as error:
            self._connection._shell.tmpdir = None  # the directory may be gone, and removing it needs the connection
            return {"unreachable": True, "msg": str(error)}
        except AnsibleError as error:  # such as a missing password for become
            return {"failed": True, "msg": str(error)}
        finally:
            self._task.check_mode = task_mode
        return {**answer, "failed": bool(answer.get("failed") or answer.get("rc"))}

    def _register(
        self, settings: Settings, result: Result, progress: EngineProgress | None = None, quiet: bool = False
    ) -> dict[str, Any]:
        """Returns the value that the task registers, and prints the new warnings and the final summary.

        With `quiet` it prints nothing, since a rollout prints its plan itself, for all hosts at once.
        """
        printed_warnings = self._last_phase_result.get("warned", [])
        if not quiet:
            # The module reports `changed` only where it begins a change, but a later rollback changes the host too.
            self._for_ansible["changed"] |= result.outcome == Outcome.ROLLED_BACK
            new_warnings = [text for text in result.warnings if text not in printed_warnings]
            warn({self._variables["inventory_hostname"]: new_warnings})
            if not progress:
                self._print(summary(result))
        failing_outcomes = [Outcome.FAILED, Outcome.ROLLED_BACK]
        if settings.fail_on_refusal:
            failing_outcomes.append(Outcome.REFUSED)
        fails = result.outcome in failing_outcomes and not progress
        published = result.interrupted() if progress else result
        return {
            **self._for_ansible,
            "result": published._asdict(),
            "gathered": self._gathered,
            "next": progress["next"] if progress else "",
            "failure": printable(f"{result.outcome} ({result.code}): {result.reason}") if fails else "",
            "progress": progress and {**progress, "plan": {**progress["plan"], "result": result._asdict()}},
            "settings": settings._asdict(),
            "rollout": self._in_rollout,
            "warned": sorted({*printed_warnings, *result.warnings}),
        }

    def _print(self, lines: list[str]) -> None:
        if not self._task.no_log:
            Display().display(
                f"{printable(self._variables['inventory_hostname'])}: " + "\n  ".join(map(printable, lines))
            )

    def _remove_remote_files(self) -> None:
        """Removes the task's temporary files from the host, and ignores a lost connection.

        Ansible would remove them after the task, but if it lost the connection then, it would drop the task's result.
        """
        with suppress(AnsibleError):
            self.cleanup()  # type: ignore[no-untyped-call]
        self._connection._shell.tmpdir = None
