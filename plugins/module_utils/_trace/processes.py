"""Finds the name, the systemd unit and the pod of each caller, even one that ends before it is looked up."""

from typing import Dict, Iterable, NamedTuple, Optional

from .._root import Root
from .pods import Pods

INIT = 1
MAX_REMEMBERED = 200_000  # bounds memory in a storm of forks
MAX_GENERATIONS = 32  # a reused process id can make a loop
_UNIT_SUFFIXES = (".service", ".scope", ".socket", ".mount", ".swap")


class Identity(NamedTuple):
    name: Optional[str]
    unit: Optional[str]
    pod: Optional[str] = None


def unit_of(cgroups: str) -> Optional[str]:
    """Takes /proc/PID/cgroup. Returns the outermost unit, since inner ones belong to a user or a container."""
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
        """A process that has ended gets its parent's unit, unless the parent is init, whose children get their own."""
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
