"""Starting the processes of a latency trial, and measuring them."""

import gc
import json
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import psutil

from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.ros.bringup import Process
from labrobfail_supervisor.sim.scenario import scenario_path
from labrobfail_supervisor.tools.cli_node import QUIET_S, CliNode, open_cli_node
from labrobfail_supervisor.tools.latency.figures import relay_figures, supervisor_figures
from labrobfail_supervisor.tools.latency.footage import SCENARIO
from labrobfail_supervisor.tools.latency.load import CameraLoad
from labrobfail_supervisor.tools.latency.timing_gate import TimingGate
from labrobfail_supervisor.tools.processes import Child, end_all, private_domain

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


START_WITHIN_S = 60.0
RELAY_SHARE, LAST_ANSWERS_S = 0.15, 0.5


class _Trial:
    def __init__(self, load: CameraLoad, folder: Path, cli: CliNode) -> None:
        self.children: list[Child] = []
        self.log = TimingGate(cli.node, folder).log
        self._load, self._folder, self._cli = load, folder, cli

    def start(self, name: str, parameters: dict[str, str], package: str = "ros") -> Child:
        self.children.append(Child(Process(name, parameters, package=package), self._folder))
        return self.children[-1]

    def wait(self, done: Callable[[], object], what: str) -> None:
        give_up_s = time.monotonic() + START_WITHIN_S
        while not self._cli.wait(done, 0.2):
            self._check()
            if time.monotonic() > give_up_s:
                raise InputError(f"gave up waiting for {what}. {self.log.refusal}")

    def pause(self, seconds: float) -> None:
        self._cli.wait(lambda: False, seconds)
        self._check()

    def relay(self, seconds: float) -> dict[str, Any]:
        """Alone, as the two would slow each other down."""
        self.start("relay", self._load.parameters, "tools.latency")
        self.wait(lambda: self.log.relayed_ns, "the relay's first answer")
        self.pause(LAST_ANSWERS_S)
        from_ns = time.time_ns()
        self.pause(seconds)
        until_ns = time.time_ns()
        self.pause(LAST_ANSWERS_S)
        return relay_figures(self.log, from_ns, until_ns)

    def supervisor(
        self, seconds: float, vlm: SlowVlm, tell: Callable[[str], None]
    ) -> dict[str, Any]:
        config = self._folder / "config.yaml"
        cameras = {name: {"topic": topic} for name, topic in self._load.topics.items()}
        # With its gripper check, `rules` would stop the arm before any picture could.
        rules, slow = {"gripper_joint": ""}, {"url": vlm.url, "required": False}
        detectors = {"rules": rules, "reflex": {}, "vlm": slow}
        config.write_text(json.dumps({"cameras": cameras, "detectors": detectors}))
        files = {"config": config, "protocol": scenario_path(SCENARIO), "state_dir": self._folder}
        started_s = time.monotonic()
        child = self.start("supervisor", {key: str(path) for key, path in files.items()})
        self.wait(lambda: self.log.permitted, "the supervisor's first permit")

        process, memories_mb = psutil.Process(child.popen.pid), []
        from_s, from_ns, used_s = time.monotonic(), time.time_ns(), sum(process.cpu_times()[:2])
        while (left_s := from_s + seconds - time.monotonic()) > 0:
            tell(f"Timing the supervisor: {len(self.log.stopped_ns)} stops, {left_s:.0f} s to go")
            self.pause(min(left_s, 0.5))
            memories_mb.append(process.memory_info().rss / 1e6)
        until_s, until_ns = time.monotonic(), time.time_ns()
        used_s = sum(process.cpu_times()[:2]) - used_s
        self.pause(LAST_ANSWERS_S)
        return supervisor_figures(self.log, from_ns, until_ns) | {
            "ready_s": round(from_s - started_s, 2),
            "cores": round(used_s / (until_s - from_s), 2),
            "memory_mb": round(max(memories_mb)),
            "memory_halfway_mb": round(max(memories_mb[: len(memories_mb) // 2 + 1])),
            "vlm_in_flight": round(vlm.busy_share(from_s, until_s), 3),
            "overload": self.log.overload,
        }

    def _check(self) -> None:
        for child in self.children:
            child.check()


def run_trial(
    load: CameraLoad, seconds: float, seed: int, tell: Callable[[str], None]
) -> dict[str, Any]:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory(prefix="labrobfail-")))
        stack.enter_context(private_domain())
        vlm = stack.enter_context(slow_vlm())
        trial = _Trial(load, folder, stack.enter_context(open_cli_node("timekeeper")))
        stack.callback(time.sleep, QUIET_S)
        stack.callback(end_all, trial.children)
        gc.freeze()
        tell("Making the pictures")
        trial.start("cameras", {**load.parameters, "seed": str(seed)}, "tools.latency")
        trial.wait(lambda: trial.log.shows_failure, "the cameras")
        figures = trial.supervisor(seconds, vlm, tell)
        end_all([trial.children.pop()])
        tell("Timing the relay")
        return {**figures, **trial.relay(RELAY_SHARE * seconds), **load.model_dump()}
