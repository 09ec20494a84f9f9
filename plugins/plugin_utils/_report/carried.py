"""Picks the options and variables of this run that a report's commands repeat, so that they work when pasted."""

from collections.abc import Mapping
from typing import Any

from ansible import constants

from .._role.variables import HOOK_VARIABLES
from .records import Record
from .shell import extra_variables, short_path

# How a run reaches its hosts: Ansible's name for each option, its flag, and the setting that gives its default.
CONNECTION_OPTIONS = (
    ("connection", "--connection", "DEFAULT_TRANSPORT"),
    ("remote_user", "--user", "DEFAULT_REMOTE_USER"),
    ("private_key_file", "--private-key", "DEFAULT_PRIVATE_KEY_FILE"),
    ("ask_pass", "--ask-pass", "DEFAULT_ASK_PASS"),
    ("connection_password_file", "--connection-password-file", "CONNECTION_PASSWORD_FILE"),
    ("become", "--become", "DEFAULT_BECOME"),
    ("become_method", "--become-method", "DEFAULT_BECOME_METHOD"),
    ("become_user", "--become-user", "DEFAULT_BECOME_USER"),
    ("become_ask_pass", "--ask-become-pass", "DEFAULT_BECOME_ASK_PASS"),
    ("become_password_file", "--become-password-file", "BECOME_PASSWORD_FILE"),
    ("ask_vault_pass", "--ask-vault-pass", "DEFAULT_ASK_VAULT_PASS"),
)
VAULT_OPTIONS = (("vault_ids", "--vault-id"), ("vault_password_files", "--vault-password-file"))
# The connection variables that are repeated if -e gave them. Ansible's other variables may hold secrets.
CONNECTION_VARIABLES = (
    *("ansible_user", "ansible_ssh_user", "ansible_private_key_file", "ansible_ssh_private_key_file"),
    *("ansible_port", "ansible_become", "ansible_become_method", "ansible_become_user", "ansible_python_interpreter"),
)
# Our variables that say how to treat the hosts, and not what to change. They suit an audit, a fix and an undo alike.
PRECAUTIONS = (
    *HOOK_VARIABLES,
    *("clocksource_batches", "clocksource_soak", "clocksource_spread_by", "clocksource_settle"),
    *("clocksource_warp_test", "clocksource_accept_inconclusive", "clocksource_allow_sealed_boot"),
    *("clocksource_native_code", "clocksource_max_offset"),
)


def connection_words(options: Mapping[str, Any], given: Mapping[str, Any]) -> list[str]:
    """Returns the command-line words that repeat how this run reached its hosts.

    `options` holds the run's command-line options, and `given` the variables of -e.
    """
    words = []
    for name, flag, setting in CONNECTION_OPTIONS:
        value = options.get(name)
        if value and value != getattr(constants, setting):
            words += [flag] if value is True else [flag, short_path(str(value))]
    for name, flag in VAULT_OPTIONS:
        for value in options.get(name) or ():
            words += [flag, short_path(str(value))]
    return words + extra_variables(_plain_values(given, CONNECTION_VARIABLES))


def given_precautions(given: Mapping[str, Any]) -> Record:
    """Returns the PRECAUTIONS among the variables that a run was `given` with -e."""
    return _plain_values(given, PRECAUTIONS)


def recorded_precautions(rollout: Record, host: str) -> Record:
    """Returns a host's PRECAUTIONS that -e or a playbook set in a rollout.

    A later run may not get these values from the inventory.
    """
    differing = (rollout.get("host_variables") or {}).get(host, {})
    values = {**rollout["variables"], **differing}
    overrides = rollout.get("overrides") or ()
    return {name: values[name] for name in PRECAUTIONS if name in overrides and values.get(name) is not None}


def shared_hooks(rollout: Record) -> Record:
    """Returns the hooks that all hosts of a rollout had. They may have come from a plan, or from an earlier play."""
    differing_names = {name for host_values in (rollout.get("host_variables") or {}).values() for name in host_values}
    usual_values = rollout["variables"]
    return {
        name: usual_values[name] for name in HOOK_VARIABLES if usual_values.get(name) and name not in differing_names
    }


def _plain_values(given: Mapping[str, Any], names: tuple[str, ...]) -> Record:
    """Returns the values of `names` in `given`, except those that are encrypted in whole or in part."""
    return {name: given[name] for name in names if name in given and _is_plain(given[name])}


def _is_plain(value: Any) -> bool:
    if isinstance(value, dict):
        return all(map(_is_plain, value.values()))
    return all(map(_is_plain, value)) if isinstance(value, list) else isinstance(value, str | int | float)
