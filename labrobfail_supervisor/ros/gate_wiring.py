"""What joins any gate to a cell: its topics, its devices and its stored latch."""

import signal
import time
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from pathlib import Path
from typing import Any, Protocol

from diagnostic_msgs.msg import DiagnosticArray
from sensor_msgs.msg import JointState
from std_srvs.srv import Trigger

from labrobfail_supervisor.core.clock import Now
from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.core.health import Health, Level
from labrobfail_supervisor.core.signals import (
    Correction,
    CorrectionResult,
    GateKind,
    GateState,
    InspectionAnswer,
    InspectionRequest,
    Mode,
    Permit,
    Phase,
    Resumption,
    Source,
    StepEvent,
    Stop,
)
from labrobfail_supervisor.core.verdict import State
from labrobfail_supervisor.gating.calls import Device
from labrobfail_supervisor.gating.client import GateClient
from labrobfail_supervisor.gating.drivers import own_joint_states
from labrobfail_supervisor.gating.drivers.link import ANSWER_WITHIN_S
from labrobfail_supervisor.gating.interlock import Demand
from labrobfail_supervisor.gating.presets import with_presets
from labrobfail_supervisor.gating.stores import MemoryStore, StoredLatch
from labrobfail_supervisor.recordings.fields import from_message, read_joints, to_fields
from labrobfail_supervisor.ros import messages, runtime
from labrobfail_supervisor.ros.devices import Devices
from labrobfail_supervisor.ros.messages import diagnostics
from labrobfail_supervisor.ros.runtime import now_of
from labrobfail_supervisor.srv import Inspect

SETTLING_DIAGNOSES = 3
HOLD_DRILL = "gate/hold_drill"


class Gated(Protocol):
    client: GateClient

    def receive(self, message: object, now: Now) -> None: ...


