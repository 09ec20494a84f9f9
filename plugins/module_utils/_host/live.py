"""Observes the host that we run on."""

import os
import time
from typing import Optional

from .._logs.live_log import read_live_log
from .._root import Root
from .machine import read_machine
from .observe import observe
from .records import ClockProbe, KernelLog, Observation


def observe_live(probe: Optional[ClockProbe], log: Optional[KernelLog] = None) -> Observation:
    """With `log`, the kernel's log is not read again."""
    root = Root()
    uname = os.uname()
    seen = observe(root, read_machine(root, uname.machine, uname.release), log or read_live_log(), probe)
    return seen._replace(gathered_at=time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()))
