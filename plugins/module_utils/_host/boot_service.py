"""Where our systemd unit lives, and what it selects."""

import re
from typing import Optional

from .._root import Root

UNIT_NAME = "timekeeping-clocksource.service"
UNIT = f"etc/systemd/system/{UNIT_NAME}"
WANTED_BY = "etc/systemd/system/sysinit.target.wants"
SCRIPT = "etc/timekeeping/select-clocksource.sh"


def read_boot_service(root: Root) -> Optional[str]:
    """The source that the unit selects, if it is enabled."""
    if UNIT_NAME not in root.names(WANTED_BY):
        return None
    match = re.search(r"(?m)^ExecStart=.*select-clocksource\.sh (\S+)$", root.text(UNIT) or "")
    return match.group(1) if match else None
