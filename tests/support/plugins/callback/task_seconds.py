"""Prints how long each run-once task took."""

import time

from ansible.plugins.callback import CallbackBase


class CallbackModule(CallbackBase):
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "aggregate"
    CALLBACK_NAME = "task_seconds"

    def v2_playbook_on_task_start(self, task, is_conditional):
        self.task_name, self.started = task.name, time.perf_counter()

    def v2_runner_on_ok(self, result):
        self._display.display(f"SECONDS {time.perf_counter() - self.started:.4f} {self.task_name}")
