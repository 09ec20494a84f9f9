"""The report: what every output is rendered from."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import cached_property

from ...module_utils._diagnosis.correctness import TIME_PARTS
from ...module_utils._display.card import verdict_line
from ...module_utils._display.text import TIME_FORMAT, cores, count
from .causes import Cause, group_by_cause, total_cores
from .changes import KINDS, compare
from .commands import Invocation, UndoCommand, Undoing, undo_list
from .concentrations import Concentration, find_concentrations
from .diffs import SharedDiff, shared_diffs
from .host import STATES, TIMES, ReportHost, worst_first
from .records import Record
from .rollout import OutcomeGroup, group_by_outcome, headline, is_plan, outcome_rank, place_in_batches
from .runs import kept_report
from .savings import UNKNOWN, CoresChange, change_sentence, cores_change, plan_sentence, total_change
from .totals import PROGRAM, Breakdown, Total, breakdowns
from .watchers import count_guards, count_watchers


@dataclass
class Baseline:
    path: str
    generated_at: str | None
    hosts: list[ReportHost]
    pages: dict[str, str] = field(default_factory=dict)  # the time of each report.html that shows it, by its path
    unknown: set[str] = field(default_factory=set)  # the hosts whose last audit cannot be read. They are not new


@dataclass
class Report:
    hosts: list[ReportHost]
    generated_at: str
    invocation: Invocation
    rollout: Record | None = None
    baseline: Baseline | None = None
    baseline_note: str = ""  # why there is none, or why some of its hosts were not compared
    run: str = ""  # see runs.py
    as_written: Record = field(default_factory=dict)  # keys of report.json that only an earlier run could work out

    def __post_init__(self) -> None:
        self.hosts = sorted(self.hosts, key=worst_first)
        if self.rollout:
            place_in_batches(self.hosts, self.rollout)
            self.hosts.sort(key=lambda host: (outcome_rank(host), host.batch or 0))

    @property
    def kind(self) -> str:
        """The kind in the run's name: audit, plan, remediate or revert."""
        if not self.rollout:
            return "audit"
        return "plan" if is_plan(self.rollout) else str(self.rollout["kind"])

    @cached_property
    def outcomes(self) -> list[OutcomeGroup]:
        return group_by_outcome(self.hosts) if self.rollout else []

    @cached_property
    def diffs(self) -> list[SharedDiff]:
        return shared_diffs(self.hosts) if self.rollout else []

    @cached_property
    def undoing(self) -> Undoing:
        return Undoing(self.invocation, self.rollout)

    @cached_property
    def undo_all(self) -> list[UndoCommand]:
        return self.undoing.commands(host.name for host in self.hosts if host.can_be_undone) if self.rollout else []

    @cached_property
    def lists(self) -> dict[str, list[str]]:
        """The hosts of each command that takes a file, by that file's name."""
        by_outcome = (undo for outcome in self.outcomes for undo in self.undoing.commands(outcome.undoable))
        undone = [undo.hosts for undo in (*self.undo_all, *by_outcome)]
        by_cause = {f"{cause.key}.txt": cause.names for cause in self.causes}
        return by_cause | {undo_list(names): names for names in undone if len(names) > 1}

    @cached_property
    def old_facts(self) -> dict[str, str]:
        """The audit time of each host whose facts are over an hour old, as those of a cache or a merge can be.

        The hour leaves room for a long run.
        """
        an_hour_ago = (datetime.strptime(self.generated_at, TIME_FORMAT) - timedelta(hours=1)).strftime(TIME_FORMAT)
        times = ((host.name, host.audited_at or "") for host in self.hosts if host.facts or host.audited_at)
        return {name: time for name, time in times if time < an_hour_ago}

    @property
    def age(self) -> str:
        """A sentence that says how many hosts have old facts. Empty if all facts are this run's."""
        if not self.old_facts:
            return ""
        oldest = min(self.old_facts.values()) or "an unknown time"
        return f"The facts of {count(len(self.old_facts))} were gathered before this run, the oldest at {oldest}."

    @cached_property
    def causes(self) -> list[Cause]:
        return group_by_cause(self.hosts)

    @cached_property
    def changes(self) -> list[Record] | None:
        if not self.baseline:
            return None
        comparable = [host for host in self.hosts if host.name not in self.baseline.unknown]
        return compare(self.baseline.hosts, comparable, self.cores_changes)

    @cached_property
    def cores_changes(self) -> dict[str, CoresChange]:
        """The CPU cores before and now, for each host that has an earlier state and at least one of the figures."""
        in_baseline = {host.name: host for host in self.baseline.hosts} if self.baseline else {}
        pairs = ((host.earlier or in_baseline.get(host.name), host) for host in self.hosts)
        changes = ((host.name, cores_change(earlier, host)) for earlier, host in pairs if earlier)
        return {name: change for name, change in changes if change != UNKNOWN}

    @cached_property
    def breakdowns(self) -> list[Breakdown]:
        return breakdowns(self.hosts)

    @property
    def bypassers(self) -> list[Total]:
        """The totals of the programs that bypass the vDSO on fast hosts."""
        return next((breakdown.totals for breakdown in self.breakdowns if breakdown.by == PROGRAM), [])

    @cached_property
    def concentrations(self) -> list[Concentration]:
        return find_concentrations(self.hosts)

    @cached_property
    def speeds(self) -> dict[str, int]:
        counted = Counter(host.speed for host in self.hosts)
        return {state: counted[state] for state in STATES if counted[state]}

    @cached_property
    def times(self) -> dict[str, int]:
        counted = Counter(host.time_label for host in self.hosts)
        return {label: counted[label] for label in TIMES}

    @cached_property
    def unknown_parts(self) -> dict[str, int]:
        counted = Counter(part for host in self.hosts for part in host.unknown_parts)
        return {part: counted[part] for part in TIME_PARTS if counted[part]}

    @cached_property
    def summary(self) -> Record:
        """The `summary` of report.json. It names no host, so that it stays small at any size of fleet."""
        causes = Counter(code for host in self.hosts if host.status == "ok" for code in host.unmuted_causes)
        kinds = Counter(change["kind"] for change in self.changes or ())
        return {
            "hosts": len(self.hosts),
            **{state: self.speeds.get(state, 0) for state in STATES},
            "wrong": self.times["wrong"],
            "wrong_unmuted": sum(host.is_wrong_unmuted for host in self.hosts),
            "right": self.times["right"],
            "time_unknown": self.times["unknown"],
            "muted": sum(host.is_muted for host in self.hosts),
            "slow_unmuted": sum(host.is_slow_unmuted for host in self.hosts),
            "fixable": sum(host.fixable for host in self.hosts),
            "cpu_cores": total_cores(self.hosts),
            "callers_counted": sum(host.slow_cores is not None for host in self.hosts),
            "cpu_cores_change": total_change(self.cores_changes.values()),
            "awaiting_reboot": sum(host.awaits_reboot for host in self.hosts),
            "causes": dict(causes.most_common()),
            "outcomes": dict(Counter(host.outcome for host in self.hosts if host.outcome)),
            "changes": {kind: kinds[kind] for kind in KINDS} if self.baseline else None,
            "watched_by": count_watchers(self.hosts),
            "guards": count_guards(self.hosts),
            "plan": self._plan(),
        }

    def _plan(self) -> Record | None:
        """Returns the plan's file and its command. A dry run of an approved plan points to that plan."""
        if not (self.rollout and self.kind == "plan"):
            return None
        path = self.rollout.get("plan") or kept_report(self.invocation.dest, self.run)
        return {"path": path, "command": self.rollout.get("command")}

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
        """The audit's result in one line. It calls a host fast only if the host was seen to be fast."""
        total = self.summary["hosts"]
        slow = self.summary["slow"]
        fast = self.summary["fast"]
        if total == 1:
            return verdict_line(self.hosts[0].name, self.hosts[0].state)
        if wrong := self.summary["wrong"]:
            text = f"Time is wrong on {wrong:,} of {count(total)}"
            return f"{text}, and clock reads are slow on {slow:,}" if slow else text
        if slow:
            return f"Clock reads are slow on {slow:,} of {count(total)}"
        if fast and fast == total:
            text = f"Clock reads are fast on all {count(total)}"
            unknown = self.times["unknown"]
            return f"{text}, but whether the time is right is unknown on {unknown:,}" if unknown else text
        if fast:
            return f"Clock reads are fast on {fast:,} of {count(total)}, with no verdict on the rest"
        return f"No verdict on any of {count(total)}"
