"""The command that carries a plan out, and the directory in which its report leaves the plan's in place."""

import os
import shlex
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ansible import constants

from ...module_utils._display.text import printable
from ...module_utils._errors import TimekeepingError
from .._report.commands import checkout_launcher, extra_variable, short_path
from .._report.runs import kind_of
from .plan_file import BAD_PLAN

REPORT_DIR, DEFAULT_REPORT_DIR = "clocksource_report_dir", "./clock-report"
# How this run reached its hosts: Ansible's name for each option, its flag, and the setting that gives its default.
CONNECTION_OPTIONS = (
    ("connection", "--connection", "DEFAULT_TRANSPORT"),
    ("remote_user", "--user", "DEFAULT_REMOTE_USER"),
    ("private_key_file", "--private-key", "DEFAULT_PRIVATE_KEY_FILE"),
    ("ask_pass", "--ask-pass", "DEFAULT_ASK_PASS"),
    ("become", "--become", "DEFAULT_BECOME"),
    ("become_method", "--become-method", "DEFAULT_BECOME_METHOD"),
    ("become_user", "--become-user", "DEFAULT_BECOME_USER"),
    ("become_ask_pass", "--ask-become-pass", "DEFAULT_BECOME_ASK_PASS"),
    ("ask_vault_pass", "--ask-vault-pass", "DEFAULT_ASK_VAULT_PASS"),
)
VAULT_OPTIONS = (("vault_ids", "--vault-id"), ("vault_password_files", "--vault-password-file"))


def report_in(directory: str) -> str:
    return os.path.abspath(os.path.join(os.path.expanduser(os.path.expandvars(directory)), "report.json"))


def require_plan_kept(plan: str, report_dir: str) -> None:
    if _same_file(plan, report_in(report_dir)):
        raise TimekeepingError(
            f"This run's report would replace the plan {plan}. Give it a directory of its own: "
            f"{shlex.join(_report_beside(plan))}",
            BAD_PLAN,
        )


def command_for(kind: str, plan: str, report_dir: str, inventories: Sequence[str], options: Mapping[str, Any]) -> str:
    """`report_dir` is the directory that the command would use by default. `options` are this run's."""
    words = [*checkout_launcher(), "ansible-playbook", f"timekeeping.linux.{kind}"]
    words += [word for source in inventories for word in ("-i", short_path(str(source)))]
    words += [*_connection_words(options), *extra_variable("clocksource_plan", short_path(plan))]
    if _same_file(report_in(_home_of(plan)), report_in(report_dir)):
        words += _report_beside(plan)
    return printable(shlex.join(words))


def _connection_words(options: Mapping[str, Any]) -> Iterator[str]:
    for name, flag, setting in CONNECTION_OPTIONS:
        value = options.get(name)
        if value and value != getattr(constants, setting):
            yield from [flag] if value is True else [flag, short_path(str(value))]
    for name, flag in VAULT_OPTIONS:
        for value in options.get(name) or ():
            yield from [flag, short_path(str(value))]


def _report_beside(plan: str) -> list[str]:
    return extra_variable(REPORT_DIR, short_path(os.path.join(_home_of(plan), "run")))


def _home_of(plan: str) -> str:
    """The directory of the run that wrote it, also for the copy in the history."""
    directory = os.path.dirname(os.path.abspath(plan))
    return os.path.dirname(os.path.dirname(directory)) if kind_of(os.path.basename(directory)) else directory


def _same_file(one: str, other: str) -> bool:
    """Neither need exist yet."""
    return os.path.realpath(one) == os.path.realpath(other)
