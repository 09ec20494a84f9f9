"""A scenario is repeated for a guest that froze, and for nothing else."""

from unittest import mock

import pytest

from tests.lab.errors import GuestLost, LabError
from tests.lab.lab import Lab


@pytest.mark.parametrize(
    ("endings", "answers", "runs", "raised"),
    [
        ([GuestLost(), None], True, 2, None),
        ([AssertionError(), None], False, 2, None),
        ([AssertionError()], True, 1, AssertionError),
        ([LabError()], True, 1, LabError),
        ([GuestLost()] * 9, True, 3, GuestLost),
    ],
)
def test_only_a_lost_guest_is_tried_again(tmp_path, endings, answers, runs, raised):
    lab, scenario, ended_with = Lab(tmp_path), mock.Mock(side_effect=endings), None
    lab.start = mock.Mock(return_value=mock.Mock(ssh=mock.Mock(side_effect=None if answers else GuestLost())))
    try:
        lab.run_unless_frozen("inner", "kvm-clock", scenario)
    except (AssertionError, LabError) as error:
        ended_with = type(error)
    assert (scenario.call_count, ended_with) == (runs, raised)
