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
    """Reads the settings of hosts. It checks each hook file once, however many hosts name that file."""

    def __init__(self, templar: Any, loader: DataLoader, playbook_dir: str, in_rollout: bool) -> None:
        self._templar = templar
        self.find_hook = functools.cache(functools.partial(find_hook, loader, playbook_dir))
        self.defaults = ROLLOUT_DEFAULTS if in_rollout else {}

    def read(self, variables: Mapping[str, Any]) -> Settings:
        """Returns a host's settings from its `variables`, which are not yet templated."""
        return self.settings(self.evaluate(ROLE_OPTIONS, variables), variables)

    def evaluate(self, names: Iterable[str], variables: Mapping[str, Any]) -> dict[str, Any]:
        """Returns the templated value of each of the `names` that is set."""
        templar = self._templar.copy_with_new_env(available_variables=variables)
        values = {}
        for name in (name for name in names if name in variables):
            try:
                values[name] = plain(templar.template(variables[name]))
            except AnsibleError as error:
                raise bad_variables(f"{name} cannot be evaluated: {error}") from None
        return values

    def settings(self, values: Mapping[str, Any], defined: Iterable[str]) -> Settings:
        """Returns the settings for `values`, which it does not template. It ignores names that are not the role's."""
        given = {name: value for name, value in {**self.defaults, **values}.items() if name in ROLE_OPTIONS}
        return read_settings(given, defined, lambda variable, name: self.find_hook(variable, name).path)

    def require_same_hooks(self, values: Mapping[str, Any], digests: Mapping[str, str]) -> None:
        """Raises an error if a hook's content has changed since the plan was made.

        `digests` holds the plan's digest of each hook, by the file name that `values` gives.
        """
        for variable in HOOK_VARIABLES:
            name = values.get(variable)
            if not name:
                continue
            hook = self.find_hook(variable, name)
            if hook.digest != digests[name]:
                raise bad_variables(
                    f"{variable}: {hook.path}, or a file that it includes, is not as it was when the plan was made. "
                    "Restore it, or make a new plan."
                )
