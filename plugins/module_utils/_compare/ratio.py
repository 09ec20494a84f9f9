"""Computes the ratio of a command's results on two clocksources, from pairs of runs. It does not touch the host."""

import math
import random
import statistics
from typing import Iterator, NamedTuple, Optional, Sequence, Tuple

LEAST_PAIRS = 6
SAME_WITHIN = 0.02
_Z = 1.959964  # of the normal distribution, for 95%


class Ratio(NamedTuple):
    verdict: str  # faster, slower, no_difference or inconclusive
    ratio: Optional[float]
    low: Optional[float]
    high: Optional[float]
    pairs: int


def other_goes_first(chance: random.Random) -> Iterator[bool]:
    """Yields, for each pair of runs, whether the other clocksource goes first.

    The order is random, but each clocksource goes first once in every two pairs. A steady drift then cancels out,
    wherever the budget ends.
    """
    while True:
        yield from chance.sample([False, True], 2)


def judge(pairs: Sequence[Tuple[float, float]], higher_is_better: bool) -> Ratio:
    """Returns the geometric mean of the pairs' ratios, with its 95% confidence interval and a verdict.

    Each pair holds the figure on the current clocksource, and then the figure on the other.
    """
    if len(pairs) < LEAST_PAIRS:
        return Ratio("inconclusive", ratio=None, low=None, high=None, pairs=len(pairs))
    logs = [math.log(other) - math.log(current) for current, other in pairs]
    mean = statistics.mean(logs)
    margin = student_t(len(logs) - 1) * statistics.stdev(logs) / math.sqrt(len(logs))
    # math.exp overflows a little above 700.
    ratio, low, high = (math.exp(min(value, 700)) for value in (mean, mean - margin, mean + margin))
    if low >= 1 - SAME_WITHIN and high <= 1 + SAME_WITHIN:
        verdict = "no_difference"
    elif low <= 1 <= high or abs(ratio - 1) <= SAME_WITHIN:
        verdict = "inconclusive"
    else:
        verdict = "faster" if (ratio > 1) == higher_is_better else "slower"
    ratio, low, high = (float(f"{value:.4g}") for value in (ratio, low, high))
    return Ratio(verdict, ratio, low, high, len(pairs))


def student_t(degrees: int) -> float:
    """Returns Student's t for a 95% confidence interval, with these degrees of freedom.

    It uses Fisher's expansion, since `statistics` has no such function. From 5 degrees on, it is right to 0.01.
    """
    terms = (
        (_Z**3 + _Z) / 4,
        (5 * _Z**5 + 16 * _Z**3 + 3 * _Z) / 96,
        (3 * _Z**7 + 19 * _Z**5 + 17 * _Z**3 - 15 * _Z) / 384,
    )
    return _Z + sum(term / float(degrees**power) for power, term in enumerate(terms, 1))
