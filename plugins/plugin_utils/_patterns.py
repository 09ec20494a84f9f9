"""Makes Ansible host patterns: the pattern of one host, and that of the hosts that a playbook visits."""

import os
import re
import sys
from collections.abc import Sequence

from ansible import constants

from ..module_utils._errors import TimekeepingError

BUILT_IN_INVENTORY = "/etc/ansible/hosts"


def pattern_of(name: str) -> str:
    """Returns a host pattern that matches only this host, even one named `web*` or `!db`.

    Ansible splits a pattern at commas, colons and blanks before it reads it, so none of those may stay.
    """
    if re.fullmatch(r"\w[\w.-]*", name, re.ASCII):
        return name
    return "~^" + re.sub(r"[^A-Za-z0-9_-]", lambda match: f"\\U{ord(match[0]):08x}", name) + r"\Z"


def audit_pattern(hosts: Sequence[str], sources: Sequence[str]) -> str:
    """Returns `all`, or `localhost` if the user named no inventory and the built-in one is empty.

    Raises an error for any other inventory that is missing or empty. Ansible would only warn, and offer localhost.
    """
    sources_are_default = list(sources) == list(constants.config.get_config_value("DEFAULT_HOST_LIST"))
    missing_paths = [source for source in sources if _is_path(source) and not os.path.exists(source)]
    if missing_paths and not sources_are_default:  # a default, such as the built-in inventory, need not exist
        raise TimekeepingError(f"The inventory {missing_paths[0]} does not exist. Check the path after -i.")
    if hosts:
        return "all"
    if list(sources) == [BUILT_IN_INVENTORY] and not any(BUILT_IN_INVENTORY in word for word in sys.argv):
        return "localhost"
    raise TimekeepingError(
        f"The inventory {', '.join(sources)} gave no hosts. Check its path and any warnings above. "
        "For this machine, use: -i localhost, -c local"
    )


def _is_path(source: str) -> bool:
    """Returns whether an inventory source is a path.

    A source with a comma is a list of hosts, and some inventory plugins take a name such as @controller_inventory.
    """
    return "," not in source and not os.path.basename(source).startswith("@")
