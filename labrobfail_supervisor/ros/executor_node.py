"""The executor and its gate as a ROS node."""

from functools import partial
from pathlib import Path
from typing import Any, Literal

from rclpy.node import Node
from sensor_msgs.msg import JointState
from std_srvs.srv import Trigger
from trajectory_msgs.msg import JointTrajectory

from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.core.protocol import Protocol
from labrobfail_supervisor.core.schema import Section
from labrobfail_supervisor.core.signals import (
    Correction,
    CorrectionResult,
    GateState,
    InspectionAnswer,
    InspectionRequest,
    Motion,
    Permit,
    Source,
    StepEvent,
    Stop,
)
from labrobfail_supervisor.core.verdict import State
from labrobfail_supervisor.execution.config import ExecutorConfig
from labrobfail_supervisor.execution.executor import TICK_S, Executor
from labrobfail_supervisor.execution.stream import Trajectory
from labrobfail_supervisor.files import read_document
from labrobfail_supervisor.recordings.fields import from_message, to_fields
from labrobfail_supervisor.ros import messages, runtime
from labrobfail_supervisor.ros.runtime import now_of
from labrobfail_supervisor.srv import Inspect, StartProtocol
from labrobfail_supervisor.supervision.latch_store import StoredLatch


class ExecutorParameters(Section):
    config: Path | None = None
    mode: Literal["enforce", "shadow"] | None = None
    protocol: Path | None = None
    autostart: bool = False
    state_dir: Path | None = None


class ExecutorNode(Node):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__("executor", **runtime.NODE_OPTIONS)
        given = runtime.read_parameters(self, ExecutorParameters)
        config = read_document(ExecutorConfig, given.config) if given.config else ExecutorConfig()
        config = config.model_copy(update={"mode": given.mode or config.mode})
        self._protocol = read_document(Protocol, given.protocol) if given.protocol else None
        if given.autostart and self._protocol is None:
            raise InputError("autostart needs the protocol parameter")
        self._core = Executor(runtime.unique_name("executor"), config)
        self._asked: Any = None
        self._reported = self._progress = ""

        self._outlet = messages.Outlet(self, StepEvent, CorrectionResult, GateState)
        self._arm = self.create_publisher(JointTrajectory, config.joint_trajectory, 1)
        self._inspector = self.create_client(Inspect, "supervisor/inspect")
        for kind in (Stop, Permit, Correction):
            messages.subscribe(self, kind, self._take, partial(self._refuse, kind))
        self.create_subscription(
            JointState, config.joint_states, self._on_joints, messages.SENSOR_QOS
        )
        self.create_service(StartProtocol, "executor/start", self._serve_start)
        self.create_service(Trigger, "executor/abort", self._serve_abort)
        runtime.steady_timer(self, TICK_S, self._tick)

        self._store = runtime.open_latch_store(self, "executor", given.state_dir)
        self._stored = self._store.found.stop
        if self._stored:
            self._core.gate.on_stop(self._stored)
        if self._store.unclean:
            reason = f"the executor starts latched: {self._store.unclean}"
            self._core.gate.trip(Source.GATE, "unclean_start", reason, now_of(self))
        # After a stop, only a person starts a run.
        self._autostart = given.autostart and self._core.gate.stop is None

    def finish(self) -> None:
        """End the run, and see the arm to rest, with a vessel that was pouring upright."""
        self._autostart = False
        self._core.abort(now_of(self))
        runtime.spin_while(self, lambda: self._core.moving, timeout_s=4.0)
        self._tick()
        self._store.close(clean=True)

    def _take(self, value: object) -> None:
        self._core.receive(value, now_of(self))

    def _on_joints(self, message: Any) -> None:
        self._take(messages.read_joints(message))

    def _refuse(self, kind: type, error: InputError) -> None:
        self.get_logger().warning(str(error), throttle_duration_sec=5)
        if kind is Stop:
            # Whoever sent it meant the arm to stop.
            self._core.gate.trip(Source.GATE, "unreadable_stop", str(error), now_of(self))

    def _tick(self) -> None:
        for output in self._core.tick(now_of(self)):
            if isinstance(output, Trajectory):
                self._arm.publish(messages.trajectory_message(**vars(output)))
            elif isinstance(output, InspectionRequest):
                self._inspect(output)
            else:
                self._outlet.publish(output)
            if isinstance(output, StepEvent):
                self._log_progress(output)
            elif isinstance(output, GateState):
                self._on_gate_state(output)
        if self._core.gate.stop != self._stored:
            self._stored = self._core.gate.stop
            self._store.save(StoredLatch(stop=self._stored))

    def _log_progress(self, event: StepEvent) -> None:
        progress = f"{event.run_id}: " + (
            event.phase if event.ends_run else f"step {event.step_id}"
        )
        if progress != self._progress:
            self._progress = progress
            self.get_logger().info(progress)

    def _on_gate_state(self, state: GateState) -> None:
        report = f"gate {state.motion}" + (f": {state.reason}" if state.reason else "")
        if report != self._reported:
            self._reported = report
            self.get_logger().info(report)
        ready = (
            state.motion is Motion.RUNNING and state.at_rest and self._arm.get_subscription_count()
        )
        if self._autostart and ready and self._protocol:
            self._autostart = False
            try:
                self._core.start(self._protocol, now_of(self))
            except InputError as error:
                self.get_logger().error(f"cannot start: {error}")

    def _inspect(self, request: InspectionRequest) -> None:
        if self._asked is not None:
            self._inspector.remove_pending_request(self._asked)
        if not self._inspector.service_is_ready():
            reason = "the supervisor's inspect service is not there"
            self._take(InspectionAnswer(request.request_id, State.UNKNOWN, reason))
            return

        def on_answer(future: Any) -> None:
            try:
                self._take(
                    from_message(InspectionAnswer, future.result(), request_id=request.request_id)
                )
            except InputError as error:
                self._take(InspectionAnswer(request.request_id, State.UNKNOWN, str(error)))

        fields = to_fields(request)
        del fields["request_id"]
        self._asked = self._inspector.call_async(messages.fill(Inspect.Request(), fields))
        self._asked.add_done_callback(on_answer)

    def _serve_start(self, request: Any, response: Any) -> Any:
        try:
            path = request.protocol
            protocol = read_document(Protocol, Path(path)) if path else self._protocol
            if protocol is None:
                raise InputError("name a protocol file, here or in the protocol parameter")
            response.run_id = self._core.start(protocol, now_of(self))
            response.accepted, self._autostart = True, False
        except InputError as error:
            response.reason = str(error)
        return response

    def _serve_abort(self, request: Any, response: Any) -> Any:
        self._autostart = False
        self._core.abort(now_of(self))
        response.success = True
        return response


def main() -> None:
    runtime.run_node(ExecutorNode)


if __name__ == "__main__":
    main()
