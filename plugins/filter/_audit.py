"""Private filters of the playbooks: which hosts to visit, and which to send no module to."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from ansible.errors import AnsibleFilterError

from ..module_utils._errors import TimekeepingError
from ..plugin_utils._patterns import audit_pattern
from ..plugin_utils._status import connection_refusal


def audit_hosts(hosts: Sequence[str], sources: Sequence[str]) -> str:
    try:
        return audit_pattern(hosts, sources)
    except TimekeepingError as error:
        message = str(error)
    raise AnsibleFilterError(message)  # outside the handler, so that Ansible prints no chain of causes


def unsupported_connection(variables: Mapping[str, Any]) -> str:
    """Returns the reason why no module may be sent to the host that has these variables, or ''."""
    return connection_refusal(variables) or ""


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"_audit_hosts": audit_hosts, "_unsupported_connection": unsupported_connection}
