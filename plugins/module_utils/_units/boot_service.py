"""Installs the systemd unit that selects a clocksource early in each boot.

The unit selects the fallback's clocksource if there is one, and else the wanted one.
"""

import os
from contextlib import suppress
from typing import List, Optional

from .._codes import Code
from .._errors import TimekeepingError
from .._host.machine import MACHINE_UUID
from .._host.source_names import require_source_name
from .._host.sources import DIRECTORY
from .._root import Root
from .._storage.managed_files import FileChange, ManagedFile, apply_change, changes_to, entry, removal_of
from .._storage.places import RECORD
from .installed import SELECT_SCRIPT, SELECT_UNIT, UNITS, unit_setting
from .systemd import HEADER, files_that_enable, require_systemd

# After the local file systems, since the record is in /var.
UNIT_TEXT = """[Unit]
Description=Select the clocksource
DefaultDependencies=no
ConditionVirtualization=!container
After=local-fs.target
Before=sysinit.target shutdown.target
Conflicts=shutdown.target

[Service]
Type=oneshot
RemainAfterExit=yes
TimeoutStartSec=30
SyslogIdentifier=timekeeping-clocksource
ExecStart={command}

[Install]
WantedBy=sysinit.target
"""

SCRIPT_TEXT = rf"""# Usage: select-clocksource.sh [NAME [ROOT]]
wanted=$1
root=$2
directory=$root/{DIRECTORY}

# The record is JSON with one value on each line, indented by its depth.
fallback() {{
    sed -n "/^ \"fallback\": {{/,/^ }}/s/^  \"$1\": \"\(.*\)\",*$/\1/p" "$root/{RECORD}" 2>/dev/null
}}

# A disk that was cloned has the record of another machine.
is_this_machine() {{
    [ -n "$1" ] && [ -r "$root/{MACHINE_UUID}" ] || return 0
    [ "$(tr A-Z a-z <"$root/{MACHINE_UUID}" | sha256sum)" = "$1  -" ]
}}

# A source that the kernel marked unstable is missing from the list, or comes after jiffies.
offered() {{
    read -r available <"$directory/available_clocksource"
    for source in $available; do
        [ "$source" = "$wanted" ] && return 0
        [ "$source" = jiffies ] && break
    done
    return 1
}}

if [ -n "$(fallback code)" ] && is_this_machine "$(fallback machine)"; then
    echo "the time was proved wrong on tsc at $(fallback at)"
    [ "$wanted" = tsc ] && wanted=
    instead=$(fallback source)
    wanted=${{instead:-$wanted}}
fi
[ -n "$wanted" ] || exit 0

# tsc registers only after the kernel has calibrated it, within a boot's first seconds.
until offered; do
    read -r uptime _ </proc/uptime
    if [ "${{uptime%.*}}" -ge 5 ]; then
        echo "the kernel does not offer $wanted (it lists: $available): nothing changed"
        exit 0
    fi
    sleep 1
done

# Also if it is current already, or a source that registers later could take its place.
read -r before <"$directory/current_clocksource"
echo "$wanted" >"$directory/current_clocksource"
read -r after <"$directory/current_clocksource"
if [ "$after" != "$wanted" ]; then
    echo "asked for $wanted, but the kernel is on $after"
    exit 1
elif [ "$before" = "$wanted" ]; then
    echo "already on $wanted: nothing changed"
else
    echo "switched from $before to $wanted"
fi
"""


def set_boot_unit(root: Root, source: Optional[str], dry_run: bool) -> List[FileChange]:
    """Installs and enables the unit, or with None removes it. Returns the changes to files.

    With an empty `source`, the unit only follows a fallback.
    """
    if source:
        require_source_name(source)
    if source is not None:
        require_systemd(root, [SELECT_UNIT], "Use clocksource_persist_method=bootloader.")
    # The link is made last and removed first, so that a killed run never leaves an enabled, broken unit.
    command = f"/bin/sh /{SELECT_SCRIPT} {source or ''}".rstrip()
    files = [
        ManagedFile(SELECT_SCRIPT, HEADER + SCRIPT_TEXT),
        ManagedFile(f"{UNITS}/{SELECT_UNIT}", HEADER + UNIT_TEXT.format(command=command)),
        *files_that_enable(SELECT_UNIT, "sysinit.target"),
    ]
    changes = changes_to(root, removal_of(files) if source is None else files)
    if dry_run or not changes:
        return changes
    for file in changes:
        apply_change(root, file)
    with suppress(OSError):  # the directory stays while it holds the script, or somebody else's files
        os.rmdir(os.path.dirname(entry(root, SELECT_SCRIPT)))
    if unit_setting(root) != source:
        raise TimekeepingError(
            "The boot service is not as it was written. Stop the other tool that manages its files.",
            Code.SERVICE_NOT_APPLIED,
        )
    return changes
