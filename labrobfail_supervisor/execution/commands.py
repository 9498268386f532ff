"""Sharing a piece of motion out between the arm's controller and the gripper's."""

from dataclasses import dataclass

import numpy as np

from labrobfail_supervisor.execution.arm import FINGER, GripperConfig
from labrobfail_supervisor.execution.stream import Trajectory


class GripperTrajectory(Trajectory):
    """A trajectory for a gripper that has a controller of its own."""


@dataclass(frozen=True)
class GripperGoal:
    """A goal for a gripper that takes an action. It makes its whole stroke, even in a hold."""

    position: float


Command = Trajectory | GripperGoal


def commands(
    piece: Trajectory, names: tuple[str, ...], gripper: GripperConfig, grip_m: float | None = None
) -> list[Command]:
    """Split a piece between arm and gripper. `grip_m` is the end of a stroke that it begins."""
    positions, velocities = piece.positions.copy(), piece.velocities.copy()
    positions[:, FINGER] = gripper.position(positions[:, FINGER])
    velocities[:, FINGER] *= 2 / gripper.opening_per_unit_m

    def part(kind: type[Trajectory], joints: slice) -> Trajectory:
        columns = positions[:, joints], velocities[:, joints], names[joints]
        return kind(piece.times_s, *columns, piece.stamp_ns)

    arm = slice(FINGER)
    if gripper.joint_trajectory:
        return [part(Trajectory, arm), part(GripperTrajectory, slice(FINGER, None))]
    if not gripper.action:
        return [part(Trajectory, slice(None))]
    goals = [] if grip_m is None else [GripperGoal(float(gripper.position(np.array(grip_m))))]
    return [part(Trajectory, arm), *goals]
