"""What our systemd units have in common."""

import os
from typing import List

from .._errors import Refusal, TimekeepingError
from .._root import Root
from .._storage.managed_files import ManagedFile, entry

HEADER = "# Managed by timekeeping.linux. Remove it with clocksource_state: absent.\n"


def require_image(root: Root, directory: str) -> Root:
    """`directory` is the option as it was given."""
    if not directory or not root.exists("etc"):
        raise TimekeepingError(f"root {directory!r} has no etc directory. Name the image's top directory.", "bad_root")
    return root


def files_that_enable(unit_name: str, target: str) -> List[ManagedFile]:
    """On its first boot, systemd disables each unit that no preset names where the last one says `disable *`."""
    stem = unit_name.rpartition(".")[0]
    return [
        ManagedFile(f"etc/systemd/system-preset/00-{stem}.preset", f"{HEADER}enable {unit_name}\n"),
        ManagedFile(f"etc/systemd/system/{target}.wants/{unit_name}", f"/etc/systemd/system/{unit_name}", is_link=True),
    ]


def require_systemd(root: Root, unit_names: List[str], alternative: str) -> None:
    if not any(root.exists(f"{prefix}/systemd/systemd") for prefix in ("usr/lib", "lib")):
        raise Refusal(f"systemd is not installed here. {alternative}", "no_systemd")
    for name in unit_names:
        if os.path.islink(entry(root, f"etc/systemd/system/{name}")):
            raise Refusal(f"{name} is masked or linked. To allow it: systemctl unmask {name}", "unit_masked")
