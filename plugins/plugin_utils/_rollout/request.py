"""Reads what a rollout is asked to do, and checks every host's variables before any host is contacted."""

import contextlib
import os
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ...module_utils._change.approval import Approval
from ...module_utils._change.settings import Settings
from ...module_utils._codes import Code
from ...module_utils._errors import TimekeepingError
from ...module_utils._plain import plain
from .._role.settings import bad_variables
from .._role.variables import HOOK_VARIABLES, SettingsReader
from .._variables import OPT_OUT, misspelling_warnings
from .plan_file import PlanFile, load_plan
from .recorded import (
    FOR_EACH_HOST,
    FOR_THE_WHOLE_RUN,
    SPREAD_BY,
    RecordedVariables,
    Values,
    complete,
    replay,
    without_unset,
)
from .schedule import require_purpose

VARIABLE = "__clocksource_request"
PLAN = "clocksource_plan"


@dataclass(frozen=True)
class RolloutRequest:
    """What a rollout is asked to do.

    Every host's tasks read the request, so loading it and finding one host in it must not take longer in a larger
    fleet.
    """

    kind: str
    fleet: list[str]  # the play's hosts, and under a plan only those that the plan names
    recorded: RecordedVariables
    spread: dict[str, list[str]]
    plan: dict[str, Any] | None  # PlanFile.stored

    def stored(self) -> dict[str, Any]:
        return {**vars(self), "recorded": vars(self.recorded)}

    @classmethod
    def load(cls, variables: Mapping[str, Any]) -> "RolloutRequest":
        stored = variables[VARIABLE]["request"]
        return cls(**{**stored, "recorded": RecordedVariables(**stored["recorded"])})

    def approval(self, host: str) -> Approval | None:
        """Returns what the approved plan says of `host`, or None if there is no plan or it lacks the host."""
        entry = self.plan["hosts"].get(host) if self.plan else None
        return Approval(**plain(entry)) if entry else None

    def approvals(self) -> dict[str, Approval]:
        if not self.plan:
            return {}
        return {host: Approval(**plain(entry)) for host, entry in self.plan["hosts"].items()}


class RequestReader:
    """Each instance reads one request."""

    def __init__(
        self, reader: SettingsReader, variables_of: Callable[[str], Mapping[str, Any]], overrides: Collection[str]
    ) -> None:
        """`overrides` names the variables that outrank the inventory in this run."""
        self._reader = reader
        self._variables_of = variables_of
        self._overrides = overrides
        self.warnings: dict[str, list[str]] = {}
        self.plan: PlanFile | None = None

    def read(self, kind: str, hosts: Sequence[str], inventory: Collection[str]) -> RolloutRequest:
        variables = {host: self._variables_of(host) for host in hosts}
        path = self._plan_path(variables)
        self.plan = plan = load_plan(path, kind, set(inventory)) if path else None
        fleet = [host for host in hosts if not plan or host in plan.hosts]
        if not fleet:
            raise TimekeepingError(
                f"None of the hosts of the plan {path} is in this run. Check --limit.", Code.BAD_PLAN
            )

        values: dict[str, Values] = {}
        settings: list[Settings] = []
        hooks: dict[str, str] = {}
        spread: dict[str, list[str]] = {}
        run_values = self._reader.evaluate(FOR_THE_WHOLE_RUN, variables[fleet[0]])
        for host in fleet:
            with _errors_naming(host):
                given = {**self._reader.evaluate(FOR_EACH_HOST, variables[host]), **run_values}
                host_values = self._replay(plan, host, given) if plan else complete({**self._reader.defaults, **given})
                settings.append(self._reader.settings(without_unset(host_values), variables[host]))
                hooks |= {
                    host_values[name]: self._reader.find_hook(name, host_values[name]).digest
                    for name in HOOK_VARIABLES
                    if host_values[name]
                }
                spread[host] = self._spread_values(host_values[SPREAD_BY], variables[host])
            values[host] = {**host_values, OPT_OUT: settings[-1].opt_out}
            self.warnings[host] = misspelling_warnings(variables[host])
        require_purpose(kind, settings)
        self._check_spread(values, spread, inventory)

        overrides = {*self._overrides, *(plan.recorded.overrides if plan else ())}
        recorded = RecordedVariables.of(values, overrides, hooks)
        spread = {host: spread_values for host, spread_values in spread.items() if spread_values}
        return RolloutRequest(kind, fleet, recorded, spread, plan.stored() if plan else None)

    def _plan_path(self, variables: Mapping[str, Mapping[str, Any]]) -> str | None:
        """Returns the path in clocksource_plan, or None if no host sets it.

        An empty value or one that differs between hosts is an error, since ignoring a plan would let the run change
        hosts that nobody approved.
        """
        paths = [
            self._reader.evaluate([PLAN], host_variables).get(PLAN) if PLAN in host_variables else None
            for host_variables in variables.values()
        ]
        path = paths[0]
        if any(other != path for other in paths):
            raise bad_variables(f"{PLAN} differs between hosts. Give it once for the whole run, with -e.")
        if path is not None and not (isinstance(path, str) and path.strip()):
            raise bad_variables(f"{PLAN} is {path!r}. It must be the path of a plan's report.json.")
        return os.path.expanduser(path) if path else None

    def _replay(self, plan: PlanFile, host: str, given: Values) -> Values:
        """Returns a host's variables under the plan, after checking that they and its hooks have not changed."""
        planned = plan.recorded.of_host(host)
        # A variable that outranked the inventory when the plan was made still outranks it, except for the opt-out.
        outranked = set(plan.recorded.overrides) - set(self._overrides) - {OPT_OUT}
        values = replay(planned, {name: value for name, value in given.items() if name not in outranked})
        digests = {values[name]: plan.recorded.hooks[planned[name]] for name in HOOK_VARIABLES if values[name]}
        self._reader.require_same_hooks(values, digests)
        return values

    def _spread_values(self, name: str, variables: Mapping[str, Any]) -> list[str]:
        """Returns a host's values of the variable `name`. If the variable is a list, each item is a value."""
        value = self._reader.evaluate([name], variables).get(name) if name else None
        items = value if isinstance(value, list) else [value]
        if any(isinstance(item, dict | list) for item in items):
            raise bad_variables(f"{SPREAD_BY} names {name}, which must be text, a number, or a list of those.")
        return [str(item) for item in items if item not in (None, "")]

    def _check_spread(
        self, values: Mapping[str, Values], spread: Mapping[str, list[str]], inventory: Collection[str]
    ) -> None:
        """Raises an error if no host has the variable of clocksource_spread_by, and warns of each that lacks it."""
        for name in {host_values[SPREAD_BY] for host_values in values.values()} - {""}:
            if not any(name in self._variables_of(host) for host in inventory):
                raise bad_variables(
                    f"{SPREAD_BY} is {name}, and no host has a variable of that name. Check its spelling."
                )
        for host, host_values in values.items():
            variable = host_values[SPREAD_BY]
            if variable and not spread[host]:
                self.warnings[host].append(
                    f"{variable} has no value, so {SPREAD_BY} lets this host share a batch with any other."
                )


@contextlib.contextmanager
def _errors_naming(host: str) -> Iterator[None]:
    """Puts the host's name before the message of an error that the block raises."""
    try:
        yield
    except TimekeepingError as error:
        raise TimekeepingError(f"{host}: {error}", error.code) from None
