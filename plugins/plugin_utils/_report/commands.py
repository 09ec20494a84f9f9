"""The next command for each cause, and the host lists that it takes. Only the undo command changes a host."""

import hashlib
import json
import os
import re
import shlex
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from ...module_utils._display.text import printable
from ...module_utils._front_end import as_typed
from .._patterns import pattern_of
from .._variables import PREFIX
from .causes import Cause

CAUSES_DIRECTORY = "by-cause"
UNDO_PREFIX = "undo-"
AUDIT = ["ansible-playbook", "timekeeping.linux.audit"]
REMEDIATE = ["ansible-playbook", "timekeeping.linux.remediate"]
REVERT = ["ansible-playbook", "timekeeping.linux.revert"]


class NextCommand(NamedTuple):
    purpose: str
    command: str


@dataclass
class Invocation:
    """How this run was started, so that the next command can be pasted into the same shell."""

    dest: str
    inventories: Sequence[str] = ()  # none: the controller audited itself
    launcher: Sequence[str] = ()

    def command(self, program: list[str], cause: Cause, options: list[str]) -> str:
        if self.inventories and program in (AUDIT, REMEDIATE):
            options = [*options, *self._report_aside(cause.key)]
        if self.inventories and program == REMEDIATE and cause.cores is not None:
            # A rollout counts no callers, so its figures in CPU cores come from this report.
            options = [*options, *extra_variable("clocksource_report_baseline", self._path("report.json"))]
        return self._join(program, "@" + self._path(CAUSES_DIRECTORY, f"{cause.key}.txt"), options)

    def undo(self, hosts: Sequence[str]) -> str:
        limit = pattern_of(hosts[0]) if len(hosts) == 1 else "@" + self._path(CAUSES_DIRECTORY, undo_list(hosts))
        return self._join(REVERT, limit, ["--become", *self._report_aside("undo")])

    def _join(self, program: list[str], limit: str, options: list[str]) -> str:
        hosts = [word for source in self.inventories for word in ("-i", short_path(source))]
        hosts += ["--limit", limit] if hosts else ["-i", "localhost,", "-c", "local"]
        return printable(shlex.join([*self.launcher, *program, *hosts, *options]))

    def _report_aside(self, name: str) -> list[str]:
        """The command's report would otherwise replace this one, and the lists of its groups with it."""
        return extra_variable("clocksource_report_dir", self._path(name))

    def _path(self, *names: str) -> str:
        return short_path(os.path.join(self.dest, *names))


def next_step(cause: Cause, invocation: Invocation) -> NextCommand | None:
    host = cause.sample
    action = host.advice.action
    settings = host.advice.settings

    def step(purpose: str, program: list[str], *options: str) -> NextCommand:
        return NextCommand(purpose, invocation.command(program, cause, list(options)))

    if host.status == "skipped" or host.code == "saved_unreadable" or host.is_contained or host.is_saved:
        return None
    if host.status != "ok":
        return step("Find the cause", ["ansible", "all"], "-m", "ansible.builtin.ping", "-vvv")
    if host.is_refused:
        return step("Test the TSC again", ["ansible", "all"], "--become", "-m", "timekeeping.linux.time_warp_test")
    if settings is not None:
        purpose = "Plan to switch away from tsc" if action == "fall_back" else "Plan the fix"
        variables = [
            word for name, value in settings.items() for word in extra_variable(PREFIX + name, as_typed(value))
        ]
        return step(purpose, REMEDIATE, "--become", "--check", *variables)
    if host.state == "wrong" and action != "boot_args":
        return step("Measure it again", AUDIT, "--become", "-e", "clocksource_audit_rate=true")
    if action == "boot_args" and cause.code == "vdso_disabled":
        edit = ("-m", "timekeeping.linux.kernel_args", "-a", "remove=vdso")  # however each host spells its value
        return step("Preview the edit", ["ansible", "all"], "--become", "--check", "--diff", *edit)
    if action == "reboot":
        return step("Test the TSC first", ["ansible", "all"], "-m", "timekeeping.linux.time_warp_test")
    if action == "measure":
        return step("Audit again as root", AUDIT, "--become")
    if action == "platform" and cause.cores is None:
        return step("See who pays", AUDIT, "--become", "-e", "clocksource_audit_callers=true")
    return None


def undo_list(names: Iterable[str]) -> str:
    """The file is named by its hosts, so that an old command never undoes those of a later run."""
    return f"{UNDO_PREFIX}{hashlib.sha256(json.dumps(sorted(names)).encode()).hexdigest()[:12]}.txt"


def limit_file(names: Iterable[str]) -> str:
    """The text for `--limit @file`. An empty file would select every host."""
    return "".join(f"{pattern_of(name)}\n" for name in sorted(names)) or "!all\n"


def checkout_launcher() -> list[str]:
    """In a checkout, Ansible and the collection are found only through scripts/env."""
    script = Path(__file__).resolve().parents[3] / "scripts" / "env"
    return [short_path(str(script)), "--audit"] if script.exists() else []


def short_path(path: str) -> str:
    return path.removeprefix(os.path.join(os.getcwd(), ""))


def extra_variable(name: str, value: str) -> list[str]:
    """Ansible splits name=value at spaces and quotes again, after the shell."""
    return ["-e", f"{name}={value}" if re.fullmatch(r"[\w./+@:-]+", value) else json.dumps({name: value})]
