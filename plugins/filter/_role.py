"""Private filters of the role: the edge between its tasks and its pure functions."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict
from typing import Any

from ..module_utils._plain import plain
from ..plugin_utils._filters import clear_errors
from ..plugin_utils._role import result
from ..plugin_utils._role.plan import Plan, make_plan
from ..plugin_utils._role.settings import Settings, read_settings
from ..plugin_utils._role.undo import Undo, plan_undo
from ..plugin_utils._role.verify import find_problem

Data = Mapping[str, Any]


def role_settings(variables: Data, defined: Iterable[str], playbook_dir: str) -> Data:
    settings = read_settings(plain(variables), defined, playbook_dir)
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


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {
            "_role_settings": clear_errors(role_settings),
            "_role_plan": role_plan,
            "_role_planned": role_planned,
            "_role_started": result.started,
            "_role_problem": role_problem,
            "_role_completed": role_completed,
            "_role_undo": role_undo,
            "_role_undone": role_undone,
            "_role_summary": result.summary,
        }
