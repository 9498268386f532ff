"""The executor and its gate as a ROS node."""

import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any, ClassVar, Literal

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node
from rclpy.serialization import serialize_message
from rclpy.task import Future
from sensor_msgs.msg import JointState
from std_srvs.srv import Trigger
from trajectory_msgs.msg import JointTrajectory

from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.core.protocol import Protocol
from labrobfail_supervisor.core.schema import Section
from labrobfail_supervisor.core.signals import (
    LONGEST_SAFE_STOP_S,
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
from labrobfail_supervisor.execution.conduct import Conduct
from labrobfail_supervisor.execution.config import ExecutorConfig
from labrobfail_supervisor.execution.executor import TICK_S, Executor
from labrobfail_supervisor.execution.planner import Planner
from labrobfail_supervisor.execution.stream import Trajectory
from labrobfail_supervisor.files import read_document
from labrobfail_supervisor.recordings.fields import from_message, read_joints, to_fields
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
    PARAMETERS: ClassVar[type[ExecutorParameters]] = ExecutorParameters

    def __init__(self) -> None:
        super().__init__("executor", **runtime.NODE_OPTIONS)
        given = runtime.read_parameters(self, self.PARAMETERS)
        config = read_document(ExecutorConfig, given.config) if given.config else ExecutorConfig()
        config = config.model_copy(update={"mode": given.mode or config.mode})
        self._protocol = read_document(Protocol, given.protocol) if given.protocol else None
        if given.autostart and self._protocol is None:
            raise InputError("autostart needs the protocol parameter")
        self._core = Executor(runtime.unique_name("executor"), config, self.conduct(given))
        self._planner, self._rehearsals = Planner(config), ThreadPoolExecutor(1)
        self._starting: tuple[Protocol, Any, Any] | None = None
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
        self.create_service(
            StartProtocol,
            "executor/start",
            self._serve_start,
            callback_group=ReentrantCallbackGroup(),
        )
        self.create_service(Trigger, "executor/abort", self._serve_abort)
        runtime.steady_timer(self, TICK_S, self._tick)

        self._store = runtime.open_latch_store(self, "executor", given.state_dir)
        self._stored = self._store.found.stop
        if self._stored:
            self._core.gate.on_stop(self._stored)
        if self._store.unclean:
            reason = f"the executor starts latched: {self._store.unclean}"
            self._core.gate.trip(Source.GATE, "unclean_start", reason, now_of(self))
        self._autostart = given.autostart

    def conduct(self, given: Any) -> Conduct:
        return Conduct()

    def finish(self) -> None:
        """End the run, and see the arm to rest, with a vessel that was pouring upright."""
        self._abort()
        runtime.spin_while(self, lambda: self._core.moving, LONGEST_SAFE_STOP_S + 1)
        self._tick()
        self._store.close(clean=True)

    def _take(self, value: object) -> None:
        self._core.receive(value, now_of(self))

    def _on_joints(self, message: Any) -> None:
        self._take(read_joints(message))

    def _refuse(self, kind: type, error: InputError) -> None:
        self.get_logger().warning(str(error), throttle_duration_sec=5)
        if kind is Stop:
            # Whoever sent it meant the arm to stop.
            self._core.gate.trip(Source.GATE, "unreadable_stop", str(error), now_of(self))

    def _tick(self) -> None:
        self._complete_start()
        for output in self._core.tick(now := now_of(self)):
            if isinstance(output, Trajectory):
                # Serialised first, so that as little as can be lies between the check and the wire.
                message = serialize_message(messages.trajectory_message(**vars(output)))
                if self._core.may_still_send(now, time.monotonic()):
                    self._arm.publish(message)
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
        if state.motion is Motion.STOPPED:
            # After a stop, only a person starts a run.
            self._autostart = False
            self._end_start("", f"the gate is latched: {state.reason}")
        elif self._autostart and ready:
            try:
                self._begin_start(self._protocol)
            except InputError as error:
                self._autostart = False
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

    def _begin_start(self, protocol: Protocol | None) -> Any:
        """Rehearsing takes long enough to make the gate seem dead, so it has its own thread.

        The future that this gives ends with the run's id and the reason for a refusal.
        """
        if protocol is None:
            raise InputError("name a protocol file, here or in the protocol parameter")
        if self._starting:
            raise InputError("a run is being started")
        self._core.require_ready(now_of(self))
        joints = self._core.driver.measured.copy()
        rehearsal = self._rehearsals.submit(self._planner.rehearse, protocol, joints)
        self._starting, self._autostart = (protocol, rehearsal, Future()), False
        return self._starting[2]

    def _complete_start(self) -> None:
        if self._starting and self._starting[1].done():
            try:
                self._starting[1].result()
                self._end_start(self._core.start_rehearsed(self._starting[0], now_of(self)), "")
            except InputError as error:
                self._end_start("", str(error))

    def _end_start(self, run_id: str, refusal: str) -> None:
        if self._starting:
            self._starting[2].set_result((run_id, refusal))
            if refusal:
                self.get_logger().error(f"cannot start: {refusal}")
        self._starting = None

    def _abort(self) -> None:
        self._autostart = False
        self._end_start("", "it was aborted")
        self._core.abort(now_of(self))

    async def _serve_start(self, request: Any, response: Any) -> Any:
        try:
            path = request.protocol
            protocol = read_document(Protocol, Path(path)) if path else self._protocol
            response.run_id, response.reason = await self._begin_start(protocol)
        except InputError as error:
            response.reason = str(error)
        response.accepted = bool(response.run_id)
        return response

    def _serve_abort(self, request: Any, response: Any) -> Any:
        self._abort()
        response.success = True
        return response


def main() -> None:
    runtime.run_node(ExecutorNode)


if __name__ == "__main__":
    main()
