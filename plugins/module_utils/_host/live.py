"""Observes the host that we run on."""

import os
from typing import Optional

from .._root import Root
from .live_log import read_live_log
from .machine import read_machine
from .observe import observe
from .records import ClockProbe, Observation


def observe_live(probe: Optional[ClockProbe]) -> Observation:
    root = Root()
    uname = os.uname()
    return observe(root, read_machine(root, uname.machine, uname.release), read_live_log(), probe)
