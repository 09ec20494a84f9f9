"""How every module reports errors and unsupported systems to Ansible."""

import sys
from contextlib import contextmanager
from typing import Any, Dict, Iterator

from ansible.module_utils.basic import AnsibleModule

from ._errors import Refusal, TimekeepingError, system_errors

ArgumentSpec = Dict[str, Dict[str, Any]]


@contextmanager
def reporting_errors(module: AnsibleModule) -> Iterator[None]:
    """Turns our errors into a failed task with a message, a `code` and `refused`, and never with a traceback."""
    failure: Dict[str, Any]
    try:
        with system_errors():
            yield
        return
    except TimekeepingError as error:
        failure = {"msg": str(error), "code": error.code, "refused": isinstance(error, Refusal)}
    # This call is outside the `except` block, since inside it fail_json would attach the traceback.
    module.fail_json(**failure)


def skip_unless_linux(module: AnsibleModule) -> None:
    if not sys.platform.startswith("linux"):
        module.exit_json(changed=False, skipped=True, msg=f"Not Linux: this host runs {sys.platform}.")
