"""The executor and its gate as a ROS node."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, ClassVar, Literal

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node
from rclpy.task import Future
from std_srvs.srv import Trigger

from labrobfail_supervisor.cameras.sim_mounts import CAMERAS
from labrobfail_supervisor.core.clock import Now
from labrobfail_supervisor.core.errors import InputError, one_of
from labrobfail_supervisor.core.signals import LONGEST_SAFE_STOP_S, GateState, Motion, Source
from labrobfail_supervisor.documents.schema import Section
from labrobfail_supervisor.execution.arm_commander import Command
from labrobfail_supervisor.execution.config import ExecutorConfig, read_executor_config
from labrobfail_supervisor.execution.executor import TICK_S, Executor, is_stale
from labrobfail_supervisor.execution.fault_hooks import FaultHooks
from labrobfail_supervisor.execution.planner import Planner
from labrobfail_supervisor.execution.policy.executor import PolicyExecutor
from labrobfail_supervisor.execution.policy.inference import LiveInference
from labrobfail_supervisor.execution.policy.interface import load_policy
from labrobfail_supervisor.files import read_document
from labrobfail_supervisor.protocol.steps import Protocol
from labrobfail_supervisor.recordings.bag import camera_topic
from labrobfail_supervisor.ros import runtime
from labrobfail_supervisor.ros.arm_controller import POLL_S, ArmPublisher, ControllerMonitor
from labrobfail_supervisor.ros.gate_wiring import GateWiring
from labrobfail_supervisor.ros.messages import MissingTypeError
from labrobfail_supervisor.ros.policy_cameras import PolicyCameras
from labrobfail_supervisor.ros.runtime import now_of
from labrobfail_supervisor.srv import StartProtocol

JOINTS_WAIT_S = 2.0
"""How long a rehearsed run waits for joint states, which a busy process hears late."""


class ExecutorParameters(Section):
    config: Path | None = None
    mode: Literal["enforce", "shadow"] | None = None
    protocol: Path | None = None
    policy: str = ""
    autostart: bool = False
    state_dir: Path | None = None


class ExecutorNode(Node):  # type: ignore[misc]
    PARAMETERS: ClassVar[type[ExecutorParameters]] = ExecutorParameters

    def __init__(self) -> None:
        super().__init__("executor", **runtime.NODE_OPTIONS)
        given = runtime.read_parameters(self, self.PARAMETERS)
        config = read_executor_config(given.config) if given.config else ExecutorConfig()
        config = config.model_copy(update={"mode": given.mode or config.mode})
        self._protocol = read_document(Protocol, given.protocol) if given.protocol else None
        if given.autostart and self._protocol is None:
            raise InputError("autostart needs the protocol parameter")
        self._core = self._executor(config, given)
        self._planner, self._rehearsals = Planner(config), ThreadPoolExecutor(1)
        self._starting: tuple[Protocol, Any, Any] | None = None
        self._wait_until_s = 0.0
        self._arm = ArmPublisher(self, config, self._on_gripper_refusal)
        self._controller: ControllerMonitor | None = None
        # Without control_msgs there is no ros2_control to watch.
        with suppress(MissingTypeError):
            now = partial(now_of, self)
            self._controller = ControllerMonitor(self, config.joint_trajectory, self._core, now)
        if self._controller:
            runtime.steady_timer(self, POLL_S, self._controller.poll)
        self.create_service(
            StartProtocol,
            "executor/start",
            self._serve_start,
            callback_group=ReentrantCallbackGroup(),
        )
        self.create_service(Trigger, "executor/abort", self._serve_abort)
        runtime.steady_timer(self, TICK_S, self._tick)
        self._wiring = GateWiring(
            self, "executor", self._core, config.joint_states, config.devices, given.state_dir
        )
        self._wiring.shadow_on_signal()
        self._autostart = given.autostart

    def fault_hooks(self, given: Any) -> FaultHooks:
        return FaultHooks()

    def _executor(self, config: ExecutorConfig, given: ExecutorParameters) -> Executor:
        name = runtime.unique_name("executor")
        if not (policy_name := given.policy or config.policy.name):
            return Executor(name, config, self.fault_hooks(given))
        policy, topics = load_policy(policy_name), config.policy.cameras
        for view in topics:
            one_of("view in policy.cameras", view, CAMERAS)
        cameras = PolicyCameras(self, {v: topics.get(v) or camera_topic(v) for v in policy.views})
        return PolicyExecutor(name, config, LiveInference(policy, cameras.since))

    def finish(self) -> None:
        """End the run, and see the arm to rest, with a vessel that was pouring upright."""
        unfinished = self._core.run is not None
        self._abort()
        runtime.spin_while(self, lambda: self._core.moving, LONGEST_SAFE_STOP_S + 1)
        self._tick()
        self._wiring.close(hold=unfinished)

    @property
    def _controller_trouble(self) -> str:
        return self._controller.trouble if self._controller else ""

    def _on_gripper_refusal(self, reason: str) -> None:
        self._core.gate.trip(Source.ARM, "cannot_execute", reason, now_of(self))

    def _tick(self) -> None:
        self._complete_start()
        outputs = self._core.tick(now := now_of(self))
        self._command([output for output in outputs if isinstance(output, Command)], now)
        for output in (output for output in outputs if not isinstance(output, Command)):
            if not isinstance(output, GateState):
                self._wiring.send(output)
            elif not is_stale(now, time.monotonic()):
                self._wiring.send(output)
                self._on_gate_state(output, now)
        self._wiring.follow(now)
        if self._controller:
            self._controller.withhold()

    def _command(self, commands: list[Command], decided: Now) -> None:
        sends = [self._arm.prepare(command) for command in commands]
        if sends and self._core.may_still_send(decided, time.monotonic()):
            for send in sends:
                send()
            for command in self._core.note_sent(decided, time.monotonic()):
                self._arm.prepare(command)()

    def _on_gate_state(self, state: GateState, now: Now) -> None:
        ready = state.motion is Motion.RUNNING and state.at_rest and self._arm.connected
        if state.motion is Motion.STOPPED:
            # After a stop, only a person starts a run.
            self._autostart = False
            self._end_start("", f"the gate is latched: {state.reason}")
        elif self._autostart and ready and not self._controller_trouble:
            try:
                self._begin_start(self._protocol, now)
            except InputError as error:
                self._autostart = False
                self.get_logger().error(f"cannot start: {error}")

    def _begin_start(self, protocol: Protocol | None, now: Now) -> Any:
        """Rehearsing takes long enough to make the gate seem dead, so it has its own thread.

        The future that this gives ends with the run's id and the reason for a refusal.
        """
        if protocol is None:
            raise InputError("name a protocol file, here or in the protocol parameter")
        if self._starting:
            raise InputError("a run is being started")
        self._core.require_ready(now)
        if trouble := self._controller_trouble:
            raise InputError(trouble)
        joints = self._core.commander.measured.copy()
        rehearsal = self._rehearsals.submit(self._planner.rehearse, protocol, joints)
        self._starting, self._autostart = (protocol, rehearsal, Future()), False
        return self._starting[2]

    def _complete_start(self) -> None:
        now = now_of(self)
        if self._core.commander.standstill.fresh(now.monotonic_s):
            self._wait_until_s = now.monotonic_s + JOINTS_WAIT_S
        elif now.monotonic_s < self._wait_until_s:
            return
        if self._starting and self._starting[1].done():
            try:
                self._starting[1].result()
                self._end_start(self._core.start_rehearsed(self._starting[0], now), "")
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
            runtime.require_timely(request)
            path = request.protocol
            protocol = read_document(Protocol, Path(path)) if path else self._protocol
            response.run_id, response.reason = await self._begin_start(protocol, now_of(self))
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
