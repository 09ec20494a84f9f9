"""Starts and stops the guard on a running host, and reads back whether it works."""

import subprocess
from typing import Dict

from .._errors import TimekeepingError
from .._host.guard_units import SERVICE_NAME, TIMER_NAME
from .._storage.lock import locked


def is_working() -> bool:
    return _show(TIMER_NAME).get("ActiveState") == "active" and _show(SERVICE_NAME).get("Result") == "success"


def is_stopped() -> bool:
    return all(_show(unit).get("ActiveState") == "inactive" for unit in (TIMER_NAME, SERVICE_NAME))


def start() -> None:
    """Starts the timer, after waiting for a first round."""
    _systemctl("daemon-reload")
    _systemctl("start", SERVICE_NAME, check=False)
    first_round = _show(SERVICE_NAME)
    _systemctl("restart", TIMER_NAME)
    if first_round.get("Result") != "success" or first_round.get("ConditionResult") != "yes" or not is_working():
        logged = _run("journalctl", "--quiet", "--boot", "--lines=1", "--output=cat", "--identifier=timekeeping-guard")
        raise TimekeepingError(
            f"The guard is installed, but its first round failed: {logged.stdout.strip() or 'it logged nothing'} "
            f"See: systemctl status {SERVICE_NAME}",
            "guard_failed",
        )


def stop() -> None:
    _systemctl("stop", TIMER_NAME, check=False)  # the unit may not be loaded
    with locked("/run"):  # a round holds this while it switches
        _systemctl("stop", SERVICE_NAME, check=False)
    _systemctl("reset-failed", TIMER_NAME, SERVICE_NAME, check=False)


def reload_after_removal() -> None:
    _systemctl("daemon-reload")
    if not is_stopped():
        raise TimekeepingError(f"The guard still runs. See: systemctl status {TIMER_NAME}", "guard_failed")


def _show(unit: str) -> Dict[str, str]:
    output = _systemctl("show", "--property=ActiveState,Result,ConditionResult", unit)
    return dict(line.partition("=")[::2] for line in output.splitlines())


def _systemctl(*arguments: str, check: bool = True) -> str:
    done = _run("systemctl", "--no-ask-password", *arguments)
    if check and done.returncode:
        raise TimekeepingError(f"systemctl {' '.join(arguments)} failed: {done.stderr.strip()}", "guard_failed")
    return done.stdout


def _run(*command: str) -> "subprocess.CompletedProcess[str]":
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.run(command, encoding="utf-8", errors="replace", check=False, **pipes)  # type: ignore[call-overload,no-any-return]
