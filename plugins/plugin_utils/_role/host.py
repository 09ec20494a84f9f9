"""A host as the engine sees it: something that runs a module, and returns its result or raises."""

from collections.abc import Callable, Mapping
from typing import Any

from ...module_utils._diagnosis.facts import Facts, parse_facts
from ...module_utils._errors import Refusal, TimekeepingError
from ...module_utils._switching.examiner import Examiner, WarpTest
from .._status import problem_of
from .settings import Settings

ModuleResult = Mapping[str, Any]
# From a module's name, its options and whether to run it in check mode. A lost connection is a result too.
RunModule = Callable[[str, dict[str, Any], bool], ModuleResult]


class ManagedHost(Examiner):
    def __init__(self, run_module: RunModule, settings: Settings) -> None:
        self._run_module = run_module
        self.settings = settings
        self.gathered: ModuleResult | None = None  # the latest result of clocksource_facts, for the report

    def run(self, module: str, check_mode: bool = False, **options: Any) -> ModuleResult:
        given = {name: value for name, value in options.items() if value is not None}
        return _checked(self._run_module(module, given, check_mode))

    def facts(self, ignore_pending: bool = True, checks: bool = False, rate: bool = False) -> Facts:
        """By default the pending change is ignored, since it is this run's own."""
        options = {
            "ignore_pending": ignore_pending,
            "checks": checks,
            "rate": rate,
            "native_code": self.settings.native_code,
        }
        self.gathered = self._run_module("clocksource_facts", options, False)
        return parse_facts(_checked(self.gathered)["ansible_facts"]["ansible_clocksource"])

    def warp_test(self, source: str) -> WarpTest:
        options = {**self.settings.warp_test, "source": source, "native_code": self.settings.native_code}
        return WarpTest.of(self.run("time_warp_test", **options))


def error_of(result: ModuleResult) -> TimekeepingError | None:
    """Why a module or a task did not succeed."""
    problem = problem_of(result)
    if problem is None:
        return None
    if result.get("code") and result.get("msg"):
        return (Refusal if result.get("refused") else TimekeepingError)(result["msg"], result["code"])
    return TimekeepingError(problem.reason, problem.code)


def _checked(result: ModuleResult) -> ModuleResult:
    if error := error_of(result):
        raise error
    return result
