"""Finds the name, the systemd unit and the pod of each caller, even one that ends before it is looked up."""

import re
from typing import Dict, Iterable, NamedTuple, Optional

from .._root import Root

INIT = 1
MAX_REMEMBERED = 200_000  # bounds memory in a storm of forks
MAX_GENERATIONS = 32  # a reused process id can make a loop
_UNIT_SUFFIXES = (".service", ".scope", ".socket", ".mount", ".swap")

LOG_DIRECTORIES = "var/log/pods"  # one for each pod, named NAMESPACE_NAME_UID
# The systemd cgroup driver writes the UID's hyphens as underscores. A static pod's UID has none.
_POD_UID = re.compile(r"kubepods\S*?[-/]pod([0-9a-f]{8}(?:[-_]?[0-9a-f]{4}){3}[-_]?[0-9a-f]{12})")


class Identity(NamedTuple):
    name: Optional[str]
    unit: Optional[str]
    pod: Optional[str] = None


def unit_of(cgroups: str) -> Optional[str]:
    """Returns the outermost systemd unit in the text of /proc/PID/cgroup. Inner ones are a user's or a container's."""
    entries = [line.split(":", 2) for line in cgroups.splitlines()]
    paths = {entry[1]: entry[2] for entry in entries if len(entry) == 3}
    for part in paths.get("name=systemd", paths.get("", "")).split("/"):
        if part.endswith(_UNIT_SUFFIXES):
            return part[1:] if part.startswith("_") else part  # systemd's escape for names that a controller might use
    return None


class Processes:
    def __init__(self, root: Root) -> None:
        self._root = root
        self._pods = Pods(root)
        self._looked_up: Dict[int, Optional[Identity]] = {}
        self._names: Dict[int, str] = {}
        self._parents: Dict[int, int] = {}

    def note(self, callers: Iterable[int], names: Dict[int, str], parents: Dict[int, int]) -> None:
        """Looks the callers up while they may still be running, and keeps the kernel's records of new processes."""
        if len(self._names) + len(self._parents) < MAX_REMEMBERED:
            self._names.update(names)
            self._parents.update(parents)
        for pid in callers:
            if self._look_up(pid) is None and pid in self._parents:
                self._look_up(self._parents[pid])

    def identify(self, pid: int) -> Identity:
        """Returns the name, the unit and the pod of a process.

        A process that has ended gets its parent's unit, unless the parent is init, whose children have units of their
        own.
        """
        name = None
        for __ in range(MAX_GENERATIONS):
            found = self._look_up(pid)
            name = name or self._names.get(pid)
            if found:
                return found._replace(name=name or found.name)
            pid = self._parents.get(pid, INIT)
            if pid == INIT:
                break
        return Identity(name, None)

    def _look_up(self, pid: int) -> Optional[Identity]:
        if pid not in self._looked_up:
            cgroups = self._root.text(f"proc/{pid}/cgroup") or ""
            name = self._root.text(f"proc/{pid}/comm")
            found = None if name is None else Identity(name, unit_of(cgroups), self._pods.pod_of(cgroups))
            self._looked_up[pid] = found
        return self._looked_up[pid]


class Pods:
    def __init__(self, root: Root) -> None:
        self._root = root
        self._names: Dict[str, str] = {}

    def pod_of(self, cgroups: str) -> Optional[str]:
        """Returns the pod in the text of /proc/PID/cgroup, as `namespace/name`, or None.

        A pod that has no log directory is named by its UID.
        """
        found = _POD_UID.search(cgroups)
        if not found:
            return None
        uid = found.group(1).replace("_", "-")
        if uid not in self._names:  # the pod may have started since the last look
            directories = (name.split("_") for name in self._root.names(LOG_DIRECTORIES))
            self._names.update({parts[2]: f"{parts[0]}/{parts[1]}" for parts in directories if len(parts) == 3})
        return self._names.setdefault(uid, uid)
