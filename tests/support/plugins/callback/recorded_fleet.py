"""Stores recorded results where `register` would. A task for each of 5,000 hosts would take minutes."""

import json
import os
from importlib.metadata import version

from ansible.plugins.callback import CallbackBase


class CallbackModule(CallbackBase):
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "aggregate"
    CALLBACK_NAME = "recorded_fleet"

    def v2_playbook_on_play_start(self, play):
        old_core = version("ansible-core").startswith("2.16")
        with open(os.environ["RECORDED_FLEET"]) as file:
            for name, variables in map(json.loads, file):
                play.get_variable_manager().set_nonpersistent_facts(
                    name, as_unsafe(variables) if old_core else variables
                )


def as_unsafe(variables):
    """As cores before 2.19 mark whatever a host returned."""
    from ansible.utils.unsafe_proxy import wrap_var

    return wrap_var(variables)
