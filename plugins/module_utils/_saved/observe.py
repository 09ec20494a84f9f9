"""Observes a sosreport, a mounted host or a log alone, and nothing of the machine that we run on."""

import io
import os
import re
from typing import Dict, Optional

from .._codes import Code
from .._daemons.processes import setters_in
from .._daemons.reports import SAVED_REPORTS, read_report, read_timedatectl
from .._errors import TimekeepingError
from .._host.machine import read_machine
from .._host.records import KernelLog, Observation
from .._host.sources import CURRENT, read_sources
from .._logs.log_prefix import without_formatting
from .._logs.log_summary import is_demoted
from .._observe.files import observe
from .._root import MAX_TEXT_BYTES, Root, open_regular
from .._storage.scratch import scratch_directory
from .log_text import decoded
from .saved_log import SOS_DMESG, SUPPORTCONFIG, SavedLogs, role_of_named

_SIGNS_OF_A_HOST = (
    CURRENT,
    "proc/cmdline",
    "proc/cpuinfo",
    "etc/os-release",
    "usr/lib/os-release",
    SOS_DMESG,
    SUPPORTCONFIG,
)
_IN_CONTAINER = re.compile(
    r"(?m)^\s*(?:Chassis: container|Virtualization: (?:lxc|docker|podman|openvz|systemd-nspawn|rkt|container-other))"
)


class SavedRoot(Root):
    """Reads a saved host's files, which an editor or another system may have reformatted.

    For a file that is missing or empty, it returns the text that a log quotes, from `quoted`.
    """

    def __init__(self, directory: str) -> None:
        super().__init__(directory)
        self.quoted: Dict[str, str] = {}

    def text(self, name: str) -> Optional[str]:
        try:
            with self.open(name) as file:
                content = file.read(MAX_TEXT_BYTES)
        except OSError:
            return self.quoted.get(name)
        text = without_formatting(decoded(io.BytesIO(content), content).read())
        return text.strip("\ufeff\0\x1a \t\n") or self.quoted.get(name, "")


def observe_saved(location: Optional[str], kernel_log: Optional[str]) -> Observation:
    """Returns the observation of a saved host. `location` is a directory, an archive or a supportconfig's boot.txt."""
    if not location and not kernel_log:
        raise TimekeepingError(
            "Nothing to read. Name a sosreport with root, or a log with kernel_log.", Code.BAD_OPTION
        )
    logs = SavedLogs()
    with scratch_directory() as scratch:
        root = _open_root(location, scratch, logs, kernel_log)
        if kernel_log and not logs.logs:
            _read_named_log(root, kernel_log, logs)
        seen = _observe(root, logs)
        error = seen.record_error and seen.record_error.replace(os.path.realpath(scratch), str(location))
        return seen._replace(record_error=error)


def _observe(root: SavedRoot, logs: SavedLogs) -> Observation:
    """Returns the observation. It fills `root.quoted` from the logs, and then reads the machine again."""
    root.quoted.update(logs.files)
    rates_tsc_first = (read_sources(root).available or [])[:1] == ["tsc"]
    log = logs.this_boot(read_machine(root).kernel, root.text("proc/cmdline"), rates_tsc_first)
    root.quoted = {**_quoted_by(log), **root.quoted}
    machine = read_machine(root)
    hostnamectl = root.text("sos_commands/host/hostnamectl_status") or root.text("sos_commands/host/hostnamectl")
    machine = machine._replace(
        architecture=machine.architecture or log.architecture or _architecture_of(machine.kernel),
        cpu_model=machine.cpu_model or log.cpu_model,
        container=machine.container or bool(_IN_CONTAINER.search(hostnamectl or "")),
    )
    if machine.architecture == "aarch64" and machine.arm_version is None:
        machine = machine._replace(arm_version="8")  # as cpuinfo has it for every 64-bit ARM
    return _with_time_daemon(observe(root, machine, log, probe=None), root)


def _with_time_daemon(seen: Observation, root: SavedRoot) -> Observation:
    """Returns the observation with what the saved output of chronyc, ntpq and timedatectl says."""
    text = "\n".join(filter(None, map(root.text, SAVED_REPORTS)))
    report = read_report(text)
    statements, synchronized = read_timedatectl(text)
    if report:
        statements += report.statements
        synchronized = synchronized if report.synchronized is None else report.synchronized
    setters = setters_in(text, root.text("proc/uptime"))
    return seen._replace(statements=statements, synchronized=synchronized, daemon_report=report, setters=setters)


