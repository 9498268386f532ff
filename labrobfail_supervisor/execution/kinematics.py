"""Poses of the gripper's tip, and the joint angles that reach them."""

from dataclasses import dataclass
from pathlib import Path

import mink
import mujoco
import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.spatial.transform import Rotation

from labrobfail_supervisor.core.errors import InputError

Array = NDArray[np.float64]

ARM_MODEL = Path(__file__).with_name("panda.xml")
JOINT_NAMES = (*(f"panda_joint{number}" for number in range(1, 8)), "panda_finger_joint1")
"""The order of every joint vector: seven angles, then one finger's travel in metres."""
UP = np.array([0.0, 0.0, 1.0])
FINGER = 7
OPEN_M = 0.04
HOME = np.array([-0.05, 0.1, -0.7, -2.25, 0.97, 1.74, -1.6, OPEN_M])


class UnreachableError(InputError):
    """The arm cannot take a pose."""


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
        """Poses along the straight way, close enough together to interpolate joints between."""
        shift = goal.position_m - self.position_m
        turn = (goal.rotation * self.rotation.inv()).as_rotvec()
        parts = 2 + int(max(np.linalg.norm(shift) / 0.04, np.linalg.norm(turn) / 0.15))
        return [
            self.moved(share * shift, Rotation.from_rotvec(share * turn))
            for share in np.linspace(0, 1, parts + 1)
        ]


class Kinematics:
    def __init__(self) -> None:
        model = mujoco.MjModel.from_xml_path(str(ARM_MODEL))
        self._configuration = mink.Configuration(model)
        self._tip = mink.FrameTask("tip", "site", position_cost=1.0, orientation_cost=0.5)
        self._limits = [mink.ConfigurationLimit(model, min_distance_from_limits=0.0)]

    def pose(self, joints: Array) -> Pose:
        self._set(joints)
        tip = self._configuration.get_transform_frame_to_world("tip", "site")
        return Pose(tip.translation().copy(), Rotation.from_matrix(tip.rotation().as_matrix()))

    def follow(self, start: Array, poses: list[Pose]) -> Array:
        """One joint vector for each pose. The first pose is taken to be that of `start`."""
        self._set(start)
        rows = [start]
        for pose in poses[1:]:
            rows.append(np.append(self._solve(pose), start[FINGER]))
            if np.abs(rows[-1] - rows[-2]).max() > 0.8:
                raise UnreachableError(f"the way to {_words(pose)} passes a singularity")
        return np.array(rows)

    def _set(self, joints: Array) -> None:
        self._configuration.update(np.append(joints[:FINGER], [OPEN_M / 2] * 2))

    def _solve(self, pose: Pose) -> Array:
        rotation = mink.SO3.from_matrix(pose.rotation.as_matrix())
        self._tip.set_target(mink.SE3.from_rotation_and_translation(rotation, pose.position_m))
        for _ in range(40):
            if np.abs(self._tip.compute_error(self._configuration)).max() < 2e-4:
                return np.array(self._configuration.q[:FINGER])
            step = mink.solve_ik(
                self._configuration, [self._tip], 1.0, "daqp", damping=1e-3, limits=self._limits
            )
            self._configuration.integrate_inplace(step, 1.0)
        raise UnreachableError(f"the arm cannot reach {_words(pose)}")


def _words(pose: Pose) -> str:
    return "({:.3f}, {:.3f}, {:.3f}) m".format(*pose.position_m)
