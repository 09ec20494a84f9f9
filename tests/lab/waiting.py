"""Polling with a limit."""

import time

from tests.lab.errors import LabError


def wait_until(condition, what, timeout_s=120, interval_s=0.1):
    deadline = time.monotonic() + timeout_s
    while not condition():
        if time.monotonic() > deadline:
            raise LabError(f"Waited {timeout_s} s in vain for {what}.")
        time.sleep(interval_s)
