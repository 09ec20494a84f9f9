"""The warp test that a source must pass after the guard has switched to it."""

from typing import Sequence

from .._errors import TimekeepingError
from .._measure.warp.cpus import isolated_cpus, online_cpus
from .host import GuardedHost


class Inconclusive(TimekeepingError):
    """A test was inconclusive, so a later round may try again."""


def require_clock_passes(host: GuardedHost, cpus: Sequence[int] = ()) -> None:
    """Tests `cpus`, or by default every CPU that is not isolated."""
    wanted = sorted(cpus or online_cpus(host.root) - isolated_cpus(host.root))
    test = host.warp_test("clock", wanted or None)
    if test.verdict == "fail":
        raise TimekeepingError(f"It failed the warp test. {test.reason}")
    if test.verdict != "pass" and not (wanted and set(wanted).issubset(test.cpus_tested or ())):
        raise Inconclusive(f"The warp test was inconclusive. {test.reason}")
