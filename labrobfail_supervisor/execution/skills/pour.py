"""Pour from the held vessel into another, turning it about its lip."""

import numpy as np
from scipy.spatial.transform import Rotation

from labrobfail_supervisor.core.signals import Phase
from labrobfail_supervisor.execution import grasps
from labrobfail_supervisor.execution.moves import Inspect, Move, Reach, Tilt
from labrobfail_supervisor.execution.pose import UP, Pose
from labrobfail_supervisor.execution.world_model import CLEARANCE_M, WorldModel
from labrobfail_supervisor.protocol.labware import CONTAINERS
from labrobfail_supervisor.protocol.shapes import grip_height_m, hollow, mouth_radius_m
from labrobfail_supervisor.protocol.steps import Step

PAST_EMPTY_RAD = np.radians(8)
PALM_HALF_WIDTH_M = 0.057


def pour(step: Step, world: WorldModel) -> list[Move]:
    vessel, _ = world.find(step, "object", CONTAINERS)
    receiver, base_m = world.find(step, "target", CONTAINERS)
    axis, spot_m, lip_radius_m = grasps.heading(base_m), base_m * [1, 1, 0], mouth_radius_m(vessel)
    # Tilting about the hand's heading lowers the side of the rim away from the arm's base.
    to_lip_m = np.cross(axis, UP) * lip_radius_m
    # At full tilt the palm stands on end beside the lip, and must clear the receiver too.
    clear_m = base_m[2] + receiver.height_m + max(CLEARANCE_M, PALM_HALF_WIDTH_M - lip_radius_m)
    lowest_m = max(clear_m, world.carry_height_m(step.object))
    upright = grasps.grasp_pose(vessel, spot_m).moved(lowest_m * UP - to_lip_m)
    lip_to_tip_m = -to_lip_m - (vessel.height_m - grip_height_m(vessel)) * UP
    inside = hollow(vessel)
    emptying_rad = inside.tilt_rad(0.0) + PAST_EMPTY_RAD

    def tilted(angle_rad: float) -> Pose:
        turn = Rotation.from_rotvec(angle_rad * axis)
        sunk = np.sin(angle_rad / emptying_rad * np.pi / 2) ** 2
        lip_m = spot_m + (clear_m + (1 - sunk) * (lowest_m - clear_m + vessel.height_m)) * UP
        return Pose(lip_m + turn.apply(lip_to_tip_m), turn * upright.rotation)

    kept_ml = world.volume_ml(step, step.object) - step.volume_ml if step.volume_ml else 0.0
    tilt_rad = inside.tilt_rad(kept_ml) if kept_ml > 0 else emptying_rad
    poses = [tilted(angle) for angle in np.linspace(0, tilt_rad, 13)]
    return [
        Reach(Phase.APPROACH, upright, speed=0.7),
        Inspect(),
        Tilt(Phase.ACT, poses, out_s=3.0, dwell_s=max(step.duration_s, 0.8), back_s=1.6),
    ]
