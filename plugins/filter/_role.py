"""The private filter of the role: the edge between its tasks and its pure functions."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict
from typing import Any

from ..module_utils._errors import TimekeepingError
from ..module_utils._plain import plain
from ..plugin_utils._filters import dispatcher
from ..plugin_utils._role import result
from ..plugin_utils._role.plan import Plan, make_plan
from ..plugin_utils._role.settings import Settings, read_settings
from ..plugin_utils._role.undo import Undo, plan_undo
from ..plugin_utils._role.verify import find_problem

DOCUMENTATION = """
name: _role
short_description: Private, the decisions of the clocksource role
version_added: 1.0.0
author: [The timekeeping.linux maintainers]
description:
  - For this collection's own tasks only. It may change in any release.
positional: function
options:
  _input:
    description: The function's first argument. The others follow its name.
    type: raw
    required: true
  function:
    description: The function to call.
    type: str
    required: true
"""

RETURN = """
_value:
  description: What the function returns.
  type: raw
"""

Data = Mapping[str, Any]


def role_settings(variables: Data, defined: Iterable[str], playbook_dir: str) -> Data:
    try:
        settings = read_settings(plain(variables), defined, playbook_dir)
    except TimekeepingError as error:  # for a fail task, which says it without Ansible's chain of causes
        return {"error": str(error)}
    failing = ["failed", "rolled_back"] + ["refused"] * settings.fail_on_refusal
    return {**asdict(settings), "failing_outcomes": failing, "wants_change": settings.wants_change}


def role_plan(settings: Data, gathered: Data, rehearsal: Data | None = None, precheck: Data | None = None) -> Data:
    fields = {name: plain(settings[name]) for name in Settings.__dataclass_fields__}
    return asdict(make_plan(Settings(**fields), plain(gathered), plain(rehearsal), plain(precheck)))


def role_planned(plan: Data) -> Data:
    return result.planned(Plan(**plain(plan)))


def role_problem(plan: Data, progress: Data, stage: str) -> Data:
    problem = find_problem(Plan(**plain(plan)), plain(progress), stage)
    return {"code": problem.code, "reason": str(problem)} if problem else {}


def role_completed(plan: Data, progress: Data) -> Data:
    return result.completed(Plan(**plain(plan)), plain(progress))


def role_undo(plan: Data, progress: Data, problem: Data, failure: Data) -> Data:
    return asdict(plan_undo(Plan(**plain(plan)), plain(progress), plain(problem), plain(failure)))


def role_undone(plan: Data, undo: Data, progress: Data, gathered: Data) -> Data:
    return result.undone(Plan(**plain(plan)), Undo(**plain(undo)), plain(progress), plain(gathered))


FUNCTIONS: dict[str, Callable[..., Any]] = {
    "settings": role_settings,
    "plan": role_plan,
    "planned": role_planned,
    "started": result.started,
    "problem": role_problem,
    "completed": role_completed,
    "undo": role_undo,
    "undone": role_undone,
    "summary": result.summary,
}


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"_role": dispatcher(FUNCTIONS)}
