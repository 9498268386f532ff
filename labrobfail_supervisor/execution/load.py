"""Labware in the hand, and where the hand's pose puts it."""

from dataclasses import dataclass

import numpy as np

from labrobfail_supervisor.execution.pose import UP, Array, Pose
from labrobfail_supervisor.protocol.labware import Labware
from labrobfail_supervisor.protocol.shapes import mouth_radius_m


@dataclass(frozen=True, eq=False)
class HeldLabware:
    """Labware in the hand. Its base was at `stood_m` when the hand, at `grasp`, took it."""

    name: str
    item: Labware
    grasp: Pose
    stood_m: Array

    def points_m(self, hand: Pose, own_m: Array) -> Array:
        """Return where points are now that are given from its base, as it stood."""
        from_tip_m = self.stood_m + own_m - self.grasp.position_m
        return np.asarray(hand.position_m + from_tip_m @ self._turn(hand).T)

    def base_m(self, hand: Pose) -> Array:
        return self.points_m(hand, np.zeros(3))

    def tilt_rad(self, hand: Pose) -> float:
        return float(np.arccos(np.clip(self._turn(hand)[2, 2], -1.0, 1.0)))

    def lip_m(self, hand: Pose) -> Array:
        """Return the lowest point of its rim."""
        axis = self._turn(hand)[:, 2]
        downhill = axis[2] * axis - UP
        downhill /= max(float(np.linalg.norm(downhill)), 1e-9)
        mouth_m = self.base_m(hand) + self.item.height_m * axis
        return np.asarray(mouth_m + mouth_radius_m(self.item) * downhill)

    def _turn(self, hand: Pose) -> Array:
        return np.asarray(hand.rotation.as_matrix() @ self.grasp.rotation.as_matrix().T)
