"""The fleet's slow hosts and CPU cores, totalled by service, by inventory group and by the user's variables."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from .host import ReportHost

PROGRAM = "program"
NOT_SET = "(not set)"
NOT_RECORDED = "(not recorded)"  # a host of a merged report that was not asked for the variable


@dataclass
class Total:
    value: str
    hosts: int = 0
    slow: int = 0
    wrong: int = 0
    callers_counted: int = 0
    cpu_cores: float | None = None  # None: counted on none of its hosts


@dataclass
class Breakdown:
    by: str  # service, group or variable; or program, for those that bypass the vDSO on fast hosts
    variable: str | None
    totals: list[Total]  # the costliest first

    @property
    def title(self) -> str:
        return self.variable or self.by

    @property
    def affected(self) -> list[Total]:
        """The totals that count a slow or wrong host. No program's total does, since only fast hosts list programs."""
        return [total for total in self.totals if self.by != PROGRAM and (total.slow or total.wrong)]


def breakdowns(hosts: Sequence[ReportHost]) -> list[Breakdown]:
    found = [
        Breakdown("service", None, _totals(hosts, lambda host: host.services)),
        Breakdown("group", None, _totals(hosts, lambda host: dict.fromkeys(host.groups, host.slow_cores))),
        *(Breakdown("variable", name, _totals(hosts, partial(_share, name))) for name in variable_names(hosts)),
        Breakdown(PROGRAM, None, _totals(hosts, lambda host: host.bypassers)),
    ]
    return [breakdown for breakdown in found if breakdown.totals]


def variable_names(hosts: Iterable[ReportHost]) -> list[str]:
    return list({name: None for host in hosts for name in host.variables})


def value_of(variable: str, host: ReportHost) -> str:
    return host.variables.get(variable, NOT_RECORDED) or NOT_SET


def _share(variable: str, host: ReportHost) -> dict[str, float | None]:
    """Returns the host's value of `variable`, mapped to the CPU cores that the host adds to that value's total."""
    return {value_of(variable, host): host.slow_cores}


def _totals(hosts: Iterable[ReportHost], shares_of: Callable[[ReportHost], Mapping[str, float | None]]) -> list[Total]:
    """Returns a total for each value, the costliest first.

    `shares_of` maps each of a host's values to the cores that count towards it.
    """
    totals: dict[str, Total] = {}
    for host in hosts:
        for value, cores in shares_of(host).items():
            if value not in totals:
                totals[value] = Total(value)
            total = totals[value]
            total.hosts += 1
            total.slow += host.speed == "slow"
            total.wrong += host.state == "wrong"
            if cores is not None:
                total.callers_counted += 1
                total.cpu_cores = round((total.cpu_cores or 0) + cores, 6)
    return sorted(totals.values(), key=lambda total: (-(total.cpu_cores or 0), -total.wrong, -total.slow, total.value))
