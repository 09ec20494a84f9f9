"""Where our systemd units live, and how they are set up."""

import os
import re
import time
from contextlib import suppress
from typing import Dict, NamedTuple, Optional

from .._root import Root
from .._storage.places import BOOT_STATE, EARLIER_GUARD_STATE, GUARD_ROUND_NAME
from .records import Fallback, Guard

UNITS = "etc/systemd/system"
BOOT_UNIT = "timekeeping-clocksource.service"
BOOT_SCRIPT = "etc/timekeeping/select-clocksource.sh"
GUARD_SERVICE = "timekeeping-guard.service"
GUARD_TIMER = "timekeeping-guard.timer"  # of release 1.1.0
BOOT_UNITS = "run/systemd/system"  # systemd makes it as it starts
GUARD_FILE, BOOT_GUARD_FILE = f"{UNITS}/{GUARD_SERVICE}", f"{BOOT_UNITS}/{GUARD_SERVICE}"
SILENT_INTERVALS = 3


class BootUnit(NamedTuple):
    source: str  # empty if it is there only for a fallback
    follows_fallback: bool  # those of releases 1.0.0 and 1.1.0 do not

    def selects(self, fallback: Optional[Fallback]) -> Optional[str]:
        """As its script decides."""
        if not (fallback and self.follows_fallback):
            return self.source or None
        return fallback.source or (self.source if self.source not in ("", "tsc") else None)


def read_boot_unit(root: Root) -> Optional[BootUnit]:
    """None unless it is enabled."""
    if BOOT_UNIT not in root.names(f"{UNITS}/sysinit.target.wants"):
        return None
    match = re.search(r"(?m)^ExecStart=.*select-clocksource\.sh ?(\S*)$", root.text(f"{UNITS}/{BOOT_UNIT}") or "")
    return BootUnit(match.group(1), "record.json" in (root.text(BOOT_SCRIPT) or "")) if match else None


def read_guard(root: Root) -> Optional[Guard]:
    """None unless it is enabled, or was set up for this boot."""
    options, lasting = read_guard_options(root) or {}, root.exists(GUARD_FILE)
    interval = options.get("--every", "")
    if options and not interval and has_guard_timer(root):
        period = re.search(r"(?m)^OnUnitActiveSec=(.*)$", root.text(f"{UNITS}/{GUARD_TIMER}") or "")
        interval = period.group(1) if period else ""
    elif lasting and GUARD_SERVICE not in root.names(f"{UNITS}/sysinit.target.wants"):
        return None
    if not re.fullmatch(r"[0-9]{1,6}", interval):
        return None
    limit = re.fullmatch(r"[0-9]{1,6}\.[0-9]{1,20}", options.get("--max-offset", ""))
    return Guard(
        interval=int(interval),
        action=options.get("--action", "report"),
        switch="--switch" in options,
        metrics=options.get("--metrics"),
        native_code="--no-native-code" not in options,
        max_offset=float(limit.group()) if limit else Guard().max_offset,
        lasting=lasting,
    )


def read_guard_options(root: Root) -> Optional[Dict[str, str]]:
    unit = root.text(GUARD_FILE) or root.text(BOOT_GUARD_FILE) or ""
    command = re.search(r"(?m)^ExecStart=.*/timekeeping guard (.*)$", unit)
    return dict(word.partition("=")[::2] for word in command.group(1).split()) if command else None


def has_guard_timer(root: Root) -> bool:
    return root.exists(f"{UNITS}/timers.target.wants/{GUARD_TIMER}")


def is_guard_silent(root: Root, guard: Guard) -> bool:
    """For a running host. Where systemd does not run, as in a chroot, no round is due."""
    for name in (f"{BOOT_STATE}/{GUARD_ROUND_NAME}", EARLIER_GUARD_STATE):
        with suppress(FileNotFoundError):
            try:
                age_s = abs(time.time() - os.stat(root.path(name)).st_mtime)
            except PermissionError:  # nothing shows that it is
                return False
            if age_s <= SILENT_INTERVALS * guard.interval:
                return False
    return root.exists(BOOT_UNITS)
