"""Private. The edge between a rollout's plays and its schedule. Each `phase` runs once, on the controller."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict
from typing import Any

from ansible.plugins.action import ActionBase
from ansible.utils.display import Display

from ..module_utils._display.text import printable
from ..module_utils._errors import TimekeepingError
from ..module_utils._plain import plain
from ..plugin_utils._patterns import pattern_of
from ..plugin_utils._role.codes import Code, Outcome
from ..plugin_utils._role.registered import result_of
from ..plugin_utils._role.result import RoleResult
from ..plugin_utils._role.variables import SettingsReader
from ..plugin_utils._rollout import announce, schedule
from ..plugin_utils._rollout.batches import parse_sizes
from ..plugin_utils._rollout.schedule import Progress
from ..plugin_utils._variables import warn

ARGUMENT_SPEC = {
    "phase": {"choices": ["check", "schedule", "start_batch", "end_batch", "conclude"], "required": True},
    "kind": {"choices": ["remediate", "revert"]},
    "batches": {"type": "raw"},
    "soak": {"type": "raw"},
}
NO_INVENTORY = "No inventory with hosts was given, and this playbook never defaults to the local machine. Check -i."
NOT_PLANNED = RoleResult(Outcome.FAILED, Code.INTERRUPTED, "The host gave no result.")


class ActionModule(ActionBase):
    _requires_connection = False

    def run(self, tmp: Any = None, task_vars: Any = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        _, options = self.validate_argument_spec(ARGUMENT_SPEC)  # type: ignore[no-untyped-call]
        self._options, self._variables = plain(options), task_vars
        phases = {
            "check": self._check,
            "schedule": self._schedule,
            "start_batch": self._start_batch,
            "end_batch": self._end_batch,
            "conclude": self._conclude,
        }
        try:
            return {"changed": False, **phases[options["phase"]]()}
        except TimekeepingError as error:
            return {"changed": False, "failed": True, "msg": printable(error), "code": str(error.code)}

    def _check(self) -> dict[str, Any]:
        """Every host's variables, in one task: one for each host would double the cost of a plan."""
        variables = self._variables
        if not variables["groups"]["all"]:
            raise TimekeepingError(NO_INVENTORY, Code.BAD_VARIABLES)
        parse_sizes(self._options["batches"])
        schedule.parse_soak(self._options["soak"])
        # hostvars lacks the play's variables, such as those of import_playbook, which outrank the inventory's.
        own, play = self._raw(variables["inventory_hostname"]), self._task.get_play().get_vars()
        of_play = {name: value for name, value in variables.items() if name in play or name not in own}
        reader = SettingsReader(self._templar, self._loader, variables["playbook_dir"], in_rollout=True)
        settings = {}
        for host in variables["ansible_play_hosts_all"]:
            try:
                settings[host] = reader.read({**self._raw(host), **of_play})
            except TimekeepingError as error:
                raise TimekeepingError(f"{host}: {error}", error.code) from None
        warn({host: each.warnings for host, each in settings.items()})
        schedule.require_purpose(self._options["kind"], list(settings.values()))
        return {}

    def _schedule(self) -> dict[str, Any]:
        fleet, options = self._variables["ansible_play_hosts_all"], self._options
        variables = {host: self._raw(host) for host in fleet}
        results = {host: result for host in fleet if (result := result_of(variables[host]))}
        batches, progress = schedule.schedule(
            options["kind"], self._task.check_mode, results, len(fleet), options["batches"]
        )
        runs = progress.state == "running"
        if runs:  # otherwise the report comes next
            Display().display(announce.plan_text(progress, results))
        warn({host: _plan_warnings(result, variables[host]) for host, result in results.items()})
        return {
            "progress": asdict(progress),
            "schedule": {
                "fleet": list(fleet),
                "batches": batches,
                "patterns": [pattern_of(host) for batch in batches for host in batch] if runs else ["!all"],
                "sizes": [len(batch) for batch in batches] or [1],
            },
            "soak": schedule.parse_soak(options["soak"]),
        }

    def _start_batch(self) -> dict[str, Any]:
        progress, batches = self._state()
        admitted = schedule.admit(progress, self._results(batches[progress.done]))
        Display().display(announce.batch_start(progress, admitted))
        covered = schedule.next_to_report(progress, batches)
        report = self._for_report([host for batch in covered for host in batch]) if covered else {}
        return {"admitted": admitted, "report": report}

    def _end_batch(self) -> dict[str, Any]:
        progress, batches = self._state()
        results = self._results(batches[progress.done])
        progress = schedule.advance(progress, results, len(schedule.next_to_report(progress, batches)))
        Display().display(announce.batch_end(progress, results))
        return {"progress": asdict(progress)}

    def _conclude(self) -> dict[str, Any]:
        return {"report": self._for_report([]), "failure": printable(schedule.failure(self._state()[0]))}

    def _for_report(self, in_progress: list[str]) -> dict[str, Any]:
        progress, batches = self._state()
        rollout = {key: getattr(progress, key) for key in ("kind", "check_mode", "state", "stopped_by")}
        fleet = self._raw("localhost")["__clocksource_schedule"]["fleet"]
        return {"hosts": fleet, "rollout": {**rollout, "batches": batches}, "in_progress": in_progress}

    def _state(self) -> tuple[Progress, schedule.Batches]:
        kept = self._raw("localhost")
        return Progress(**plain(kept["__clocksource_progress"])), kept["__clocksource_schedule"]["batches"]

    def _results(self, hosts: Iterable[str]) -> schedule.Results:
        return {host: result_of(self._raw(host)) or NOT_PLANNED for host in hosts}

    def _raw(self, host: str) -> Mapping[str, Any]:
        """Not templated, which for results would be slow, and for text from a host unsafe."""
        variables: Mapping[str, Any] = self._variables["hostvars"].raw_get(host)
        return variables


def _plan_warnings(result: RoleResult, variables: Mapping[str, Any]) -> list[str]:
    """Without those about the variables, which the check has given."""
    given = variables["__clocksource_run"].get("settings", {}).get("warnings", ())
    return [text for text in result.warnings if text not in given]
