"""Finds what slow or wrong hosts have in common, such as one hypervisor, where chance would not explain it."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ...module_utils._display.text import count, printable
from .host import ReportHost

LEAST_HOSTS = 3
LEAST_RATIO = 3  # of the share under the value to the share among the other hosts
FALSE_ALARM_RATE = 0.01  # for all the values of a report together, for each of slow and wrong
SAME_HOSTS = 0.9  # a value is left out if a clearer one holds this share of its affected hosts
MOST_REPORTED = 5

Key = tuple[str, str | None, str]  # by, variable, value


@dataclass
class Concentration:
    state: str  # slow or wrong
    by: str  # variable, hypervisor, group or kernel
    variable: str | None
    value: str
    affected: int
    hosts: int
    other_affected: int
    other_hosts: int

    @property
    def sentence(self) -> str:
        what = "Time is wrong" if self.state == "wrong" else "Reads are slow"
        where = "in group" if self.by == "group" else f"with {self.variable or self.by}"
        return printable(
            f"{what} on {self.affected:,} of {count(self.hosts)} {where} {self.value}, "
            f"and on {self.other_affected:,} of the other {self.other_hosts:,}."
        )


def find_concentrations(hosts: Sequence[ReportHost]) -> list[Concentration]:
    """Returns the concentrations of wrong time and then those of slow reads, the clearest first.

    Hosts with no verdict are left out of the counts.
    """
    by_time = [host for host in hosts if host.time in ("ok", "wrong")]
    by_speed = [host for host in hosts if host.speed in ("fast", "slow")]
    return [
        *_concentrations_among(by_time, "wrong", {host.name for host in by_time if host.state == "wrong"}),
        *_concentrations_among(by_speed, "slow", {host.name for host in by_speed if host.speed == "slow"}),
    ]


def _concentrations_among(hosts: Sequence[ReportHost], state: str, affected: set[str]) -> list[Concentration]:
    """Returns the clearest concentrations of the `affected` hosts among `hosts`."""
    if not affected:
        return []
    members: dict[Key, list[str]] = defaultdict(list)
    for host in hosts:
        for key in _keys(host):
            members[key].append(host.name)

    candidates = []
    for key, names in members.items():
        affected_members = affected.intersection(names)
        concentration = Concentration(
            state,
            *key,
            len(affected_members),
            len(names),
            len(affected) - len(affected_members),
            len(hosts) - len(names),
        )
        if not _is_disproportionate(concentration):
            continue
        log_chance = _log_chance(concentration)
        # Each value is one more chance of a false alarm, so the rate is divided among them.
        if log_chance < math.log(FALSE_ALARM_RATE / len(members)):
            candidates.append((log_chance, concentration, affected_members))

    reported: list[tuple[Concentration, set[str]]] = []
    for __, concentration, affected_members in sorted(candidates, key=lambda candidate: candidate[0]):
        is_new = all(len(affected_members & earlier) < SAME_HOSTS * len(affected_members) for __, earlier in reported)
        if is_new and len(reported) < MOST_REPORTED:
            reported.append((concentration, affected_members))
    return [concentration for concentration, __ in reported]


def _keys(host: ReportHost) -> Iterator[Key]:
    """Yields each value that a host can share with others.

    The order matters: of two values with the same hosts, only the first is reported.
    """
    yield from (("variable", name, value) for name, value in host.variables.items() if value)
    if host.platform.hypervisor:
        yield "hypervisor", None, host.platform.hypervisor
    yield from (("group", None, group) for group in host.groups)
    if host.platform.kernel:
        yield "kernel", None, host.platform.kernel


def _is_disproportionate(found: Concentration) -> bool:
    """Returns whether enough hosts with the value are affected, at LEAST_RATIO times the others' share or more."""
    if found.affected < LEAST_HOSTS or not found.other_hosts:
        return False
    return found.affected * found.other_hosts >= LEAST_RATIO * found.other_affected * found.hosts


def _log_chance(found: Concentration) -> float:
    """Returns the log of the probability that at least this many affected hosts share the value by chance.

    This is Fisher's exact test, one-sided.
    """
    affected = found.affected + found.other_affected
    ways = [
        _log_choose(found.hosts, inside) + _log_choose(found.other_hosts, affected - inside)
        for inside in range(found.affected, min(found.hosts, affected) + 1)
    ]
    most = max(ways)  # factored out of the sum, so that exp cannot overflow
    log_sum = most + math.log(sum(math.exp(way - most) for way in ways))
    return log_sum - _log_choose(found.hosts + found.other_hosts, affected)


def _log_choose(items: int, chosen: int) -> float:
    """Returns the natural log of the binomial coefficient: the number of ways to pick `chosen` of `items`."""
    return math.lgamma(items + 1) - math.lgamma(chosen + 1) - math.lgamma(items - chosen + 1)
