"""A stand-in VLM server that is always busy, to show that no stop waits for it."""

import json
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

MODEL = "slow-stand-in"
REPLY_S = 3.0
"""Longer than the time between keyframes, so that the next request is always due."""


class _Handler(BaseHTTPRequestHandler):
    server: "SlowVlm"

    def do_GET(self) -> None:
        self._send({"data": [{"id": MODEL}]})

    def do_POST(self) -> None:
        self.server.asked_s.append(time.monotonic())
        self.rfile.read(int(self.headers["Content-Length"]))
        time.sleep(REPLY_S)
        choice = {"message": {"content": '{"failure":false}'}, "finish_reason": "stop"}
        self._send({"model": MODEL, "choices": [choice]})

    def _send(self, body: object) -> None:
        with suppress(OSError):
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

    def log_message(self, *arguments: object) -> None:
        """Nothing is logged."""


class SlowVlm(ThreadingHTTPServer):
    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.asked_s: list[float] = []

    def busy_share(self, from_s: float, until_s: float) -> float:
        overlaps_s = (min(at_s + REPLY_S, until_s) - max(at_s, from_s) for at_s in self.asked_s)
        return sum(max(each_s, 0.0) for each_s in overlaps_s) / (until_s - from_s)


@contextmanager
def slow_vlm() -> Iterator[SlowVlm]:
    with SlowVlm() as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
