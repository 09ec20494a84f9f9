"""Runs the guard's rounds in a loop, and reports their status to systemd and to the log."""

import os
import re
import signal
import socket
import time
from contextlib import suppress
from typing import Callable, NoReturn, Optional

from .._codes import Code
from .._diagnosis.facts import Facts
from .._display.text import printable
from .._errors import TimekeepingError
from .._units.guard_unit_text import FAILING
from .mounts import Mounts
from .watch import Watch

Publish = Callable[[Facts, str], None]

HEALTHY = "Checking the clock."


def keep_running(
    watch: Watch,
    interval_s: float,
    before_round: Callable[[], None],
    publish: Optional[Publish],
    mounts: Mounts,
    log: Callable[[str], None],
) -> NoReturn:
    """Runs a round every `interval_s`. It ends only with an error, after which systemd restarts the guard."""
    systemd = _Systemd(os.environ.pop("NOTIFY_SOCKET", None))
    if os.getpid() == 1:  # PID 1 ignores a signal that it has no handler for
        signal.signal(signal.SIGTERM, lambda *__: os._exit(0))
    logged = HEALTHY
    while True:
        started = time.monotonic()
        before_round()
        status = _make_round(watch, publish)
        if status != logged:
            log("The guard is fully working again." if status == HEALTHY else status.replace(FAILING, "", 1))
        logged = status
        with suppress(ChildProcessError):  # reaps the starved workers that outlived their test
            while os.waitpid(-1, os.WNOHANG)[0]:
                pass
        systemd.notify(f"READY=1\nWATCHDOG=1\nSTATUS={status}")
        # A restart mounts a lost directory again, but it would forget a fault that is not saved yet.
        if systemd.exists and status != HEALTHY and not watch.holds_unsaved_fault:
            lost = mounts.lost(started, is_needed_now=bool(watch.problems))
            if lost:
                raise TimekeepingError(
                    f"{lost} is no longer writable for the guard, so it starts again.", Code.UNWRITABLE
                )
        time.sleep(min(interval_s, max(0.0, started + interval_s - time.monotonic())))


def _make_round(watch: Watch, publish: Optional[Publish]) -> str:
    """Runs one round, publishes its facts, and returns the service's status line."""
    try:
        facts = watch.round()
    except TimekeepingError as error:
        return f"{FAILING}{printable(error)}"
    if publish:
        publish(facts, watch.metrics)
    if watch.problems:
        return f"{FAILING}{printable(watch.problems[0])}"
    return printable(watch.weakness) if watch.weakness else HEALTHY


class _Systemd:
    """Sends sd_notify messages to systemd, if systemd started this process."""

    def __init__(self, address: Optional[str]) -> None:
        self.exists = bool(address)
        self._address = re.sub("^@", "\0", address or "")
        self._socket = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)

    def notify(self, message: str) -> None:
        if self.exists:
            with suppress(OSError):
                self._socket.sendto(message.encode(), socket.MSG_DONTWAIT, self._address)
