"""A journal beside the stepped rig, a console over it, and a webhook to be notified."""

import json
import threading
import time
import urllib.error
import urllib.request
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from builders import picture
from rig import Rig

from labrobfail_supervisor.cameras.decoding import encode_jpeg
from labrobfail_supervisor.core.clock import Now
from labrobfail_supervisor.journal import history, run_history
from labrobfail_supervisor.journal.config import JournalConfig
from labrobfail_supervisor.journal.incident import Affected, Incident, StepHazards
from labrobfail_supervisor.journal.recorder import Recorder
from labrobfail_supervisor.protocol.cell_setup import CameraFeed, CellSetup
from labrobfail_supervisor.recordings.bag import Picture

FRONT = {"front": CameraFeed(topic="/front", compressed=True, view="front")}


class JournalRig(Rig):
    """The journal hears what passes on the rig's wire. Its clock ends up about at the present."""

    def __init__(self, folder, journal=(), run_name="", wall_s=None, **rig):
        self.recorder = None
        super().__init__(**rig)
        self.folder, self.config = folder, JournalConfig(**dict(journal))
        self._offset_ns = round((wall_s or time.time() - 120) * 1e9) - self.now.stamp_ns
        if run_name:
            self.executor.client._run_ids = iter([run_name])
        self.camera = self._take_picture
        self.open()

    @property
    def wall(self):
        return Now(self.now.monotonic_s, self.now.stamp_ns + self._offset_ns)

    @property
    def records(self):
        return history.find(self.recorder.journal, history.Search())[::-1]

    @property
    def incidents(self):
        return [record.incident for record in self.records]

    @property
    def runs(self):
        return run_history.find(self.recorder.journal, run_history.RunSearch())[::-1]

    def open(self):
        self.recorder = Recorder(self.folder, self.config, "default", self.wall)
        self.recorder.receive(CellSetup(cameras=FRONT, protocol=self.bench.protocol), self.wall)
        self.recorder.receive(self.responder.stops.latch.latest, self.wall)

    def close(self):
        if self.recorder:
            self.recorder.close(self.wall)
        self.recorder = None

    def run(self, seconds):
        for _ in range(round(seconds / 0.02)):
            super().run(0.02)
            if self.recorder and self._ticks % 5 == 0:
                self.recorder.tick(self.wall)
                self.recorder.wait_for_clips()

    def _take_picture(self, number):
        pixels = picture(number)
        if self.recorder:
            self.recorder.receive(
                Picture("front", self.now.stamp_ns, encode_jpeg(pixels)), self.wall
            )
        return pixels

    def _wire(self, message):
        message = super()._wire(message)
        if self.recorder and message:
            self.recorder.receive(message, self.wall)
        return message


def incident(number, **fields):
    acid = Affected(labware="beaker", sample=f"S-{number}", contents_ml={"nitric_acid": 5})
    usual = {"key": f"k{number}", "opened_at": 1.7e9 + number, "onset_at": 1.7e9 + number}
    usual |= {"ended_at": 1.7e9 + number + 1, "reason": "it slipped", "occasion": 1}
    return Incident(**(usual | {"stakes": StepHazards(affected=[acid])} | fields))


def soon(condition, timeout_s=30):
    give_up_s = time.monotonic() + timeout_s
    while not (result := condition()):
        assert time.monotonic() < give_up_s, "it never happened"
        time.sleep(0.02)
    return result


class Client:
    def __init__(self, url, context=None, **headers):
        self.url, self.headers, self.context = url, headers, context

    def raw(self, path, data=None, method=None, **headers):
        request = urllib.request.Request(
            self.url + path, data, self.headers | headers, method=method
        )
        try:
            answer = urllib.request.urlopen(request, timeout=60, context=self.context)
        except urllib.error.HTTPError as error:
            answer = error
        with answer:
            return answer.status, answer.read(), answer.headers

    def get(self, path):
        status, body, _ = self.raw(path)
        assert status == 200, body
        return json.loads(body)

    def post(self, path, **fields):
        """The status, and the answer."""
        data = json.dumps(fields).encode()
        status, body, _ = self.raw(path, data, **{"Content-Type": "application/json"})
        return status, json.loads(body)


@contextmanager
def webhook(port=0, tls=None):
    """`heard` has the path and the JSON of each request that it took; `status` can be changed."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            status = server.status
            (server.heard if status == 200 else server.refused).append(
                (self.path, json.loads(body or "{}"))
            )
            self.send_response(status)
            self.end_headers()
            self.wfile.write(b"ok" * (self.command == "POST"))

        do_GET = do_POST

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", port), Handler) as server:
        server.heard, server.refused, server.status = [], [], 200
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        server.address = f"127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
