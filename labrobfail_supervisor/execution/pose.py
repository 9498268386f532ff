"""Defines the pose of the gripper's tip."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.spatial.transform import Rotation

Array = NDArray[np.float64]

UP = np.array([0.0, 0.0, 1.0])


@dataclass(frozen=True, eq=False)
class Pose:
    """The tip in the base frame. Its z axis points along the fingers, which close along y."""

    position_m: Array
    rotation: Rotation

    def moved(self, translation_m: ArrayLike, turn: Rotation | None = None) -> "Pose":
        """Shift in the base frame, and turn about the tip."""
        rotation = self.rotation if turn is None else turn * self.rotation
        return Pose(self.position_m + np.asarray(translation_m, np.float64), rotation)

    def line_to(self, goal: "Pose") -> list["Pose"]:
        """Return poses along the straight line, close enough to interpolate joints between."""
        shift = goal.position_m - self.position_m
        turn = (goal.rotation * self.rotation.inv()).as_rotvec()
        parts = 2 + int(max(np.linalg.norm(shift) / 0.04, np.linalg.norm(turn) / 0.15))
        return [
            self.moved(share * shift, Rotation.from_rotvec(share * turn))
            for share in np.linspace(0, 1, parts + 1)
        ]
