"""The number that a command prints is read rightly, or refused."""

import pytest
from ansible_collections.timekeeping.linux.plugins.module_utils._compare.figure import FigureReader
from ansible_collections.timekeeping.linux.plugins.module_utils._errors import TimekeepingError


@pytest.mark.parametrize(
    ("output", "pattern", "value"),
    [
        ("run 1 of 2: 4,600.5 a second\n", None, 4600.5),
        ("Done: 4000.\r\n", None, 4000),
        ("\x1b[1m4000\x1b[22m\n", None, 4000),
        ("12.1k", None, 12_100),
        ("Requests/sec: 1.5M\n", r"sec: (\S+)", 1.5e6),
        ("Requests/sec: 12.1k\n", r"sec: ([0-9.]+)", 12_100),
        ("took .5s", None, 0.5),
        ("1.2e-3", None, 0.0012),
        ("GET,4000,50\n", r"GET,(\d+),", 4000),
        ("10% 20% \r40817.90 requests per second, p50=0.3", r"([0-9.]+) requests", 40817.9),
    ],
)
def test_a_number_is_read_as_it_is_meant(output, pattern, value):
    assert FigureReader("bench", pattern).read(output) == pytest.approx(value)


@pytest.mark.parametrize(
    ("output", "pattern", "named"),
    [
        ("4000,50", None, "4000,50"),
        ("0,500", None, "0,500"),
        ("4.000,50", None, "4.000,50"),
        ("4 000", None, "4 000"),
        ("4'000", None, "4'000"),
        ("elapsed 1:05.2", None, "1:05.2"),
        ("4,600.5 requests", r"([0-9.]+) requests", "4,600.5"),
        ("rate 4000,50", r"rate (\d+)", "4000,50"),
    ],
)
def test_text_that_could_mean_two_numbers_is_named(output, pattern, named):
    with pytest.raises(TimekeepingError, match=named):
        FigureReader("bench", pattern).read(output)


def test_a_unit_that_changes_between_runs_is_refused_and_a_multiplier_is_not():
    reader = FigureReader("bench", None)
    assert (reader.read("980"), reader.read("1.1k")) == (980, 1100)
    reader = FigureReader("bench", None)
    reader.read("980ms")
    with pytest.raises(TimekeepingError, match="another unit"):
        reader.read("1.1s")