def _architecture_of(release: Optional[str]) -> Optional[str]:
    """Returns the architecture that ends the release of a Debian kernel, as uname names it, or None."""
    return {"amd64": "x86_64", "arm64": "aarch64"}.get((release or "").rpartition("-")[2])


def _quoted_by(log: KernelLog) -> Dict[str, str]:
    """Returns the contents of the procfs and sysfs files that the log shows, by their path."""
    product, __, bios = (log.dmi or "").rpartition(", BIOS ")
    quoted = {
        "proc/cmdline": log.cmdline,
        "proc/sys/kernel/osrelease": log.release,
        "sys/class/dmi/id/bios_version": bios or None,
        "sys/class/dmi/id/product_name": "HVM domU" if product == "Xen HVM domU" else None,
        CURRENT: log.current if _shows_the_last_switch(log) else None,
    }
    return {name: text for name, text in quoted.items() if text is not None}


def _shows_the_last_switch(log: KernelLog) -> bool:
    """Returns whether the last switch of clocksource in the log is surely the last one of the boot."""
    # A log that stops on tsc-early, or with the boot, cannot show that tsc lasted.
    if log.current == "tsc-early" or (log.ends_early and log.current == "tsc"):
        return False
    if log.complete or is_demoted(log):
        return True
    # An excerpt may come from a search for some names, which hides a switch to any other. Nobody searches for jiffies,
    # and a search that finds tsc would have found the switch that ends a boot's use of another source.
    names = log.named_sources
    return any("jiffies" in name for name in names) or (log.current != "tsc" and "tsc" in names)


def _open_root(location: Optional[str], scratch: str, logs: SavedLogs, kernel_log: Optional[str]) -> SavedRoot:
    """Returns the root of the saved host, unpacked into `scratch` if need be, and reads its logs into `logs`."""
    if not location:
        return SavedRoot(scratch)
    if os.path.isdir(location):
        root = SavedRoot(location)
        if not kernel_log:
            logs.read_directory(root)
        if not logs.logs:
            _require_host(root, location)
        return root
    if os.path.basename(location) == SUPPORTCONFIG and not kernel_log:
        _read_named_log(SavedRoot(scratch), os.path.abspath(location), logs)
        return SavedRoot(scratch)
    from .archive import unpack  # only now: tarfile and zipfile are slow to import

    unpack(location, scratch, logs, kernel_log)
    if not logs.logs:
        _require_host(SavedRoot(scratch), location)
    return SavedRoot(scratch)


def _require_host(root: Root, location: str) -> None:
    if _is_host(root):
        return
    inner = [path for path in (os.path.join(location, name) for name in root.names("")[:50]) if _is_host(Root(path))]
    hint = f" Did you mean {inner[0]}?" if inner else ""
    raise TimekeepingError(
        f"root {location!r} is not the root of a host: it has none of {', '.join(_SIGNS_OF_A_HOST)}.{hint}",
        Code.BAD_ROOT,
    )


def _is_host(root: Root) -> bool:
    return any(root.exists(name) for name in _SIGNS_OF_A_HOST)


def _read_named_log(root: Root, name: str, logs: SavedLogs) -> None:
    """Reads the log that the user named into `logs`, or raises."""
    try:
        path = _locate(root, name)
        with open_regular(path) as file:
            logs.read(file, os.fstat(file.fileno()).st_size, name, role_of_named(os.path.relpath(path, root.directory)))
    except OSError as error:
        raise TimekeepingError(
            f"Cannot read kernel_log {name}: {error}. Name a file saved from dmesg, journalctl -k or syslog, or leave "
            "the option out to use the logs under root.",
            Code.BAD_KERNEL_LOG,
        ) from None


def _locate(root: Root, name: str) -> str:
    """Returns the path of a log. A name inside the root follows that root's symlinks. Any other is a local file."""
    if not os.path.isabs(name):
        return root.path(name) if root.exists(name) else _locate(root, os.path.abspath(name))
    parts = os.path.normpath(name).split("/")
    for length in range(1, len(parts)):
        if os.path.realpath("/".join(parts[:length]) or "/") == root.directory:
            return root.path("/".join(parts[length:]))
    return name
