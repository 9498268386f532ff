"""Gives the Panda's joints and forward kinematics, without MuJoCo."""

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from scipy.spatial.transform import Rotation

from labrobfail_supervisor.execution.pose import Array, Pose

JOINT_NAMES = (*(f"panda_joint{number}" for number in range(1, 8)), "panda_finger_joint1")
"""The order of every joint vector: seven angles, then one finger's travel in metres."""
FINGER = 7
OPEN_M = 0.04
HOME = np.array([-0.05, 0.1, -0.7, -2.25, 0.97, 1.74, -1.6, OPEN_M])

# Modified Denavit-Hartenberg rows of a, d and quarter turns of alpha; the last leads to the tip.
_LINKS = (
    (0, 0.333, 0),
    (0, 0, -1),
    (0, 0.316, 1),
    (0.0825, 0, 1),
    (-0.0825, 0.384, -1),
    (0, 0, 1),
    (0.088, 0, 1),
    (0, 0.2104, 0),
)


def tip_frame(joints: Array) -> tuple[Array, Array]:
    """Return the tip's position and rotation matrix in the base frame."""
    frame = _frame(*np.asarray(joints[:FINGER]).tolist()).copy()
    return frame[:3, 3], frame[:3, :3]


@lru_cache(maxsize=1)
def _frame(*angles: float) -> Array:
    return link_frames(angles)[-1]


def link_frames(angles: Sequence[float]) -> list[Array]:
    """Return the 4 x 4 frame of each link, whose z is its joint's axis, and last the tip's."""
    frames = [np.eye(4)]
    for (a_m, d_m, twist), angle in zip(_LINKS, [*angles, -math.pi / 4], strict=True):
        cos, sin, level = math.cos(angle), math.sin(angle), 1 - abs(twist)
        own = [
            [cos, -sin, 0, a_m],
            [sin * level, cos * level, -twist, -d_m * twist],
            [sin * twist, cos * twist, level, d_m * level],
            [0, 0, 0, 1],
        ]
        frames.append(frames[-1] @ np.array(own))
    return frames[1:]


def tip_pose(joints: Array) -> Pose:
    position_m, axes = tip_frame(joints)
    return Pose(position_m, Rotation.from_matrix(axes))
