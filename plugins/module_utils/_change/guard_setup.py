"""Installs and removes the guard, on a running host or in an image."""

import os
import re
from contextlib import suppress
from typing import List, NamedTuple, Optional

from .._errors import Refusal, TimekeepingError
from .._host.exporter import textfile_directory
from .._host.records import Guard
from .._host.units import (
    BOOT_GUARD_FILE,
    BOOT_UNITS,
    GUARD_FILE,
    GUARD_SERVICE,
    GUARD_TIMER,
    UNITS,
    is_guard_silent,
    read_guard,
    read_guard_options,
)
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
from .._storage.places import BOOT_STATE, EARLIER_GUARD_BYTECODE, EARLIER_GUARD_STATE, GUARD_INSTALLED, GUARD_ROUND_NAME
from .._tool.build import TOOL_PATH, holds_the_tool, tool_file
from .codes import Code
from .guard_units import FAILING, service_text
from .settings import AUTO, is_metrics_file, require_valid_guard
from .systemd import files_that_enable, last_logged, require_systemd, runs_systemd, show, systemctl

_BOOT_TOOL = f"{BOOT_STATE}/timekeeping"
_PYTHONS = ("usr/bin/python3", "usr/libexec/platform-python", "usr/local/bin/python3")


class GuardChange(NamedTuple):
    files: List[FileChange]
    changed: bool  # also true if only the service is started


def set_guard(root: Root, guard: Optional[Guard], dry_run: bool) -> GuardChange:
    """With None, removes it."""
    wanted = _files_of(root, guard) if guard else []
    names, running = {file.name for file in wanted}, runs_systemd(root)
    others = removal_of(file for file in _installed_files(root) if file.name not in names)
    changes, old_metrics = changes_to(root, [*wanted, *others]), _metrics_file(root)
    change = GuardChange(changes, bool(changes) or bool(guard and running and not _is_working(root, guard)))
    if running and change.changed:
        require_writable(root.path("run"))
    if dry_run or not change.changed:
        return change

    if running:
        _stop()
    stale = [EARLIER_GUARD_BYTECODE, old_metrics if old_metrics != (guard and guard.metrics) else None]
    if guard is None:
        stale += [f"{BOOT_STATE}/{GUARD_ROUND_NAME}", GUARD_INSTALLED, EARLIER_GUARD_STATE]
    for name in filter(None, stale):
        remove_durably(entry(root, name))
    for file in changes:
        apply_change(root, file)
    if running:
        systemctl("daemon-reload")
    if running and guard:
        _start(root, guard)
    elif running and show(GUARD_SERVICE).get("ActiveState") != "inactive":
        raise TimekeepingError(f"The guard still runs. See: systemctl status {GUARD_SERVICE}", Code.GUARD_FAILED)
    if read_guard(root) != guard:
        raise TimekeepingError(
            "The guard's unit is not as it was written. Something else manages it.", Code.GUARD_FAILED
        )
    return change


def with_metrics_found(root: Root, guard: Guard) -> Guard:
    """For `auto`, a file that the host's node_exporter serves, or none."""
    if guard.metrics != AUTO:
        return guard
    directory = textfile_directory(root)
    if directory and is_metrics_file(f"{directory}/timekeeping.prom") and _has_directory(root, directory):
        with suppress(TimekeepingError):
            require_writable(root.path(directory))
            return guard._replace(metrics=f"{directory}/timekeeping.prom")
    return guard._replace(metrics=None)


def runs_the_tool_at(root: Root, path: str) -> bool:
    return root.exists(GUARD_FILE) and root.path(path) == root.path(TOOL_PATH)


def _files_of(root: Root, guard: Guard) -> List[ManagedFile]:
    """The unit comes first and goes last, since it shows that the tool and the metrics file are the guard's."""
    require_valid_guard(guard)
    _require_installable(root, guard)
    unit, tool = (GUARD_FILE, TOOL_PATH) if guard.lasting else (BOOT_GUARD_FILE, _BOOT_TOOL)
    files = [ManagedFile(unit, service_text(guard, _find_python(root), tool)), tool_file(root, tool)]
    return files + (files_that_enable(GUARD_SERVICE, "sysinit.target") if guard.lasting else [])


def _installed_files(root: Root) -> List[ManagedFile]:
    """Of a guard in any form, also 1.1.0's timer. A tool that was installed without the guard stays."""
    tool = [TOOL_PATH] if root.exists(GUARD_FILE) and holds_the_tool(root, TOOL_PATH) else []
    return [
        *(ManagedFile(name, "") for name in (BOOT_GUARD_FILE, _BOOT_TOOL, GUARD_FILE, *tool, f"{UNITS}/{GUARD_TIMER}")),
        files_that_enable(GUARD_TIMER, "timers.target")[-1],  # its preset has the name of the service's
        *files_that_enable(GUARD_SERVICE, "sysinit.target"),
    ]


def _is_working(root: Root, guard: Guard) -> bool:
    state = show(GUARD_SERVICE)
    is_failing = state.get("StatusText", "").startswith(FAILING)
    return state.get("ActiveState") == "active" and not is_failing and not is_guard_silent(root, guard)


def _start(root: Root, guard: Guard) -> None:
    """The service counts as started once it has made a round."""
    make_directories(root.path(BOOT_STATE))
    write_atomically(root.path(GUARD_INSTALLED), b"")
    systemctl("start", GUARD_SERVICE, check=False)
    if not _is_working(root, guard):
        logged = last_logged("timekeeping-guard").strip() or "it logged nothing."
        raise TimekeepingError(
            f"The guard's first round failed: {logged} See: journalctl -u {GUARD_SERVICE}", Code.GUARD_FAILED
        )


def _stop() -> None:
    """A fallback that this cuts short is on record, and the next round or run finishes it."""
    for unit in (GUARD_TIMER, GUARD_SERVICE):
        systemctl("stop", unit, check=False)  # the unit may not be loaded
        systemctl("reset-failed", unit, check=False)


def _metrics_file(root: Root) -> Optional[str]:
    path = (read_guard_options(root) or {}).get("--metrics")
    return path if path and path.endswith(".prom") else None


def _has_directory(root: Root, directory: str) -> bool:
    return directory.startswith("/run/") or os.path.isdir(root.path(directory))


def _require_installable(root: Root, guard: Guard) -> None:
    by_hand = "To watch the clock without it, keep this running: timekeeping guard --every 5 --action fall_back"
    require_systemd(root, [GUARD_SERVICE, GUARD_TIMER], by_hand)
    if not (guard.lasting or root.exists(BOOT_UNITS)):
        raise Refusal(f"systemd is not running here. {by_hand}", "no_systemd")
    if guard.metrics and not _has_directory(root, os.path.dirname(guard.metrics)):
        raise Refusal(
            f"The metrics file's directory, {os.path.dirname(guard.metrics)}, does not exist. Name the one that "
            "node_exporter has as --collector.textfile.directory, or make it first.",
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
