"""A policy and a user's detector, live."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
from scripted_policy import Scripted

from labrobfail_supervisor.core.signals import StepEvent
from labrobfail_supervisor.core.verdict import Verdict
from labrobfail_supervisor.supervision.config import sim_config_path

WATCHER = """
from numpy import float32
from labrobfail_supervisor.api import Verdict
class Watcher:
    def judge(self, observation): return Verdict("ok", float32(0.25))
"""


def test_a_served_policy_does_its_task_under_the_gate(cell):
    policy, views = Scripted(speed=1.3, chunk=30), set()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.reply({"views": ["wrist"]})

        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            if self.path == "/reset":
                return self.reply(policy.reset(body["protocol"]) or {})
            views.update(body["images"])
            # Longer than any of the gate's deadlines.
            threading.Event().wait(0.6)
            actions = policy.act(body | {"joints": np.array(body["joints"])})
            return self.reply({"actions": np.asarray(actions).tolist()})

        def reply(self, body):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

    (cell.folder / "watcher.py").write_text(WATCHER)
    text = sim_config_path().read_text().replace("  rules:", "  rules:\n  watcher:Watcher:")
    (config := cell.folder / "cell.yaml").write_text(text)
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        cell.start_sim(policy=f"http://127.0.0.1:{server.server_port}", config=str(config))
        assert cell.wait_for(Verdict, detector="watcher:Watcher").score == 0.25
        cell.wait_for(StepEvent, timeout_s=90, phase="finished")
        server.shutdown()
    assert (cell.truth()["problems"], views) == ([], {"wrist"})
