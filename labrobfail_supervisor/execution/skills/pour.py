"""Empty the held vessel into another, turning it about its lip."""

import numpy as np
from scipy.spatial.transform import Rotation

from labrobfail_supervisor.core.protocol import Step
from labrobfail_supervisor.core.signals import Phase
from labrobfail_supervisor.execution import moves
from labrobfail_supervisor.execution.kinematics import Pose
from labrobfail_supervisor.execution.moves import UP, Belief, Look, Move, Reach, Tilt

FULL_TILT_RAD = np.radians(98)


def pour(step: Step, belief: Belief) -> list[Move]:
    vessel, _ = belief.find(step, "object", "vessel")
    receiver, mouth_m = belief.find(step, "target", "vessel")
    axis = moves.heading(mouth_m)
    # Tilting about the hand's heading lowers the side of the rim away from the arm's base.
    to_lip_m = np.cross(axis, UP) * vessel.diameter_m / 2
    lowest_m = max(receiver.height_m + moves.CLEARANCE_M, belief.carry_height_m)
    upright = moves.grasp_pose(vessel, mouth_m).moved(lowest_m * UP - to_lip_m)
    lip_to_tip_m = -to_lip_m - moves.GRASP_BELOW_RIM_M * UP

    def tilted(angle_rad: float) -> Pose:
        turn = Rotation.from_rotvec(angle_rad * axis)
        sunk = np.sin(angle_rad / FULL_TILT_RAD * np.pi / 2) ** 2
        floor_m = lowest_m - sunk * (lowest_m - receiver.height_m - moves.CLEARANCE_M)
        lip_m = mouth_m + (floor_m + vessel.height_m * (1 - sunk)) * UP
        return Pose(lip_m + turn.apply(lip_to_tip_m), turn * upright.rotation)

    poses = [tilted(angle) for angle in np.linspace(0, FULL_TILT_RAD, 13)]
    return [
        Reach(Phase.APPROACH, upright, speed=0.7),
        Look(),
        Tilt(Phase.ACT, poses, out_s=3.0, dwell_s=max(step.duration_s, 0.8), back_s=1.6),
    ]
