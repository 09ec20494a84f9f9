"""Says why a module gave no result, or why no module may be sent to a host."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from ansible import context

from ..module_utils._codes import Code, CodeName
from ..module_utils._display.text import printable
from ..module_utils._errors import TimekeepingError

WINDOWS_CONNECTIONS = {"winrm", "psrp"}
WINDOWS_SHELLS = {"powershell", "cmd"}
NETWORK_CONNECTIONS = {"network_cli", "netconf", "httpapi", "grpc", "napalm", "persistent"}

PYTHON_MISSING = re.compile(r"interpreter.*not found|python[\d.]*: (command )?(not found|No such file)", re.IGNORECASE)
PYTHON_TOO_OLD = re.compile(r"^SyntaxError: |requires (a minimum of )?Python", re.MULTILINE)
LONGEST_REASON = 600


class Problem(NamedTuple):
    status: str  # unreachable, failed or skipped
    reason: str
    code: CodeName


def unsupported_connection(variables: Mapping[str, Any], default: str = "ssh") -> str | None:
    """Returns the reason why no module may be sent to this host, or None.

    Over a network device's connection, a module would run on the controller.
    """
    connection = str(variables.get("ansible_connection") or default).rpartition(".")[2]
    if connection in WINDOWS_CONNECTIONS:
        return f"Not Linux: {connection} is a connection to Windows."
    if variables.get("ansible_shell_type") in WINDOWS_SHELLS:
        return f"Not Linux: {variables['ansible_shell_type']} is a Windows shell."
    is_device_over_local = connection == "local" and variables.get("ansible_network_os")
    if connection in NETWORK_CONNECTIONS or is_device_over_local:
        return f"A network device: over {connection}, a module would measure the controller and not this host."
    return None


def connection_refusal(variables: Mapping[str, Any]) -> str | None:
    """Returns `unsupported_connection`, with the command line's --connection as the default connection."""
    return unsupported_connection(variables, context.CLIARGS.get("connection", "ssh"))


def failed_task(error: TimekeepingError) -> dict[str, Any]:
    """Returns the task result with which an action plugin reports `error`."""
    return {"changed": False, "failed": True, "msg": printable(error), "code": error.code}


def problem_of(result: Mapping[str, Any]) -> Problem | None:
    """Returns what went wrong with a registered task, or None if the task succeeded."""
    if result.get("unreachable"):
        message = str(result.get("msg") or "Ansible could not connect.").removeprefix("Task failed: ")
        return Problem("unreachable", _one_line(message), Code.UNREACHABLE)
    if result.get("failed"):
        return _failure(result)
    if result.get("skipped"):
        message = _one_line(str(result.get("msg") or "The task was skipped."))
        return Problem("skipped", message, Code.NOT_LINUX if message.startswith("Not Linux") else Code.NOT_AUDITED)
    return None


def _failure(result: Mapping[str, Any]) -> Problem:
    """Returns the problem of a failed task, and recognizes a Python that is missing or too old."""
    message = str(result.get("msg") or "The task failed without a message.")
    # Over ssh with a terminal, the module's stderr arrives on stdout.
    output = f"{result.get('module_stdout') or ''}\n{result.get('module_stderr') or ''}"
    lines = [line for line in output.splitlines() if line.strip() and not line.startswith("Shared connection to")]
    last_line = _one_line(lines[-1]) if lines else ""

    shell_could_not_run_it = result.get("rc") in (126, 127)  # not executable, or not found
    if shell_could_not_run_it or PYTHON_MISSING.search(f"{message}\n{output}"):
        reason = (
            f"No usable Python ({last_line or _one_line(message)}). "
            "Install python3, or name it in ansible_python_interpreter."
        )
        return Problem("failed", reason, Code.NO_PYTHON)
    if PYTHON_TOO_OLD.search(f"{message}\n{output}"):
        reason = (
            "No usable Python: the one that Ansible chose is too old. Python 2.7 never works, and with 3.6 a change "
            "needs ansible-core 2.16. Install a newer python3 and name it in ansible_python_interpreter."
        )
        return Problem("failed", reason, Code.NO_PYTHON)
    return Problem("failed", _one_line(f"{message} ({last_line})" if last_line else message), Code.MODULE_FAILED)


def _one_line(text: str) -> str:
    line = " ".join(text.split())
    return line if len(line) <= LONGEST_REASON else f"{line[:LONGEST_REASON]}..."
