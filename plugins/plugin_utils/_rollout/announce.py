"""Words the progress lines that a rollout prints. The report at its end has the details."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from ...module_utils._change.outcomes import Outcome
from ...module_utils._display.text import count, printable, some_names
from .plan_file import PlanFile
from .schedule import Results, RolloutProgress

MOST_GROUPS = 6
MOST_NAMES = 25


def approved_plan(plan: PlanFile, other_hosts: int) -> str:
    """Returns the line that says which approved plan this run carries out."""
    changing = sum(approval.changes for approval in plan.hosts.values())
    text = f"Approved plan: {printable(plan.path)}, which changes {changing:,} of {count(len(plan.hosts))}."
    return f"{text} Not in the plan, and not contacted: {count(other_hosts)}." if other_hosts else text


def other_version(plan: PlanFile, version: str) -> str:
    """Returns the warning for a plan that another version of the collection made."""
    return printable(
        f"The plan {plan.path} was made by version {plan.collection_version} of timekeeping.linux, and this is "
        f"{version}. A host for which this version would do something else is left alone."
    )


def plan_text(progress: RolloutProgress, results: Results) -> str:
    # Only a host that will change has a cohort.
    changing = {host: result for host, result in results.items() if result.cohort}
    reboots = sum(result.reboots for result in changing.values())
    lines = [
        f"Plan: {len(changing):,} of {count(progress.fleet_size)} will change, "
        f"in {count(progress.batch_count, 'batch', 'batches')}, with {count(reboots, 'reboot')}."
    ]
    groups = defaultdict(list)
    for host, result in changing.items():
        groups[" ".join(result.actions)].append(host)
    largest = sorted(groups.items(), key=lambda group: -len(group[1]))
    lines += [f"  {some_names(hosts)}: {printable(actions)}" for actions, hosts in largest[:MOST_GROUPS]]
    if others := sum(len(hosts) for __, hosts in largest[MOST_GROUPS:]):
        lines.append(f"  {count(others, 'more host')} with other changes")
    # A host that will change is still `unchanged` here, so any other outcome is a refusal or a failure.
    left_out = Counter(
        f"{result.outcome} ({result.code})" for result in results.values() if result.outcome != Outcome.UNCHANGED
    )
    if left_out:
        lines.append(printable("Left out: " + ", ".join(f"{number:,} {why}" for why, number in left_out.items()) + "."))
    return "\n".join(lines)


def batch_start(progress: RolloutProgress, hosts: Sequence[str]) -> str:
    return f"Batch {progress.done + 1} of {progress.batch_count}: {some_names(hosts, MOST_NAMES)}"


def batch_end(progress: RolloutProgress, results: Results) -> str:
    counts = Counter(str(result.outcome).replace("_", " ") for result in results.values())
    hosts_left = progress.hosts_left
    ahead = f"Stopping, with {hosts_left} untouched." if progress.state == "stopped" else f"{hosts_left} to go."
    outcomes = ", ".join(f"{number} {outcome}" for outcome, number in sorted(counts.items()))
    return f"Batch {progress.done} of {progress.batch_count}: {outcomes}. {ahead}"
