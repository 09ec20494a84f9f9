import statistics

from ansible_collections.timekeeping.linux.plugins.module_utils._measure.timing import median
from hypothesis import given, settings, strategies


@settings(derandomize=True, database=None, deadline=None)
@given(strategies.lists(strategies.floats(-1e12, 1e12), min_size=1))
def test_it_is_the_standard_librarys(values):
    assert median(values) == statistics.median(values)
