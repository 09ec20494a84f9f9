"""Runs the guard's real rounds on a simulated host."""

from ansible_collections.timekeeping.linux.plugins.module_utils._front_end import TOOL
from ansible_collections.timekeeping.linux.plugins.module_utils._guard.watch import Watch
from ansible_collections.timekeeping.linux.plugins.module_utils._host.records import Guard


class SimulatedGuard:
    """It starts again with each boot."""

    def __init__(self, host, **settings):
        self.host, self.lines, self._watch, self._boot = host, [], None, None
        self.metrics = host.directory / "timekeeping.prom"
        self.settings = Guard(**{"metrics": str(self.metrics), **settings})

    def round(self):
        host = self.host
        host.pass_time(self.settings.interval)
        if self._boot != host.state["boots"]:
            state = str(host.directory / "run/timekeeping")
            self._watch = Watch(host.for_engine(front=TOOL), self.settings, state, self.lines.append)
            self._boot = host.state["boots"]
        facts = self._watch.round()
        for problem in self._watch.problems:
            raise problem
        return facts

    def metric(self, series):
        samples = dict(line.rsplit(" ", 1) for line in self.metrics.read_text().splitlines() if line[0] != "#")
        return float(samples[f"timekeeping_{series}"]) if f"timekeeping_{series}" in samples else None
