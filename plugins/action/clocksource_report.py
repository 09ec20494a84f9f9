"""Writes the fleet's report on the controller. Its documentation is in plugins/modules."""

import os
import tempfile
from collections.abc import Collection, Mapping
from datetime import datetime, timezone
from typing import Any

from ansible import constants, context
from ansible.plugins.action import ActionBase
from ansible.utils.display import Display

from ..module_utils._codes import Code
from ..module_utils._display.text import TIME_FORMAT, printable
from ..module_utils._errors import TimekeepingError
from ..module_utils._storage.lock import locked
from ..module_utils._storage.scratch import DISK_FULL
from ..modules.clocksource_report import ARGUMENT_SPEC
from ..plugin_utils._report import files, json_file, terminal
from ..plugin_utils._report.baseline import own_report, read_baseline, to_compare
from ..plugin_utils._report.carried import connection_words, given_precautions
from ..plugin_utils._report.collect import NOT_GATHERED, read_saved_hosts
from ..plugin_utils._report.commands import Invocation
from ..plugin_utils._report.group_by import parse_names
from ..plugin_utils._report.history import History
from ..plugin_utils._report.model import Baseline, Report
from ..plugin_utils._report.packing import for_comparison, packed
from ..plugin_utils._report.play import read_hosts
from ..plugin_utils._report.runs import kind_of
from ..plugin_utils._report.shell import checkout_launcher
from ..plugin_utils._status import failed_task
from ..plugin_utils._variables import print_warning

TIMEOUT_S = 3600.0  # several runs may wait, each for a merge of minutes
OUT_OF_MEMORY = (
    "The controller ran out of memory while it made the report. Give it more, or report on fewer hosts at once."
)


