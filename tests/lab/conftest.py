"""The fixture that hands out guests."""

import os

import pytest

from tests.lab.lab import temporary_lab
from tests.lab.tools import missing_tools


@pytest.fixture
def lab():
    """`lab.start(name)` gives a guest. All of them end with the test, even if pytest is killed."""
    if missing_tools():
        pytest.skip(f"the lab needs {', '.join(missing_tools())}: run scripts/install-system")
    if os.geteuid() != 0:
        pytest.skip("the lab needs root to build its image")
    with temporary_lab() as guests:
        try:
            yield guests
        finally:
            for name, guest in guests.guests.items():
                print(f"Console of {name}:\n{guest.report()}")  # pytest shows it if the test failed
