"""Writes the fleet's report on the controller. Its documentation is in plugins/modules."""

import os
import tempfile
from collections.abc import Mapping
from datetime import datetime, timezone
from typing import Any

from ansible import constants
from ansible.plugins.action import ActionBase
from ansible.utils.display import Display

from ..module_utils._display.text import TIME_FORMAT
from ..module_utils._errors import TimekeepingError
from ..module_utils._storage.lock import locked
from ..module_utils._storage.scratch import DISK_FULL
from ..modules.clocksource_report import ARGUMENT_SPEC
from ..plugin_utils._report import files, json_file, terminal
from ..plugin_utils._report.baseline import read_baseline, to_compare
from ..plugin_utils._report.collect import NOT_GATHERED
from ..plugin_utils._report.commands import Invocation, checkout_launcher
from ..plugin_utils._report.group_by import parse_names
from ..plugin_utils._report.history import History
from ..plugin_utils._report.model import Baseline, Report
from ..plugin_utils._report.packing import for_comparison, packed
from ..plugin_utils._report.play import read_hosts
from ..plugin_utils._report.runs import kind_of
from ..plugin_utils._report.saved import read_saved_hosts
from ..plugin_utils._status import failed_task

PATIENCE_S = 3600.0  # several runs may wait, each for a merge of minutes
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
            return failed_task(TimekeepingError(OUT_OF_MEMORY, "out_of_memory"))

    def _report(self, options: dict[str, Any], task_vars: Mapping[str, Any]) -> dict[str, Any]:
        if not options["dest"]:
            raise TimekeepingError("clocksource_report_dir (dest) is empty. Name a directory.", "unwritable_dest")
        dest, group_by = os.path.abspath(options["dest"]), parse_names(options["group_by"] or ())
        files.prepare(dest)
        # From the first read to the last write, or of two merges into one report, the later would drop the other's.
        with locked(dest, PATIENCE_S):
            return self._report_alone(options, task_vars, dest, group_by)

    def _report_alone(
        self, options: dict[str, Any], task_vars: Mapping[str, Any], dest: str, group_by: list[str]
    ) -> dict[str, Any]:
        names, inventory = options["hosts"] or task_vars["ansible_play_hosts_all"], task_vars["groups"]["all"]
        merged = [
            host for path in options["merge"] or () for host in json_file.load(path, "file to merge", packed).hosts
        ]
        asked = {*names, *(host.name for host in merged)}
        invocation = _invocation(dest, task_vars, bool(merged or options["saved"] or options["saved_logs"]))
        history, baseline, baseline_note = History(invocation), None, ""
        if options["baseline"]:
            keep = packed if options["validate_only"] else for_comparison
            baseline = read_baseline(options["baseline"], dest, history, asked, keep)
        if options["validate_only"]:
            return {"baseline_copy": _copy_for_this_run(baseline)} if baseline else {}
        if options["baseline"]:
            is_limited = task_vars.get("ansible_limit") or options["hosts"]
            baseline, baseline_note = to_compare(baseline, set(inventory if is_limited else ()) - asked)

        now, rollout = datetime.now(timezone.utc).strftime(TIME_FORMAT), options["rollout"]
        run = rollout.pop("run", None) if rollout else None
        if run and not kind_of(run):
            raise TimekeepingError(f"rollout.run is {run}, which is not the name of a run. Leave it out.", "bad_option")
        in_progress = set(options["in_progress"] or ()) if rollout else None
        hosts = read_hosts(names, task_vars, self._templar, now, in_progress, group_by)
        merged += read_saved_hosts(options["saved"] or (), options["saved_logs"] or (), now)
        if merged or options["merge"]:  # a play that only reads files has a host to run on, and nothing to say about it
            hosts = json_file.merge(merged + [host for host in hosts if host.reason != NOT_GATHERED.reason])
        report = Report(hosts, now, invocation, rollout, baseline, baseline_note, run or "")

        paths = history.publish(report, inventory)
        if not options["quiet"]:
            Display().display(terminal.render(report))
        stats = {"data": {"clocksource_summary": report.summary}, "per_host": False, "aggregate": False}
        return {"summary": report.summary, "dest": dest, "paths": paths, "ansible_stats": stats}


def _copy_for_this_run(baseline: Baseline) -> str:
    parent = constants.DEFAULT_LOCAL_TMP  # type: ignore[attr-defined]
    try:
        with tempfile.NamedTemporaryFile("w", dir=parent, suffix=".json", delete=False) as file:
            file.writelines(json_file.render_baseline(baseline))
    except OSError as error:
        raise TimekeepingError(
            f"Cannot copy the baseline {baseline.path} to {parent}: {error.strerror}. Free some space there, or name "
            "another directory in ANSIBLE_LOCAL_TEMP.",
            "no_space" if error.errno in DISK_FULL else "os_error",
        ) from None
    return file.name


def _invocation(dest: str, task_vars: Mapping[str, Any], merged: bool) -> Invocation:
    if task_vars["groups"]["all"]:
        inventories = [f"{source}" for source in task_vars["ansible_inventory_sources"]]
    else:
        inventories = ["INVENTORY"] if merged else []
    return Invocation(dest, inventories, checkout_launcher())
