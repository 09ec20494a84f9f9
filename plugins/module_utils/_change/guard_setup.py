"""Installs and removes the guard, on a running host or in an image."""

import os
import re
from typing import List, NamedTuple, Optional

from .._errors import Refusal, TimekeepingError
from .._host.records import Guard
from .._host.units import GUARD_SERVICE, GUARD_TIMER, UNITS, read_guard, read_guard_options
from .._root import Root
from .._storage.atomic import make_directories, remove_durably, write_atomically
from .._storage.managed_files import (
    FileChange,
    ManagedFile,
    apply_change,
    changes_to,
    entry,
    removal_of,
    require_writable,
)
from .._storage.places import BOOT_STATE, GUARD_BYTECODE_NAME, GUARD_INSTALLED, GUARD_STATE_NAME
from .._tool.build import TOOL_PATH, holds_the_tool, tool_file
from .codes import Code
from .guard_units import service_text, timer_text
from .settings import require_valid_guard
from .systemd import files_that_enable, last_logged, require_systemd, runs_systemd, show, systemctl

_SERVICE_FILE, _TIMER_FILE = f"{UNITS}/{GUARD_SERVICE}", f"{UNITS}/{GUARD_TIMER}"
_PYTHONS = ("usr/bin/python3", "usr/libexec/platform-python", "usr/local/bin/python3")


class GuardChange(NamedTuple):
    files: List[FileChange]
    changed: bool  # also true if only the timer is started


def set_guard(root: Root, guard: Optional[Guard], dry_run: bool) -> GuardChange:
    """With None, removes it."""
    change = _install(root, guard, dry_run) if guard else _remove(root, dry_run)
    if not dry_run and read_guard(root) != guard:
        raise TimekeepingError(
            "The guard's units are not as they were written. Something else manages them.", Code.GUARD_FAILED
        )
    return change


def _install(root: Root, guard: Guard, dry_run: bool) -> GuardChange:
    require_valid_guard(guard)
    _require_installable(root, guard)
    # The service comes first and goes last, since it shows that the tool and the metrics file are the guard's.
    files = [
        ManagedFile(_SERVICE_FILE, service_text(guard, _find_python(root))),
        tool_file(root, TOOL_PATH),
        ManagedFile(_TIMER_FILE, timer_text(guard)),
        *files_that_enable(GUARD_TIMER, "timers.target"),
    ]
    changes, running, old_metrics = changes_to(root, files), runs_systemd(root), _metrics_file(root)
    change = GuardChange(changes, bool(changes) or (running and not _is_working()))
    if running and change.changed:
        require_writable(root.path("run"))
    if dry_run or not change.changed:
        return change
    if running:
        _stop()
        make_directories(root.path(BOOT_STATE))
        write_atomically(root.path(GUARD_INSTALLED), b"")
    if old_metrics and old_metrics != guard.metrics:
        remove_durably(entry(root, old_metrics))
    for file in changes:
        apply_change(root, file)
    if running:
        _start()
    return change


def _remove(root: Root, dry_run: bool) -> GuardChange:
    """A tool that was installed without the guard stays."""
    tool = [TOOL_PATH] if root.exists(_SERVICE_FILE) and holds_the_tool(root, TOOL_PATH) else []
    files = [
        *(ManagedFile(name, "") for name in (_SERVICE_FILE, *tool, _TIMER_FILE)),
        *files_that_enable(GUARD_TIMER, "timers.target"),
    ]
    changes, metrics, running = changes_to(root, removal_of(files)), _metrics_file(root), runs_systemd(root)
    if dry_run or not changes:
        return GuardChange(changes, bool(changes))
    if running:
        _stop()
    kept_by_rounds = (f"{BOOT_STATE}/{name}" for name in (GUARD_STATE_NAME, GUARD_BYTECODE_NAME))
    for name in filter(None, (metrics, *kept_by_rounds, GUARD_INSTALLED)):
        remove_durably(entry(root, name))
    for file in changes:
        apply_change(root, file)
    if running:
        systemctl("daemon-reload")
        if any(show(unit).get("ActiveState") != "inactive" for unit in (GUARD_TIMER, GUARD_SERVICE)):
            raise TimekeepingError(f"The guard still runs. See: systemctl status {GUARD_TIMER}", Code.GUARD_FAILED)
    return GuardChange(changes, True)


def _is_working() -> bool:
    return show(GUARD_TIMER).get("ActiveState") == "active" and show(GUARD_SERVICE).get("Result") == "success"


def _start() -> None:
    """Starts the timer, after waiting for a first round."""
    systemctl("daemon-reload")
    systemctl("start", GUARD_SERVICE, check=False)
    first_round = show(GUARD_SERVICE)
    systemctl("restart", GUARD_TIMER)
    if first_round.get("Result") != "success" or first_round.get("ConditionResult") != "yes" or not _is_working():
        logged = last_logged("timekeeping-guard").strip() or "it logged nothing"
        raise TimekeepingError(
            f"The guard is installed, but its first round failed: {logged} See: systemctl status {GUARD_SERVICE}",
            Code.GUARD_FAILED,
        )


def _stop() -> None:
    """A fallback that this cuts short is on record, and the next round or run finishes it."""
    for unit in (GUARD_TIMER, GUARD_SERVICE):
        systemctl("stop", unit, check=False)  # the unit may not be loaded
    systemctl("reset-failed", GUARD_TIMER, GUARD_SERVICE, check=False)


def _metrics_file(root: Root) -> Optional[str]:
    path = (read_guard_options(root) or {}).get("--metrics")
    return path if path and path.endswith(".prom") else None


def _require_installable(root: Root, guard: Guard) -> None:
    require_systemd(root, [GUARD_SERVICE, GUARD_TIMER], "Install the tool with clocksource_tool, and run it from cron.")
    directory = os.path.dirname(guard.metrics or "")
    if directory and not directory.startswith("/run/") and not os.path.isdir(root.path(directory)):
        raise Refusal(
            f"The metrics file's directory, {directory}, does not exist. Name the one that node_exporter has as "
            "--collector.textfile.directory, or make it first.",
            "no_metrics_directory",
        )


def _find_python(root: Root) -> str:
    """Returns the system's Python, since Ansible's may be in a virtual environment that is later deleted."""
    minors = [int(name[8:]) for name in root.names("usr/bin") if re.fullmatch(r"python3\.[0-9]{1,3}", name)]
    numbered = [f"usr/bin/python3.{minor}" for minor in sorted(minors, reverse=True)]
    for name in (*_PYTHONS, *numbered):
        if root.exists(name) and not re.search(r"python3\.[0-5]\Z", root.path(name)):
            return f"/{name}"
    raise Refusal("The guard needs Python 3.6 or newer in /usr/bin. Install the package python3.", "no_system_python")
