"""Observes an unpacked sosreport or a mounted host, and nothing of the machine that we run on."""

import os
from typing import Optional

from .._errors import TimekeepingError
from .._root import Root
from .machine import read_machine
from .observe import observe
from .records import Observation
from .saved_log import SOS_DMESG, read_saved_log
from .sources import CURRENT

_SIGNS_OF_A_HOST = (CURRENT, "proc/cmdline", "proc/cpuinfo", "etc/os-release", "usr/lib/os-release", SOS_DMESG)


def observe_saved(directory: str, kernel_log: Optional[str]) -> Observation:
    root = _host_root(directory)
    machine = read_machine(root)
    log = read_saved_log(root, kernel_log, machine.kernel)
    return observe(root, machine._replace(kernel=machine.kernel or log.release), log, None)


def _host_root(directory: str) -> Root:
    if not os.path.isdir(directory):
        raise TimekeepingError(
            f"root {directory!r} is not a directory. Unpack the sosreport, or mount the host, and name the "
            "directory that holds its proc and sys.",
            "bad_root",
        )
    root = Root(directory)
    if _is_host(root):
        return root
    inner = [path for path in (os.path.join(directory, name) for name in root.names("")[:50]) if _is_host(Root(path))]
    hint = f" Did you mean {inner[0]}?" if inner else ""
    raise TimekeepingError(
        f"root {directory!r} is no host's root: it holds none of {', '.join(_SIGNS_OF_A_HOST)}.{hint}", "bad_root"
    )


def _is_host(root: Root) -> bool:
    return any(root.exists(name) for name in _SIGNS_OF_A_HOST)
