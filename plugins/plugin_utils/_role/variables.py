"""Reads a host's settings from Ansible's variables."""

import functools
from collections.abc import Mapping
from typing import Any

from ansible.errors import AnsibleError
from ansible.parsing.dataloader import DataLoader

from ...module_utils._plain import plain
from .._variables import ROLE_OPTIONS
from .codes import bad_variables
from .hooks import find_hook
from .settings import Settings, read_settings

ROLLOUT_DEFAULTS = {"clocksource_runtime": True}


class SettingsReader:
    """One reader checks each hook file once, however many hosts name it."""

    def __init__(self, templar: Any, loader: DataLoader, playbook_dir: str, in_rollout: bool) -> None:
        self._templar = templar
        self._find_hook = functools.cache(functools.partial(find_hook, loader, playbook_dir))
        self._defaults = ROLLOUT_DEFAULTS if in_rollout else {}

    def read(self, variables: Mapping[str, Any]) -> Settings:
        """`variables` are not yet templated."""
        templar = self._templar.copy_with_new_env(available_variables=variables)
        given: dict[str, Any] = dict(self._defaults)
        for name in ROLE_OPTIONS.keys() & variables.keys():
            try:
                given[name] = plain(templar.template(variables[name]))
            except AnsibleError as error:
                raise bad_variables(f"{name} cannot be evaluated: {error}") from None
        return read_settings(given, variables, self._find_hook)
