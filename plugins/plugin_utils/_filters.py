"""What the private filters share."""

import functools
from collections.abc import Callable, Mapping
from typing import Any

from ansible.errors import AnsibleFilterError

from ..module_utils._errors import TimekeepingError


def clear_errors(function: Callable[..., Any]) -> Callable[..., Any]:
    """Our errors as Ansible's, which it prints without a traceback."""

    @functools.wraps(function)
    def filter_(*arguments: Any) -> Any:
        try:
            return function(*arguments)
        except TimekeepingError as error:
            message = str(error)
        raise AnsibleFilterError(message)

    return filter_


def dispatcher(functions: Mapping[str, Callable[..., Any]]) -> Callable[..., Any]:
    """One filter for a family of functions: `value | filter('name', more)` calls `name(value, more)`."""
    return lambda value, name, *arguments: functions[name](value, *arguments)
