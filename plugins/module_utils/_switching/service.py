"""The systemd unit that selects a clocksource early in each boot."""

import contextlib
import os
from typing import Dict, List, NamedTuple, Optional

from .._errors import Refusal, TimekeepingError
from .._host.boot_service import SCRIPT, UNIT, UNIT_NAME, WANTED_BY, read_boot_service
from .._host.undo_records import require_source_name
from .._root import Root
from .._storage.atomic import remove_durably, sync_directory, write_atomically

HEADER = "# Managed by timekeeping.linux. Remove it with clocksource_state: absent.\n"

UNIT_TEXT = """[Unit]
Description=Select the clocksource {name}
DefaultDependencies=no
ConditionVirtualization=!container
Before=sysinit.target shutdown.target
Conflicts=shutdown.target

[Service]
Type=oneshot
RemainAfterExit=yes
TimeoutStartSec=30
SyslogIdentifier=timekeeping-clocksource
ExecStart=/bin/sh /{script} {name}

[Install]
WantedBy=sysinit.target
"""

SCRIPT_TEXT = """# Usage: select-clocksource.sh NAME [SYSFS-DIRECTORY]
wanted=$1
directory=${2:-/sys/devices/system/clocksource/clocksource0}

# A source that the kernel gave up is missing from the list, or comes after jiffies.
offered() {
    read -r available <"$directory/available_clocksource"
    for source in $available; do
        [ "$source" = "$wanted" ] && return 0
        [ "$source" = jiffies ] && break
    done
    return 1
}

# tsc registers only after the kernel has calibrated it, within a boot's first seconds.
until offered; do
    read -r uptime _ </proc/uptime
    if [ "${uptime%.*}" -ge 5 ]; then
        echo "the kernel does not offer $wanted (it lists: $available): nothing changed"
        exit 0
    fi
    sleep 1
done

read -r before <"$directory/current_clocksource"
if [ "$before" = "$wanted" ]; then
    echo "already on $wanted: nothing changed"
    exit 0
fi
echo "$wanted" >"$directory/current_clocksource"
read -r after <"$directory/current_clocksource"
if [ "$after" != "$wanted" ]; then
    echo "asked for $wanted, but the kernel is on $after"
    exit 1
fi
echo "switched from $before to $wanted"
"""


class FileChange(NamedTuple):
    name: str
    before: str  # empty: no such file
    after: str


class ServiceChange(NamedTuple):
    before: Optional[str]
    after: Optional[str]
    files: List[FileChange]


def set_service(root: Root, name: Optional[str], dry_run: bool) -> ServiceChange:
    """Install and enable the unit for `name`, or with None remove it."""
    link = f"{WANTED_BY}/{UNIT_NAME}"
    present = {SCRIPT: _read(root, SCRIPT), UNIT: _read(root, UNIT), link: _read_link(root)}
    # The link is made last and goes first, so that a killed run never leaves an enabled, broken unit.
    wanted: Dict[str, str] = {link: "", UNIT: "", SCRIPT: ""}
    if name is not None:
        _require_installable(root, name)
        unit = UNIT_TEXT.format(name=name, script=SCRIPT)
        wanted = {SCRIPT: HEADER + SCRIPT_TEXT, UNIT: HEADER + unit, link: f"/{UNIT}"}
    files = [FileChange(path, present[path], text) for path, text in wanted.items() if present[path] != text]
    change = ServiceChange(read_boot_service(root), name, files)
    if files:
        _require_writable(root)
    for file in [] if dry_run else files:
        _apply(root, file, is_link=file.name == link)
    return change


def _require_installable(root: Root, name: str) -> None:
    require_source_name(name)
    if not any(root.exists(f"{prefix}/systemd/systemd") for prefix in ("usr/lib", "lib")):
        raise Refusal("systemd is not installed here. Use clocksource_persist_method=bootloader.", "no_systemd")
    if os.path.islink(_entry(root, UNIT)):
        raise Refusal(f"{UNIT_NAME} is masked or linked. To allow it: systemctl unmask {UNIT_NAME}", "unit_masked")


def _require_writable(root: Root) -> None:
    etc = root.path("etc")
    if os.statvfs(etc).f_flag & os.ST_RDONLY:
        raise Refusal(f"{etc} is read-only. Install the unit when the image is built, with root.", "read_only")
    if not os.access(etc, os.W_OK):
        raise TimekeepingError(f"Writing to {etc} needs root. Run with become (-b).", "needs_root")


def _entry(root: Root, name: str) -> str:
    """The directory entry itself, where `root.path` would follow it."""
    return os.path.join(root.path(os.path.dirname(name)), os.path.basename(name))


def _read(root: Root, name: str) -> str:
    text = root.text(name)
    return "" if text is None else text + "\n"


def _read_link(root: Root) -> str:
    path = _entry(root, f"{WANTED_BY}/{UNIT_NAME}")
    return os.readlink(path) if os.path.islink(path) else ""


def _apply(root: Root, file: FileChange, is_link: bool) -> None:
    path = _entry(root, file.name)
    directory = os.path.dirname(path)
    if not file.after:
        remove_durably(path)
        if file.name == SCRIPT:
            with contextlib.suppress(OSError):  # it may hold somebody else's files
                os.rmdir(directory)
        return
    os.makedirs(directory, mode=0o755, exist_ok=True)
    if is_link:
        remove_durably(path)
        os.symlink(file.after, path)
        sync_directory(directory)
    else:
        write_atomically(path, file.after.encode("ascii"))
