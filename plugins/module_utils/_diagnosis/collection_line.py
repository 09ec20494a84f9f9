"""The shell line whose output settles what saved files leave open. `_saved/pasted.py` reads that output."""

from typing import Optional

from .terms import ObservedHost

# The journal is read only if the ring buffer has wrapped, and with uptimes, so that the lines of both can be joined.
# With -k, journald's own report of lost lines would be hidden.
COLLECTION_LINE = (
    "grep -sH . /sys/devices/system/clocksource/*/*_clocksource /sys/hypervisor/type /proc/cmdline "
    "/proc/sys/kernel/osrelease; grep -Hm2 -e ^flags -e '^model name' /proc/cpuinfo; timeout 5 chronyc -n tracking; "
    "dmesg | grep -q 'Linux version' || "
    "journalctl -qb --no-pager --no-hostname -o short-monotonic -t kernel -t systemd-journald; dmesg"
)


def collection_line(host: ObservedHost, action: str) -> Optional[str]:
    """None where the host is at hand, or where the line would show nothing that is still missing."""
    has_all = host.available and host.seen.log.complete and (host.flags or not host.x86)
    is_needed = host.current is None or (action == "measure" and not has_all)
    return COLLECTION_LINE if host.is_saved and is_needed else None
