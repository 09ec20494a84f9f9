"""Where the guard's systemd units live, and how they set it up."""

import re
from typing import Dict, Optional

from .._root import Root
from .._storage.places import GUARD_LINK
from .records import Guard

SERVICE_NAME = "timekeeping-guard.service"
TIMER_NAME = "timekeeping-guard.timer"
SERVICE = f"etc/systemd/system/{SERVICE_NAME}"
TIMER = f"etc/systemd/system/{TIMER_NAME}"


def read_guard(root: Root) -> Optional[Guard]:
    """None unless its timer is enabled."""
    options = read_service_options(root)
    interval = re.search(r"(?m)^OnUnitActiveSec=([0-9]{1,6})$", root.text(TIMER) or "")
    if options is None or interval is None or not root.exists(GUARD_LINK):
        return None
    return Guard(
        interval=int(interval.group(1)),
        action=options.get("--action", "report"),
        switch="--switch" in options,
        metrics=options.get("--metrics"),
        native_code="--no-native-code" not in options,
    )


def read_service_options(root: Root) -> Optional[Dict[str, str]]:
    command = re.search(r"(?m)^ExecStart=.*/timekeeping guard (.*)$", root.text(SERVICE) or "")
    return dict(word.partition("=")[::2] for word in command.group(1).split()) if command else None
