"""Private. Connects a rollout's plays to its schedule. Each `phase` runs once, on the controller."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import asdict, replace
from datetime import datetime, timezone
from typing import Any

from ansible import context
from ansible.plugins.action import ActionBase
from ansible.utils.display import Display

from ..module_utils._change.approval import digest_of
from ..module_utils._change.outcomes import Outcome
from ..module_utils._change.result import Result
from ..module_utils._codes import Code
from ..module_utils._display.text import TIME_FORMAT, printable
from ..module_utils._errors import TimekeepingError
from ..module_utils._plain import plain
from ..module_utils._version import VERSION
from ..plugin_utils._patterns import pattern_of
from ..plugin_utils._report.carried import connection_words
from ..plugin_utils._report.runs import kept_report, name_run
from ..plugin_utils._role.registered import result_of, time_is_wrong
from ..plugin_utils._role.variables import SettingsReader
from ..plugin_utils._rollout import announce, conclusion, schedule
from ..plugin_utils._rollout.command import DEFAULT_REPORT_DIR, REPORT_DIR, command_for, report_in, require_plan_kept
from ..plugin_utils._rollout.plan_file import plan_digest
from ..plugin_utils._rollout.recorded import BATCHES, FAIL_ON_NO_CHANGE, SOAK
from ..plugin_utils._rollout.request import RequestReader, RolloutRequest
from ..plugin_utils._rollout.schedule import RolloutProgress
from ..plugin_utils._status import failed_task
from ..plugin_utils._variables import misspelling_warnings, print_warning, warn

ARGUMENT_SPEC = {
    "phase": {"choices": ["check", "schedule", "start_batch", "end_batch", "conclude"], "required": True},
    "kind": {"choices": ["remediate", "revert"]},
}
NO_INVENTORY = "No inventory with hosts was given, and this playbook never defaults to the local machine. Check -i."
NOT_PLANNED = Result(Outcome.FAILED, Code.INTERRUPTED, "The host gave no result.")


class ActionModule(ActionBase):
    _requires_connection = False

    def run(self, tmp: Any = None, task_vars: Any = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        __, options = self.validate_argument_spec(ARGUMENT_SPEC)  # type: ignore[no-untyped-call]
        self._options = plain(options)
        self._variables = task_vars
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
            return failed_task(error)

    def _check(self) -> dict[str, Any]:
        """Reads and checks every host's variables and the approved plan, and returns the request.

        This is one task, since a task for each host would double the cost of a plan.
        """
        variables = self._variables
        hosts = variables["ansible_play_hosts_all"]
        inventory = variables["groups"]["all"]
        if not inventory:
            raise TimekeepingError(NO_INVENTORY, Code.BAD_VARIABLES)
        # hostvars lacks the play's variables, such as those of import_playbook, which outrank the inventory's.
        host_variables = self._raw_variables(variables["inventory_hostname"])
        overrides = self._overrides()
        play_variables = {
            name: value for name, value in variables.items() if name in overrides or name not in host_variables
        }
        reader = RequestReader(
            self._settings_reader(), lambda host: {**self._raw_variables(host), **play_variables}, overrides
        )
        request = reader.read(self._options["kind"], hosts, inventory)
        warn(reader.warnings)
        if plan := reader.plan:
            require_plan_kept(plan.path, self._report_dir())
            if plan.collection_version != VERSION:
                print_warning(announce.other_version(plan, VERSION))
            Display().display(announce.approved_plan(plan, len(hosts) - len(request.fleet)))
        return {"request": request.stored()}

    def _schedule(self) -> dict[str, Any]:
        """Puts the hosts that will change into batches, and returns what the next play needs to run them."""
        request = RolloutRequest.load(self._variables)
        variables = {host: self._raw_variables(host) for host in request.fleet}
        results = {host: result for host in request.fleet if (result := result_of(variables[host]))}
        batches, progress = schedule.schedule(
            request.kind,
            self._task.check_mode,
            results,
            len(request.fleet),
            list(request.recorded.variables[BATCHES]),
            request.spread,
            request.plan["batches"] if request.plan else None,
        )
        progress = replace(progress, run=_name_run(request, progress, batches, results))
        failures = (progress.planning_failure, conclusion.unverified_failure(results))
        progress = replace(progress, planning_failure=" ".join(filter(None, failures)))
        is_running = progress.state == "running"
        if is_running:  # otherwise the report follows at once, and shows the plan
            Display().display(announce.plan_text(progress, results))
        warn({host: _plan_warnings(result, variables[host]) for host, result in results.items()})
        return {
            "progress": asdict(progress),
            "schedule": {
                "batches": batches,
                # The next play needs a pattern and a batch size even if it must run on no host.
                "patterns": [pattern_of(host) for batch in batches for host in batch] if is_running else ["!all"],
                "sizes": [len(batch) for batch in batches] or [1],
            },
            "soak": request.recorded.variables[SOAK],
        }

    def _start_batch(self) -> dict[str, Any]:
        progress, batches = self._state()
        admitted = schedule.admit(progress, self._results(batches[progress.done]))
        Display().display(announce.batch_start(progress, admitted))
        covered = schedule.next_to_report(progress, batches)
        report = self._report_options([host for batch in covered for host in batch]) if covered else {}
        return {"admitted": admitted, "report": report}

    def _end_batch(self) -> dict[str, Any]:
        progress, batches = self._state()
        results = self._results(batches[progress.done])
        progress = schedule.advance(progress, results, len(schedule.next_to_report(progress, batches)))
        Display().display(announce.batch_end(progress, results))
        return {"progress": asdict(progress)}

    def _conclude(self) -> dict[str, Any]:
        """Returns the options of the final report, and the message with which the playbook must fail, if any."""
        request = RolloutRequest.load(self._variables)
        progress = self._state()[0]
        failures = [schedule.failure(progress)]
        plan_rows = None
        must_fix = request.kind == "remediate" and request.recorded.variables[FAIL_ON_NO_CHANGE]
        variables = {host: self._raw_variables(host) for host in request.fleet} if request.plan or must_fix else {}
        results = {host: result for host, host_variables in variables.items() if (result := result_of(host_variables))}
        if request.plan:
            rows = conclusion.planned_against_done(request.approvals(), variables.keys(), results)
            failures.append(conclusion.plan_failure(rows))
            plan_rows = plain(rows)
        if must_fix:
            wrong_time_hosts = {host for host, host_variables in variables.items() if time_is_wrong(host_variables)}
            failures.append(conclusion.unfixed_failure(results, wrong_time_hosts))
        return {
            "report": self._report_options(in_progress=[], compared=plan_rows),
            "failure": printable(" ".join(filter(None, failures))),
        }

    def _report_options(self, in_progress: list[str], compared: list[dict[str, Any]] | None = None) -> dict[str, Any]:
        """Returns the options for the clocksource_report task."""
        request = RolloutRequest.load(self._variables)
        progress, batches = self._state()
        rollout = {
            **{key: getattr(progress, key) for key in ("kind", "check_mode", "state", "stopped_by", "run")},
            "batches": batches,
            "collection_version": VERSION,
            **vars(request.recorded),
            "plan": request.plan["path"] if request.plan else None,
            "command": self._command(request, progress.run) if progress.state == "planned" and batches else None,
            "planned_against_done": compared,
        }
        return {"hosts": request.fleet, "rollout": rollout, "in_progress": in_progress}

    def _command(self, request: RolloutRequest, run: str) -> str:
        """Returns the command that carries out the plan.

        After a dry run of an approved plan, the command names that plan, and not the dry run's report.
        """
        this_runs_report = kept_report(os.path.dirname(report_in(self._report_dir())), run)
        plan_path = request.plan["path"] if request.plan else this_runs_report
        # The command does not repeat a report directory that -e or the play set, so the next run then has the default.
        # One that the inventory set applies to the next run too.
        next_runs_report_dir = DEFAULT_REPORT_DIR if REPORT_DIR in self._overrides() else self._report_dir()
        connection = connection_words(context.CLIARGS, self._task.get_variable_manager().extra_vars)
        return command_for(
            request.kind, plan_path, next_runs_report_dir, self._variables["ansible_inventory_sources"], connection
        )

    def _overrides(self) -> set[str]:
        """Returns the names of the variables that the play or -e sets. They outrank the inventory's."""
        return {*self._task.get_play().get_vars(), *self._task.get_variable_manager().extra_vars}

    def _report_dir(self) -> str:
        return str(self._settings_reader().evaluate([REPORT_DIR], self._variables).get(REPORT_DIR, DEFAULT_REPORT_DIR))

    def _settings_reader(self) -> SettingsReader:
        return SettingsReader(self._templar, self._loader, self._variables["playbook_dir"], in_rollout=True)

    def _state(self) -> tuple[RolloutProgress, schedule.Batches]:
        """Returns the progress and the batches, which the playbook keeps as facts of localhost."""
        localhost_variables = self._raw_variables("localhost")
        progress = RolloutProgress(**plain(localhost_variables["__clocksource_progress"]))
        return progress, localhost_variables["__clocksource_schedule"]["batches"]

    def _results(self, hosts: Iterable[str]) -> schedule.Results:
        return {host: result_of(self._raw_variables(host)) or NOT_PLANNED for host in hosts}

    def _raw_variables(self, host: str) -> Mapping[str, Any]:
        """Returns a host's variables without templating, which is slow for results and unsafe for a host's text."""
        variables: Mapping[str, Any] = self._variables["hostvars"].raw_get(host)
        return variables


def _name_run(
    request: RolloutRequest, progress: RolloutProgress, batches: schedule.Batches, results: schedule.Results
) -> str:
    """Returns the run's name in the history. A plan's name holds the digest of its content."""
    now = datetime.now(timezone.utc).strftime(TIME_FORMAT)
    if progress.state != "planned":
        return name_run(now, request.kind)
    digests = {host: digest_of(plain(results.get(host))) for host in request.fleet}
    return name_run(now, "plan", plan_digest(request.kind, request.recorded, batches, digests))


def _plan_warnings(result: Result, variables: Mapping[str, Any]) -> list[str]:
    """Returns a host's warnings without those about variables, which the check phase has already printed."""
    already_printed = misspelling_warnings(variables)
    return [text for text in result.warnings if text not in already_printed]
