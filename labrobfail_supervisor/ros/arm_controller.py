"""The executor's side of the arm's controllers: sending them commands, and reading their state."""

import posixpath
from collections.abc import Callable
from functools import partial
from typing import Any

from rclpy.action import ActionClient
from rclpy.serialization import serialize_message
from trajectory_msgs.msg import JointTrajectory

from labrobfail_supervisor.core.clock import Now
from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.core.signals import Source
from labrobfail_supervisor.execution.arm_commander import Command, GripperGoal, GripperTrajectory
from labrobfail_supervisor.execution.config import ExecutorConfig
from labrobfail_supervisor.execution.executor import Executor
from labrobfail_supervisor.execution.stream import Trajectory
from labrobfail_supervisor.gating.drivers.ros2_control import STATE_TYPE
from labrobfail_supervisor.recordings.fields import time_ns
from labrobfail_supervisor.ros.driver_link import RosTopicFeed
from labrobfail_supervisor.ros.messages import PERISHABLE_QOS, fill, interface, trajectory_message

POLL_S = 0.01
SILENT_POLLS = 20
"""Polls are counted and not timed, so that a stall of this process is no silence."""


class ControllerMonitor:
    """Notices an inactive or scaled controller. Call `poll` every `POLL_S`.

    A controller publishes its state only while it is active, and drops trajectories otherwise.
    Raises `MissingTypeError` without control_msgs.
    """

    def __init__(
        self, node: Any, trajectories: str, core: Executor, now: Callable[[], Now]
    ) -> None:
        self._node, self._core, self._now = node, core, now
        self._controller = posixpath.dirname(trajectories)
        self._topic = posixpath.join(self._controller, "controller_state")
        self._feed = RosTopicFeed(node, self._topic, STATE_TYPE, take=self._on_state)
        self._silent_polls = SILENT_POLLS + 1

    @property
    def trouble(self) -> str:
        """Why the controller would not follow a trajectory, or nothing."""
        silent = self._silent_polls > SILENT_POLLS and self._node.count_publishers(self._topic)
        return f"the controller {self._controller} is not active" if silent else ""

    def poll(self) -> None:
        core, now = self._core, self._now()
        received = self._feed.poll(now.monotonic_s)
        self._silent_polls = 0 if received else self._silent_polls + 1
        if core.commander.stream and (trouble := self.trouble):
            core.commander.give_up()
            core.gate.trip(Source.ARM, "cannot_execute", trouble, now, freeze=True)

    def withhold(self) -> None:
        """Make a run wait for the controller. After a stop, a UR's waits for a person's Play."""
        core = self._core
        if not core.client.withheld and (trouble := self.trouble):
            core.client.withheld = True
            if core.run and not core.gate.stop:
                self._warn(f"the arm waits, as {trouble}")

    def _warn(self, text: str) -> None:
        self._node.get_logger().warning(text, throttle_duration_sec=10)

    def _on_state(self, state: Any) -> None:
        # The field came with speed scaling itself.
        factor = getattr(state, "speed_scaling_factor", 1.0)
        self._core.commander.clock.on_state(time_ns(state.header.stamp), factor, self._now())
        if factor == 0 and self._core.commander.stream:
            self._warn(f"the arm waits, as the speed of {self._controller} is scaled to 0")


class ArmPublisher:
    """Publishes commands, and calls `refused` with the reason if the gripper will not move."""

    def __init__(self, node: Any, config: ExecutorConfig, refused: Callable[[str], None]) -> None:
        self._gripper, self._refused = config.gripper, refused
        topics = {
            Trajectory: config.joint_trajectory,
            GripperTrajectory: config.gripper.joint_trajectory,
        }
        self._publishers = {
            kind: node.create_publisher(JointTrajectory, topic, PERISHABLE_QOS)
            for kind, topic in topics.items()
            if topic
        }
        self._client: Any = None
        if config.gripper.action:
            try:
                self._action = interface(f"control_msgs/action/{config.gripper.action_type}")
            except InputError as error:
                raise InputError(f"gripper.action: {error}") from error
            self._client = ActionClient(node, self._action, config.gripper.action)

    @property
    def connected(self) -> bool:
        subscribed = all(each.get_subscription_count() for each in self._publishers.values())
        return subscribed and (self._client is None or self._client.server_is_ready())

    def prepare(self, command: Command) -> Callable[[], None]:
        """Return a function that only sends, so that little lies between a last check and that."""
        if isinstance(command, GripperGoal):
            return partial(self._grip, fill(self._action.Goal(), self._goal(command.position)))
        message = serialize_message(trajectory_message(**vars(command)))
        return partial(self._publishers[type(command)].publish, message)

    def _goal(self, position: float) -> dict[str, Any]:
        gripper = self._gripper
        if gripper.action_type == "GripperCommand":
            return {"command": {"position": position, "max_effort": gripper.max_effort}}
        named = {"name": [gripper.joint], "position": [position], "effort": [gripper.max_effort]}
        return {"command": named}

    def _grip(self, goal: Any) -> None:
        """The result is not awaited: a good grasp stalls, which some controllers call a failure."""

        def on_answer(future: Any) -> None:
            if not future.result().accepted:
                self._refused(f"the gripper's action {self._gripper.action} rejected its goal")

        if self._client.server_is_ready():
            self._client.send_goal_async(goal).add_done_callback(on_answer)
        else:
            self._refused(f"nothing serves the gripper's action {self._gripper.action}")
