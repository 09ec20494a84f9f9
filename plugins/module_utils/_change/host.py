"""The running host, as the engine measures, switches and locks it."""

import os
from contextlib import ExitStack, contextmanager
from typing import Any, Iterator, List, Mapping, Optional

from .._codes import Code
from .._diagnosis.facts import Facts, without_offset
from .._errors import Refusal, TimekeepingError, system_errors
from .._host.container import detect_container
from .._host.records import KernelLog, Observation
from .._host.sources import CURRENT, read_sources, usable
from .._observe.live import LiveHost
from .._record.model import Record
from .._record.reading import read_record
from .._storage.lock import RUN_TIMEOUT_S, locked
from .._storage.managed_files import require_writable
from .._storage.places import RUN_LOCK, RUN_STATE_DIR

POLL_S = 0.05


class Host(LiveHost):
    node_sysfs: Optional[str] = None  # in a pod that may act: where its node's clocksource0 is mounted
    latest: Optional[Observation] = None
    latest_facts: Optional[Facts] = None
    _checked: Optional[Observation] = None  # the latest observation that has the time checks

    def observe(self, log: Optional[KernelLog] = None) -> Observation:
        seen = super().observe(log)
        if not self.node_sysfs:
            return seen
        # A pod that may act stands for its node, and so does not count as a container.
        machine = seen.machine._replace(container=False, node=seen.machine.node or "")
        return seen._replace(machine=machine)

    @system_errors()
    def facts(self, warp_options: Optional[Mapping[str, Any]] = None, rate: bool = False) -> Facts:
        """Examines the host, and returns its facts. With `warp_options` it runs the time checks too.

        The offset is left out, since it decides no change.
        """
        seen = self.examine(warp_options, rate)
        if warp_options is not None:
            self._checked = seen
        return self._remember(seen)

    @system_errors()
    def closing_facts(self) -> Facts:
        """Returns the facts at the end of a run. Time checks that this run made on the same source still count."""
        seen = self.examine()
        checked = self._checked
        if checked and checked.sources.current == seen.sources.current:
            seen = seen._replace(checks=checked.checks)
        return self._remember(seen)

    def _remember(self, seen: Observation) -> Facts:
        """Stores the observation and its facts as the latest. Returns the facts without the clock's offset."""
        self.latest = seen
        self.latest_facts = self.diagnose(seen)
        return without_offset(self.latest_facts)

    @system_errors()
    def write_override(self, name: str) -> None:
        """Writes `name` to the kernel's current_clocksource. An empty name clears the override."""
        self.instruments.write_override(self._override_file(), name)

    def holds(self, name: str, settle_s: float) -> bool:
        """Whether `name` stays current for that long. It counts sleeps, since the clock may be faulty."""
        for __ in range(round(settle_s / POLL_S)):
            if self.current() != name:
                return False
            self.instruments.sleep(POLL_S)
        return self.current() == name

    def readable_record(self) -> Record:
        """Returns the record, or an empty one if it is damaged, since that must not stop a fallback."""
        try:
            return self.record()
        except TimekeepingError:
            return Record()

    @system_errors()
    def record(self) -> Record:
        return read_record(self.root)

    def current(self) -> str:
        current = read_sources(self.root).current
        if current is None:
            raise Refusal(
                f"/{CURRENT} cannot be read, so no switch could be verified. Mount sysfs.", Code.NO_CLOCKSOURCE
            )
        return current

    def offered(self) -> List[str]:
        """Returns the sources that can be selected, best rated first."""
        return usable(read_sources(self.root).available or [])

    def require_switchable(self) -> None:
        container = detect_container(self.root)
        if container and not self.node_sysfs:
            raise Refusal(
                f"This is a container ({container}), and the clocksource is its host's. Run this on the host.",
                Code.IN_CONTAINER,
            )
        path = self._override_file()
        if os.statvfs(path).f_flag & os.ST_RDONLY:
            raise Refusal("/sys is mounted read-only. Remount it: mount -o remount,rw /sys", Code.READ_ONLY_SYSFS)
        if not os.access(path, os.W_OK):
            raise TimekeepingError(f"Changing the clocksource needs root. {self.front.as_root}", Code.NEEDS_ROOT)

    def _override_file(self) -> str:
        if self.node_sysfs:
            return self.root.path(os.path.join(self.node_sysfs, os.path.basename(CURRENT)))
        return self.root.path(CURRENT)

    @contextmanager
    def exclusively(self, timeout_s: float = RUN_TIMEOUT_S) -> Iterator[None]:
        """Holds the host's lock, so that no other run changes the host. Only a fallback does not wait for this lock."""
        with ExitStack() as held:
            with system_errors():
                require_writable(self.root.path(RUN_STATE_DIR))
                held.enter_context(locked(self.root.path(RUN_LOCK), timeout_s))
            yield
