"""The guard's routine tests on a simulated host. The sweep is the real one, on readings that are made up."""

from ansible_collections.timekeeping.linux.plugins.module_utils._measure.bindings import Unmeasurable
from ansible_collections.timekeeping.linux.plugins.module_utils._measure.warp.evidence import inconclusive_result
from ansible_collections.timekeeping.linux.plugins.module_utils._measure.warp.sweep import sweep
from ansible_collections.timekeeping.linux.plugins.module_utils._measure.warp.workers import BRIEF

SLOW_MOVE_NS = 5_000_000


class SimulatedPatrol:
    def __init__(self, host, instruments):
        self._host, self._instruments = host, instruments

    def sweep(self, cpus):
        if self._host.state["cannot_test"]:
            raise Unmeasurable(self._host.state["cannot_test"])
        return sweep(cpus, self._walk)

    def test(self, selection, pace):
        self._host.brief_tests += pace == BRIEF
        if pace == BRIEF and self._host.state["slow_to_wake"]:
            return inconclusive_result("The two sides never met.", [])
        return self._instruments.warp_test("clock", {"cpus": selection.chosen}, pace, None)

    def close(self):
        self._host.workers_ended += 1

    def _walk(self, route):
        state, now_ns, readings = self._host.state, 0, []
        skewed = set(state["skewed_cpus"] if self._host.runs_skewed() else ())
        is_starved = self._host.current() in state["starved_on"]
        for cpu in route:
            now_ns += SLOW_MOVE_NS if is_starved or cpu in state["slow_cpus"] else state["move_ns"]
            readings.append((now_ns + state["skew_ns"] * (cpu in skewed)) / 1e9)
        return readings
