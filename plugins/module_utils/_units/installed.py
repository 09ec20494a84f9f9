"""Names the files of our systemd units, and reads the settings of those that are installed."""

import re
from typing import Dict, List, NamedTuple, Optional

from .._host.records import Fallback, Guard
from .._root import Root
from .._storage.places import RUN_STATE_DIR, TOOL_PATH
from .._version import VERSION
from .rounds import has_recent_round

UNITS = "etc/systemd/system"
RUN_UNIT_DIR = "run/systemd/system"  # systemd makes it as it starts
SELECT_UNIT = "timekeeping-clocksource.service"
SELECT_SCRIPT = "etc/timekeeping/select-clocksource.sh"
GUARD_SERVICE = "timekeeping-guard.service"
GUARD_FILE = f"{UNITS}/{GUARD_SERVICE}"
GUARD_TIMER = "timekeeping-guard.timer"  # of release 1.1.0
RUN_GUARD_FILE = f"{RUN_UNIT_DIR}/{GUARD_SERVICE}"  # release 2.0.0 installed a guard for one boot there
RUN_TOOL_PATH = f"{RUN_STATE_DIR}/timekeeping"
ASKED_FOR = "# Asked for: "  # begins the line of the guard's unit that has the options which do not show in its command


class BootUnit(NamedTuple):
    source: str  # empty if it is there only for a fallback
    follows_fallback: bool  # those of releases 1.0.0 and 1.1.0 do not

    def selects(self, fallback: Optional[Fallback]) -> Optional[str]:
        """Returns the clocksource that the unit's script selects at boot, or None."""
        if not (fallback and self.follows_fallback):
            return self.source or None
        return fallback.source or (self.source if self.source not in ("", "tsc") else None)


def has_systemd(root: Root) -> bool:
    return any(root.exists(f"{prefix}/systemd/systemd") for prefix in ("usr/lib", "lib"))


def read_boot_unit(root: Root) -> Optional[BootUnit]:
    """Returns the settings of the boot service, or None unless it is enabled."""
    if SELECT_UNIT not in root.names(f"{UNITS}/sysinit.target.wants"):
        return None
    match = re.search(r"(?m)^ExecStart=.*select-clocksource\.sh ?(\S*)$", root.text(f"{UNITS}/{SELECT_UNIT}") or "")
    if not match:
        return None
    script_reads_record = "record.json" in (root.text(SELECT_SCRIPT) or "")
    return BootUnit(source=match.group(1), follows_fallback=script_reads_record)


def unit_setting(root: Root) -> Optional[str]:
    """Returns the boot service's clocksource, in the form of `Setup.unit`."""
    unit = read_boot_unit(root)
    return unit.source if unit else None


def read_guard(root: Root) -> Optional[Guard]:
    """Returns the enabled guard as it was asked for. `effective_guard` says what it does."""
    options = read_guard_options(root)
    lasting = root.exists(GUARD_FILE)
    interval = options.get("--every", "")
    runs_by_timer = options and not interval and has_guard_timer(root)  # as in release 1.1.0
    if runs_by_timer:
        period = re.search(r"(?m)^OnUnitActiveSec=(.*)$", root.text(f"{UNITS}/{GUARD_TIMER}") or "")
        interval = period.group(1) if period else ""
    elif lasting and GUARD_SERVICE not in root.names(f"{UNITS}/sysinit.target.wants"):  # it is not enabled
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
        version=_tool_version(root, TOOL_PATH if lasting else RUN_TOOL_PATH),
    )


def read_guard_options(root: Root) -> Dict[str, str]:
    """Returns the options in the guard's unit, whether or not it is enabled."""
    unit = root.text(GUARD_FILE) or root.text(RUN_GUARD_FILE) or ""
    command = re.search(r"(?m)^ExecStart=.*/timekeeping guard (.*)$", unit)
    if not command:
        return {}
    words = command.group(1).split()
    if "--no-native-code" in words:  # releases before 3.0.0 did not note that the guard was meant to act
        words.append("--action=fall_back")
    asked = re.search(rf"(?m)^{ASKED_FOR}(.*)$", unit)
    words += asked.group(1).split() if asked else []
    return dict(word.partition("=")[::2] for word in words)


def has_guard_timer(root: Root) -> bool:
    return root.exists(f"{UNITS}/timers.target.wants/{GUARD_TIMER}")


def is_guard_silent(root: Root, guard: Guard) -> bool:
    """Returns whether the guard of a running host has missed its rounds.

    Where systemd does not run, as in a chroot, no round is due.
    """
    return has_recent_round(root, guard.interval) is False and root.exists(RUN_UNIT_DIR)


def newer_guard_warning(guard: Optional[Guard]) -> Optional[str]:
    """Returns a sentence if a later release installed this guard, which is then left in place."""
    if guard is None or guard.version is None or _numbers(guard.version) <= _numbers(VERSION):
        return None
    return (
        f"The guard is from release {guard.version}, which is newer than this one, {VERSION}. It was left as it is. "
        "To change it, use that release."
    )


def _numbers(version: str) -> List[int]:
    return [int(number) for number in re.findall(r"[0-9]+", version)[:3]]


def _tool_version(root: Root, name: str) -> Optional[str]:
    """Returns the release in the header of the tool's file, or None."""
    try:
        with root.open(name) as file:
            head = file.read(300)
    except OSError:
        return None
    match = re.search(rb"(?m)^# Version ([0-9]{1,6}\.[0-9]{1,6}\.[0-9]{1,6}[\w+-]{0,20})\. ", head)
    return match.group(1).decode() if match else None
