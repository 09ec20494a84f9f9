"""Installs and removes the guard, on a running host or in an image."""

import os
import re
from contextlib import suppress
from typing import List, NamedTuple, Optional

from .._bundle.build import holds_the_tool, tool_file
from .._codes import Code
from .._errors import Refusal, TimekeepingError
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
from .._storage.places import (
    EARLIER_GUARD_BYTECODE,
    EARLIER_GUARD_STATE,
    GUARD_INSTALLED,
    RUN_STATE_DIR,
    TOOL_PATH,
)
from .exporter import METRICS_NAME, abandoned_metrics, textfile_directory
from .guard_options import AUTO, is_metrics_file, require_valid_guard
from .guard_unit_text import FAILING, service_text
from .installed import (
    GUARD_FILE,
    GUARD_SERVICE,
    GUARD_TIMER,
    RUN_GUARD_FILE,
    RUN_TOOL_PATH,
    UNITS,
    is_guard_silent,
    read_guard,
    read_guard_options,
)
from .rounds import ROUND_FILE
from .systemd import files_that_enable, last_logged, require_systemd, runs_systemd, show, systemctl

_GUARD_IN_RUN = [ManagedFile(RUN_GUARD_FILE, ""), ManagedFile(RUN_TOOL_PATH, "")]
_PYTHONS = ("usr/bin/python3", "usr/libexec/platform-python", "usr/local/bin/python3")


class GuardChange(NamedTuple):
    files: List[FileChange]
    changed: bool  # also true if only the service is started


def set_guard(root: Root, guard: Optional[Guard], dry_run: bool) -> GuardChange:
    """Installs the guard and checks that it runs, or with None removes it.

    A guard in /run is removed only once its replacement runs. Until then, a rollback can return to it.
    """
    keeps_guard_in_run = guard is not None and not guard.lasting and root.exists(RUN_GUARD_FILE)
    wanted_files = _files_of(root, guard) if guard and not keeps_guard_in_run else []
    names = {file.name for file in wanted_files}
    removals = removal_of(file for file in _installed_files(root) if file.name not in names)
    changes = changes_to(root, [*wanted_files, *_stale_metrics(root, guard), *removals])
    removals_in_run = [] if keeps_guard_in_run else changes_to(root, _GUARD_IN_RUN)
    systemd_runs = runs_systemd(root)
    needs_start = guard is not None and systemd_runs and not _is_working(root, guard)
    change = GuardChange(changes + removals_in_run, bool(changes or removals_in_run) or needs_start)
    if systemd_runs and change.changed:
        require_writable(root.path("run"))
    if dry_run or not change.changed:
        return change

    if systemd_runs:
        _stop()
    state_files = [ROUND_FILE, GUARD_INSTALLED, EARLIER_GUARD_STATE] if guard is None else []
    for file in changes:
        apply_change(root, file)
    if systemd_runs and guard:
        systemctl("daemon-reload")
        _start(root, guard)
    for file in removals_in_run:
        apply_change(root, file)
    for name in (EARLIER_GUARD_BYTECODE, *state_files):
        remove_durably(entry(root, name))
    if systemd_runs and guard is None:
        _require_stopped()
    installed = read_guard(root)
    installed_settings = installed.settings if installed else None
    wanted_settings = guard.settings if guard else None
    if installed_settings != wanted_settings:
        raise TimekeepingError(
            "The guard's unit is not as it was written. Stop the other tool that manages it.", Code.GUARD_FAILED
        )
    return change


def with_metrics_found(root: Root, guard: Guard) -> Guard:
    """Returns the guard with `metrics: auto` replaced by a file that node_exporter serves, or by None."""
    if guard.metrics != AUTO:
        return guard
    directory = textfile_directory(root)
    if directory and is_metrics_file(f"{directory}/{METRICS_NAME}") and _has_directory(root, directory):
        with suppress(TimekeepingError):
            require_writable(root.path(directory))
            return guard._replace(metrics=f"{directory}/{METRICS_NAME}")
    return guard._replace(metrics=None)


def runs_the_tool_at(root: Root, path: str) -> bool:
    """Returns whether an installed guard runs the tool at `path`."""
    return root.exists(GUARD_FILE) and root.path(path) == root.path(TOOL_PATH)


def _files_of(root: Root, guard: Guard) -> List[ManagedFile]:
    """Returns the files that install the guard.

    The unit is written first and removed last, since it shows that the tool and the metrics file are the guard's.
    """
    require_valid_guard(guard)
    _require_installable(root, guard)
    unit = ManagedFile(GUARD_FILE, service_text(guard, _find_python(root), _may_weigh_cpu(root)))
    return [unit, tool_file(root, TOOL_PATH), *files_that_enable(GUARD_SERVICE, "sysinit.target")]


