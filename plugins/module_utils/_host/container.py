"""Detects whether we run in a container, where the clocksource and the boot belong to the host."""

import os
import re
from typing import Dict, Optional, Tuple

from .._root import Root

_MARKER_FILES = ((".dockerenv", "docker"), ("run/.containerenv", "podman"))
_CGROUP_OWNER = r"/(docker|kubepods|lxc|libpod|ecs)[/.-]"
_FIRST_PID_NAMESPACE = "pid:[4026531836]"


def detect_container(root: Root) -> Optional[str]:
    """Returns the kind of container, or None."""
    announced = root.text("run/systemd/container") or root.text("run/host/container-manager")
    if announced:
        return announced
    # A disk image made from a container can keep its marker file, but systemd as init would have announced it.
    if not root.exists("run/systemd/system"):
        for name, kind in _MARKER_FILES:
            if root.exists(name):
                return kind
    kind_of_init = _kind_of_process(root, "1")
    if kind_of_init:
        return kind_of_init
    # OpenVZ has /proc/vz on its host and in its containers, and /proc/bc only on the host.
    if root.exists("proc/vz") and not root.exists("proc/bc"):
        return "openvz"
    return "other" if _in_child_pid_namespace(root) else _kind_beside_host_init(root)


def node_of_pod(root: Root, container: Optional[str]) -> Optional[str]:
    """Returns the name of this pod's node, "" if the pod was not told, or None outside a Kubernetes pod.

    Kubernetes gives the name only if the manifest asks for it. Our manifest puts it in NODE_NAME.
    """
    if container is None:
        return None
    environment = _environment(root, "self")
    is_pod = container in ("kubernetes", "kubepods") or "KUBERNETES_SERVICE_HOST" in environment
    return environment.get("NODE_NAME", "") if is_pod else None


def _environment(root: Root, process: str) -> Dict[str, str]:
    return dict(variable.partition("=")[::2] for variable in (root.text(f"proc/{process}/environ") or "").split("\0"))


def _kind_of_process(root: Root, process: str) -> Optional[str]:
    """Returns the kind of container that a process's environment or cgroup shows, or None."""
    for name, value in _environment(root, process).items():
        if name == "container" and value:
            return value
        if name == "KUBERNETES_SERVICE_HOST":
            return "kubernetes"
    owner = re.search(_CGROUP_OWNER, root.text(f"proc/{process}/cgroup") or "")
    return owner.group(1) if owner else None


def _kind_beside_host_init(root: Root) -> Optional[str]:
    """Returns the kind of a container that shares PID 1 with its host, as a pod with hostPID does, or None.

    After nsenter, a process has the host's files too, and does not count as being in a container.
    """
    our_root_mount = _root_mount(root, "self")
    init_root_mount = _root_mount(root, "1")
    if our_root_mount and our_root_mount == init_root_mount:
        return None
    kind = _kind_of_process(root, "self")
    if kind:
        return kind
    has_overlay_root = our_root_mount is not None and our_root_mount[1] == "overlay"
    return "other" if has_overlay_root and init_root_mount else None


def _root_mount(root: Root, process: str) -> Optional[Tuple[str, str]]:
    """Returns the device and path of what a process has mounted at /, and its type, or None."""
    for line in (root.text(f"proc/{process}/mountinfo") or "").splitlines():
        fields = line.split()
        if fields[4:5] == ["/"]:
            return " ".join(fields[2:4]), line.partition(" - ")[2].partition(" ")[0]
    return None


def _in_child_pid_namespace(root: Root) -> bool:
    """Returns whether this process is outside the first PID namespace, whose inode is fixed.

    It is False for any root but the running system's.
    """
    if root.directory != "/":
        return False
    try:
        return os.readlink("/proc/self/ns/pid") != _FIRST_PID_NAMESPACE
    except OSError:
        return False
