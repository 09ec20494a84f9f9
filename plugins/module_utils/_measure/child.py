"""A forked child process that can block neither the module nor Ansible."""

import os
import select
import signal
import time
from contextlib import suppress
from typing import Callable, Optional

from .libc import Libc

PR_SET_PDEATHSIG = 1
PR_SET_DUMPABLE = 4


class Child:
    """Runs `work` in a forked process. `work` gets the write end of a pipe, and `receive` reads the other end."""

    def __init__(self, libc: Libc, work: Callable[[int], None]) -> None:
        self._pipe, child_end = os.pipe()
        try:
            self.pid = os.fork()
        except OSError:
            os.close(self._pipe)
            os.close(child_end)
            raise
        if self.pid == 0:
            try:
                _detach(libc, child_end)
                work(child_end)
            finally:
                os._exit(0)
        os.close(child_end)

    def receive(self, timeout: float) -> Optional[bytes]:
        """Returns the next message, None after the timeout, or no bytes if the child has died."""
        poller = select.poll()
        poller.register(self._pipe, select.POLLIN)
        return os.read(self._pipe, select.PIPE_BUF) if poller.poll(max(timeout, 0) * 1000) else None

    def is_running(self) -> bool:
        try:
            return os.waitpid(self.pid, os.WNOHANG)[0] == 0
        except ChildProcessError:  # with SIGCHLD ignored, the kernel reaps it
            return False

    def end(self, timeout: float = 0.1) -> None:
        """Kills the child and waits for it.

        A starved child dies only when it next runs, so after `timeout` seconds it is left for init to reap.
        """
        deadline = time.monotonic() + timeout
        if self.is_running():
            with suppress(ProcessLookupError):
                os.kill(self.pid, signal.SIGKILL)
            while self.is_running() and time.monotonic() < deadline:
                time.sleep(0.0002)
        os.close(self._pipe)


def _detach(libc: Libc, keep: int) -> None:
    """Closes the child's standard streams except `keep`, and makes the child die with its parent."""
    for descriptor in {0, 1, 2} - {keep}:  # Ansible waits for whoever holds the module's output
        with suppress(OSError):
            os.close(descriptor)
    with suppress(OSError):
        libc.syscall("prctl", PR_SET_PDEATHSIG, signal.SIGKILL)
        libc.syscall("prctl", PR_SET_DUMPABLE, 0)  # no core file if a sandbox kills it
