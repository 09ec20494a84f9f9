"""Reads the variables of `clocksource_report_group_by`. No other variable of a host enters a report."""

import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from ...module_utils._codes import Code
from ...module_utils._errors import TimekeepingError
from .host import ReportHost


def parse_names(given: Iterable[str]) -> list[str]:
    names = list(dict.fromkeys(filter(None, (name.strip() for name in given))))
    for name in names:
        if not re.fullmatch(r"[^\W\d]\w*(\.[\w/-]+)*", name):
            raise TimekeepingError(
                f"clocksource_report_group_by (group_by) takes names of host variables, and {name} is not one. "
                "Write them as in -e clocksource_report_group_by=rack,placement.zone.",
                Code.BAD_OPTION,
            )
    return names


def read_variables(
    host: ReportHost, names: Iterable[str], variables: Mapping[str, Any], template: Callable[[str], Any]
) -> None:
    """Sets `host.variables` to the host's values of `names`.

    A value that cannot be used is noted in the host's errors. It is never quoted, since it may be a secret.
    """
    for name in names:
        host.variables[name] = None
        try:
            value = _look_up(name, variables, template)
        except Exception:  # each core raises its own errors, and their text can hold other variables' values
            host.errors[f"value of {name}"] = "Its template cannot be evaluated. Try it with ansible.builtin.debug."
            continue
        if isinstance(value, bool):
            host.variables[name] = "true" if value else "false"
        elif isinstance(value, (str, int, float)):
            host.variables[name] = "".join(f"{value}") or None  # joined, to shed Ansible's own string types
        elif value is not None:
            host.errors[f"value of {name}"] = (
                "clocksource_report_group_by takes only a text, a number or a boolean. A list, a dictionary or an "
                "encrypted value may hold a secret, and is left out."
            )


def _look_up(name: str, variables: Mapping[str, Any], template: Callable[[str], Any]) -> Any:
    """Returns the templated value of a variable, or None. `a.b` means the key b of the dictionary a."""
    value: Any = variables
    for key in name.split("."):
        value = value.get(key) if isinstance(value, Mapping) else None
        if isinstance(value, str) and "{" in value:
            value = template(value)  # Ansible leaves text from a host as it is
    return value
