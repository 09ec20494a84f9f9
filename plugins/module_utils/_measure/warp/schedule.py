"""Runs the warp test. One CPU is the hub, which visits each of the others in turn, at least twice."""

import os
import time
from typing import Callable, Dict, List, Optional, Sequence, Set

from ..._host.records import WarpResult
from ..._root import Root
from ..bindings import Unmeasurable
from ..libc import Libc
from ..native import DEFAULT_LOADER, NativeLoader
from .cpus import FORBIDDEN, TOO_LITTLE_EVIDENCE, CpuSelection, online_cpus, reserved_cpus, select_cpus
from .evidence import (
    DRIFT_GAP_S,
    Visit,
    failure_of_unknown_size,
    inconclusive_result,
    is_covered,
    judge,
    why_untested,
)
from .source import NO_FAULT, InjectedFault, Scale, TscDidNotAdvance, WarpSource
from .workers import THOROUGH, Pace, Workers

FIRST_VISIT_S = 0.05  # each retry gets twice as long
LONGEST_VISIT_S = 0.8
BASE_DURATION_S = 5.0
DURATION_PER_CPU_S = 0.15  # two visits and a retry


def default_duration(cpus: int) -> float:
    return BASE_DURATION_S + DURATION_PER_CPU_S * cpus


def run_warp_test(
    source_name: str = "tsc",
    duration: Optional[float] = None,
    requested: Optional[Sequence[object]] = None,
    include_isolated: bool = False,
    *,
    loader: NativeLoader = DEFAULT_LOADER,
    pace: Pace = THOROUGH,
    meanwhile: Optional[Callable[[], object]] = None,
    root: Optional[Root] = None,
    fault: InjectedFault = NO_FAULT,
) -> WarpResult:
    """Runs the warp test and returns its result, which is inconclusive if the host cannot run it.

    Only a bad request raises. `meanwhile` is work to do in the pause between the two rounds of visits. It is not called
    if the test ends sooner.
    """
    started = time.monotonic()
    root = root or Root()
    online = online_cpus(root)
    if not online:
        return inconclusive_result("Neither /sys nor /proc says which CPUs are online. Mount one of them.", [])
    selection = select_cpus(online, set() if include_isolated else reserved_cpus(root), requested)
    machine = os.uname().machine
    if source_name == "tsc" and machine not in ("x86_64", "i386", "i486", "i586", "i686"):
        return inconclusive_result(f"There is no TSC on {machine}. Use source: clock.", online)

    deadline = started + (duration or default_duration(len(selection.chosen)))
    try:
        source = WarpSource(loader.load(Libc()), source_name)
        with Workers(source, fault, pace) as workers:
            return visit_selection(workers, selection, deadline, source.measure_scale, meanwhile, root)
    except (Unmeasurable, OSError) as error:
        return inconclusive_result(f"The test could not run. {error}", online)


def visit_selection(
    workers: Workers,
    selection: CpuSelection,
    deadline: float,
    measure_scale: Callable[[float], Scale],
    meanwhile: Optional[Callable[[], object]] = None,
    root: Optional[Root] = None,
) -> WarpResult:
    """Tests the chosen CPUs with workers that are running.

    `measure_scale` sleeps for the seconds that it is given. With `root`, a CPU that comes online counts as missed.
    """
    left_out = dict(selection.left_out)
    left_out.update({cpu: FORBIDDEN for cpu in selection.chosen if not workers.can_use(cpu)})
    usable = [cpu for cpu in selection.chosen if cpu not in left_out]
    if not usable:
        return inconclusive_result(f"No CPU could be tested. {why_untested(left_out)}", left_out)

    # The hub takes part in every visit, so it must not be starved. The CPU that runs this process is not.
    here = workers.libc.current_cpu()
    hub = here if here in usable else usable[0]
    gap_s = workers.pace.drift_gap_s
    partners = [cpu for cpu in usable if cpu != hub] or [hub]  # a hub with no partner visits itself
    schedule = VisitSchedule(workers, hub, partners, deadline, gap_s)
    try:
        scale = schedule.run(measure_scale, meanwhile)
    except Unmeasurable as error:
        warps = schedule.warps
        if isinstance(error, TscDidNotAdvance):
            warps += 1
        if not warps:
            raise
        return failure_of_unknown_size(warps, str(error), [*usable, *left_out])

    left_out.update(dict.fromkeys(schedule.lost, FORBIDDEN))
    if root:
        left_out.update(dict.fromkeys(online_cpus(root) - {*usable, *left_out}, TOO_LITTLE_EVIDENCE))
    result = judge(hub, schedule.visits, left_out, scale, gap_s)
    if schedule.interruption and result.verdict == "inconclusive":
        return result._replace(reason=f"{schedule.interruption} {result.reason}")
    return result


class VisitSchedule:
    """Visits CPUs until each is covered, a warp has been seen, or time is up."""

    def __init__(
        self, workers: Workers, hub: int, cpus: Sequence[int], deadline: float, gap_s: float = DRIFT_GAP_S
    ) -> None:
        self.visits: Dict[int, List[Visit]] = {cpu: [] for cpu in cpus}
        self.lost: Set[int] = set()
        self.interruption: Optional[str] = None
        self._workers = workers
        self._hub = hub
        self._deadline = deadline
        self._gap_s = gap_s

    @property
    def warps(self) -> int:
        return sum(visit.warps for seen in self.visits.values() for visit in seen)

    def run(self, measure_scale: Callable[[float], Scale], meanwhile: Optional[Callable[[], object]] = None) -> Scale:
        """Makes the visits, and returns the scale that was measured between their first two rounds."""
        self._visit_each(list(self.visits), FIRST_VISIT_S)
        pause_s = self._gap_s
        if meanwhile:
            started = time.monotonic()
            meanwhile()
            spent_s = max(0.0, time.monotonic() - started)
            self._deadline += spent_s
            pause_s = max(0.0, pause_s - spent_s)
        scale = measure_scale(pause_s)  # this pause also lets a drift grow
        if self._gap_s:  # the second round runs even after a warp, since it distinguishes a fixed offset from a drift
            self._visit_each(list(self.visits), FIRST_VISIT_S)

        seconds = FIRST_VISIT_S
        while self._may_continue() and not self.warps:
            missed = (cpu for cpu, visits in self.visits.items() if not is_covered(visits, scale, self._gap_s))
            uncovered = [cpu for cpu in missed if cpu not in self.lost]
            if not uncovered:
                break
            seconds = min(2 * seconds, LONGEST_VISIT_S)
            time.sleep(DRIFT_GAP_S)
            self._visit_each(uncovered, seconds)
        return scale

    def _may_continue(self) -> bool:
        return self.interruption is None and time.monotonic() < self._deadline

    def _visit_each(self, cpus: Sequence[int], seconds: float) -> None:
        """Visits each CPU for up to `seconds`. The outcome goes into `visits`, `lost` or `interruption`."""
        for cpu in cpus:
            if not self._may_continue():
                return
            try:
                visit = self._workers.visit(
                    self._hub, None if cpu == self._hub else cpu, min(seconds, self._deadline - time.monotonic())
                )
            except Unmeasurable as error:  # the warps that were seen so far still count
                self.interruption = str(error)
                return
            if visit is None:
                self.lost.add(cpu)
            else:
                self.visits[cpu].append(visit)
