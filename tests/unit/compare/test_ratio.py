"""The interval and the verdict of a comparison, on made-up series."""

import math
import random

import pytest
from ansible_collections.timekeeping.linux.plugins.module_utils._compare.ratio import judge, other_goes_first, student_t

TRIALS = 1000
# Each gives the logarithm by which the n-th run is off.
NOISES = {
    "plain": lambda chance, n: chance.gauss(0, 0.1),
    "drifting": lambda chance, n: chance.gauss(0, 0.03) + 0.02 * n,
    "warming up": lambda chance, n: chance.gauss(0, 0.03) + math.exp(-n / 3),
    "every other run": lambda chance, n: chance.gauss(0, 0.03) + 0.2 * (n % 2),
    "a slow wave": lambda chance, n: chance.gauss(0, 0.05) + 0.3 * math.sin(n / 5),
    "stalls": lambda chance, n: chance.gauss(0, 0.03) + (chance.random() < 0.1) * chance.expovariate(1),
}


def trial(chance, noise, ratio, count):
    pairs = []
    for n, other_first in zip(range(count), other_goes_first(chance), strict=False):
        current, other = (noise(chance, 2 * n + (is_other != other_first)) for is_other in (False, True))
        pairs.append((math.exp(current), ratio * math.exp(other)))
    return judge(pairs, higher_is_better=False)


@pytest.mark.parametrize("noise", NOISES)
@pytest.mark.parametrize("count", [6, 30])
def test_the_interval_covers_the_true_ratio_and_equal_sources_are_seldom_called_different(noise, count):
    chance = random.Random(f"{noise} {count}")
    covered = sum(
        found.low <= 0.8 <= found.high for found in (trial(chance, NOISES[noise], 0.8, count) for __ in range(TRIALS))
    )
    different = sum(trial(chance, NOISES[noise], 1, count).verdict in ("faster", "slower") for __ in range(TRIALS))
    print(covered, different)
    assert (covered >= 0.93 * TRIALS, different <= 0.07 * TRIALS) == (True, True)


@pytest.mark.parametrize(
    ("ratio", "spread", "higher", "verdict"),
    [
        (0.5, 0.1, False, "faster"),
        (0.5, 0.1, True, "slower"),
        (1.1, 0.01, True, "faster"),
        (1.01, 0.001, True, "no_difference"),
        (1, 0, False, "no_difference"),
        (1.018, 0.01, False, "inconclusive"),
        (1.05, 0.3, False, "inconclusive"),
    ],
)
def test_verdicts(ratio, spread, higher, verdict):
    found = judge([(1, ratio * math.exp(sign * spread)) for sign in (1, -1) * 5], higher)
    assert (found.verdict, found.ratio, found.pairs) == (verdict, ratio, 10)


def test_too_few_pairs_give_no_figure():
    assert judge([(2, 1)] * 5, False) == ("inconclusive", None, None, None, 5)


@pytest.mark.parametrize(("degrees", "tabled"), [(5, 2.571), (10, 2.228), (29, 2.045), (120, 1.980)])
def test_students_t(degrees, tabled):
    assert student_t(degrees) == pytest.approx(tabled, abs=0.01)
