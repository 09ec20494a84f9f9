"""A rollout's plan or outcome, in words."""

import difflib
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from statistics import median

from .causes import most_common
from .changes import describe
from .host import Host, Record
from .text import count

# Worst first.
OUTCOMES = ("failed", "rolled_back", "changed", "would_change", "not_started", "refused", "unchanged")


@dataclass
class Outcome:
    """Hosts that a rollout treats alike."""

    label: str
    hosts: list[Host]

    @property
    def outcome(self) -> str:
        return str(self.hosts[0].outcome)

    @property
    def result(self) -> Record:
        return self.hosts[0].result or {}

    @property
    def names(self) -> list[str]:
        return [host.name for host in self.hosts]

    def usual(self, key: str) -> str:
        """The wording that most of these hosts have."""
        return most_common((host.result or {}).get(key) for host in self.hosts)

    def state(self, moment: str) -> str:
        """The hosts `before` or `after`, with the median cost of a read."""
        states = [host.result[moment] for host in self.hosts if host.result and host.result.get(moment)]
        if not states:
            return ""
        reads = [state["read_ns"] for state in states if state.get("read_ns")]
        merged = {key: "/".join(sorted({state.get(key) or "" for state in states})) for key in ("verdict", "current")}
        return describe({**merged, "read_ns": median(reads) if reads else None})


def label_of(outcome: str, rollout: Record | None) -> str:
    """In a real rollout, a host that still has only its prediction was not reached."""
    if outcome == "would_change" and rollout and not is_plan(rollout):
        return "not started"
    return outcome.replace("_", " ")


def is_plan(rollout: Record) -> bool:
    return bool(rollout["check_mode"]) or rollout["state"] == "planned"


def outcome_rank(host: Host) -> int:
    return OUTCOMES.index(host.outcome) if host.outcome in OUTCOMES else len(OUTCOMES)


def group_by_outcome(hosts: Iterable[Host], rollout: Record) -> list[Outcome]:
    groups: dict[tuple[object, ...], list[Host]] = defaultdict(list)
    for host in hosts:
        if host.outcome:
            result = host.result or {}
            treatment = (host.outcome, result.get("code"), result.get("reboots"), *(result.get("actions") or ()))
            groups[treatment].append(host)
    outcomes = [Outcome(label_of(str(members[0].outcome), rollout), members) for members in groups.values()]
    return sorted(outcomes, key=lambda group: (outcome_rank(group.hosts[0]), -len(group.hosts)))


def headline(hosts: list[Host], rollout: Record) -> str:
    outcomes = Counter(host.outcome for host in hosts)
    name = "Revert" if rollout["kind"] == "revert" else "Rollout"
    if is_plan(rollout):
        name = "Plan to revert" if rollout["kind"] == "revert" else "Plan"
        text = f"{name}: {outcomes['would_change']:,} of {count(len(hosts))} would change"
        reboots = sum(1 for host in hosts if host.outcome == "would_change" and (host.result or {}).get("reboots"))
        if outcomes["would_change"]:
            text += f", in {count(len(rollout['batches']), 'batch', 'batches')}, with {count(reboots, 'reboot')}"
        return text
    return f"{name} {rollout['state']}: {outcomes['changed']:,} of {count(len(hosts))} changed"


def unified_diff(files: Iterable[Record]) -> str:
    lines: list[str] = []
    for file in files:
        before, after = ((file.get(moment) or "").splitlines() for moment in ("before", "after"))
        lines += difflib.unified_diff(before, after, file["path"], file["path"], lineterm="")
    return "\n".join(lines)
