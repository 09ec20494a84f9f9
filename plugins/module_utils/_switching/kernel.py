"""The running kernel's clocksource setting."""

import os
import time

from .._errors import Refusal, TimekeepingError
from .._host.container import detect_container
from .._host.records import Sources
from .._host.sources import CURRENT, read_sources
from .._root import Root

POLL_S = 0.05


class Kernel:
    def __init__(self, root: Root) -> None:
        self.root = root

    def sources(self) -> Sources:
        return read_sources(self.root)

    def current(self) -> str:
        current = self.sources().current
        if current is None:
            raise Refusal(f"/{CURRENT} cannot be read, so no switch could be verified. Mount sysfs.", "no_clocksource")
        return current

    def require_writable(self) -> None:
        container = detect_container(self.root)
        if container:
            raise Refusal(
                f"This is a container ({container}), and the clocksource is its host's. Run this on the host.",
                "in_container",
            )
        path = self.root.path(CURRENT)
        if os.statvfs(path).f_flag & os.ST_RDONLY:
            raise Refusal("/sys is mounted read-only. Remount it: mount -o remount,rw /sys", "read_only_sysfs")
        if not os.access(path, os.W_OK):
            raise TimekeepingError("Changing the clocksource needs root. Run with become (-b).", "needs_root")

    def write_override(self, name: str) -> None:
        """An empty name clears the override. The newline matters: a write of no bytes does nothing."""
        with open(self.root.path(CURRENT), "wb", buffering=0) as file:
            file.write(name.encode("ascii") + b"\n")

    def holds(self, name: str, settle_s: float) -> bool:
        """Whether `name` stays current for that long. It counts sleeps, since the clock may be faulty."""
        for __ in range(round(settle_s / POLL_S)):
            if self.current() != name:
                return False
            time.sleep(POLL_S)
        return self.current() == name
