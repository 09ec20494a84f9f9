"""The systemd unit that selects a clocksource early in each boot."""

import contextlib
import os
from typing import List, NamedTuple, Optional

from .._host.boot_service import SCRIPT, UNIT, UNIT_NAME, read_boot_service
from .._host.undo_records import require_source_name
from .._root import Root
from .._storage.managed_files import FileChange, ManagedFile, apply_change, changes_to, entry, removal_of
from .units import HEADER, files_that_enable, require_systemd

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

# Hosts have these two texts installed. Any edit, even to a comment, makes the role report a change on all of them.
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


class ServiceChange(NamedTuple):
    before: Optional[str]
    after: Optional[str]
    files: List[FileChange]


def set_service(root: Root, name: Optional[str], dry_run: bool) -> ServiceChange:
    """Installs and enables the unit for `name`, or removes it if `name` is None."""
    if name is not None:
        require_source_name(name)
        require_systemd(root, [UNIT_NAME], "Use clocksource_persist_method=bootloader.")
    # The link is made last and goes first, so that a killed run never leaves an enabled, broken unit.
    files = [
        ManagedFile(SCRIPT, HEADER + SCRIPT_TEXT),
        ManagedFile(UNIT, HEADER + UNIT_TEXT.format(name=name, script=SCRIPT)),
        *files_that_enable(UNIT_NAME, "sysinit.target"),
    ]
    change = ServiceChange(read_boot_service(root), name, changes_to(root, files if name else removal_of(files)))
    if change.files and not dry_run:
        for file in change.files:
            apply_change(root, file)
        with contextlib.suppress(OSError):  # it stays while it holds the script, or somebody else's files
            os.rmdir(os.path.dirname(entry(root, SCRIPT)))
    return change
