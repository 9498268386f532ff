"""An HTTP server that plays back what a real vLLM answered, or misbehaves."""

import json
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path


def recorded(name):
    return json.loads((Path(__file__).parent / f"detectors/vllm_replies/{name}.json").read_text())


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self._send(recorded("models"))

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append((self.path, self.headers, body))
        self._send(self.server.reply)

    def _send(self, reply):
        body = reply["body"]
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(reply["status"])
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        with suppress(OSError):
            for piece in [data[i : i + 1] for i in range(600)] if reply.get("trickle") else [data]:
                self.wfile.write(piece)
                time.sleep(0.1 * bool(reply.get("trickle")))

    def log_message(self, *arguments):
        pass


@contextmanager
def serve(reply):
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.reply, server.requests = reply, []
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()
