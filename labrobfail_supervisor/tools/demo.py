"""The demo: a cell of real ROS 2 processes, and a node that reports and films each episode."""

import json
import re
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from typing import Any

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import CompressedImage
from std_srvs.srv import Trigger

from labrobfail_supervisor.cameras.decoding import Decoder
from labrobfail_supervisor.cameras.frames import Pixels
from labrobfail_supervisor.cameras.sim_mounts import CAMERAS
from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.core.signals import (
    Correction,
    CorrectionResult,
    GateState,
    Motion,
    StepEvent,
    Stop,
)
from labrobfail_supervisor.core.verdict import Verdict
from labrobfail_supervisor.recordings.bag import camera_topic
from labrobfail_supervisor.recordings.fields import read_picture
from labrobfail_supervisor.recordings.footage import VideoWriter
from labrobfail_supervisor.ros import dds, messages
from labrobfail_supervisor.ros.bringup import auxiliary_processes, sim_processes
from labrobfail_supervisor.ros.console_node import ANNOUNCEMENT
from labrobfail_supervisor.sim.ground_truth import Truth
from labrobfail_supervisor.srv import StartProtocol
from labrobfail_supervisor.stepped.annotation import annotate
from labrobfail_supervisor.stepped.report import Report
from labrobfail_supervisor.tools.cli_node import uninterrupted
from labrobfail_supervisor.tools.processes import Child, end_all, private_domain

START_WITHIN_S = 60.0


class DemoEnvironment:
    """Starts and ends the demo's processes. `arguments` are those of sim.launch.py."""

    def __init__(self, folder: Path, arguments: Mapping[str, str]) -> None:
        self.arguments = arguments
        self.auxiliaries: list[Child] = []
        self.cell: list[Child] = []
        self._folder = folder

    def start_cell(self, changes: Mapping[str, str]) -> None:
        """Start a new bench, with new latches, in place of the one before."""
        self.end_cell()
        folder = Path(mkdtemp(dir=self._folder))
        for process in sim_processes({**self.arguments, **changes}, folder):
            self.cell.append(Child(process, folder))

    def end_cell(self) -> None:
        end_all(self.cell)
        self.cell.clear()

    def console_url(self) -> str:
        """Wait for the console and return its URL, or nothing if there is no console."""
        give_up_s = time.monotonic() + START_WITHIN_S
        for console in (child for child in self.auxiliaries if child.name == "console"):
            while not (found := re.search(rf"{ANNOUNCEMENT}(\S+)\n", console.log.read_text())):
                console.check()
                if time.monotonic() > give_up_s:
                    raise InputError(f"the console did not start within {START_WITHIN_S:g} s")
                time.sleep(0.05)
            return found[1]
        return ""


@contextmanager
def open_environment(
    arguments: Mapping[str, str], domain_id: int | None
) -> Iterator[DemoEnvironment]:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory(prefix="labrobfail-")))
        stack.enter_context(private_domain(domain_id))
        environment = DemoEnvironment(folder, arguments)
        stack.callback(lambda: end_all([*environment.cell, *environment.auxiliaries]))
        for process in auxiliary_processes(arguments, folder):
            environment.auxiliaries.append(Child(process, folder))
        dds.use_profile()
        rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
        stack.callback(rclpy.shutdown)
        yield environment


SLOW_START_S = 12.0
SETTLE_S = 1.0
END_CARD_FRAMES = 15


