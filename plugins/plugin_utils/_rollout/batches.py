"""Who goes when: a canary for each cohort, then growing batches."""

import math
import re
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

from ...module_utils._errors import TimekeepingError


class Size(NamedTuple):
    amount: float
    percent: bool

    def of(self, hosts: int) -> int:
        return max(1, math.floor(hosts * self.amount / 100)) if self.percent else int(self.amount)


def parse_sizes(value: Any) -> list[Size]:
    """A list, one size, or the text that `-e clocksource_batches=1,10%` gives."""
    items = value if isinstance(value, list) else str(value).strip("[] ").split(",")
    sizes = [_parse_size(str(item).strip("\"' ")) for item in items]
    if not sizes or None in sizes:
        raise TimekeepingError(
            f"clocksource_batches is {value!r}. It must list batch sizes, each a whole number of hosts from 1, or a "
            'percentage above 0 and up to 100, such as [1, "5%", "25%"].',
            "bad_variables",
        )
    return [size for size in sizes if size]


def _parse_size(text: str) -> Size | None:
    if re.fullmatch(r"[0-9]{1,9}", text) and int(text) > 0:
        return Size(int(text), False)
    if re.fullmatch(r"[0-9]+(\.[0-9]+)?%", text) and 0 < float(text[:-1]) <= 100:
        return Size(float(text[:-1]), True)
    return None


def make_batches(
    cohorts: Mapping[str, str], sizes: Sequence[Size], interrupted: Collection[str] = ()
) -> list[list[str]]:
    """`cohorts` gives each host that will change its cohort, in inventory order. The last size repeats.

    Hosts with an interrupted change go first, since they may still be out of service.
    """
    counts = [size.of(len(cohorts)) for size in sizes]
    first = [host for host in cohorts if host in interrupted]
    cohorts = {host: cohort for host, cohort in cohorts.items() if host not in interrupted}
    first_of_each: dict[str, str] = {}
    for host, cohort in cohorts.items():
        first_of_each.setdefault(cohort, host)
    canaries = list(first_of_each.values())
    rest = [host for host, cohort in cohorts.items() if first_of_each[cohort] != host]
    # Canaries too keep to the first size: whoever asks for one host at a time may have a quorum to keep.
    return _split(first, counts[:1]) + _split(canaries, counts[:1]) + _split(rest, counts)


def _split(hosts: list[str], counts: Sequence[int]) -> list[list[str]]:
    batches: list[list[str]] = []
    start = 0
    while start < len(hosts):
        count = counts[min(len(batches), len(counts) - 1)]
        batches.append(hosts[start : start + count])
        start += count
    return batches
