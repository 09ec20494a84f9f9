"""The running host, as the engine measures, switches and locks it."""

import os
from contextlib import ExitStack, contextmanager
from typing import Any, Iterator, List, Mapping, Optional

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
from .._storage.places import BOOT_STATE, RUN_LOCK

POLL_S = 0.05


class Host(LiveHost):
    node_sysfs: Optional[str] = None  # in a pod that may act: where its node's clocksource0 is mounted
    latest: Optional[Observation] = None
    latest_facts: Optional[Facts] = None
    _checked: Optional[Observation] = None  # the latest one that has the time checks

    def observe(self, log: Optional[KernelLog] = None) -> Observation:
        seen = super().observe(log)
        machine = seen.machine._replace(container=False, node=seen.machine.node or "")
        return seen._replace(machine=machine) if self.node_sysfs else seen

    @system_errors()
    def facts(self, warp_options: Optional[Mapping[str, Any]] = None, rate: bool = False) -> Facts:
        """Examines the host. No offset decides a change, so it is left out."""
        seen = self.examine(warp_options, rate)
        if warp_options is not None:
            self._checked = seen
        return self._remember(seen)

    @system_errors()
    def closing_facts(self) -> Facts:
        """Looks at the host again. Time checks that this run made on the same source still count."""
        seen = self.examine()
        checked = self._checked
        if checked and checked.sources.current == seen.sources.current:
            seen = seen._replace(checks=checked.checks)
        return self._remember(seen)

    def _remember(self, seen: Observation) -> Facts:
        self.latest = seen
        self.latest_facts = self.diagnose(seen)
        return without_offset(self.latest_facts)

    @system_errors()
    def write_override(self, name: str) -> None:
        """An empty name clears the override."""
        self.instruments.write_override(self._override_file(), name)

    def holds(self, name: str, settle_s: float) -> bool:
        """Whether `name` stays current for that long. It counts sleeps, since the clock may be faulty."""
        for __ in range(round(settle_s / POLL_S)):
            if self.current() != name:
                return False
            self.instruments.sleep(POLL_S)
        return self.current() == name

    def readable_record(self) -> Record:
        """Returns an empty record in place of a damaged one, which must not stop a fallback."""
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
            raise Refusal(f"/{CURRENT} cannot be read, so no switch could be verified. Mount sysfs.", "no_clocksource")
        return current

    def offered(self) -> List[str]:
        """The sources that can be selected, best rated first."""
        return usable(read_sources(self.root).available or [])

    def require_switchable(self) -> None:
        container = detect_container(self.root)
        if container and not self.node_sysfs:
            raise Refusal(
                f"This is a container ({container}), and the clocksource is its host's. Run this on the host.",
                "in_container",
            )
        path = self._override_file()
        if os.statvfs(path).f_flag & os.ST_RDONLY:
            raise Refusal("/sys is mounted read-only. Remount it: mount -o remount,rw /sys", "read_only_sysfs")
        if not os.access(path, os.W_OK):
            raise TimekeepingError(f"Changing the clocksource needs root. {self.front.as_root}", "needs_root")

    def _override_file(self) -> str:
        return self.root.path(os.path.join(self.node_sysfs, os.path.basename(CURRENT)) if self.node_sysfs else CURRENT)

    @contextmanager
    def exclusively(self, timeout_s: float = RUN_TIMEOUT_S) -> Iterator[None]:
        """No other run changes the host meanwhile. Only a fallback does not wait for that."""
        with ExitStack() as held:
            with system_errors():
                require_writable(self.root.path(BOOT_STATE))
                held.enter_context(locked(self.root.path(RUN_LOCK), timeout_s))
            yield
