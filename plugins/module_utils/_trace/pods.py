"""Finds the Kubernetes pod of a process, from its cgroup and the kubelet's log directories. No API is asked."""

import re
from typing import Dict, Optional

from .._root import Root

LOG_DIRECTORIES = "var/log/pods"  # one for each pod, named NAMESPACE_NAME_UID
# The systemd cgroup driver writes the UID's hyphens as underscores. A static pod's UID has none.
_POD_UID = re.compile(r"kubepods\S*?[-/]pod([0-9a-f]{8}(?:[-_]?[0-9a-f]{4}){3}[-_]?[0-9a-f]{12})")


class Pods:
    def __init__(self, root: Root) -> None:
        self._root = root
        self._names: Dict[str, str] = {}

    def pod_of(self, cgroups: str) -> Optional[str]:
        """Takes /proc/PID/cgroup. Returns `namespace/name`, or the UID of a pod that has no log directory."""
        found = _POD_UID.search(cgroups)
        if not found:
            return None
        uid = found.group(1).replace("_", "-")
        if uid not in self._names:  # the pod may have started since the last look
            directories = (name.split("_") for name in self._root.names(LOG_DIRECTORIES))
            self._names.update({parts[2]: f"{parts[0]}/{parts[1]}" for parts in directories if len(parts) == 3})
        return self._names.setdefault(uid, uid)
