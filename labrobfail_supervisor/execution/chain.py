"""Forward kinematics of any serial arm, as a product of screw motions. It needs no MuJoCo."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np
from numpy.typing import NDArray

from labrobfail_supervisor.execution import panda
from labrobfail_supervisor.execution.pose import Array

_FRANKA_JOINT = re.compile(r"(.*(?:panda|fr3|fer)_joint)1")


@dataclass(frozen=True, eq=False)
class ArmPose:
    """`skeleton_m` runs from the base, through each joint, to the tip, whose rotation is `axes`."""

    skeleton_m: Array
    axes: Array

    @property
    def tip_m(self) -> Array:
        return np.asarray(self.skeleton_m[-1])


@dataclass(frozen=True, eq=False)
class Chain:
    """An arm with every joint at zero: each joint's name, axis and a point on it, and the tip.

    `slides` says which joints slide along their axis, and `tip` is a 4 x 4 transform.
    """

    names: NDArray[np.str_]
    axes: Array
    anchors_m: Array
    slides: NDArray[np.bool_]
    tip: Array

    @classmethod
    def of_franka(cls, joint_names: Iterable[str]) -> Self | None:
        """Return a Panda's or an FR3's chain, if the joints have their names."""
        stems = [found[1] for name in joint_names if (found := _FRANKA_JOINT.fullmatch(name))]
        if len(stems) != 1:
            return None
        *links, tip = panda.link_frames([0.0] * panda.FINGER)
        names = np.array([f"{stems[0]}{number}" for number in range(1, len(links) + 1)])
        frames = np.array(links)
        return cls(names, frames[:, :3, 2], frames[:, :3, 3], np.zeros(len(links), bool), tip)

    def positions(self, joints: Mapping[str, float]) -> Array | None:
        """Return the chain's joints in order, or None if one is not given."""
        given = [joints[name] for name in self.names if name in joints]
        return np.array(given) if len(given) == len(self.names) else None

    def pose(self, positions: Array) -> ArmPose:
        turn, shift_m, points_m = np.eye(3), np.zeros(3), [np.zeros(3)]
        joints = zip(self.axes, self.anchors_m, self.slides, positions, strict=True)
        for axis, anchor_m, slides, position in joints:
            points_m.append(turn @ anchor_m + shift_m)
            own = np.eye(3) if slides else cv2.Rodrigues(axis * position)[0]
            shift_m = shift_m + turn @ (axis * position if slides else anchor_m - own @ anchor_m)
            turn = turn @ own
        points_m.append(turn @ self.tip[:3, 3] + shift_m)
        return ArmPose(np.array(points_m), turn @ self.tip[:3, :3])
