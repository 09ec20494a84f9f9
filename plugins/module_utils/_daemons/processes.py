"""Finds the programs that can set the clock on a host, and how long they have run."""

import os
import re
from typing import Iterable, List, Optional, Sequence

from .._host.container import detect_container
from .._host.records import ClockSetter
from .._host.time_daemons import BY_PROCESS_NAME, CHRONYD, DAEMONS, HYPERV_SERVICE, PROCESS_NAME
from .._root import Root

# A line of /proc/PID/stat. The 22nd field is the start, in hundredths of a second since the boot.
STAT_LINE = re.compile(rf"(\d{{1,9}}) \(({PROCESS_NAME})\)(?: \S+){{19}} (\d{{1,20}}) ")


def find_setters(root: Root, earlier: Optional[Sequence[ClockSetter]] = None) -> Optional[List[ClockSetter]]:
    """Returns the running programs that can set the clock, or None if the host's processes may be hidden.

    If all processes in `earlier` still run, it does not search for others.
    """
    earlier_pids = [str(each.pid) for each in earlier or () if each.pid]
    all_setters = _read_processes(root, earlier_pids)
    if not earlier_pids or len(all_setters) < len(earlier_pids):
        all_setters = _read_processes(root, filter(str.isdigit, root.names("proc")))
    host_setters = [each for each in all_setters if not _is_in_container(root, each.pid)]
    if not _has_daemon(host_setters):
        # A daemon in a container cannot be asked from here, but may still set the host's clock.
        may_be_hidden = _has_daemon(all_setters) or not root.text("proc/1/comm") or detect_container(root)
        if may_be_hidden:
            return None
    if root.exists(f"sys/module/{HYPERV_SERVICE}"):
        host_setters.append(ClockSetter(HYPERV_SERVICE))
    return [each._replace(only_measures=_only_measures(root, each)) for each in host_setters]


def setters_in(stat_lines: str, uptime: Optional[str]) -> List[ClockSetter]:
    """Returns the programs that can set the clock in lines of /proc/PID/stat. `uptime` is /proc/uptime's text."""
    now = re.match(r"\d{1,12}\.\d+", uptime or "")
    return [
        ClockSetter(BY_PROCESS_NAME[name], int(pid), float(now[0]) - int(start) / 100 if now else None)
        for pid, name, start in STAT_LINE.findall(stat_lines)
    ]


def leading_daemon(setters: Optional[Sequence[ClockSetter]]) -> Optional[str]:
    """Returns the daemon to ask. It is empty if none runs, and None if that is not known."""
    if setters is None:
        return None
    running = {each.name for each in setters}
    return next((name for name in DAEMONS if name in running), "")


def _has_daemon(setters: Sequence[ClockSetter]) -> bool:
    return bool(leading_daemon(setters))


def _read_processes(root: Root, pids: Iterable[str]) -> List[ClockSetter]:
    # The name alone costs the kernel far less than the whole line, and a host may have thousands of processes.
    wanted = [pid for pid in pids if _read(root, pid, "comm").strip() in BY_PROCESS_NAME]
    return setters_in("\n".join(_read(root, pid, "stat") for pid in wanted), root.text("proc/uptime"))


def _is_in_container(root: Root, pid: int) -> bool:
    """Returns whether a process is in a PID namespace below ours. NSpid then lists more than one id."""
    return re.search(r"(?m)^NSpid:\s+\d+\s+\d", _read(root, str(pid), "status")) is not None


def _only_measures(root: Root, setter: ClockSetter) -> bool:
    """Returns whether the program is chronyd with -x, which leaves the clock alone."""
    words = _read(root, str(setter.pid), "cmdline").split("\0") if setter.name == CHRONYD else []
    return any(re.fullmatch(r"-[46dnmrRsU]*x\w*", word) for word in words)


def _read(root: Root, pid: str, name: str) -> str:
    try:
        with open(os.path.join(root.directory, "proc", pid, name), errors="replace") as file:
            return file.read()
    except OSError:  # the process has ended
        return ""
