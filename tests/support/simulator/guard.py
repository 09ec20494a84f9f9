"""Runs the guard's real rounds on a simulated host."""

from ansible_collections.timekeeping.linux.plugins.module_utils._front_end import TOOL
from ansible_collections.timekeeping.linux.plugins.module_utils._guard.watch import Watch
from ansible_collections.timekeeping.linux.plugins.module_utils._host.records import Guard
from ansible_collections.timekeeping.linux.plugins.module_utils._host.sources import DIRECTORY


class SimulatedGuard:
    """It starts again with each boot."""

    def __init__(self, host, in_pod=False, **settings):
        self._in_pod = in_pod
        self.host, self.lines, self._watch, self._boot = host, [], None, None
        self.metrics = host.directory / "timekeeping.prom"
        self.settings = Guard(**{"metrics": str(self.metrics), **settings})

    def round(self, may_fail=False):
        """Raises what the round could not do, unless it `may_fail`."""
        host = self.host
        host.pass_time(self.settings.interval)
        if self._boot != host.state["boots"]:
            state, engine_host = str(host.directory / "run/timekeeping"), host.for_engine(front=TOOL)
            if self._in_pod:
                state, engine_host.node_sysfs = f"{state}/pod", DIRECTORY
            self._watch = Watch(engine_host, self.settings, state, self.lines.append)
            self._boot = host.state["boots"]
        facts = self._watch.round()
        for problem in [] if may_fail else self._watch.problems:
            raise problem
        return facts

    @property
    def weakness(self):
        return self._watch.weakness

    def metric(self, series):
        samples = dict(line.rsplit(" ", 1) for line in self.metrics.read_text().splitlines() if line[0] != "#")
        return float(samples[f"timekeeping_{series}"]) if f"timekeeping_{series}" in samples else None
