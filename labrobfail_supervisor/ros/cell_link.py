"""The console's end of one cell's topics and services."""

import asyncio
import json
import time
from contextlib import suppress
from dataclasses import replace
from threading import Lock
from typing import Any

from pydantic import ValidationError
from rclpy.duration import Duration
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from std_msgs.msg import String
from std_srvs.srv import Trigger

from labrobfail_supervisor import srv
from labrobfail_supervisor.console.cell_view import CellView, Fields
from labrobfail_supervisor.console.config import CellConfig
from labrobfail_supervisor.core.signals import GateState, Permit, Phase, Source, StepEvent, Stop
from labrobfail_supervisor.core.verdict import Verdict
from labrobfail_supervisor.gating.client import STEP_PERIOD_S
from labrobfail_supervisor.protocol.service_state import SERVICE_TOPIC, SWITCH_SERVICE, ServiceState
from labrobfail_supervisor.recordings.fields import from_message, verdict_json
from labrobfail_supervisor.ros import runtime
from labrobfail_supervisor.ros.cell_subscriber import CellSubscriber, EncodeFrame
from labrobfail_supervisor.ros.messages import LATCHED_QOS, Publishers, fill

SIMULATOR_TOPIC = "simulator/state"
_SERVICES = {
    "supervisor/request_stop": srv.RequestStop,
    "supervisor/acknowledge": srv.Acknowledge,
    "supervisor/reset": srv.Reset,
    "supervisor/resume": srv.Resume,
    "supervisor/set_mode": srv.SetMode,
    "supervisor/approve": srv.Approve,
    "supervisor/inspect": srv.Inspect,
    "executor/abort": Trigger,
    "executor/start": srv.StartProtocol,
    SWITCH_SERVICE: srv.Switch,
    "simulator/start": srv.StartProtocol,
}
# The gate keeps the stop from then on. Kept here for ever, it would stop every later gate too.
_OWN_STOP_QOS = QoSProfile(
    depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL, lifespan=Duration(seconds=5)
)


class CellLink:
    """Connects a `CellView` to its cell. The server's thread calls the public methods."""

    def __init__(self, config: CellConfig, own: bool) -> None:
        self.node = node = Node(
            runtime.unique_name("console").replace("-", "_"),
            namespace="/" + config.namespace.strip("/"),
            use_global_arguments=False,
            enable_rosout=False,
            start_parameter_services=False,
        )
        self.cell_view = CellView(config, self, runtime.state_folder(node, None) / "journal", own)
        self._clients = {name: node.create_client(kind, name) for name, kind in _SERVICES.items()}
        self._stops = Publishers(node, Stop, qos=_OWN_STOP_QOS)
        self._steps = Publishers(node, StepEvent)
        self._announced: StepEvent | None = None
        self._announcing = Lock()
        CellSubscriber(node, (Permit, GateState, Stop), self._take, self._on_frame)
        node.create_subscription(String, SIMULATOR_TOPIC, self._on_simulator, LATCHED_QOS)
        node.create_subscription(String, SERVICE_TOPIC, self._on_service, LATCHED_QOS)
        runtime.steady_timer(node, STEP_PERIOD_S, self._repeat)

    async def call(self, service: str, fields: Fields, timeout_s: float) -> Fields | None:
        client, give_up_s = self._clients[service], time.monotonic() + timeout_s
        if not client.service_is_ready():
            return None
        future = client.call_async(fill(client.srv_type.Request(), fields))
        while not future.done():
            if time.monotonic() > give_up_s:
                client.remove_pending_request(future)
                return None
            await asyncio.sleep(0.005)
        answer = future.result()
        said = {name: getattr(answer, name) for name in answer.get_fields_and_field_types()}
        verdicts = [verdict_json(from_message(Verdict, each)) for each in said.get("verdicts", ())]
        return {**said, "verdicts": verdicts}

    def stop_the_gate(self, operator: str, reason: str, gentle: bool) -> None:
        what = (Source.OPERATOR, "operator_stop", reason or "an operator asked for a stop")
        stop = Stop(time.time_ns(), runtime.unique_name("console"), *what, freeze=not gentle)
        self._stops.publish(replace(stop, operator_name=operator))

    def announce(self, event: StepEvent) -> None:
        last = self._announced
        known = last.protocol_yaml if last and last.run_id == event.run_id else ""
        stamp_ns = self.node.get_clock().now().nanoseconds
        event = replace(event, stamp_ns=stamp_ns, protocol_yaml=event.protocol_yaml or known)
        with self._announcing:
            self._announced = None if event.ends_run else event
            self._steps.publish(event)

    def _repeat(self) -> None:
        cell = self.cell_view.cell
        with self._announcing:
            if event := self._announced:
                superseded = cell.where[0] not in ("", event.run_id)
                if superseded and time.time_ns() - event.stamp_ns > 5e9:
                    self._announced = None
                else:
                    self._steps.publish(event)

    def _take(self, message: object) -> None:
        self.cell_view.cell.receive(message, time.monotonic())
        if (event := self._announced) and event.run_id in self.cell_view.cell.aborted:
            self.announce(replace(event, phase=Phase.ABORTED))

    def _on_frame(self, camera: str, encode: EncodeFrame) -> None:
        self.cell_view.on_frame(camera, lambda: encode().jpeg)

    def _on_service(self, message: Any) -> None:
        with suppress(ValidationError):
            self.cell_view.on_service(ServiceState.model_validate_json(message.data))

    def _on_simulator(self, message: Any) -> None:
        try:
            told = json.loads(message.data)
            self.cell_view.simulator = {"now": told["now"], "scenarios": told["scenarios"]}
        except (ValueError, KeyError, TypeError):
            self.cell_view.simulator = None
