"""Runs the guard's real rounds on a simulated host."""

from ansible_collections.timekeeping.linux.plugins.module_utils._front_end import TOOL
from ansible_collections.timekeeping.linux.plugins.module_utils._guard.round import Round
from ansible_collections.timekeeping.linux.plugins.module_utils._host.records import Guard


class SimulatedGuard:
    def __init__(self, host, **settings):
        self.host, self.lines = host, []
        self.metrics = host.directory / "timekeeping.prom"
        self.state = host.directory / "run/timekeeping/guard.json"
        self.settings = Guard(**{"metrics": str(self.metrics), **settings})

    def round(self):
        self.host.now += 60
        return Round(self.host.for_engine(front=TOOL), self.settings, str(self.state.parent), self.lines.append).run()

    def metric(self, series):
        samples = dict(line.rsplit(" ", 1) for line in self.metrics.read_text().splitlines() if line[0] != "#")
        return float(samples[f"timekeeping_{series}"]) if f"timekeeping_{series}" in samples else None
