"""Finds a CPU whose clock is far off, at a small part of the warp test's cost. Nothing here touches the host.

One process moves from CPU to CPU, and reads the clock on each. If a CPU is off by more than a move takes, time steps
back on entering it or on leaving it. That is only a suspicion, for the warp test to confirm.
"""

from typing import Callable, List, NamedTuple, Optional, Sequence, Set

LONGEST_MOVE_S = 0.001  # a slower move could hide a skew of this size
RETRIES = 2

# Takes a route, and returns the clock's reading on each of its CPUs, or None where the process did not get there.
Walk = Callable[[Sequence[int]], Sequence[Optional[float]]]


class Sweep(NamedTuple):
    suspects: List[int]  # time stepped back on a move between two of these
    uncovered: List[int]  # no move to and from these was quick enough to show a skew


def sweep(cpus: Sequence[int], walk: Walk) -> Sweep:
    """Visits each CPU, and returns the suspects and the CPUs that were not covered.

    The first of `cpus` should not be a busy one, since each retry returns to it.
    """
    if len(cpus) < 2:
        return Sweep(suspects=[], uncovered=[])
    home = cpus[0]
    route = [*cpus, home]
    uncovered = set(cpus[1:])
    suspects = set()
    for __ in range(1 + RETRIES):
        readings = walk(route)
        moves = [_seconds_between(earlier, later) for earlier, later in zip(readings, readings[1:])]
        suspects = _ends_of_backward_moves(route, moves)
        is_quick = [move is not None and 0 <= move < LONGEST_MOVE_S for move in moves]
        for cpu, entered_quickly, left_quickly in zip(route[1:], is_quick, is_quick[1:]):
            if entered_quickly and left_quickly:
                uncovered.discard(cpu)
        if suspects or not uncovered:
            break
        # Each uncovered CPU is now compared with the first CPU, since its neighbours may be off by the same amount.
        route = [home]
        for cpu in cpus:
            if cpu in uncovered:
                route += [cpu, home]
    return Sweep(sorted(suspects), sorted(uncovered))


def _seconds_between(earlier: Optional[float], later: Optional[float]) -> Optional[float]:
    return None if earlier is None or later is None else later - earlier


def _ends_of_backward_moves(route: Sequence[int], moves: Sequence[Optional[float]]) -> Set[int]:
    """Returns the CPUs at both ends of each move during which time stepped back."""
    return {
        cpu for index, move in enumerate(moves) if move is not None and move < 0 for cpu in route[index : index + 2]
    }
