"""Runs the guard's real rounds on a simulated host."""

import contextlib

from ansible_collections.timekeeping.linux.plugins.module_utils._guard.host import GuardedHost
from ansible_collections.timekeeping.linux.plugins.module_utils._guard.round import Round
from ansible_collections.timekeeping.linux.plugins.module_utils._host.records import Guard
from ansible_collections.timekeeping.linux.plugins.module_utils._measure.warp.cpus import (
    NOT_CHOSEN,
    isolated_cpus,
    online_cpus,
)
from ansible_collections.timekeeping.linux.plugins.module_utils._measure.warp.evidence import Tally, Visit, judge
from ansible_collections.timekeeping.linux.plugins.module_utils._measure.warp.source import Scale
from ansible_collections.timekeeping.linux.plugins.module_utils._plain import plain

SKEW_NS = 40_000


class SimulatedGuard(GuardedHost):
    def __init__(self, host, **settings):
        super().__init__(host, loader=None)
        self.host, self.now, self.lines, self.tested = host, 10.0, [], []
        self.skewed_cpus = {1}  # while the host is `skewed`
        self.verdicts = []  # of the next warp tests, in place of the host's own
        self.rates_measured = self.logs_read = 0
        self.metrics = host.directory / "timekeeping.prom"
        self.state = host.directory / "run/timekeeping/guard.json"
        self.settings = Guard(**{"metrics": str(self.metrics), **settings})

    def round(self):
        self.now += 60
        return Round(self, self.settings, str(self.state.parent), self.lines.append).run()

    def metric(self, series):
        samples = dict(line.rsplit(" ", 1) for line in self.metrics.read_text().splitlines() if line[0] != "#")
        return float(samples[f"timekeeping_{series}"]) if f"timekeeping_{series}" in samples else None

    def observe(self, log=None):
        self.logs_read += log is None
        seen = self.host.observe()
        return seen._replace(log=log or seen.log, checks=self.host.check_clock({"checks": False, "rate": False}))

    def with_rate(self, checks):
        self.rates_measured += 1
        measured = self.host.check_clock({"checks": False, "rate": True})
        return checks._replace(rate=measured.rate, rate_problem=measured.rate_problem)

    def with_warp_test(self, seen, warp_test):
        return seen.checks._replace(warp_test=warp_test)

    def run_warp_test(self, source, cpus, seconds):
        """Made-up hand-offs, and the real verdict on them."""
        whole = self.host.warp_test(source)
        verdict = self.verdicts.pop(0) if self.verdicts else whole["verdict"]
        online = online_cpus(self.root)
        hub, *others = chosen = sorted(set(cpus or online) - isolated_cpus(self.root))
        self.tested.append(chosen)
        offset = {cpu: SKEW_NS * (verdict == "fail" and cpu in self.skewed_cpus) for cpu in chosen}
        handoffs = 1 if verdict == "inconclusive" else 1000

        def visit(cpu, started):
            leads = (50 + offset[hub] - offset[cpu], 50 + offset[cpu] - offset[hub])
            return Visit(cpu, started, [Tally(handoffs, handoffs * (lead < 0), lead, 0, 20) for lead in leads], True)

        visits = {cpu: [visit(cpu, 0.0), visit(cpu, 1.0)] for cpu in others or [hub]}
        result = judge(hub, visits, dict.fromkeys(online - set(chosen), NOT_CHOSEN), Scale(1.0, 1.0))
        return plain(result._replace(tsc_khz=whole["tsc_khz"], tsc_khz_error_ppm=whole["tsc_khz_error_ppm"]))

    def uptime(self):
        return self.now

    def exclusively(self):
        return contextlib.nullcontext()
