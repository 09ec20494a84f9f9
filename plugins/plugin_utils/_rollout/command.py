"""Builds the command that carries out a plan, and keeps that run's report from replacing the plan."""

import os
import shlex
from collections.abc import Sequence

from ...module_utils._codes import Code
from ...module_utils._display.text import printable
from ...module_utils._errors import TimekeepingError
from .._report.runs import kind_of
from .._report.shell import checkout_launcher, extra_variable, short_path

REPORT_DIR = "clocksource_report_dir"
DEFAULT_REPORT_DIR = "./clock-report"


def report_in(directory: str) -> str:
    """Returns the absolute path of report.json in `directory`."""
    return os.path.abspath(os.path.join(os.path.expanduser(os.path.expandvars(directory)), "report.json"))


def require_plan_kept(plan: str, report_dir: str) -> None:
    """Raises an error if this run's report would overwrite the plan's file."""
    if _same_file(plan, report_in(report_dir)):
        raise TimekeepingError(
            f"This run's report would replace the plan {plan}. Give it a directory of its own: "
            f"{shlex.join(_separate_report_option(plan))}",
            Code.BAD_PLAN,
        )


def command_for(kind: str, plan: str, report_dir: str, inventories: Sequence[str], connection: Sequence[str]) -> str:
    """Returns the shell command that carries out `plan`.

    `report_dir` is the directory that the command would use by default. `connection` holds this run's connection
    options.
    """
    words = [*checkout_launcher(), "ansible-playbook", f"timekeeping.linux.{kind}"]
    words += [word for source in inventories for word in ("-i", short_path(str(source)))]
    words += [*connection, *extra_variable("clocksource_plan", short_path(plan))]
    if _same_file(report_in(_report_dir_of(plan)), report_in(report_dir)):
        words += _separate_report_option(plan)
    return printable(shlex.join(words))


def _separate_report_option(plan: str) -> list[str]:
    """Returns the -e option that sends a run's report to a subdirectory of the plan's report directory."""
    return extra_variable(REPORT_DIR, short_path(os.path.join(_report_dir_of(plan), "run")))


def _report_dir_of(plan: str) -> str:
    """Returns the report directory of the run that wrote `plan`, even if `plan` is the copy in the history."""
    directory = os.path.dirname(os.path.abspath(plan))
    return os.path.dirname(os.path.dirname(directory)) if kind_of(os.path.basename(directory)) else directory


def _same_file(one: str, other: str) -> bool:
    """Returns whether two paths lead to the same file. The file need not exist yet."""
    return os.path.realpath(one) == os.path.realpath(other)
