"""The lasting change that corrections make to a step's targets."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from labrobfail_supervisor.core.verdict import ZERO, Vector

Quaternion = tuple[float, float, float, float]


@dataclass(frozen=True)
class Offset:
    """A translation, and a rotation vector about the tool's tip. Both are in the base frame."""

    translation_m: Vector = ZERO
    rotation_rad: Vector = ZERO

    def apply(
        self, position_m: Iterable[float], orientation: Iterable[float]
    ) -> tuple[Vector, Quaternion]:
        """Return a pose of the tip, moved by this offset. Quaternions are x, y, z, w, as in ROS."""
        turned = Rotation.from_rotvec(self.rotation_rad) * Rotation.from_quat(list(orientation))
        x, y, z, w = turned.as_quat().tolist()
        return as_vector(np.add(list(position_m), self.translation_m)), (x, y, z, w)


def combine(first: Offset, second: Offset) -> Offset:
    """Return the one offset that does what `first` and then `second` do."""
    turn = Rotation.from_rotvec(second.rotation_rad) * Rotation.from_rotvec(first.rotation_rad)
    shift_m = np.add(first.translation_m, second.translation_m)
    return Offset(as_vector(shift_m), as_vector(turn.as_rotvec()))


def as_vector(values: Iterable[float]) -> Vector:
    x, y, z = map(float, values)
    return x, y, z
