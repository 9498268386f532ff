"""Adds corrections to a policy's actions, or it would go straight back to its mistake."""

import numpy as np
from scipy.spatial.transform import Rotation

from labrobfail_supervisor.execution.kinematics import Kinematics
from labrobfail_supervisor.execution.panda import tip_frame, tip_pose
from labrobfail_supervisor.execution.pose import Array, Pose
from labrobfail_supervisor.execution.run import Adjustment

CLEAR_M, FADE_M = 0.06, 0.08


class Offset:
    """The offset of the step under way, and what is left of those of the steps before.

    What is left fades as the hand gets clear, since a jump back would sweep the labware.
    """

    def __init__(self, kinematics: Kinematics) -> None:
        self._kinematics, self._own = kinematics, Adjustment()
        self._left, self._anchor_m, self._gone_m = np.zeros(6), np.zeros(3), 0.0

    def begin_step(self, adjustment: Adjustment, commanded: Array) -> None:
        if adjustment is not self._own:
            self._left = self._along(np.empty((0, 0)))[0]
            self._own, self._gone_m = adjustment, 0.0
            self._anchor_m = tip_frame(commanded)[0] - self._left[:3]

    def note_played(self, action: Array) -> None:
        gone_m = float(np.linalg.norm(tip_frame(action)[0] - self._anchor_m))
        self._gone_m = max(self._gone_m, gone_m)

    def poses(self, actions: Array) -> list[Pose]:
        """Return where the coming actions take the hand."""
        return [
            tip_pose(action).moved(each[:3], Rotation.from_rotvec(each[3:]))
            if each.any()
            else tip_pose(action)
            for action, each in zip(actions, self._along(actions)[1:], strict=True)
        ]

    def added_to(self, actions: Array) -> Array:
        return np.array(list(map(self._moved, actions, self._along(actions)[1:])))

    def taken_from(self, joints: Array) -> Array:
        return self._moved(joints, -self._along(np.empty((0, 0)))[0])

    def _along(self, actions: Array) -> Array:
        """A shift and a rotation vector for now, and then for each action."""
        gaps_m = [np.linalg.norm(tip_frame(action)[0] - self._anchor_m) for action in actions]
        gone_m = np.maximum.accumulate(np.append(self._gone_m, gaps_m))
        own = np.append(self._own.offset_m, self._own.turn.as_rotvec())
        return own + np.outer(np.clip(1 - (gone_m - CLEAR_M) / FADE_M, 0, 1), self._left)

    def _moved(self, joints: Array, by: Array) -> Array:
        if not by.any():
            return joints.copy()
        return self._kinematics.moved(joints, by[:3], Rotation.from_rotvec(by[3:]))
