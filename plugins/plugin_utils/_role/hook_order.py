"""Which hooks a plan runs."""

from dataclasses import replace

from .plan import Plan, left_drained_warning
from .settings import HOOKS, Settings


def changes_host(plan: Plan) -> bool:
    """False for a plan that only verifies an interrupted run's change."""
    return bool(plan.steps) or plan.result.reboots


def with_hooks(plan: Plan, settings: Settings) -> Plan:
    """Lists the hooks in the plan's result. A rollback runs none, since it is urgent."""
    change, result = plan.change, plan.result
    if change is None or change.cause:
        return plan
    runs = {
        "before_change": changes_host(plan),
        "before_reboot": result.reboots,
        "after_reboot": result.reboots or change.drained,
        "after_change": True,
    }
    hooks = {name: getattr(settings, name) for name in HOOKS if runs[name] and getattr(settings, name)}
    left_drained = result.pending and change.drained_for_change and not settings.after_change
    warnings = [left_drained_warning("clocksource_after_change")] * left_drained
    return replace(plan, result=replace(result, hooks=hooks, warnings=result.warnings + warnings))
