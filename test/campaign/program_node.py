"""A lab's own program behind the Python gate. It does as docs/gates.md asks, run after run."""

import signal
import sys
import time
from contextlib import suppress

import rclpy
from control_msgs.action import FollowJointTrajectory
from rclpy.action import ActionClient
from sensor_msgs.msg import JointState

from campaign.orders import DELIVERED
from campaign.setups import SWEEPS
from campaign.sweeps import far_end, sweep
from labrobfail_supervisor.core.signals import Correction
from labrobfail_supervisor.gate import Aborted, Gate, Redo
from labrobfail_supervisor.recordings.fields import TOPICS
from labrobfail_supervisor.ros import runtime
from labrobfail_supervisor.ros.messages import NEWEST_QOS

ARRIVED_RAD, STUCK_S, RAD_PER_M = 0.01, 0.7, 10


class Program:
    """Its goals run on by themselves, so it is the gate's devices that halt the arm."""

    def __init__(self, node, given):
        self._node, self._angle_rad = node, None
        node.create_subscription(JointState, given["joints"], self._on_joints, NEWEST_QOS)
        action = f"{given['controller']}/follow_joint_trajectory"
        self._client = ActionClient(node, FollowJointTrajectory, action)
        files = {key: given[key] for key in ("config", "protocol", "state_dir")}
        self.gate = Gate(**files, move_tool=self._shift)

    def run(self):
        for step in SWEEPS["steps"]:
            self._do(step["id"])
        # The last step is the irreversible one, and this is its act.
        self._shift((0.01, 0.0, 0.0), None)
        self.gate.finish()

    def _do(self, step):
        self.gate.step(step)
        self._await_joints()
        self._move_to(far_end(self._angle_rad))
        self.gate.inspect()

    def _await_joints(self):
        """The arm may be elsewhere after a wait."""
        self._angle_rad = None
        while self._angle_rad is None:
            rclpy.spin_once(self._node, timeout_sec=0.02)

    def _on_joints(self, message):
        if abs(message.position[0]) < 3:
            self._angle_rad = message.position[0]

    def _shift(self, translation_m, rotation_rad):
        self._await_joints()
        self._move_to(self._angle_rad + RAD_PER_M * translation_m[0])

    def _move_to(self, goal_rad):
        last_rad, moved_s = self._angle_rad, 0.0
        while abs(self._angle_rad - goal_rad) > ARRIVED_RAD:
            if not self.gate.allowed:
                self.gate.wait()
                self._await_joints()
                moved_s = 0.0
            elif time.monotonic() - moved_s > STUCK_S:
                goal = FollowJointTrajectory.Goal(trajectory=sweep(self._angle_rad, goal_rad))
                self._client.send_goal_async(goal)
                moved_s = time.monotonic()
            rclpy.spin_once(self._node, timeout_sec=0.02)
            if abs(self._angle_rad - last_rad) > ARRIVED_RAD / 2:
                last_rad, moved_s = self._angle_rad, time.monotonic()


if __name__ == "__main__":
    TOPICS[Correction] = (DELIVERED, TOPICS[Correction][1])
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    with runtime.ros_started(None):
        node = rclpy.create_node("program", **runtime.NODE_OPTIONS)
        program = Program(node, {k: v.value for k, v in node.get_parameters_by_prefix("").items()})
        with program.gate:
            while True:
                with suppress(Aborted, Redo):
                    program.run()
