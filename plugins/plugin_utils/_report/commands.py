"""Builds the next command for each cause, and the host lists that it takes. Only the undo command changes a host."""

import hashlib
import json
import os
import shlex
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ...module_utils._codes import Code, FindingCode
from ...module_utils._display.text import printable
from .._patterns import pattern_of
from .._variables import PREFIX
from .carried import recorded_precautions, shared_hooks
from .causes import Cause
from .records import Record
from .shell import extra_variable, extra_variables, short_path

CAUSES_DIRECTORY = "by-cause"
UNDO_PREFIX = "undo-"
AUDIT = ["ansible-playbook", "timekeeping.linux.audit"]
REMEDIATE = ["ansible-playbook", "timekeeping.linux.remediate"]
REVERT = ["ansible-playbook", "timekeeping.linux.revert"]


class NextCommand(NamedTuple):
    purpose: str
    command: str


class UndoCommand(NamedTuple):
    hosts: list[str]
    command: str


@dataclass
class Invocation:
    """How this run was started, so that the next command can be pasted into the same shell."""

    dest: str
    inventories: Sequence[str] = ()  # none: the controller audited itself
    launcher: Sequence[str] = ()
    connection: Sequence[str] = ()  # the words for its user, its key and the like
    precautions: Record = field(default_factory=dict)  # its hooks, batches and the like, where -e gave them

    def command(self, program: list[str], cause: Cause, options: list[str]) -> str:
        """Returns the shell command that runs `program` on the hosts of `cause`."""
        if program in (AUDIT, REMEDIATE):
            options = [*options, *extra_variables(self.precautions)]
        if self.inventories and program in (AUDIT, REMEDIATE):
            options = [*options, *self._separate_report_option(cause.key)]
        if self.inventories and program == REMEDIATE and cause.cores is not None:
            # A rollout counts no callers, so its figures in CPU cores come from this report.
            options = [*options, *extra_variable("clocksource_report_baseline", self._path("report.json"))]
        return self._join(program, "@" + self._path(CAUSES_DIRECTORY, f"{cause.key}.txt"), options)

    def undo(self, hosts: Sequence[str], precautions: Record) -> str:
        """Returns the shell command that reverts `hosts`."""
        limit = pattern_of(hosts[0]) if len(hosts) == 1 else "@" + self._path(CAUSES_DIRECTORY, undo_list(hosts))
        return self._join(
            REVERT, limit, ["--become", *extra_variables(precautions), *self._separate_report_option("undo")]
        )

    def _join(self, program: list[str], limit: str, options: list[str]) -> str:
        """Returns the whole shell command. `limit` is the value of --limit, which a local run does not need."""
        hosts = [word for source in self.inventories for word in ("-i", short_path(source))]
        hosts += ["--limit", limit] if hosts else ["-i", "localhost,", "-c", "local"]
        # Leave out the connection's --become if the options have it too.
        connection = [word for word in self.connection if word != "--become" or word not in options]
        return printable(shlex.join([*self.launcher, *program, *hosts, *connection, *options]))

    def _separate_report_option(self, name: str) -> list[str]:
        """Returns the -e option that sends the command's report to the subdirectory `name`.

        That report would otherwise replace this one and its lists of hosts.
        """
        return extra_variable("clocksource_report_dir", self._path(name))

    def _path(self, *names: str) -> str:
        return short_path(os.path.join(self.dest, *names))


class Undoing:
    """Makes the commands that undo a rollout, with that rollout's own hooks and batches."""

    def __init__(self, invocation: Invocation, rollout: Record | None) -> None:
        self._invocation = invocation
        self._rollout = rollout if rollout and rollout.get("variables") else None
        self._for_all = shared_hooks(self._rollout) if self._rollout else invocation.precautions

    def commands(self, hosts: Iterable[str]) -> list[UndoCommand]:
        """Returns one command, or several if -e gave these hosts different values."""
        groups = defaultdict(list)
        for host in hosts:
            host_precautions = recorded_precautions(self._rollout, host) if self._rollout else {}
            groups[json.dumps(self._for_all | host_precautions)].append(host)
        return [UndoCommand(names, self._invocation.undo(names, json.loads(key))) for key, names in groups.items()]


def next_step(cause: Cause, invocation: Invocation) -> NextCommand | None:
    """Returns the command to run next for a cause, or None if no command can reach its hosts."""
    host = cause.sample
    action = cause.advice.action
    settings = cause.advice.settings

    def step(purpose: str, program: list[str], *options: str) -> NextCommand:
        return NextCommand(purpose, invocation.command(program, cause, list(options)))

    comes_from_files = host.is_saved or host.code == Code.SAVED_UNREADABLE
    if host.status == "skipped" or comes_from_files or host.is_contained:
        return None
    if host.status != "ok":
        return step("Find the cause", ["ansible", "all"], "-m", "ansible.builtin.ping", "-vvv")
    if cause.is_refused:
        return step("Test the TSC again", ["ansible", "all"], "--become", "-m", "timekeeping.linux.time_warp_test")
    if settings is not None:
        purpose = "Plan to switch away from tsc" if action == "fall_back" else "Plan the fix"
        variables = extra_variables({PREFIX + name: value for name, value in settings.items()})
        return step(purpose, REMEDIATE, "--become", "--check", *variables)
    # boot_args and synchronize name a fix that the user makes by hand, so the audit comes after that fix.
    if cause.is_about_time and action not in ("boot_args", "synchronize"):
        return step("Measure it again", AUDIT, "--become", "-e", "clocksource_audit_rate=true")
    if action == "boot_args" and cause.code == FindingCode.VDSO_DISABLED:
        edit = ("-m", "timekeeping.linux.kernel_args", "-a", "remove=vdso")  # however each host spells its value
        return step("Preview the edit", ["ansible", "all"], "--become", "--check", "--diff", *edit)
    if action == "reboot":
        return step("Test the TSC first", ["ansible", "all"], "-m", "timekeeping.linux.time_warp_test")
    if action == "measure":
        return step("Audit again as root", AUDIT, "--become")
    if action == "platform" and cause.cores is None:
        return step("See who pays", AUDIT, "--become", "-e", "clocksource_audit_callers=true")
    return step("Afterwards, audit again", AUDIT, "--become")


def undo_list(names: Iterable[str]) -> str:
    """Returns the name of the file that lists these hosts for an undo command.

    The name is a digest of the hosts, so that an old command never undoes the hosts of a later run.
    """
    return f"{UNDO_PREFIX}{hashlib.sha256(json.dumps(sorted(names)).encode()).hexdigest()[:12]}.txt"


def limit_file(names: Iterable[str]) -> str:
    """Returns the text of a file for `--limit @file`. It is never empty, since that would select every host."""
    return "".join(f"{pattern_of(name)}\n" for name in sorted(names)) or "!all\n"
