"""The report: what every output is rendered from."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

from ...module_utils._display.card import verdict_line
from ...module_utils._display.text import cores, count
from .causes import Cause, group_by_cause, total_cores
from .changes import KINDS, compare
from .commands import Invocation
from .concentrations import Concentration, find_concentrations
from .host import STATES, Host, worst_first
from .records import Record
from .rollout import headline, outcome_rank, place_in_batches
from .savings import UNKNOWN, CoresChange, change_sentence, cores_change, plan_sentence, total_change
from .totals import Breakdown, breakdowns


@dataclass
class Baseline:
    path: str
    generated_at: str | None
    hosts: list[Host]


@dataclass
class Report:
    hosts: list[Host]
    generated_at: str
    invocation: Invocation
    rollout: Record | None = None
    baseline: Baseline | None = None
    baseline_note: str = ""  # why there is none, or why some of its hosts were not compared

    def __post_init__(self) -> None:
        self.hosts = sorted(self.hosts, key=worst_first)
        if self.rollout:
            place_in_batches(self.hosts, self.rollout)
            self.hosts.sort(key=lambda host: (outcome_rank(host), host.batch or 0))

    @cached_property
    def causes(self) -> list[Cause]:
        return group_by_cause(self.hosts)

    @cached_property
    def changes(self) -> list[Record] | None:
        return compare(self.baseline.hosts, self.hosts, self.cores_changes) if self.baseline else None

    @cached_property
    def cores_changes(self) -> dict[str, CoresChange]:
        """By host, where it has an earlier state and a figure for either."""
        in_baseline = {host.name: host for host in self.baseline.hosts} if self.baseline else {}
        pairs = ((host.earlier or in_baseline.get(host.name), host) for host in self.hosts)
        changes = ((host.name, cores_change(earlier, host)) for earlier, host in pairs if earlier)
        return {name: change for name, change in changes if change != UNKNOWN}

    @cached_property
    def breakdowns(self) -> list[Breakdown]:
        return breakdowns(self.hosts)

    @cached_property
    def concentrations(self) -> list[Concentration]:
        return find_concentrations(self.hosts)

    @cached_property
    def states(self) -> dict[str, int]:
        """Each host counts once, and a wrong one as that alone. The summary counts it by its speed too."""
        counted = Counter(host.state for host in self.hosts)
        return {state: counted[state] for state in STATES if counted[state]}

    @cached_property
    def summary(self) -> Record:
        """Counts and codes only, so that it stays small at any size of fleet."""
        speeds = Counter(host.speed for host in self.hosts)
        unmuted = [host for host in self.hosts if not host.is_muted]
        causes = Counter(host.cause for host in unmuted if host.cause and host.status == "ok")
        kinds = Counter(change["kind"] for change in self.changes or ())
        return {
            "hosts": len(self.hosts),
            **{state: speeds[state] for state in STATES},
            "wrong": self.states.get("wrong", 0),
            "wrong_unmuted": sum(host.state == "wrong" for host in unmuted),
            "right": sum(host.time == "ok" for host in self.hosts),
            "muted": len(self.hosts) - len(unmuted),
            "slow_unmuted": sum(host.speed == "slow" for host in unmuted),
            "fixable": sum(host.fixable for host in self.hosts),
            "cpu_cores": total_cores(self.hosts),
            "callers_counted": sum(host.slow_cores is not None for host in self.hosts),
            "cpu_cores_change": total_change(self.cores_changes.values()),
            "awaiting_reboot": sum(host.awaits_reboot for host in self.hosts),
            "causes": dict(causes.most_common()),
            "outcomes": dict(Counter(host.outcome for host in self.hosts if host.outcome)),
            "changes": {kind: kinds[kind] for kind in KINDS} if self.baseline else None,
        }

    @property
    def cost(self) -> str:
        """What slow reads cost now, in a sentence. Empty where nobody counted."""
        if self.summary["cpu_cores"] is None:
            return ""
        counted = count(self.summary["callers_counted"], "slow host")
        return (
            f"Clock system calls take {cores(self.summary['cpu_cores'])} on the {counted} where callers were counted."
        )

    @property
    def cost_change(self) -> str:
        return plan_sentence(self.hosts, self.cores_changes) or change_sentence(self.summary["cpu_cores_change"])

    @property
    def headline(self) -> str:
        return headline(self.hosts, self.rollout) if self.rollout else self.verdict

    @property
    def verdict(self) -> str:
        """The answer in a line. It calls no host fast that was not seen to be."""
        total, slow, fast = (self.summary[key] for key in ("hosts", "slow", "fast"))
        if total == 1:
            return verdict_line(self.hosts[0].name, self.hosts[0].state)
        if wrong := self.summary["wrong"]:
            text = f"Time is wrong on {wrong:,} of {count(total)}"
            return f"{text}, and clock reads are slow on {slow:,}" if slow else text
        if slow:
            return f"Clock reads are slow on {slow:,} of {count(total)}"
        if fast and fast == total:
            return f"Clock reads are fast on all {count(total)}"
        if fast:
            return f"Clock reads are fast on {fast:,} of {count(total)}, with no verdict on the rest"
        return f"No verdict on any of {count(total)}"
