"""Groups a rollout's hosts by outcome, and words its headline and its next steps."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from statistics import median

from ...module_utils._display.text import count, some_names, typical_text
from .changes import describe
from .host import ReportHost
from .reboots_and_hooks import caption_of_actions, hooks_of
from .records import Moment, Record, RoleResult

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
MAY_STILL_RUN = (
    "This report was written before the run had ended. If the run is still going, it will replace this report. "
    "If it was interrupted, run the same command again."
)
DRAINING_HOOKS = {"before_change", "before_reboot"}


@dataclass
class OutcomeGroup:
    """Hosts that a rollout treats alike."""

    hosts: list[ReportHost]

    @property
    def sample(self) -> ReportHost:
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
    def caption(self) -> str:
        return caption_of_actions(self.sample)

    @property
    def before(self) -> str:
        return _describe_all([_actual_result(host).before for host in self.hosts])

    @property
    def after(self) -> str:
        return _describe_all([_actual_result(host).after for host in self.hosts])


def _describe_all(moments: Iterable[Moment | None]) -> str:
    """Returns one description for several hosts: their verdicts, clocksources and median cost of a read."""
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


def place_in_batches(hosts: Iterable[ReportHost], rollout: Record) -> None:
    """Sets each host's batch number, and marks the hosts that a real run left unfinished."""
    batches = {name: number for number, names in enumerate(rollout["batches"], 1) for name in names}
    stopped_by = {stop["host"] for stop in rollout["stopped_by"]}
    for host in hosts:
        host.batch = batches.get(host.name)
        lacks_real_result = host.outcome == "would_change" or (host.batch and not host.result)
        if not is_plan(rollout) and lacks_real_result:
            untouched = host.status == "ok" and host.name not in stopped_by
            host.unfinished = "not_started" if untouched else "interrupted"


def outcome_rank(host: ReportHost) -> int:
    """Returns the place of the host's outcome in OUTCOMES.

    A host that the rollout left out comes just before those that needed nothing.
    """
    return OUTCOMES.index(host.outcome if host.outcome in OUTCOMES else None)


def group_by_outcome(hosts: Iterable[ReportHost]) -> list[OutcomeGroup]:
    groups: dict[tuple[object, ...], list[ReportHost]] = defaultdict(list)
    for host in hosts:
        result = _actual_result(host)
        ending = (host.outcome_label, host.outcome_code, host.is_changed, host.is_lost, host.reboots)
        groups[(ending, result.reboots, hooks_of(host), *result.actions)].append(host)
    return sorted(map(OutcomeGroup, groups.values()), key=_order_of_review)


def _order_of_review(group: OutcomeGroup) -> tuple[bool, int, bool, bool, int]:
    """Returns the key that sorts first the groups that did not go as asked.

    Within an outcome, groups with wrong time come first, and then those that reboot.
    """
    sample = group.sample
    is_as_asked = sample.outcome not in ("failed", "interrupted", "rolled_back", "refused")
    has_wrong_time = any(host.state == "wrong" for host in group.hosts)
    return is_as_asked, outcome_rank(sample), not has_wrong_time, not sample.reboots, -len(group.hosts)


def _actual_result(host: ReportHost) -> RoleResult:
    """Returns the host's result, or NO_RESULT if it has none or only a prediction that was never carried out."""
    return host.result if host.result and not host.unfinished else NO_RESULT


def headline(hosts: list[ReportHost], rollout: Record) -> str:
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
    other_counts = {
        "of which then failed": changed - outcomes["changed"],
        "in an unknown state": sum(host.is_lost for host in hosts),
        "still to be rebooted": sum(host.awaits_reboot for host in hosts if _actual_result(host) is not NO_RESULT),
    }
    state = "not finished" if rollout["state"] == "running" else rollout["state"]
    text = f"{name} {state}: {changed:,} of {count(len(hosts))} changed"
    return ", ".join([text, *(f"{number:,} {label}" for label, number in other_counts.items() if number)])


def how_to_continue(hosts: list[ReportHost], rollout: Record) -> list[str]:
    """Returns the next steps, a paragraph each. There are none after a plan, or a rollout that has finished."""
    untouched_count = sum(host.outcome == "not_started" for host in hosts)
    next_run_clauses = (
        [f"continues with the {count(untouched_count)} that it has not touched"] if untouched_count else []
    )
    stopped_by = [stop["host"] for stop in rollout["stopped_by"]]
    if not stopped_by:
        resumes = ", and ".join(["verifies or rolls back each unfinished change", *next_run_clauses])
        return [f"{MAY_STILL_RUN} It {resumes}."] if rollout["state"] == "running" else []

    stopping_hosts = [host for host in hosts if host.name in stopped_by]
    unverified = [host.name for host in stopping_hosts if host.is_lost or _actual_result(host).pending]
    settled = [host for host in stopping_hosts if host.name not in unverified]
    steps = [f"To continue, fix the cause on {some_names(stopped_by)}, and run the same command again."]
    if unverified:
        next_run_clauses.insert(0, f"verifies or rolls back the unfinished change on {some_names(unverified)}")
    if next_run_clauses:
        steps[0] += f" It {', and '.join(next_run_clauses)}."
    if settled:
        steps.append(f"To go on without {some_names([host.name for host in settled])}, set clocksource_opt_out there.")
    if drained := [host.name for host in settled if DRAINING_HOOKS & set(_actual_result(host).hooks or ())]:
        steps[-1] += f" No hook then runs there, so if one has drained {some_names(drained)}, undo that yourself."
    return steps
