"""Which hosts an audit is for. Ansible only warns of an inventory that it cannot read, and offers localhost."""

import os
import sys
from collections.abc import Sequence

from ansible import constants

from ...module_utils._errors import TimekeepingError

BUILT_IN_INVENTORY = "/etc/ansible/hosts"


def audit_pattern(hosts: Sequence[str], sources: Sequence[str]) -> str:
    """`all`, or `localhost` if the user named no inventory and the built-in one is empty."""
    configured = list(sources) == list(constants.config.get_config_value("DEFAULT_HOST_LIST"))
    missing = [source for source in sources if _is_path(source) and not os.path.exists(source)]
    if missing and not configured:
        raise TimekeepingError(f"The inventory {missing[0]} does not exist. Check the path after -i.")
    if hosts:
        return "all"
    if list(sources) == [BUILT_IN_INVENTORY] and not any(BUILT_IN_INVENTORY in word for word in sys.argv):
        return "localhost"
    raise TimekeepingError(
        f"The inventory {', '.join(sources)} gave no hosts. Check its path and any warnings above. "
        "For this machine, use: -i localhost, -c local"
    )


def _is_path(source: str) -> bool:
    """A comma makes a list of hosts, and some inventory plugins take a name such as @controller_inventory."""
    return "," not in source and not os.path.basename(source).startswith("@")
