"""Private filters of the playbooks: which hosts to visit, and which to send no module to."""

from collections.abc import Callable, Mapping
from typing import Any

from ..plugin_utils._filters import clear_errors
from ..plugin_utils._report.inventory import audit_pattern
from ..plugin_utils._report.play import connection_refusal


def unsupported_connection(variables: Mapping[str, Any]) -> str:
    """`hostvars[inventory_hostname] | _unsupported_connection`: the reason to leave a host alone, or ''."""
    return connection_refusal(variables) or ""


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"_audit_hosts": clear_errors(audit_pattern), "_unsupported_connection": unsupported_connection}
