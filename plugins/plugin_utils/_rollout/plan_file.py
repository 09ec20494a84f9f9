"""Reads the report.json of a plan, and refuses one that cannot be carried out."""

import json
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from ...module_utils._change.approval import Approval
from ...module_utils._change.codes import Outcome
from ...module_utils._display.text import count, some_names
from ...module_utils._errors import TimekeepingError
from ...module_utils._storage.record import WrongShape, typed
from .._report.json_file import SCHEMA
from .._report.records import RoleResult
from .._role.variables import HOOK_VARIABLES
from .recorded import RECORDED, RecordedVariables, complete, without_unset

BAD_PLAN = "bad_plan"
LEFT_OUT = {"outcome": str(Outcome.FAILED), "code": "left_out"}  # a host to which no module could be sent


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
        """The parts that the rest of the run needs."""
        hosts = {name: approval._asdict() for name, approval in self.hosts.items()}
        return {"path": self.path, "batches": self.batches, "hosts": hosts}


def load_plan(path: str, kind: str, inventory: Collection[str]) -> PlanFile:
    document = _read_json(path)
    if problem := next(_problems(document, kind), None):
        raise _refusal(path, problem, kind)
    rollout = document["rollout"]
    recorded = RecordedVariables(*(rollout[key] for key in ("variables", "host_variables", "overrides", "hooks")))
    hosts = {name: Approval.of(entry.get("result") or LEFT_OUT) for name, entry in document["hosts"].items()}
    plan = PlanFile(path, rollout.get("collection_version"), recorded, rollout["batches"], hosts)
    if problem := next(_inconsistencies(plan), None):
        raise _refusal(path, problem, kind)
    if missing := [name for name in hosts if name not in inventory]:
        raise TimekeepingError(
            f"The plan {path} names {count(len(missing))} that the inventory lacks: {some_names(missing, 10)}. "
            "Use the inventory that it was made with, or make a new plan.",
            BAD_PLAN,
        )
    return plan


def _read_json(path: str) -> Any:
    way_out = "Set clocksource_plan to the report.json that a run with --check wrote."
    try:
        with open(path, "rb") as file:
            return json.load(file, parse_constant=lambda name: None)
    except OSError as error:
        raise TimekeepingError(f"The plan {path} cannot be read: {error.strerror}. {way_out}", BAD_PLAN) from None
    except (ValueError, RecursionError):
        raise TimekeepingError(f"The plan {path} is damaged, or is not JSON. {way_out}", BAD_PLAN) from None


def _problems(document: Any, kind: str) -> Iterator[str]:
    """Only the first problem is reported, so each check can rely on those before it."""
    if not isinstance(document, dict) or "schema" not in document:
        yield "is not a report: it names no schema"
    if document["schema"] != SCHEMA:
        yield f"has schema {document['schema']!r}, and this version of the collection reads only schema {SCHEMA}"
    rollout = document.get("rollout")
    if rollout is None:
        yield "is the report of an audit, which lists no changes"
    yield from _damage(_Run, rollout, "rollout")
    if rollout["kind"] not in ("remediate", "revert"):
        yield "is damaged at rollout.kind"
    if rollout["state"] != "planned":
        yield "is the report of a real run, and not of one with --check"
    if rollout["kind"] != kind:
        yield f"was made by timekeeping.linux.{rollout['kind']}, and only that playbook can carry it out"
    if rollout.get("variables") is None:
        yield "records no variables, as plans did not before version 1.1.0"
    yield from _damage(_PlannedRun, rollout, "rollout")
    yield from _damage(dict[str, _PlannedHost], document.get("hosts"), "hosts")
    for name, entry in document["hosts"].items():
        if (result := entry.get("result")) and not (result["outcome"] in Outcome.ALL and result.get("code")):
            yield f"is damaged at hosts.{name}.result"


def _damage(kind: Any, value: Any, place: str) -> Iterator[str]:
    try:
        typed(kind, value)
    except WrongShape as error:
        yield f"is damaged at {place}{error.where}"


def _inconsistencies(plan: PlanFile) -> Iterator[str]:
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
    return TimekeepingError(f"The plan {path} {problem}. To make one, run timekeeping.linux.{kind} --check.", BAD_PLAN)
