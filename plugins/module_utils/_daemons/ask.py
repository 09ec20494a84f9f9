"""Asks the host's own time daemon what it knows of the clock. It contacts no time server."""

import os
from typing import Callable, Dict, List, Optional, Tuple

from .._host.container import detect_container
from .._host.records import NtpStatus, References
from .._process import run
from .._root import Root
from .reports import NoReport, parse_chronyc, parse_ntpq

# As /proc shortens them. phc2sys and sfptpd set the clock from a network card's.
DAEMONS = ("chronyd", "systemd-timesyn", "ntpd", "ntp-daemon", "phc2sys", "sfptpd")
CLIENT_TIMEOUT_S = 2.0


def ask_daemon(daemon: Optional[str], ntp: Optional[NtpStatus]) -> References:
    """Where its client gives no answer, the bound that the daemon gave the kernel stands in."""
    by_kernel = References(daemon, ntp.offset if ntp else None)
    if daemon not in _CLIENTS:
        return by_kernel
    command, parse = _CLIENTS[daemon]
    try:
        return parse(_run(command))._replace(daemon=daemon)
    except NoReport as error:
        return by_kernel._replace(problems=[f"{command[0]} {error}."])


def find_daemon(root: Root) -> Optional[str]:
    """Empty if none runs. None where this process cannot see the host's others."""
    for process in sorted(filter(str.isdigit, root.names("proc")), key=int):
        try:
            with open(os.path.join(root.directory, "proc", process, "comm"), errors="replace") as file:
                name = file.read().strip()
        except OSError:  # it has ended
            continue
        if name in DAEMONS:
            return "systemd-timesyncd" if name == "systemd-timesyn" else name
    return "" if root.text("proc/1/comm") and not detect_container(root) else None


_CLIENTS: Dict[Optional[str], Tuple[List[str], Callable[[str], References]]] = {
    "chronyd": (["chronyc", "-n", "tracking"], parse_chronyc),
    "ntpd": (["ntpq", "-n", "-c", "rv 0 leap,refid,offset,rootdelay,rootdisp", "127.0.0.1"], parse_ntpq),
}


def _run(command: List[str]) -> str:
    environment = dict(os.environ, LC_ALL="C", PATH=f"{os.environ.get('PATH', os.defpath)}:/usr/sbin:/sbin")
    try:
        done = run(command, None, environment, CLIENT_TIMEOUT_S)
    except OSError as error:
        raise NoReport(f"could not be run: {error.strerror}") from None
    said = f"{done.output}{done.errors}".encode("utf-8", "replace").decode("utf-8")
    if done.was_killed:
        raise NoReport(f"gave no answer within {CLIENT_TIMEOUT_S:.0f} s")
    if not done.succeeded:
        raise NoReport(f"failed: {said.strip()[:200].rstrip('.')}")
    return said
