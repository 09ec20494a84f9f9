"""What the warp test saw, and the verdict that follows. Nothing here touches the host."""

from typing import Dict, Iterable, List, NamedTuple, Optional, Sequence, Set, Tuple

from ..._display.text import count
from ..._host.records import Warp, WarpResult
from .cpus import FORBIDDEN, NOT_CHOSEN, RESERVED, TOO_LITTLE_EVIDENCE, format_cpu_list
from .source import Scale

# Two threads that merely take turns on one CPU see no warp either. So a visit counts only with this many hand-offs,
# and only if its fastest was about as fast as a cache line between sockets, plus the reads around it.
LEAST_HANDOFFS = 1000
TIGHT_NS = 2000
TIGHT_READS = 3
# The pause between the two visits that a CPU needs. In this time, a drift of 2 ppm exceeds a typical offset bound.
DRIFT_GAP_S = 0.05

_WHY_UNTESTED = {
    NOT_CHOSEN: "left out by the cpus option",
    RESERVED: "isolated (isolcpus or nohz_full), or outside this process's affinity; set include_isolated to test them",
    FORBIDDEN: "outside this process's cpuset, or taken offline; run the test where every CPU is allowed",
    TOO_LITTLE_EVIDENCE: "too few fast hand-offs, as on a starved host; try again, or with a longer duration",
}


class Tally(NamedTuple):
    """What one worker counted during a visit, in ticks. It matches struct tk_tally."""

    handoffs: int
    warps: int
    least_lead: int
    own_warps: int
    least_own_step: int

    def joined(self, other: "Tally") -> "Tally":
        return Tally(
            self.handoffs + other.handoffs,
            self.warps + other.warps,
            min(self.least_lead, other.least_lead),
            self.own_warps + other.own_warps,
            min(self.least_own_step, other.least_own_step),
        )


class Visit(NamedTuple):
    """One exchange between the hub and a CPU. A hub with no partner visits itself, and has one tally."""

    cpu: int
    started_s: float
    tallies: Sequence[Tally]  # the hub's, then the CPU's
    stayed: bool  # each side was still where it had been pinned

    @property
    def handoffs(self) -> int:
        return sum(tally.handoffs for tally in self.tallies)

    @property
    def warps(self) -> int:
        return sum(tally.warps + tally.own_warps for tally in self.tallies)

    @property
    def offsets(self) -> Tuple[int, int]:
        """Returns the least and the most ticks by which the CPU can be ahead of the hub."""
        if len(self.tallies) == 1:
            return 0, 0
        return -self.tallies[0].least_lead, self.tallies[1].least_lead

    def joined(self, later: "Visit") -> "Visit":
        tallies = [mine.joined(other) for mine, other in zip(self.tallies, later.tallies)]
        return self._replace(tallies=tallies, stayed=self.stayed and later.stayed)


def inconclusive_result(reason: str, online: Iterable[int]) -> WarpResult:
    return WarpResult(
        "inconclusive",
        reason,
        warps=0,
        max_warp_ns=0.0,
        offset_bound_ns=None,
        handoffs=0,
        cpus_tested=[],
        cpus_untested=sorted(online),
        warped_pairs=[],
    )


def failure_of_unknown_size(warps: int, why: str, online: Iterable[int]) -> WarpResult:
    """Returns a failed result for warps whose ticks cannot be converted to nanoseconds."""
    reason = f"Time stood still or ran backwards, by an amount that could not be measured. {why}"
    return WarpResult(
        "fail",
        reason,
        warps,
        max_warp_ns=None,
        offset_bound_ns=None,
        handoffs=0,
        cpus_tested=[],
        cpus_untested=sorted(online),
        warped_pairs=[],
    )


def is_conclusive(visit: Visit, scale: Scale) -> bool:
    """Returns whether the visit had enough fast hand-offs to show an offset that matters."""
    if not visit.stayed or visit.handoffs < LEAST_HANDOFFS:
        return False
    lowest, highest = visit.offsets
    read_ns = max(0, min(tally.least_own_step for tally in visit.tallies)) * scale.ns_per_tick
    return (highest - lowest) / 2 * scale.ns_per_tick <= TIGHT_NS + TIGHT_READS * read_ns


def is_covered(visits: Sequence[Visit], scale: Scale, gap_s: float = DRIFT_GAP_S) -> bool:
    """Returns whether a CPU had conclusive visits at least `gap_s` apart, so that a drift would have shown."""
    times = [visit.started_s for visit in visits if is_conclusive(visit, scale)]
    return bool(times) and max(times) - min(times) >= gap_s