class GateWiring:
    """Connects a gate's core to ROS. After each tick, `send` its outputs and call `follow`.

    `lock` is held around whatever reaches the core from here, if another thread uses it too.
    """

    def __init__(
        self,
        node: Any,
        role: str,
        core: Gated,
        joint_states: str,
        devices: Mapping[str, Device],
        state_dir: Path | None,
        lock: AbstractContextManager[Any] | None = None,
    ) -> None:
        self._node, self._core, self._lock = node, core, lock or nullcontext()
        self._client, self._gate = core.client, core.client.gate
        self._memories = MemoryStore(runtime.state_folder(node, state_dir) / f"{role}.held.json")
        devices = with_presets(devices)
        self._devices = Devices(node, devices, self._memories.found)
        # The executor needs the gripper's joint on the same topic, and reads the controller.
        if role != GateKind.EXECUTOR:
            joint_states = own_joint_states(joint_states, devices)
        self._publisher = messages.Publishers(node, StepEvent, CorrectionResult, GateState)
        self._inspector = node.create_client(Inspect, "supervisor/inspect")
        self._asked: Any = None
        self._logged: dict[object, str] = {}
        self._diagnoses, self._closing, self._has_run = 0, False, False
        for kind in (Stop, Permit, Correction):
            messages.subscribe(node, kind, self._take, partial(self._refuse, kind))
        if joint_states:
            node.create_subscription(JointState, joint_states, self._on_joints, messages.SENSOR_QOS)
        node.create_service(Trigger, HOLD_DRILL, self._serve_drill)
        if devices:
            self._diagnostics = node.create_publisher(DiagnosticArray, "/diagnostics", 10)
            runtime.steady_timer(node, 1.0, self._diagnose)

        self._store = runtime.open_latch_store(node, role, state_dir)
        self._stored = self._store.found.stop
        unclean = self._store.unclean and f"the {role} starts latched: {self._store.unclean}"
        self._gate.restore(self._stored, unclean, now_of(node))
        if not self._store.is_new:
            self._gate.listen_first()
        if self._gate.mode is not Mode.SHADOW:
            # Even if a permit is waiting: only a release undoes what the last process left held.
            self._devices.update(Demand.HELD, now_of(node).monotonic_s)
        self._client.withheld = not self._devices.free

    def shadow_on_signal(self) -> None:
        """Go into shadow mode on SIGUSR1. A restart in that mode would leave the devices held."""
        signal.signal(signal.SIGUSR1, lambda *_: setattr(self._gate, "mode", Mode.SHADOW))

    def send(self, output: object) -> None:
        if isinstance(output, InspectionRequest):
            self._inspect(output)
            return
        self._publisher.publish(output)
        if isinstance(output, StepEvent):
            if output.phase is Phase.ABORTED:
                self._devices.abandon()
            where = output.phase if output.ends_run else f"step {output.step_id}"
            self._log(StepEvent, f"{output.run_id}: {where}")
        elif isinstance(output, GateState):
            self._log(GateState, f"gate {output.motion}" + (output.reason and f": {output.reason}"))

    def follow(self, now: Now) -> None:
        """Bring the devices to the state that the gate demands, and only then store the latch."""
        client = self._client
        if self._gate.stop:
            self._devices.others_changes.note_stop(self._gate.stop.ids, now.monotonic_s)
        held = self._closing and client.demand is Demand.FREE
        self._devices.update(Demand.HELD if held else client.demand, now.monotonic_s)
        client.withheld = not self._devices.free
        self._has_run |= client.demand is Demand.FREE
        if stuck := self._devices.stuck:
            self._gate.trip(Source.ARM, "release_failed", f"a release keeps failing: {stuck}", now)
        for failure in self._devices.failures if client.demand is Demand.HELD else ():
            # A driver may start after the gate, and end before it.
            if failure.refused or (self._has_run and not self._closing):
                self._gate.trip(Source.ARM, "hold_failed", f"a hold failed: {failure.reason}", now)
        self._memories.save(self._devices.memories)
        if self._gate.stop != self._stored:
            self._stored = self._gate.stop
            self._store.save(StoredLatch(stop=self._stored))

    def close(self, hold: bool) -> None:
        """Shut down while the node still ticks. With `hold`, an enforcing gate leaves all held."""
        self._closing = hold and self._gate.mode is not Mode.SHADOW
        self.follow(now_of(self._node))
        runtime.spin_while(self._node, self._devices.unanswered(), ANSWER_WITHIN_S)
        self._memories.close()
        self._store.close(clean=True)

    def _serve_drill(self, request: Any, response: Any) -> Any:
        with self._lock:
            self._gate.drill_hold(now_of(self._node))
        response.success = True
        return response

    def _take(self, value: object) -> None:
        if isinstance(value, Stop) and value.resumption is Resumption.ABORT:
            self._devices.abandon()
        with self._lock:
            now, stop = now_of(self._node), self._gate.stop
            if stop and isinstance(value, Stop) and set(value.ids) & set(stop.ids):
                # A gate that has just started may know some of the stops only from their release.
                self._devices.others_changes.note_stop(value.ids, now.monotonic_s)
            self._core.receive(value, now)

    def _on_joints(self, message: Any, info: Any) -> None:
        self._take(read_joints(message, waited_ns=time.time_ns() - info["received_timestamp"]))

    def _refuse(self, kind: type, error: InputError) -> None:
        self._node.get_logger().warning(str(error), throttle_duration_sec=5)
        if kind is Stop:
            # Whoever sent it meant the arm to stop.
            with self._lock:
                self._gate.trip(Source.GATE, "unreadable_stop", str(error), now_of(self._node))

    def _log(self, about: object, text: str) -> None:
        if self._logged.get(about) != text:
            self._logged[about] = text
            self._node.get_logger().info(text)

    def _inspect(self, request: InspectionRequest) -> None:
        fields = to_fields(request)
        request_id = fields.pop("request_id")
        if self._asked is not None:
            self._inspector.remove_pending_request(self._asked)
        if not self._inspector.service_is_ready():
            reason = "the supervisor's inspect service is not there"
            self._take(InspectionAnswer(request_id, State.UNKNOWN, reason))
            return

        def on_answer(future: Any) -> None:
            try:
                self._take(from_message(InspectionAnswer, future.result(), request_id=request_id))
            except InputError as error:
                self._take(InspectionAnswer(request_id, State.UNKNOWN, str(error)))

        self._asked = self._inspector.call_async(messages.fill(Inspect.Request(), fields))
        self._asked.add_done_callback(on_answer)

    def _diagnose(self) -> None:
        faults = [*self._devices.errors(), *filter(None, [self._memories.error])]
        warnings = self._devices.warnings()
        level = Level.ERROR if faults else Level.WARN if warnings else Level.OK
        message = "; ".join([*faults, *warnings]) or "ok"
        health = Health("devices", level, message, {"demand": self._client.demand.name.lower()})
        self._diagnostics.publish(diagnostics(self._node, [health]))
        self._diagnoses += 1
        if self._diagnoses >= SETTLING_DIAGNOSES:
            self._log(Devices, f"devices: {message}")
