import itertools
import os

import pytest

from tests.support.simulator.host import SimulatedHost


@pytest.fixture
def new_host(tmp_path, monkeypatch):
    """Makes simulated hosts. None of them loses power, so nothing needs to reach the disk."""
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)
    numbers = itertools.count()
    return lambda **traits: SimulatedHost.create(tmp_path / str(next(numbers)), **traits)
