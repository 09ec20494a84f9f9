"""The command that carries a plan out, and the directory in which its report leaves the plan's in place."""

import os
import shlex
from collections.abc import Sequence

from ...module_utils._display.text import printable
from ...module_utils._errors import TimekeepingError
from .._report.runs import kind_of
from .._report.shell import checkout_launcher, extra_variable, short_path
from .plan_file import BAD_PLAN

REPORT_DIR = "clocksource_report_dir"
DEFAULT_REPORT_DIR = "./clock-report"


def report_in(directory: str) -> str:
    return os.path.abspath(os.path.join(os.path.expanduser(os.path.expandvars(directory)), "report.json"))


def require_plan_kept(plan: str, report_dir: str) -> None:
    if _same_file(plan, report_in(report_dir)):
        raise TimekeepingError(
            f"This run's report would replace the plan {plan}. Give it a directory of its own: "
            f"{shlex.join(_report_beside(plan))}",
            BAD_PLAN,
        )


def command_for(kind: str, plan: str, report_dir: str, inventories: Sequence[str], connection: Sequence[str]) -> str:
    """`report_dir` is the directory that the command would use by default. `connection` is this run's."""
    words = [*checkout_launcher(), "ansible-playbook", f"timekeeping.linux.{kind}"]
    words += [word for source in inventories for word in ("-i", short_path(str(source)))]
    words += [*connection, *extra_variable("clocksource_plan", short_path(plan))]
    if _same_file(report_in(_home_of(plan)), report_in(report_dir)):
        words += _report_beside(plan)
    return printable(shlex.join(words))


def _report_beside(plan: str) -> list[str]:
    return extra_variable(REPORT_DIR, short_path(os.path.join(_home_of(plan), "run")))


def _home_of(plan: str) -> str:
    """The directory of the run that wrote it, also for the copy in the history."""
    directory = os.path.dirname(os.path.abspath(plan))
    return os.path.dirname(os.path.dirname(directory)) if kind_of(os.path.basename(directory)) else directory


def _same_file(one: str, other: str) -> bool:
    """Neither need exist yet."""
    return os.path.realpath(one) == os.path.realpath(other)
