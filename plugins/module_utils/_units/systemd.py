"""What our units have in common, and how systemd is asked about them."""

import os
from typing import Dict, List

from .._codes import Code
from .._errors import Refusal, TimekeepingError
from .._host.container import detect_container
from .._process import run
from .._root import Root
from .._storage.managed_files import ManagedFile, entry
from .installed import RUN_UNIT_DIR, UNITS, has_systemd

COMMAND_TIMEOUT_S = 300.0  # longer than systemd waits for the guard to start
HEADER = "# Managed by timekeeping.linux. Remove it with clocksource_state: absent.\n"


def require_image(root: Root, directory: str) -> Root:
    """Returns `root`, or raises if it is not the top of an image. `directory` is the option as it was given."""
    if not directory or not root.exists("etc"):
        raise TimekeepingError(
            f"root {directory!r} has no etc directory. Name the image's top directory.", Code.BAD_ROOT
        )
    return root


def files_that_enable(unit_name: str, target: str) -> List[ManagedFile]:
    """Returns the preset and the link that enable a unit.

    On its first boot, systemd disables each unit that no preset names, if the last preset says `disable *`.
    """
    stem = unit_name.rpartition(".")[0]
    return [
        ManagedFile(f"etc/systemd/system-preset/00-{stem}.preset", f"{HEADER}enable {unit_name}\n"),
        ManagedFile(f"{UNITS}/{target}.wants/{unit_name}", f"/{UNITS}/{unit_name}", is_link=True),
    ]


def runs_systemd(root: Root) -> bool:
    """Returns whether systemd runs this system. It is False for an image, a chroot and a container."""
    return root.directory == "/" and root.exists(RUN_UNIT_DIR) and not detect_container(root)


def require_systemd(root: Root, unit_names: List[str], alternative: str) -> None:
    """Refuses if systemd is not installed, or if one of the units is masked or linked."""
    if not has_systemd(root):
        raise Refusal(f"systemd is not installed here. {alternative}", Code.NO_SYSTEMD)
    for name in unit_names:
        if os.path.islink(entry(root, f"{UNITS}/{name}")):
            raise Refusal(f"{name} is masked or linked. To allow it: systemctl unmask {name}", Code.UNIT_MASKED)


def show(unit: str) -> Dict[str, str]:
    """Returns the ActiveState and the StatusText of a unit."""
    output = systemctl("show", "--property=ActiveState,StatusText", unit)
    return dict(line.partition("=")[::2] for line in output.splitlines())


def last_logged(identifier: str) -> str:
    command = ["journalctl", "--quiet", "--boot", "--lines=1", "--output=cat", f"--identifier={identifier}"]
    result = run(command, directory=None, environment=None, timeout_s=COMMAND_TIMEOUT_S)
    return result.output.encode("utf-8", "replace").decode("utf-8")


def systemctl(*arguments: str, check: bool = True) -> str:
    command = ["systemctl", "--no-ask-password", *arguments]
    result = run(command, directory=None, environment=None, timeout_s=COMMAND_TIMEOUT_S)
    if check and not result.succeeded:
        raise TimekeepingError(f"systemctl {' '.join(arguments)} {result.ending}", Code.GUARD_FAILED)
    return result.output
