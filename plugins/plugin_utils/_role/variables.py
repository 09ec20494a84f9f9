"""Reads a host's settings from Ansible's variables."""

import functools
from collections.abc import Iterable, Mapping
from typing import Any

from ansible.errors import AnsibleError
from ansible.parsing.dataloader import DataLoader

from ...module_utils._change.settings import HOOKS, Settings
from ...module_utils._plain import plain
from .._variables import PREFIX, ROLE_OPTIONS
from .hooks import find_hook
from .settings import bad_variables, read_settings

ROLLOUT_DEFAULTS = {"clocksource_runtime": True}
HOOK_VARIABLES = tuple(PREFIX + hook for hook in HOOKS)


class SettingsReader:
    """One reader checks each hook file once, however many hosts name it."""

    def __init__(self, templar: Any, loader: DataLoader, playbook_dir: str, in_rollout: bool) -> None:
        self._templar = templar
        self.find_hook = functools.cache(functools.partial(find_hook, loader, playbook_dir))
        self.defaults = ROLLOUT_DEFAULTS if in_rollout else {}

    def read(self, variables: Mapping[str, Any]) -> Settings:
        """`variables` are not yet templated."""
        return self.settings(self.evaluate(ROLE_OPTIONS, variables), variables)

    def evaluate(self, names: Iterable[str], variables: Mapping[str, Any]) -> dict[str, Any]:
        """The value of each name that is set."""
        templar = self._templar.copy_with_new_env(available_variables=variables)
        values = {}
        for name in (name for name in names if name in variables):
            try:
                values[name] = plain(templar.template(variables[name]))
            except AnsibleError as error:
                raise bad_variables(f"{name} cannot be evaluated: {error}") from None
        return values

    def settings(self, values: Mapping[str, Any], defined: Iterable[str]) -> Settings:
        """`values` are never templated. Those that are not the role's are ignored."""
        given = {name: value for name, value in {**self.defaults, **values}.items() if name in ROLE_OPTIONS}
        return read_settings(given, defined, lambda variable, name: self.find_hook(variable, name).path)

    def require_same_hooks(self, values: Mapping[str, Any], digests: Mapping[str, str]) -> None:
        """`digests` are those of a plan, by the hook's name in `values`."""
        for variable in HOOK_VARIABLES:
            if (name := values.get(variable)) and (hook := self.find_hook(variable, name)).digest != digests[name]:
                raise bad_variables(
                    f"{variable}: {hook.path}, or a file that it includes, is not as it was when the plan was made. "
                    "Restore it, or make a new plan."
                )
