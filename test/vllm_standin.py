"""An HTTP server that plays back what a real vLLM answered, or misbehaves."""

import json
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path


def recorded(name):
    return json.loads((Path(__file__).parent / f"detectors/vllm_replies/{name}.json").read_text())


def listing(*names):
    """Names of one model."""
    return {"status": 200, "body": {"data": [{"id": name, "root": names[0]} for name in names]}}


def streamed(*pieces, finish_reason="stop", model=""):
    """A piece is text, a whole chunk, or an event that the stream waits for."""

    def chunk(text, why=None):
        return {"model": model, "choices": [{"delta": {"content": text}, "finish_reason": why}]}

    chunks = [chunk(piece) if isinstance(piece, str) else piece for piece in pieces]
    return {"status": 200, "chunks": chunks + [chunk("", finish_reason)] * bool(finish_reason)}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self._send(self.server.models)

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append((self.path, self.headers, body))
        with suppress(OSError):
            (self._stream if "chunks" in self.server.reply else self._send)(self.server.reply)

    def _send(self, reply):
        body = reply["body"]
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(reply["status"])
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        for piece in [data[i : i + 1] for i in range(600)] if reply.get("trickle") else [data]:
            self.wfile.write(piece)
            time.sleep(0.1 * bool(reply.get("trickle")))

    def _stream(self, reply):
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for chunk in reply["chunks"]:
            if isinstance(chunk, threading.Event):
                chunk.wait(60)
            elif isinstance(chunk, bytes):
                self.wfile.write(chunk)
            else:
                self.wfile.write(f"data: {json.dumps(chunk)}\n\n".encode())
        self.wfile.write(b"data: [DONE]\n\n")

    def log_message(self, *arguments):
        pass


@contextmanager
def serve(reply, models=None, port=0):
    with ThreadingHTTPServer(("127.0.0.1", port), _Handler) as server:
        server.reply, server.models, server.requests = reply, models or recorded("models"), []
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()