def judge(
    hub: int, visits: Dict[int, List[Visit]], left_out: Dict[int, str], scale: Scale, gap_s: float = DRIFT_GAP_S
) -> WarpResult:
    """Returns the warp test's result for these visits.

    `visits` has an entry for each CPU that was to be visited. `left_out` has all other CPUs except the hub.
    """
    warped = [
        _describe_warp(hub, cpu, seen, scale)
        for cpu, seen in sorted(visits.items())
        if any(visit.warps for visit in seen)
    ]
    tested = {cpu for cpu, seen in visits.items() if is_covered(seen, scale, gap_s)} | {warp.cpu for warp in warped}
    if tested:
        tested.add(hub)
    untested = {cpu: left_out.get(cpu, TOO_LITTLE_EVIDENCE) for cpu in {hub, *visits, *left_out} - tested}
    bound_ns = _offset_bound_ns(hub, visits, tested, scale)

    if warped:
        verdict = "fail"
        reason = _why_failed(warped)
    elif untested:
        verdict = "inconclusive"
        reason = f"No warp was seen, but not every CPU was tested. {why_untested(untested)}"
    elif len(tested) == 1:
        verdict = "pass"
        reason = f"CPU {hub} is the only one online, and never ran backwards against itself."
    else:
        verdict = "pass"
        reason = f"No warp on CPUs {format_cpu_list(tested)}: any two agree to within {bound_ns:,.0f} ns."
    all_visits = [visit for seen in visits.values() for visit in seen]
    return WarpResult(
        verdict=verdict,
        reason=reason,
        warps=sum(visit.warps for visit in all_visits),
        max_warp_ns=max((warp.max_warp_ns for warp in warped), default=0.0),
        offset_bound_ns=bound_ns,
        handoffs=sum(visit.handoffs for visit in all_visits),
        cpus_tested=sorted(tested),
        cpus_untested=sorted(untested),
        warped_pairs=warped,
        tsc_khz=None if scale.error_ppm is None else round(1e6 / scale.ns_per_tick, 1),
        tsc_khz_error_ppm=None if scale.error_ppm is None else round(scale.error_ppm, 1),
        cpus_reserved=sorted(cpu for cpu in untested if untested[cpu] == RESERVED),
    )


def why_untested(untested: Dict[int, str]) -> str:
    sentences = []
    for cause, explanation in _WHY_UNTESTED.items():
        cpus = [cpu for cpu in untested if untested[cpu] == cause]
        if cpus:
            sentences.append(f"{'CPUs' if len(cpus) > 1 else 'CPU'} {format_cpu_list(cpus)}: {explanation}.")
    return " ".join(sentences)


def _in_ns(ticks: float, scale: Scale) -> float:
    return round(ticks * scale.ns_per_tick, 1)


def _offset_bound_ns(hub: int, visits: Dict[int, List[Visit]], tested: Set[int], scale: Scale) -> Optional[float]:
    """Returns the most that any two tested CPUs can differ, or None. Two partners of the hub are two hops apart."""
    ranges = [(0, 0)]
    for cpu in tested - {hub}:
        ends = [end for visit in visits[cpu] if is_conclusive(visit, scale) for end in visit.offsets]
        if not ends:
            return None
        ranges.append((min(ends), max(ends)))
    if len(ranges) == 1:
        return 0.0 if tested else None
    # To find how far one CPU may be ahead of another, each is compared with the lowest of the others.
    ranges.sort()
    lowest, second_lowest = ranges[0][0], ranges[1][0]
    widest = max(ranges[0][1] - second_lowest, *(highest - lowest for __, highest in ranges[1:]))
    return max(_in_ns(widest, scale), scale.step_ns)


def _describe_warp(hub: int, cpu: int, visits: Sequence[Visit], scale: Scale) -> Warp:
    tallies = [(owner, tally) for visit in visits for owner, tally in zip((hub, cpu), visit.tallies)]
    worst = -min(min(tally.least_lead, tally.least_own_step) for __, tally in tallies)
    offsets = [visit.offsets for visit in visits if visit.stayed]
    # The offset drifts if no single value fits every hand-off.
    drifting = bool(offsets) and max(lowest for lowest, __ in offsets) > min(highest for __, highest in offsets)
    conclusive = [visit for visit in visits if is_conclusive(visit, scale)]
    return Warp(
        cpu=cpu,
        peer=hub,
        warps=sum(visit.warps for visit in visits),
        max_warp_ns=_in_ns(worst, scale),
        offset_ns=_in_ns(sum(conclusive[-1].offsets) / 2, scale) if conclusive and cpu != hub else None,
        drifting=drifting,
        runs_backwards=sorted({owner for owner, tally in tallies if tally.own_warps}),
    )


def _why_failed(warped: Sequence[Warp]) -> str:
    worst = max(warped, key=lambda warp: warp.max_warp_ns)
    times = count(sum(warp.warps for warp in warped), "time")
    sentences = [f"Time stepped backwards {times}, by up to {worst.max_warp_ns:,.0f} ns."]
    if worst.runs_backwards:
        sentences.append(f"CPU {format_cpu_list(worst.runs_backwards)} ran backwards against itself.")
    elif worst.drifting:
        sentences.append(f"The offset between CPU {worst.cpu} and CPU {worst.peer} changed during the test.")
    elif worst.offset_ns is not None:
        side = "ahead of" if worst.offset_ns > 0 else "behind"
        sentences.append(f"CPU {worst.cpu} is about {abs(worst.offset_ns):,.0f} ns {side} CPU {worst.peer}.")
    else:
        sentences.append(f"CPU {worst.cpu} disagrees with CPU {worst.peer}.")
    if len(warped) > 1:
        sentences.append(f"Warps were seen between CPU {worst.peer} and CPUs {format_cpu_list(w.cpu for w in warped)}.")
    return " ".join(sentences)
