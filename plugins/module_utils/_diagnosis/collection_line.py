"""The shell line whose output settles what saved files leave open. `_saved/pasted.py` reads that output."""

from typing import Optional

from .._codes import FindingCode
from .._host.time_daemons import PROCESS_NAME
from .advice import AdviceRow
from .observed_host import ObservedHost
from .speed import USUAL_SOURCES

COLLECTION_LINE = "; ".join(
    (
        "grep -sH . /sys/devices/system/clocksource/*/*_clocksource /sys/hypervisor/type /proc/cmdline "
        "/proc/sys/kernel/osrelease /proc/uptime",
        "grep -Hm2 -e ^flags -e '^model name' /proc/cpuinfo",
        f"grep -shE '^[0-9]+ .({PROCESS_NAME}). ' /proc/[0-9]*/stat",
        "date -u '+Universal time: %a %F %T'",
        "timeout 5 chronyc -n -m tracking sources activity ntpdata",
        "timeout 5 ntpq -pn 127.0.0.1",
        # Asking a timesyncd that is stopped would start it.
        "systemctl -q is-active systemd-timesyncd && TZ=UTC timedatectl --no-pager show-timesync",
        # The journal is read only if the ring buffer has wrapped, and with uptimes, so that the lines of both can be
        # joined. With -k, journald's own report of lost lines would be hidden.
        "dmesg | grep -q 'Linux version' || "
        "journalctl -qb --no-pager --no-hostname -o short-monotonic -t kernel -t systemd-journald",
        "dmesg",
    )
)


def collection_line(host: ObservedHost, row: AdviceRow) -> Optional[str]:
    """Returns the shell line for a saved host, or None if the host is running here or the line would add nothing."""
    has_all_files = host.available and host.seen.log.complete and (host.flags or not host.x86)
    needs_running_host = row.code == FindingCode.UNPROVEN and host.current in USUAL_SOURCES
    is_needed = host.current is None or (row.action == "measure" and not has_all_files and not needs_running_host)
    return COLLECTION_LINE if host.is_saved and is_needed else None
