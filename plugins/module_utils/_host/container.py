"""Whether we run in a container, where the clocksource and the boot belong to the host."""

import os
import re
from typing import Optional

from .._root import Root

_MARKER_FILES = ((".dockerenv", "docker"), ("run/.containerenv", "podman"))
_CGROUP_OWNER = re.compile(r"/(docker|kubepods|lxc|libpod|ecs)[/.-]")
_FIRST_PID_NAMESPACE = "pid:[4026531836]"


def detect_container(root: Root) -> Optional[str]:
    """The kind of container, or None."""
    announced = root.text("run/systemd/container") or root.text("run/host/container-manager")
    if announced:
        return announced
    # A disk image made from a container can keep its marker file, but systemd as init would have announced it.
    if not root.exists("run/systemd/system"):
        for name, kind in _MARKER_FILES:
            if root.exists(name):
                return kind
    for variable in (root.text("proc/1/environ") or "").split("\0"):
        name, _, value = variable.partition("=")
        if name == "container" and value:
            return value
        if name == "KUBERNETES_SERVICE_HOST":
            return "kubernetes"
    owner = _CGROUP_OWNER.search(root.text("proc/1/cgroup") or "")
    if owner:
        return owner.group(1)
    if root.exists("proc/vz") and not root.exists("proc/bc"):
        return "openvz"
    return "other" if _in_child_pid_namespace(root) else None


def _in_child_pid_namespace(root: Root) -> bool:
    """The kernel gives its first PID namespace a fixed inode. Only the running system can be asked."""
    if root.directory != "/":
        return False
    try:
        return os.readlink("/proc/self/ns/pid") != _FIRST_PID_NAMESPACE
    except OSError:
        return False
