"""Puts hosts into batches: first a canary for each cohort, then growing batches.

A cohort is a set of hosts with the same platform, cause and change. Its canary is the first of them to be changed.
"""

import math
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from decimal import Decimal
from typing import Any, NamedTuple

from ...module_utils._codes import Code
from ...module_utils._errors import TimekeepingError

Spread = Mapping[str, Collection[str]]  # each host's values of the variable in clocksource_spread_by


class Size(NamedTuple):
    """A batch size: a number of hosts, or a percentage of them."""

    amount: float
    percent: bool

    def of(self, hosts: int) -> int:
        """Returns the size as a number of hosts, for a rollout that changes `hosts` hosts."""
        return max(1, math.floor(hosts * self.amount / 100)) if self.percent else int(self.amount)

    def __str__(self) -> str:
        amount = f"{Decimal(repr(self.amount)).normalize():f}"
        return f"{amount}%" if self.percent else amount


def parse_sizes(value: Any) -> list[Size]:
    """Returns the batch sizes from a list, one size, or the text that `-e clocksource_batches=1,10%` gives."""
    items = value if isinstance(value, list) else str(value).strip("[] ").split(",")
    sizes = [_parse_size(str(item).strip("\"' ")) for item in items]
    if not sizes or None in sizes:
        raise TimekeepingError(
            f"clocksource_batches is {value!r}. It must list batch sizes, each a whole number of hosts from 1, or a "
            'percentage above 0 and up to 100, such as [1, "5%", "25%"].',
            Code.BAD_VARIABLES,
        )
    return [size for size in sizes if size]


def _parse_size(text: str) -> Size | None:
    if re.fullmatch(r"[0-9]{1,9}", text) and int(text) > 0:
        return Size(int(text), percent=False)
    if re.fullmatch(r"[0-9]+(\.[0-9]+)?%", text) and 0 < float(text[:-1]) <= 100:
        return Size(float(text[:-1]), percent=True)
    return None


def make_batches(
    cohorts: Mapping[str, str], sizes: Sequence[Size], interrupted: Collection[str] = (), spread: Spread | None = None
) -> list[list[str]]:
    """Returns the batches of a new rollout.

    `cohorts` maps each host that will change to its cohort, in inventory order. The last of the `sizes` repeats. Hosts
    with an interrupted change go first, since they may still be out of service.
    """
    counts = [size.of(len(cohorts)) for size in sizes]
    spread = spread or {}
    interrupted_hosts = [host for host in cohorts if host in interrupted]
    canaries, rest = _canaries_and_rest([host for host in cohorts if host not in interrupted], cohorts, tried=set())
    # Batches of canaries are limited to the first size too: a user who asks for one host at a time may need a quorum.
    return (
        _split(interrupted_hosts, counts[:1], spread)
        + _split(canaries, counts[:1], spread)
        + _split(rest, counts, spread)
    )


def keep_batches(
    approved: Iterable[Sequence[str]], cohorts: Mapping[str, str], interrupted: Collection[str], spread: Spread
) -> list[list[str]]:
    """Returns an approved plan's batches, without the hosts that will not change now.

    Batches are never joined. A batch is divided if it has an interrupted host, if a cohort has lost its canary, or if
    today's values of clocksource_spread_by require it.
    """
    interrupted_batches = []
    other_batches = []
    tried: set[str] = set()
    for batch in approved:
        hosts = [host for host in batch if host in cohorts]
        interrupted_batches.append([host for host in hosts if host in interrupted])
        other_batches += _canaries_and_rest([host for host in hosts if host not in interrupted], cohorts, tried)
    return [part for hosts in interrupted_batches + other_batches for part in _split(hosts, [len(hosts)], spread)]


def _canaries_and_rest(hosts: Iterable[str], cohorts: Mapping[str, str], tried: set[str]) -> list[list[str]]:
    """Returns two lists: the first host of each cohort that has no canary yet, and the other hosts.

    `tried` holds the cohorts that have a canary. This function adds the cohorts of `hosts` to it.
    """
    canaries: list[str] = []
    rest: list[str] = []
    for host in hosts:
        if cohorts[host] in tried:
            rest.append(host)
        else:
            canaries.append(host)
        tried.add(cohorts[host])
    return [canaries, rest]


def _split(hosts: Iterable[str], counts: Sequence[int], spread: Spread) -> list[list[str]]:
    """Splits `hosts` into batches whose sizes are `counts`.

    Each host goes into the first batch that has room and comes after every batch that holds one of the host's `spread`
    values.
    """
    batches: list[list[str]] = []
    last_batch_with_value: dict[str, int] = {}
    first_with_room = 0

    def is_full(index: int) -> bool:
        return index < len(batches) and len(batches[index]) >= counts[min(index, len(counts) - 1)]

    for host in hosts:
        values = spread.get(host, ())
        index = max([first_with_room, *(last_batch_with_value.get(value, -1) + 1 for value in values)])
        while is_full(index):
            index += 1
        if index == len(batches):
            batches.append([])
        batches[index].append(host)
        last_batch_with_value.update(dict.fromkeys(values, index))
        while is_full(first_with_room):
            first_with_room += 1
    return batches
