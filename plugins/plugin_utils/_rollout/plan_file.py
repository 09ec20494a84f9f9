"""Reads the report.json of a plan, and refuses one that cannot be carried out."""

import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

from ...module_utils._change.approval import Approval, digest_of
from ...module_utils._change.outcomes import Outcome
from ...module_utils._codes import Code
from ...module_utils._display.text import count, some_names
from ...module_utils._errors import TimekeepingError
from ...module_utils._storage.record import WrongShape, inside, typed
from .._report import json_file
from .._report.records import Record, RoleResult
from .._report.runs import MARK_LENGTH, kind_of
from .._role.variables import HOOK_VARIABLES
from .recorded import RECORDED, RecordedVariables, complete, without_unset

LARGEST_PLAN = 1 << 30  # 50,000 hosts with long diffs take half of it
LEFT_OUT = {"outcome": str(Outcome.FAILED), "code": Code.LEFT_OUT}  # a host to which no module could be sent


class _Run(NamedTuple):
    kind: str
    state: str


class _PlannedRun(NamedTuple):
    batches: list[list[str]]
    variables: dict[str, Any]
    host_variables: dict[str, dict[str, Any]]
    overrides: list[str]
    hooks: dict[str, str]
    collection_version: str | None = None


class _PlannedHost(NamedTuple):
    result: RoleResult | None = None


@dataclass(frozen=True)
class PlanFile:
    path: str
    collection_version: str | None
    recorded: RecordedVariables
    batches: list[list[str]]
    hosts: dict[str, Approval]

    def stored(self) -> dict[str, Any]:
        """Returns the parts of the plan that the rest of the run needs, as plain data."""
        hosts = {name: approval._asdict() for name, approval in self.hosts.items()}
        return {"path": self.path, "batches": self.batches, "hosts": hosts}


def plan_digest(
    kind: str, recorded: RecordedVariables, batches: Sequence[Sequence[str]], results: Mapping[str, str]
) -> str:
    """Returns the digest of all that a plan says. `results` maps each host to the `digest_of` its result."""
    return digest_of([kind, vars(recorded), batches, results])


def load_plan(path: str, kind: str, inventory: Collection[str]) -> PlanFile:
    """Returns the plan at `path`. Raises an error if it is damaged, was edited, or does not fit this run."""
    hosts: dict[str, Approval] = {}
    result_digests: dict[str, str] = {}

    def take(head: Record, name: str, entry: Any) -> None:
        planned = typed(_PlannedHost, entry).result
        if planned and not (planned.outcome in Outcome.ALL and planned.code):
            raise inside(".result", WrongShape("it has no outcome or no code"))
        hosts[name] = Approval.of(entry.get("result") or LEFT_OUT)
        result_digests[name] = digest_of(entry.get("result"))

    try:
        _require_small(path)
        head = json_file.read(path, take)
    except json_file.UnusableReport as error:
        raise _refusal(path, str(error), kind) from None
    except MemoryError:
        raise _refusal(path, "does not fit in the controller's memory", kind) from None
    if problem := next(_problems(head.get("rollout"), kind), None):
        raise _refusal(path, problem, kind)
    rollout = head["rollout"]
    recorded = RecordedVariables(*(rollout[key] for key in ("variables", "host_variables", "overrides", "hooks")))
    plan = PlanFile(path, rollout.get("collection_version"), recorded, rollout["batches"], hosts)
    if problem := next(_inconsistencies(plan), None):
        raise _refusal(path, problem, kind)
    # The run's name ends in the plan's digest. That name is in the file, and is also the directory that the command
    # names, so both are checked. A plan of release 1.1.0 has neither.
    run_names = [name for name in (head.get("run"), os.path.basename(os.path.dirname(path))) if kind_of(name) == "plan"]
    digest = plan_digest(kind, recorded, plan.batches, result_digests)
    if not all(str(name).endswith(digest[:MARK_LENGTH]) for name in run_names):
        # A plan that has batches is written with a command, and only the cleaning of an old report removes that.
        if plan.batches and rollout.get("command") is None:
            raise _refusal(path, "is an earlier release's, and has since been cleaned of boot arguments", kind)
        raise _refusal(path, "has changed since it was made, so it is not the plan that was approved", kind)
    if missing := [name for name in hosts if name not in inventory]:
        raise TimekeepingError(
            f"The plan {path} names {count(len(missing))} that the inventory lacks: {some_names(missing, 10)}. "
            "Use the inventory that it was made with, or make a new plan.",
            Code.BAD_PLAN,
        )
    return plan


def _require_small(path: str) -> None:
    with suppress(OSError):  # the later read reports this error
        if (size := os.path.getsize(path)) > LARGEST_PLAN:
            raise json_file.UnusableReport(f"has {size >> 20:,} MiB, and no plan is that large")


def _problems(rollout: Any, kind: str) -> Iterator[str]:
    """Yields the reasons why a report's `rollout` is not a plan for this `kind` of run.

    The caller takes only the first reason, so each check can rely on those before it.
    """
    if rollout is None:
        yield "is the report of an audit, which lists no changes"
    yield from _damage(_Run, rollout)
    if rollout["kind"] not in ("remediate", "revert"):
        yield "is damaged at rollout.kind"
    if rollout["state"] != "planned":
        yield "is the report of a real run, and not of one with --check"
    if rollout["kind"] != kind:
        yield f"was made by timekeeping.linux.{rollout['kind']}, and only that playbook can carry it out"
    if rollout.get("variables") is None:
        yield "records no variables, as plans did not before version 1.1.0"
    yield from _damage(_PlannedRun, rollout)


def _damage(kind: Any, value: Any) -> Iterator[str]:
    """Yields the place of the damage if `value` does not have the shape of the type `kind`."""
    try:
        typed(kind, value)
    except WrongShape as error:
        yield f"is damaged at rollout{error.where}"


def _inconsistencies(plan: PlanFile) -> Iterator[str]:
    """Yields the ways in which the plan's batches, variables and hooks are invalid or contradict each other."""
    batched = sorted(host for batch in plan.batches for host in batch)
    if batched != sorted(name for name, approval in plan.hosts.items() if approval.changes):
        yield "is damaged: its batches are not the hosts that it would change"
    recorded = plan.recorded
    for values in (without_unset(recorded.variables), *map(recorded.of_host, recorded.host_variables)):
        if unknown := sorted(values.keys() - set(RECORDED)):
            yield f"has variables that this version of the collection does not know: {some_names(unknown)}"
        try:
            checked = complete(values)
        except TimekeepingError as error:
            yield f"is damaged in its variables ({error})"
        if any(checked[name] and checked[name] not in recorded.hooks for name in HOOK_VARIABLES):
            yield "is damaged at rollout.hooks"


def _refusal(path: str, problem: str, kind: str) -> TimekeepingError:
    return TimekeepingError(
        f"The plan {path} {problem}. To make one, run timekeeping.linux.{kind} --check.", Code.BAD_PLAN
    )
