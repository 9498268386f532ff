"""Sending the executor's commands to the arm's and the gripper's controllers."""

from collections.abc import Callable
from functools import partial
from typing import Any

from rclpy.action import ActionClient
from rclpy.serialization import serialize_message
from trajectory_msgs.msg import JointTrajectory

from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.execution.arm_commander import Command, GripperGoal, GripperTrajectory
from labrobfail_supervisor.execution.config import ExecutorConfig
from labrobfail_supervisor.execution.stream import Trajectory
from labrobfail_supervisor.ros.messages import PERISHABLE_QOS, fill, interface, trajectory_message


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
