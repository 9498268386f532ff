"""The forms that a policy's actions can take, and their conversion to and from joints."""

from enum import StrEnum
from typing import TYPE_CHECKING

import numpy as np
from scipy.spatial.transform import Rotation

from labrobfail_supervisor.execution.panda import FINGER, JOINT_NAMES, tip_pose
from labrobfail_supervisor.execution.pose import Array, Pose

if TYPE_CHECKING:
    from labrobfail_supervisor.execution.kinematics import Kinematics

TOOL_NAMES = ("x", "y", "z", "rx", "ry", "rz", "finger")
STATE_NAMES = (*JOINT_NAMES, *TOOL_NAMES)
_DOWN = Rotation.from_rotvec([np.pi, 0.0, 0.0])
"""Turns count from here. From the base's own axes, a working hand is where the angle wraps."""


def tool_vector(joints: Array) -> Array:
    """Return the tip's position, its rotation vector from pointing down, and the finger."""
    pose = tip_pose(joints)
    turn = (pose.rotation * _DOWN.inv()).as_rotvec()
    return np.hstack([pose.position_m, turn, joints[FINGER]])


def state_of(joints: Array) -> dict[str, float]:
    return dict(zip(STATE_NAMES, np.r_[joints, tool_vector(joints)].tolist(), strict=True))


class ActionSpace(StrEnum):
    """A relative action is the change from the command before. The finger is always absolute."""

    JOINTS = "joints"
    RELATIVE_JOINTS = "relative_joints"
    TOOL = "tool"
    RELATIVE_TOOL = "relative_tool"

    @property
    def of_tool(self) -> bool:
        return self in (ActionSpace.TOOL, ActionSpace.RELATIVE_TOOL)

    @property
    def relative(self) -> bool:
        return self in (ActionSpace.RELATIVE_JOINTS, ActionSpace.RELATIVE_TOOL)

    @property
    def names(self) -> tuple[str, ...]:
        *arm, finger = TOOL_NAMES if self.of_tool else JOINT_NAMES
        return (*("delta_" * self.relative + name for name in arm), finger)

    def action(self, before: Array, after: Array) -> Array:
        """Return the action that takes the commanded joints from `before` to `after`."""
        if not self.relative:
            return tool_vector(after) if self.of_tool else after
        if not self.of_tool:
            return np.append((after - before)[:FINGER], after[FINGER])
        start, end = tip_pose(before), tip_pose(after)
        turn = (end.rotation * start.rotation.inv()).as_rotvec()
        return np.hstack([end.position_m - start.position_m, turn, after[FINGER]])

    def joints(self, start: Array, actions: Array, kinematics: "Kinematics") -> Array:
        """Return a row of joints for each action. Raises UnreachableError for a pose."""
        if not self.of_tool:
            arm = actions[:, :FINGER]
            arm = start[:FINGER] + arm.cumsum(axis=0) if self.relative else arm
            return np.column_stack([arm, actions[:, FINGER]])
        rows, pose = [start], tip_pose(start)
        for action in actions:
            turn = Rotation.from_rotvec(action[3:6])
            goal = pose.moved(action[:3], turn) if self.relative else Pose(action[:3], turn * _DOWN)
            reached = kinematics.follow(rows[-1], pose.line_to(goal))[-1]
            rows.append(np.r_[reached[:FINGER], action[-1]])
            pose = goal
        return np.array(rows[1:])
