"""Where our systemd units live, and how they are set up."""

import re
from typing import Dict, NamedTuple, Optional

from .._root import Root
from .records import Fallback, Guard

UNITS = "etc/systemd/system"
BOOT_UNIT = "timekeeping-clocksource.service"
BOOT_SCRIPT = "etc/timekeeping/select-clocksource.sh"
GUARD_SERVICE = "timekeeping-guard.service"
GUARD_TIMER = "timekeeping-guard.timer"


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
    """None unless its timer is enabled."""
    if not root.exists(f"{UNITS}/timers.target.wants/{GUARD_TIMER}"):
        return None
    options = read_guard_options(root)
    interval = re.search(r"(?m)^OnUnitActiveSec=([0-9]{1,6})$", root.text(f"{UNITS}/{GUARD_TIMER}") or "")
    if options is None or interval is None:
        return None
    limit = re.fullmatch(r"[0-9]{1,6}\.[0-9]{1,20}", options.get("--max-offset", ""))
    return Guard(
        interval=int(interval.group(1)),
        action=options.get("--action", "report"),
        switch="--switch" in options,
        metrics=options.get("--metrics"),
        native_code="--no-native-code" not in options,
        max_offset=float(limit.group()) if limit else Guard().max_offset,
    )


def read_guard_options(root: Root) -> Optional[Dict[str, str]]:
    command = re.search(r"(?m)^ExecStart=.*/timekeeping guard (.*)$", root.text(f"{UNITS}/{GUARD_SERVICE}") or "")
    return dict(word.partition("=")[::2] for word in command.group(1).split()) if command else None