class _DemoListener:
    def __init__(self, title: str, video: VideoWriter | None, tell: Callable[[str], None]) -> None:
        self.report = Report()
        self.children: list[Child] = []
        self.node = rclpy.create_node("demo")
        self._title, self._video, self._tell = title, video, tell
        self._captions: list[str] = []
        self._pictures: dict[str, Pixels] = {}
        self._gate_received_s = time.monotonic()
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(self.node)
        # Made long before use: DDS drops a request from a client that the server does not know yet.
        services = {"executor/start": StartProtocol, "bench/truth": Trigger}
        self._clients = {name: self.node.create_client(srv, name) for name, srv in services.items()}
        for kind in (StepEvent, GateState, Stop, Correction, CorrectionResult, Verdict):
            messages.subscribe(self.node, kind, self._take, lambda error: tell(str(error)))
        for name in CAMERAS:
            show = partial(self._show, name, Decoder())
            self.node.create_subscription(
                CompressedImage, camera_topic(name), show, messages.SENSOR_QOS
            )

    def wait(self, done: Callable[[], object], what: str, timeout_s: float | None) -> None:
        """With no timeout, wait for as long as the executor lives: all its waits have deadlines."""
        began_s = time.monotonic()
        while not done():
            with uninterrupted():
                self._executor.spin_once(timeout_sec=0.05)
            for child in self.children:
                child.check()
            since_s = began_s if timeout_s else self._gate_received_s
            if time.monotonic() - since_s > (timeout_s or START_WITHIN_S):
                gate = self.report.gate
                raise InputError(
                    f"gave up waiting for {what}: {gate.reason if gate else 'no executor'}"
                )

    def call(self, name: str) -> Any:
        client = self._clients[name]
        self.wait(client.service_is_ready, name, START_WITHIN_S)
        future = client.call_async(client.srv_type.Request())
        self.wait(future.done, name, START_WITHIN_S)
        return future.result()

    def await_gate(self) -> None:
        slow_s = time.monotonic() + SLOW_START_S
        self.wait(lambda: self._ready() or time.monotonic() > slow_s, "the gate", START_WITHIN_S)
        if self.report.gate and not self._ready():
            self._tell(f"waiting for the gate to open: {self.report.gate.reason}")
        self.wait(self._ready, "the gate to open", START_WITHIN_S)

    def _ready(self) -> bool:
        gate = self.report.gate
        open_and_still = gate is not None and gate.motion is Motion.RUNNING and gate.at_rest
        return open_and_still and len(self._pictures) == len(CAMERAS)

    def over(self) -> bool:
        report = self.report
        return bool(report.gate and report.gate.at_rest and (report.finished or report.gate.stop))

    def say(self, line: str) -> None:
        self._captions.append(line)
        self._tell(line)

    def add_frame(self) -> None:
        if self._video:
            self._video.add(annotate(self._title, self._pictures, self.report, self._captions))

    def _take(self, message: object) -> None:
        if isinstance(message, GateState):
            self._gate_received_s = time.monotonic()
        if line := self.report.add(message):
            self.say(line)

    def _show(self, name: str, decoder: Decoder, message: Any) -> None:
        self._pictures[name] = read_picture(message, decoder)
        if name == CAMERAS[-1] and self.report.event:
            self.add_frame()


def run_episode(
    environment: DemoEnvironment,
    changes: Mapping[str, str],
    title: str,
    video: VideoWriter | None,
    tell: Callable[[str], None],
    recorder: AbstractContextManager[None] | None = None,
) -> dict[str, Any]:
    """Run a cell with those `changes` to its arguments. `recorder` is entered for the run."""
    with ExitStack() as stack:
        stack.callback(environment.end_cell)
        environment.start_cell({**changes, "autostart": "false"})
        listener = _DemoListener(title, video, tell)
        stack.callback(listener.node.destroy_node)
        listener.children = [*environment.cell, *environment.auxiliaries]

        listener.await_gate()
        stack.enter_context(recorder or nullcontext())
        if not (started := listener.call("executor/start")).accepted:
            raise InputError(started.reason)
        listener.wait(listener.over, "the run to end", None)
        settled_s = time.monotonic() + SETTLE_S
        listener.wait(lambda: time.monotonic() > settled_s, "the bench to settle", None)
        truth = Truth(**json.loads(listener.call("bench/truth").message))
        listener.say(listener.report.conclusion(truth))
        for _ in range(END_CARD_FRAMES):
            listener.add_frame()
        return listener.report.summary(truth)
