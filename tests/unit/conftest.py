import itertools
import os

import pytest

from tests.support.hosts import info
from tests.support.simulator.host import SimulatedHost


@pytest.fixture
def new_host(tmp_path, monkeypatch):
    """Makes simulated hosts. None of them loses power, so nothing needs to reach the disk."""
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)
    numbers = itertools.count()
    return lambda **traits: SimulatedHost.create(tmp_path / str(next(numbers)), **traits)


@pytest.fixture
def explain(tmp_path):
    """The diagnosis of a text with these lines."""

    def answer(*lines):
        (tmp_path / "paste").write_text("\n".join(lines))
        return info(None, tmp_path / "paste")

    return answer
