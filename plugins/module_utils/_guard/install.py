"""Installs and removes the guard, on a running host or in an image."""

import os
import re
from typing import List, NamedTuple, Optional

from .._errors import Refusal
from .._host.container import detect_container
from .._host.guard_units import SERVICE, SERVICE_NAME, TIMER, TIMER_NAME, read_guard, read_service_options
from .._host.records import Guard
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
from .._storage.places import BOOT_STATE, GUARD_INSTALLED
from .._switching.units import files_that_enable, require_systemd
from .._tool import bytecode
from .._tool.install import TOOL_PATH, holds_the_tool, tool_file
from . import state, systemd
from .settings import require_valid
from .units import service_text, timer_text

_PYTHONS = ("usr/bin/python3", "usr/libexec/platform-python", "usr/local/bin/python3")


class GuardChange(NamedTuple):
    before: Optional[Guard]
    after: Optional[Guard]
    files: List[FileChange]
    changed: bool  # also true if only the timer is started


def install_guard(root: Root, guard: Guard, dry_run: bool) -> GuardChange:
    require_valid(guard)
    _require_installable(root, guard)
    # The service comes first and goes last, since it shows that the tool and the metrics file are the guard's.
    files = [
        ManagedFile(SERVICE, service_text(guard, _find_python(root))),
        tool_file(root, TOOL_PATH),
        ManagedFile(TIMER, timer_text(guard)),
        *files_that_enable(TIMER_NAME, "timers.target"),
    ]
    changes, running, old_metrics = changes_to(root, files), _runs_systemd(root), _metrics_file(root)
    change = GuardChange(read_guard(root), guard, changes, bool(changes) or (running and not systemd.is_working()))
    if running and change.changed:
        require_writable(root.path("run"))
    if dry_run or not change.changed:
        return change
    if running:
        systemd.stop()
        make_directories(root.path(BOOT_STATE))
        write_atomically(root.path(GUARD_INSTALLED), b"")
    if old_metrics and old_metrics != guard.metrics:
        remove_durably(entry(root, old_metrics))
    for file in changes:
        apply_change(root, file)
    if running:
        systemd.start()
    return change


def remove_guard(root: Root, dry_run: bool) -> GuardChange:
    """A tool that was installed without the guard stays."""
    tool = [TOOL_PATH] if root.exists(SERVICE) and holds_the_tool(root, TOOL_PATH) else []
    files = [
        *(ManagedFile(name, "") for name in (SERVICE, *tool, TIMER)),
        *files_that_enable(TIMER_NAME, "timers.target"),
    ]
    changes, metrics = changes_to(root, removal_of(files)), _metrics_file(root)
    change = GuardChange(read_guard(root), None, changes, bool(changes))
    if dry_run or not changes:
        return change
    running = _runs_systemd(root)
    if running:
        systemd.stop()
    kept_by_rounds = (f"{BOOT_STATE}/{state.FILE_NAME}", f"{BOOT_STATE}/{bytecode.FILE_NAME}")
    for name in filter(None, (metrics, *kept_by_rounds, GUARD_INSTALLED)):
        remove_durably(entry(root, name))
    for file in changes:
        apply_change(root, file)
    if running:
        systemd.reload_after_removal()
    return change


def _runs_systemd(root: Root) -> bool:
    """False for an image, and in a chroot or a container in which one is built."""
    return root.directory == "/" and root.exists("run/systemd/system") and not detect_container(root)


def _metrics_file(root: Root) -> Optional[str]:
    path = (read_service_options(root) or {}).get("--metrics")
    return path if path and path.endswith(".prom") else None


def _require_installable(root: Root, guard: Guard) -> None:
    require_systemd(root, [SERVICE_NAME, TIMER_NAME], "Install the tool with clocksource_tool, and run it from cron.")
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