class ActionModule(ActionBase):
    _requires_connection = False

    def run(self, tmp: Any = None, task_vars: Any = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        __, options = self.validate_argument_spec(ARGUMENT_SPEC)  # type: ignore[no-untyped-call]
        try:
            return {"changed": False, **self._report(options, task_vars)}
        except TimekeepingError as error:
            return failed_task(error)
        except MemoryError:
            return failed_task(TimekeepingError(OUT_OF_MEMORY, Code.OUT_OF_MEMORY))

    def _report(self, options: dict[str, Any], task_vars: Mapping[str, Any]) -> dict[str, Any]:
        if not options["dest"]:
            raise TimekeepingError("clocksource_report_dir (dest) is empty. Name a directory.", Code.UNWRITABLE_DEST)
        dest = os.path.abspath(options["dest"])
        group_by = parse_names(options["group_by"] or ())
        files.prepare(dest)
        # The lock covers the first read to the last write. Otherwise one of two merges would drop the other's hosts.
        with locked(dest, TIMEOUT_S):
            return self._report_under_lock(options, task_vars, dest, group_by)

    def _report_under_lock(
        self, options: dict[str, Any], task_vars: Mapping[str, Any], dest: str, group_by: list[str]
    ) -> dict[str, Any]:
        """Builds and writes the report, and returns the task's result. The caller holds the lock on `dest`."""
        names = options["hosts"] or task_vars["ansible_play_hosts_all"]
        inventory = task_vars["groups"]["all"]
        hosts_from_files = [
            host for path in options["merge"] or () for host in json_file.load(path, "file to merge", packed).hosts
        ]
        asked_hosts = {*names, *(host.name for host in hosts_from_files)}
        reads_files = bool(hosts_from_files or options["saved"] or options["saved_logs"])
        invocation = _invocation(dest, task_vars, self._task.get_variable_manager().extra_vars, reads_files)
        history = History(invocation)
        if options["validate_only"]:
            return _validate_baseline(options["baseline"], dest, history, asked_hosts)
        # Files that are merged are meant to hold the whole inventory, so a host that they lack is missing.
        is_limited = task_vars.get("ansible_limit") or options["hosts"] or not hosts_from_files
        baseline, baseline_note = _baseline(options, dest, history, asked_hosts, inventory if is_limited else ())

        now = datetime.now(timezone.utc).strftime(TIME_FORMAT)
        rollout = options["rollout"]
        run = rollout.pop("run", None) if rollout else None  # removed, since report.json has it at its top level
        if run and not kind_of(run):
            raise TimekeepingError(
                f"rollout.run is {run}, which is not the name of a run. Leave it out.", Code.BAD_OPTION
            )
        in_progress = set(options["in_progress"] or ()) if rollout else None
        hosts = read_hosts(names, task_vars, self._templar, now, in_progress, group_by)
        hosts_from_files += read_saved_hosts(options["saved"] or (), options["saved_logs"] or (), now)
        if hosts_from_files or options["merge"]:  # leave out the host on which a play runs only to read files
            hosts = json_file.merge(hosts_from_files + [host for host in hosts if host.reason != NOT_GATHERED.reason])
        report = Report(hosts, now, invocation, rollout, baseline, baseline_note, run or "")

        paths = history.publish(report, inventory)
        if not options["quiet"]:
            Display().display(terminal.render(report))
        stats = {"data": {"clocksource_summary": report.summary}, "per_host": False, "aggregate": False}
        return {"summary": report.summary, "dest": dest, "paths": paths, "ansible_stats": stats}


def _baseline(
    options: Mapping[str, Any], dest: str, history: History, asked: set[str], others: Collection[str]
) -> tuple[Baseline | None, str]:
    """Returns the baseline to compare with, and a note about it for the reader.

    A host that is in `others` but was not `asked` for is left out, so that it is not reported as missing.
    """
    path = options["baseline"]
    if path is None and not options["rollout"]:  # a rollout has its own before and after
        path = own_report(dest)
    if not path:
        return None, ""
    baseline, warnings = read_baseline(path, dest, history, asked, for_comparison)
    _print_warnings(warnings)
    baseline, note = to_compare(baseline, set(others) - asked)
    return baseline, " ".join([*warnings, note]).strip()


def _validate_baseline(path: str | None, dest: str, history: History, asked: set[str]) -> dict[str, Any]:
    """Checks that the baseline can be read, and returns a task result with the path of a copy of it."""
    if not path:
        return {}
    baseline, warnings = read_baseline(path, dest, history, asked, packed)
    _print_warnings(warnings)
    return {"baseline_copy": _copy_for_this_run(baseline)} if baseline else {}


def _print_warnings(warnings: list[str]) -> None:
    for warning in warnings:
        print_warning(printable(warning))


def _copy_for_this_run(baseline: Baseline) -> str:
    """Writes the baseline to Ansible's local temporary directory, and returns the file's path."""
    parent = constants.DEFAULT_LOCAL_TMP  # type: ignore[attr-defined]
    try:
        with tempfile.NamedTemporaryFile("w", dir=parent, suffix=".json", delete=False) as file:
            file.writelines(json_file.render_baseline(baseline))
    except OSError as error:
        raise TimekeepingError(
            f"Cannot copy the baseline {baseline.path} to {parent}: {error.strerror}. Free some space there, or name "
            "another directory in ANSIBLE_LOCAL_TEMP.",
            Code.NO_SPACE if error.errno in DISK_FULL else Code.OS_ERROR,
        ) from None
    return file.name


def _invocation(dest: str, task_vars: Mapping[str, Any], given: Mapping[str, Any], reads_files: bool) -> Invocation:
    """Returns how this run was started, for the report's commands. `given` holds the variables of -e."""
    if task_vars["groups"]["all"]:
        inventories = [f"{source}" for source in task_vars["ansible_inventory_sources"]]
    else:
        # Hosts that come from files are in an inventory that this run does not know, so the user must fill it in.
        inventories = ["INVENTORY"] if reads_files else []
    options = dict(context.CLIARGS)
    if reads_files and options.get("connection") == "local":  # that is not how the hosts in those files are reached
        del options["connection"]
    connection = connection_words(options, given)
    return Invocation(dest, inventories, checkout_launcher(), connection, given_precautions(given))
