"""Restricts a host's change to what an approved plan lists for it."""

import hashlib
import json
from typing import Any, Dict, Iterator, List, Mapping, NamedTuple, Optional, Tuple

from .._codes import Code
from .._diagnosis.facts import Facts
from .._host.hiding import without_count
from .._host.sources import TSC_SOURCES
from .._record.model import Record
from .arguments import awaits_reboot
from .outcomes import Outcome
from .result import Plan, Result, state_of
from .settings import Settings


class Approval(NamedTuple):
    """One host's entry in a plan."""

    outcome: str
    code: str
    source: Optional[str]
    target: Optional[str]
    actions: List[str]
    files: Dict[str, str]  # a digest of each file's diff, by path

    @classmethod
    def of(cls, result: Mapping[str, Any]) -> "Approval":
        """Returns the approval of exactly the change in a published result."""
        files = {file["path"]: _diff_digest(file) for file in result.get("diff") or ()}
        source = (result.get("before") or {}).get("current")
        actions = list(result.get("actions") or ())
        return cls(result["outcome"], result["code"], source, result.get("target"), actions, files)

    @property
    def changes(self) -> bool:
        return self.outcome == Outcome.CHANGED

    @property
    def fingerprint(self) -> str:
        return digest_of(self._asdict())


def _diff_digest(file: Mapping[str, Any]) -> str:
    """Returns a digest of one file's diff.

    The count of the hidden arguments is left out, since an edit changes only the arguments that a diff shows.
    """
    if file.get("digest"):  # release 2.0.0 stored one, and a change that it began is on record under that
        return str(file["digest"])
    return digest_of([text and without_count(text) for text in (file.get("before"), file.get("after"))])


def enforce_approval(
    approval: Approval, plan: Plan, settings: Settings, facts: Facts, record: Record, is_first: bool
) -> Plan:
    """Returns `plan` if it is the approved change or finishes that, and else a plan that does nothing and says why.

    `is_first` is False for the second plan that a run makes after it has verified another request's change.
    """
    if plan.result.outcome == Outcome.FAILED:
        return plan
    if plan.change is None:
        if approval.changes and is_first:
            return _with_nothing_to_do(approval, plan, settings, facts, record)
        return plan
    if not approval.changes:
        return _refusing_plan(plan, facts, *_why_not_approved(approval, plan.result))
    approved_change_is_pending = record.pending is not None and record.pending.approval == approval.fingerprint
    finishes_approved_change = is_first and approved_change_is_pending
    if not finishes_approved_change:
        difference = next(_differences(approval, Approval.of(plan.result._asdict())), None)
        if difference:
            return _refusing_plan(plan, facts, Code.CHANGED_SINCE_PLAN, difference)
    return plan._replace(change=plan.change._replace(approval=approval.fingerprint))


def _differences(approved: Approval, now: Approval) -> Iterator[str]:
    """Yields a sentence for each way in which the change that is needed now differs from the approved one."""
    if now.source != approved.source:
        yield _other_source(approved, now.source)
    if now.actions != approved.actions:
        yield f"The host now needs other actions than the plan lists: {' '.join(now.actions)}"
    paths = sorted(path for path in {*now.files, *approved.files} if now.files.get(path) != approved.files.get(path))
    if paths:
        yield f"The diff of {', '.join(paths)} is no longer the one in the plan."


def _other_source(approved: Approval, source: Optional[str]) -> str:
    return f"The host was on {approved.source} when the plan was made, and is now on {source}."


def _why_not_approved(approval: Approval, now: Result) -> Tuple[str, str]:
    """Returns the code and the reason for a host that needs a change, and has none in the approved plan."""
    if approval.outcome == Outcome.UNCHANGED:
        return Code.CHANGED_SINCE_PLAN, f"The plan lists no change here, and the host now needs one: {now.reason}"
    what = "refused" if approval.outcome == Outcome.REFUSED else "could not assess"
    return Code.NOT_APPROVED, f"The plan {what} this host ({approval.code}), so no change to it was approved."


def _with_nothing_to_do(approval: Approval, plan: Plan, settings: Settings, facts: Facts, record: Record) -> Plan:
    """Returns the plan for a host that has an approved change, although this run found none to make."""
    result = plan.result
    if result.code == Code.OPTED_OUT:
        return plan
    if not facts.pending and _is_done(approval, result, settings, facts, record):
        reason = "The host is already as the plan would leave it."
        return Plan(result._replace(outcome=Outcome.UNCHANGED, code=Code.ALREADY_DONE, reason=reason))
    if result.outcome == Outcome.REFUSED:  # the refusal's own code says more than changed_since_plan
        return plan
    if facts.current != approval.source:
        return _refusing_plan(plan, facts, Code.CHANGED_SINCE_PLAN, _other_source(approval, facts.current))
    return _refusing_plan(plan, facts, Code.CHANGED_SINCE_PLAN, f"The host no longer needs it. {result.reason}")


def _is_done(approval: Approval, result: Result, settings: Settings, facts: Facts, record: Record) -> bool:
    """Whether the host is already as the approved change would leave it."""
    if approval.code == Code.FELL_BACK:  # `auto` refuses such a host from then on, as slow and not fixable
        has_yet_to_leave_tsc = facts.current in TSC_SOURCES and approval.target not in TSC_SOURCES
        return facts.fallback is not None and not has_yet_to_leave_tsc
    if result.outcome != Outcome.UNCHANGED:
        return False
    if settings.undoes or result.code == Code.AWAITS_REBOOT:
        return True
    if facts.current != (approval.target or approval.source):
        return False
    # A switch by hand was neither tested nor verified, and is not on record.
    needed_no_switch = facts.current == approval.source
    switch_is_on_record = bool(record.switched_from or record.named or record.persisted)
    return needed_no_switch or switch_is_on_record


def _refusing_plan(plan: Plan, facts: Facts, code: str, reason: str) -> Plan:
    """Returns a plan that replaces `plan`, changes nothing, and refuses with this code and reason."""
    result = Result(
        Outcome.REFUSED,
        code,
        f"{reason} To change it, make a new plan.",
        check_mode=plan.result.check_mode,
        reboot_required=awaits_reboot(facts),
        warp_test=plan.result.warp_test,
        before=state_of(facts),
        after=state_of(facts),
        pending=bool(facts.pending),
    )
    return Plan(result)


def digest_of(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()
