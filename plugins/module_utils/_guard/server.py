"""Serves the latest round over HTTP. It runs in threads of its own, so that no client delays a round."""

import io
import json
import socket
import socketserver
import threading
import time
from collections import deque
from contextlib import suppress
from http.server import BaseHTTPRequestHandler
from typing import Any, Deque, NamedTuple, Optional

from .._codes import Code
from .._diagnosis.facts import Facts, named_record
from .._display.metrics import for_node
from .._errors import TimekeepingError

MOST_CLIENTS = 16
CLIENT_TIMEOUT_S = 10
LONGEST_REQUEST = 8192  # bytes, with headers. Python would accept 6 MB of headers, and copy them many times


class _Round(NamedTuple):
    facts: Facts
    metrics: str
    at: float


class Server(socketserver.ThreadingMixIn, socketserver.TCPServer):
    allow_reuse_address = daemon_threads = True
    request_queue_size = MOST_CLIENTS

    def __init__(self, address: str, name: str, stale_s: float) -> None:
        """Starts to serve on `address`. A round that is `stale_s` old is not served, so that a probe notices a hang."""
        host, __, port = address.rpartition(":")
        if not (port.isdecimal() and int(port) < 1 << 16):
            raise TimekeepingError(
                f"--listen takes ADDRESS:PORT, as in 127.0.0.1:9753, not {address!r}.", Code.BAD_OPTION
            )
        self.name = name
        self._stale_s = stale_s
        self._round: Optional[_Round] = None
        self._clients: Deque[Any] = deque()
        if host.startswith("[") or (not host and _has_ipv6()):  # on Linux, an IPv6 socket accepts IPv4 too
            self.address_family = socket.AF_INET6
        try:
            super().__init__((host.strip("[]"), int(port)), _Handler)
        except (OSError, TypeError, ValueError) as error:
            raise TimekeepingError(f"Cannot listen on {address}: {error}.", Code.BAD_OPTION) from None
        # 3600 s is how often the thread polls for a shutdown, which the guard never asks for.
        threading.Thread(target=self.serve_forever, args=(3600,), daemon=True).start()

    def publish(self, facts: Facts, metrics: str) -> None:
        self._round = _Round(facts, metrics, time.monotonic())

    def latest(self) -> Optional[_Round]:
        """Returns the latest round, or None if there is none or it is stale."""
        latest = self._round
        return latest if latest and time.monotonic() - latest.at < self._stale_s else None

    def verify_request(self, request: Any, client_address: Any) -> bool:
        """Accepts every client, and disconnects the oldest if there are too many.

        Idle clients can thus neither pile up nor keep a probe out.
        """
        self._clients.append(request)
        if len(self._clients) > MOST_CLIENTS:
            with suppress(OSError):
                self._clients.popleft().shutdown(socket.SHUT_RDWR)
        return True

    def handle_error(self, request: Any, client_address: Any) -> None:
        """Ignores the error, since a client that disconnects is not worth a log line."""


class _Handler(BaseHTTPRequestHandler):
    server: Server
    timeout = CLIENT_TIMEOUT_S
    server_version = "timekeeping"
    sys_version = ""

    def handle(self) -> None:
        """Serves one request, if it is short."""
        head = b""
        while len(head) <= LONGEST_REQUEST:
            line = self.rfile.readline(LONGEST_REQUEST + 1 - len(head))
            head += line
            if not line.strip():
                break
        if len(head) > LONGEST_REQUEST:
            self.wfile.write(b"HTTP/1.0 431 Request Header Fields Too Large\r\n\r\n")
            return
        self.rfile.close()
        self.rfile = io.BytesIO(head)
        self.handle_one_request()

    def do_GET(self) -> None:
        path = self.path.partition("?")[0]
        latest = self.server.latest()
        if path not in ("/metrics", "/facts"):
            self._answer(404, "text/plain", "There are only /metrics and /facts.\n")
        elif latest is None:
            self._answer(503, "text/plain", "The guard has no recent round.\n")
        elif path == "/facts":
            self._answer(200, "application/json", json.dumps(named_record(self.server.name, latest.facts)) + "\n")
        else:
            self._answer(200, "text/plain; version=0.0.4", for_node(self.server.name, latest.metrics))

    def log_message(self, *__: Any, **___: Any) -> None:
        """Logs no request, since the guard logs only what has changed."""

    def _answer(self, status: int, kind: str, text: str) -> None:
        body = text.encode("utf-8")
        self.send_response(status)
        self.send_header("Content-Type", f"{kind}; charset=utf-8")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


def _has_ipv6() -> bool:
    with suppress(OSError), socket.socket(socket.AF_INET6):
        return True
    return False