def _installed_files(root: Root) -> List[ManagedFile]:
    """Returns the files that a guard in /etc can have, with the timer of release 1.1.0.

    A tool that was installed without the guard is not among them.
    """
    tool = [TOOL_PATH] if root.exists(GUARD_FILE) and holds_the_tool(root, TOOL_PATH) else []
    return [
        *(ManagedFile(name, "") for name in (GUARD_FILE, *tool, f"{UNITS}/{GUARD_TIMER}")),
        files_that_enable(GUARD_TIMER, "timers.target")[-1],  # only the link: the timer shares the service's preset
        *files_that_enable(GUARD_SERVICE, "sysinit.target"),
    ]


def _is_working(root: Root, guard: Guard) -> bool:
    """Returns whether the guard's service is active, reports no failure, and has made a recent round."""
    state = show(GUARD_SERVICE)
    is_failing = state.get("StatusText", "").startswith(FAILING)
    return state.get("ActiveState") == "active" and not is_failing and not is_guard_silent(root, guard)


def _start(root: Root, guard: Guard) -> None:
    """Starts the guard, and raises unless its first round works. The service counts as started after that round."""
    make_directories(root.path(RUN_STATE_DIR))
    write_atomically(root.path(GUARD_INSTALLED), b"")
    systemctl("start", GUARD_SERVICE, check=False)
    if not _is_working(root, guard):
        logged = last_logged("timekeeping-guard").strip() or "it logged nothing."
        raise TimekeepingError(
            f"The guard's first round failed: {logged} See: journalctl -u {GUARD_SERVICE}", Code.GUARD_FAILED
        )


def _stop() -> None:
    """Stops the guard. If that interrupts a fallback, the next round or run finishes it from the record."""
    for unit in (GUARD_TIMER, GUARD_SERVICE):
        systemctl("stop", unit, check=False)  # the unit may not be loaded
        systemctl("reset-failed", unit, check=False)


def _require_stopped() -> None:
    systemctl("daemon-reload")
    if show(GUARD_SERVICE).get("ActiveState") != "inactive":
        raise TimekeepingError(f"The guard still runs. See: systemctl status {GUARD_SERVICE}", Code.GUARD_FAILED)


def _stale_metrics(root: Root, guard: Optional[Guard]) -> List[ManagedFile]:
    """Returns the removal of each metrics file that `guard` will not keep up to date."""
    paths = {read_guard_options(root).get("--metrics"), abandoned_metrics(root)}
    if guard:
        paths.discard(guard.metrics)
    return [ManagedFile(path.lstrip("/"), "") for path in sorted(filter(None, paths)) if path.endswith(".prom")]


def _has_directory(root: Root, directory: str) -> bool:
    """Returns whether the directory exists, or is under /run, where the unit makes it."""
    return directory.startswith("/run/") or os.path.isdir(root.path(directory))


def _require_installable(root: Root, guard: Guard) -> None:
    by_hand = "To watch the clock without it, keep this running: timekeeping guard --every 5 --action fall_back"
    require_systemd(root, [GUARD_SERVICE, GUARD_TIMER], by_hand)
    if guard.metrics and not _has_directory(root, os.path.dirname(guard.metrics)):
        raise Refusal(
            f"The metrics file's directory, {os.path.dirname(guard.metrics)}, does not exist. Name the one that "
            "node_exporter has as --collector.textfile.directory, or make it first.",
            Code.NO_METRICS_DIRECTORY,
        )


def _may_weigh_cpu(root: Root) -> bool:
    """Returns whether the unit may have a CPU weight, which turns the kernel's CPU controller on.

    Where that controller also rations real-time scheduling, turning it on would deny that to every service. An image
    does not show whether its kernel does so.
    """
    rations_real_time = root.exists("sys/fs/cgroup/cpu/cpu.rt_runtime_us")
    is_on = root.exists("sys/fs/cgroup/cpu/system.slice")
    shows_cgroups = bool(root.names("sys/fs/cgroup"))
    return shows_cgroups and (is_on or not rations_real_time)


def _find_python(root: Root) -> str:
    """Returns the system's Python, since Ansible's may be in a virtual environment that is later deleted."""
    minors = [
        int(name.partition(".")[2]) for name in root.names("usr/bin") if re.fullmatch(r"python3\.[0-9]{1,3}", name)
    ]
    numbered = [f"usr/bin/python3.{minor}" for minor in sorted(minors, reverse=True)]
    for name in (*_PYTHONS, *numbered):
        if root.exists(name) and not re.search(r"python3\.[0-5]\Z", root.path(name)):
            return f"/{name}"
    raise Refusal(
        "The guard needs Python 3.6 or newer in /usr/bin. Install the package python3.", Code.NO_SYSTEM_PYTHON
    )
