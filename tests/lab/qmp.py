"""QEMU's control protocol."""

import json
import socket

from tests.lab.errors import LabError


class Qmp:
    def __init__(self, path, timeout_s=120):
        self._socket = socket.socket(socket.AF_UNIX)
        self._socket.settimeout(timeout_s)
        try:
            self._socket.connect(str(path))
        except OSError:
            self._socket.close()
            raise
        self._lines = self._socket.makefile()
        self._events = []
        self.execute("qmp_capabilities")

    def __enter__(self):
        return self

    def __exit__(self, *__):
        self._lines.close()
        self._socket.close()

    def execute(self, command, arguments=None):
        self._socket.sendall(json.dumps({"execute": command, "arguments": arguments or {}}).encode())
        for message in map(json.loads, self._lines):
            if "event" in message:
                self._events.append(message["event"])
            elif "error" in message:
                raise LabError(f"QEMU refused {command}: {message['error']['desc']}")
            elif "return" in message:
                return message["return"]
        raise ConnectionError(f"QEMU ended during {command}")

    def take_events(self):
        """The names of the events since the last call."""
        self.execute("query-status")
        events, self._events = self._events, []
        return events
