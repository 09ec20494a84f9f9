"""The variables that a plan records, and how a later run replays them."""

import json
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

from ansible.module_utils.common.arg_spec import ArgumentSpecValidator
from ansible.module_utils.parsing.convert_bool import boolean

from .._role.settings import bad_variables, read_settings, with_empty_metrics
from .._role.variables import HOOK_VARIABLES
from .._variables import OPT_OUT, PREFIX, ROLE_OPTIONS
from .batches import parse_sizes
from .schedule import parse_soak

Values = dict[str, Any]  # by the variable's name

BATCHES = "clocksource_batches"
SOAK = "clocksource_soak"
SPREAD_BY = "clocksource_spread_by"
FAIL_ON_NO_CHANGE = "clocksource_fail_on_no_change"
# The defaults of the variables that only a rollout has. The role's are in ROLE_OPTIONS.
OWN_DEFAULTS: Values = {BATCHES: ["5%", "25%"], SOAK: 30, SPREAD_BY: "", FAIL_ON_NO_CHANGE: False}
FOR_EACH_HOST = (*ROLE_OPTIONS, SPREAD_BY)
FOR_THE_WHOLE_RUN = (BATCHES, SOAK, FAIL_ON_NO_CHANGE)
WITHOUT_DEFAULT = {name for name, option in ROLE_OPTIONS.items() if option.get("default") is None}
RECORDED = (*FOR_EACH_HOST, *FOR_THE_WHOLE_RUN)  # and no other, so that no secret enters a report


@dataclass(frozen=True)
class RecordedVariables:
    """The variables of a plan. These fields are stored in the `rollout` of report.json."""

    variables: Values  # the commonest value of each variable
    host_variables: dict[str, Values]  # each host's values that differ from those
    overrides: list[str]  # the variables that -e or a playbook set, which outranked the inventory
    hooks: dict[str, str]  # each hook's digest, by its file name in the variables

    @classmethod
    def of(
        cls, by_host: Mapping[str, Values], overrides: Collection[str], hooks: dict[str, str]
    ) -> "RecordedVariables":
        """Builds the record from each host's values: the commonest value of each variable, and the exceptions."""
        usual = {
            name: json.loads(
                Counter(json.dumps(host_values[name]) for host_values in by_host.values()).most_common(1)[0][0]
            )
            for name in RECORDED
        }
        differing = {
            host: {name: value for name, value in host_values.items() if value != usual[name]}
            for host, host_values in by_host.items()
        }
        host_variables = {host: host_values for host, host_values in differing.items() if host_values}
        return cls(usual, host_variables, [name for name in RECORDED if name in overrides], hooks)

    def of_host(self, host: str) -> Values:
        return without_unset({**self.variables, **self.host_variables.get(host, {})})


def without_unset(values: Values) -> Values:
    """Returns `values` without the variables that were not set.

    A plan records None for a variable that has neither a value nor a default. Any other None is kept, so that it is
    reported as an error.
    """
    return {name: value for name, value in values.items() if value is not None or name not in WITHOUT_DEFAULT}


def complete(values: Values) -> Values:
    """Returns `values` checked, converted and with every default filled in.

    A plan records the defaults too, since a later version may have other defaults.
    """
    role_values = {name: value for name, value in values.items() if name in ROLE_OPTIONS}
    read_settings(role_values, (), _skip_hook_lookup)  # called only to raise an error for a bad variable
    converted = ArgumentSpecValidator(ROLE_OPTIONS).validate(with_empty_metrics(role_values)).validated_parameters
    with_defaults = {**OWN_DEFAULTS, **values}
    return {
        **{name: converted.get(name) for name in ROLE_OPTIONS},
        **{name: converted.get(name) or "" for name in HOOK_VARIABLES},
        BATCHES: [str(size) for size in parse_sizes(with_defaults[BATCHES])],
        SOAK: parse_soak(with_defaults[SOAK]),
        SPREAD_BY: _spread_by(with_defaults[SPREAD_BY]),
        FAIL_ON_NO_CHANGE: _fail_on_no_change(with_defaults[FAIL_ON_NO_CHANGE]),
    }


def replay(planned: Values, given: Values) -> Values:
    """Returns a host's variables under an approved plan.

    `given` holds the variables that the host has now. Raises an error if one differs from `planned`, with two
    exceptions: a hook may have moved, since its content is compared, and a host may opt out at any time.
    """
    before = complete(without_unset(planned))
    merged = complete({**without_unset(planned), **given})
    planned_values = _converted(before)
    current_values = _converted(merged)
    for name in given:
        moved_hook = name in HOOK_VARIABLES and planned_values[name] and current_values[name]
        may_differ = name == OPT_OUT or moved_hook
        if current_values[name] != planned_values[name] and not may_differ:
            raise bad_variables(
                f"{name} is {json.dumps(merged[name])}, but the plan was made with {json.dumps(before[name])}. "
                "Leave it out, or make a new plan."
            )
    return {**merged, OPT_OUT: before[OPT_OUT] or merged[OPT_OUT]}


def _converted(values: Values) -> Values:
    """Returns the converted values, so that two spellings such as yes and true compare equal."""
    settings = read_settings(without_unset({name: values[name] for name in ROLE_OPTIONS}), (), _skip_hook_lookup)
    return {**values, **{name: getattr(settings, name.removeprefix(PREFIX)) for name in ROLE_OPTIONS}}


def _skip_hook_lookup(variable: str, name: str) -> str:
    """Stands in for `find_hook` where only the variables are checked, and no file is read."""
    return name


def _spread_by(value: Any) -> str:
    if not isinstance(value, str | None):
        raise bad_variables(f"{SPREAD_BY} must be the name of one host variable, not {value!r}.")
    return (value or "").strip()


def _fail_on_no_change(value: Any) -> bool:
    try:
        return bool(boolean(value))
    except TypeError:
        raise bad_variables(f"{FAIL_ON_NO_CHANGE} must be true or false, not {value!r}.") from None
