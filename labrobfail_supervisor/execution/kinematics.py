"""Converts between poses of the gripper's tip and joint angles."""

import mink
import numpy as np
from scipy.spatial.transform import Rotation

from labrobfail_supervisor.core.errors import InputError, not_one_of
from labrobfail_supervisor.execution.arm_model import TIP, chain, load_model
from labrobfail_supervisor.execution.config import FINGER, ArmConfig
from labrobfail_supervisor.execution.pose import Array, Pose


class UnreachableError(InputError):
    """The arm cannot take a pose."""


class Kinematics:
    """Forward and inverse kinematics. `joint_names` are the driver's, from base to tip."""

    def __init__(self, arm: ArmConfig | None = None) -> None:
        arm = arm or ArmConfig()
        model = load_model(arm)
        joints = chain(model)
        own = [model.joint(joint).name for joint in joints]
        for name in arm.joint_names.keys() - set(own):
            raise InputError(f"arm.joint_names: {not_one_of('joint', name, own)}")
        self.joint_names = tuple(arm.joint_names.get(name, name) for name in own)
        self._at = model.jnt_qposadr[joints]
        limited = model.jnt_limited.astype(bool)
        self._ranges = np.where(limited[:, None], model.jnt_range, [-np.inf, np.inf])[joints]
        # The other joints, such as the fingers, play no part as long as they are within limits.
        self._idle = model.qpos0.copy()
        self._idle[model.jnt_qposadr[limited]] = model.jnt_range[limited].mean(axis=1)
        self._configuration = mink.Configuration(model)
        self._tip = mink.FrameTask(TIP, "site", position_cost=1.0, orientation_cost=0.5)
        self._limits = [mink.ConfigurationLimit(model, min_distance_from_limits=0.0)]

    def pose(self, joints: Array) -> Pose:
        self._set(joints)
        tip = self._configuration.get_transform_frame_to_world(TIP, "site")
        return Pose(tip.translation().copy(), Rotation.from_matrix(tip.rotation().as_matrix()))

    def follow(self, start: Array, poses: list[Pose]) -> Array:
        """Return a joint vector for each pose. The first pose is taken to be that of `start`."""
        self._set(start)
        rows = [start]
        for pose in poses[1:]:
            rows.append(np.append(self._solve(pose), start[FINGER]))
            if np.abs(rows[-1] - rows[-2]).max() > 0.8:
                raise UnreachableError(f"the way to {_describe(pose)} passes a singularity")
        return np.array(rows)

    def moved(self, joints: Array, translation_m: Array, turn: Rotation) -> Array:
        """Return the nearest joints with the tip shifted and turned."""
        here = self.pose(joints)
        return np.asarray(self.follow(joints, [here, here.moved(translation_m, turn)])[-1])

    def within_limits(self, rows: Array, open_m: float) -> Array:
        return np.asarray(np.clip(rows, *np.vstack([self._ranges, [0.0, open_m]]).T))

    def _set(self, joints: Array) -> None:
        positions = self._idle.copy()
        positions[self._at] = joints[:FINGER]
        self._configuration.update(positions)

    def _solve(self, pose: Pose) -> Array:
        rotation = mink.SO3.from_matrix(pose.rotation.as_matrix())
        self._tip.set_target(mink.SE3.from_rotation_and_translation(rotation, pose.position_m))
        for _ in range(40):
            if np.abs(self._tip.compute_error(self._configuration)).max() < 2e-4:
                return np.array(self._configuration.q[self._at])
            step = mink.solve_ik(
                self._configuration, [self._tip], 1.0, "daqp", damping=1e-3, limits=self._limits
            )
            self._configuration.integrate_inplace(step, 1.0)
        raise UnreachableError(f"the arm cannot reach {_describe(pose)}")


def _describe(pose: Pose) -> str:
    return "({:.3f}, {:.3f}, {:.3f}) m".format(*pose.position_m)
