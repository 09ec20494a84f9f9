"""A rollout's plan or outcome, in words."""

import difflib
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from statistics import median

from ...module_utils._display.text import count, some_names, typical_text
from .changes import describe
from .host import Host
from .records import FileDiff, Moment, Record, RoleResult
from .review import hooks_of

# Worst first.
OUTCOMES = (
    "failed",
    "interrupted",
    "rolled_back",
    "changed",
    "would_change",
    "not_started",
    "refused",
    None,
    "unchanged",
)
NO_RESULT = RoleResult("")
UNFINISHED = {
    "not_started": "The run has not changed it.",
    "interrupted": "The run lost the host before it gave a result. It may or may not have been changed.",
}


@dataclass
class OutcomeGroup:
    """Hosts that a rollout treats alike."""

    hosts: list[Host]

    @property
    def sample(self) -> Host:
        return self.hosts[0]

    @property
    def result(self) -> RoleResult:
        return _actual_result(self.sample)

    @property
    def names(self) -> list[str]:
        return [host.name for host in self.hosts]

    @property
    def reason(self) -> str:
        if self.sample.unfinished:
            return UNFINISHED[self.sample.unfinished]
        return typical_text({host.name: _actual_result(host).reason or host.reason for host in self.hosts})

    @property
    def undoable(self) -> list[str]:
        return [host.name for host in self.hosts if host.can_be_undone]

    @property
    def label(self) -> str:
        sample = self.sample
        if sample.outcome == "failed" and (sample.is_changed or sample.is_lost):
            return "changed, and then failed" if sample.is_changed else "failed, in an unknown state"
        return sample.outcome_label

    @property
    def diff(self) -> str:
        """The diff of the first host. Each host's own is in its row."""
        return unified_diff(self.result.diff)

    @property
    def before(self) -> str:
        return _describe_all([_actual_result(host).before for host in self.hosts])

    @property
    def after(self) -> str:
        return _describe_all([_actual_result(host).after for host in self.hosts])


def _describe_all(moments: Iterable[Moment | None]) -> str:
    """With the median cost of a read."""
    known = [moment for moment in moments if moment]
    if not known:
        return ""
    reads = [moment.read_ns for moment in known if moment.read_ns]
    return describe(
        {
            "verdict": "/".join(sorted({moment.verdict or "" for moment in known})),
            "current": "/".join(sorted({moment.current or "" for moment in known})),
            "read_ns": median(reads) if reads else None,
        }
    )


def is_plan(rollout: Record) -> bool:
    return bool(rollout["check_mode"]) or rollout["state"] == "planned"


def place_in_batches(hosts: Iterable[Host], rollout: Record) -> None:
    batches = {name: number for number, names in enumerate(rollout["batches"], 1) for name in names}
    stopped_by = {stop["host"] for stop in rollout["stopped_by"]}
    for host in hosts:
        host.batch = batches.get(host.name)
        if not is_plan(rollout) and (host.outcome == "would_change" or (host.batch and not host.result)):
            untouched = host.status == "ok" and host.name not in stopped_by
            host.unfinished = "not_started" if untouched else "interrupted"


def outcome_rank(host: Host) -> int:
    """A host that the rollout left out comes just before those that needed nothing."""
    return OUTCOMES.index(host.outcome if host.outcome in OUTCOMES else None)


def group_by_outcome(hosts: Iterable[Host]) -> list[OutcomeGroup]:
    groups: dict[tuple[object, ...], list[Host]] = defaultdict(list)
    for host in hosts:
        result = _actual_result(host)
        ending = (host.outcome_label, host.outcome_code, host.is_changed, host.is_lost)
        groups[(ending, result.reboots, hooks_of(host), *result.actions)].append(host)
    return sorted(map(OutcomeGroup, groups.values()), key=_worst_first)


def _worst_first(group: OutcomeGroup) -> tuple[int, bool, int]:
    return outcome_rank(group.sample), all(host.state != "wrong" for host in group.hosts), -len(group.hosts)


def _actual_result(host: Host) -> RoleResult:
    """The result, unless it is a prediction that the rollout never got to."""
    return host.result if host.result and not host.unfinished else NO_RESULT


def headline(hosts: list[Host], rollout: Record) -> str:
    outcomes = Counter(host.outcome for host in hosts)
    name = "Revert" if rollout["kind"] == "revert" else "Rollout"
    if is_plan(rollout):
        name = "Plan to revert" if rollout["kind"] == "revert" else "Plan"
        text = f"{name}: {outcomes['would_change']:,} of {count(len(hosts))} would change"
        reboots = sum(host.reboots for host in hosts)
        if outcomes["would_change"]:
            text += f", in {count(len(rollout['batches']), 'batch', 'batches')}, with {count(reboots, 'reboot')}"
        return text
    changed = sum(host.is_changed for host in hosts)
    others = {
        "of which then failed": changed - outcomes["changed"],
        "in an unknown state": sum(host.is_lost for host in hosts),
        "still to be rebooted": sum(host.awaits_reboot for host in hosts if _actual_result(host) is not NO_RESULT),
    }
    text = f"{name} {rollout['state']}: {changed:,} of {count(len(hosts))} changed"
    return ", ".join([text, *(f"{number:,} {label}" for label, number in others.items() if number)])


def how_to_continue(hosts: list[Host], rollout: Record) -> str:
    """Empty unless the rollout has stopped."""
    if not rollout["stopped_by"]:
        return ""
    names = some_names([stop["host"] for stop in rollout["stopped_by"]])
    waiting = sum(host.outcome == "not_started" for host in hosts)
    rest = f", and continues with the {count(waiting)} that it has not touched" if waiting else ""
    return (
        f"To continue, fix the cause on {names}, or set clocksource_opt_out there, and run the same command again. "
        f"It verifies or rolls back any unfinished change{rest}."
    )


def unified_diff(files: Iterable[FileDiff]) -> str:
    lines: list[str] = []
    for file in files:
        before, after = ((text or "").splitlines() for text in (file.before, file.after))
        lines += difflib.unified_diff(before, after, file.path, file.path, lineterm="")
    return "\n".join(lines)
