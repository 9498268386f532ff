"""Mix a liquid: with a rod, or by swinging its vessel."""

from labrobfail_supervisor.core.signals import Phase
from labrobfail_supervisor.execution import grasps
from labrobfail_supervisor.execution.moves import Inspect, Move, Reach, Trace
from labrobfail_supervisor.execution.pose import UP, Pose
from labrobfail_supervisor.execution.skills.dip import Dip
from labrobfail_supervisor.execution.world_model import WorldModel
from labrobfail_supervisor.protocol.labware import CONTAINERS, LabwareKind
from labrobfail_supervisor.protocol.shapes import mouth_radius_m
from labrobfail_supervisor.protocol.steps import Step

RADIUS_M = 0.012
USUAL_S = 2.5


def turns_of(step: Step) -> float:
    return (step.duration_s or USUAL_S) * step.rate_hz


def stir(step: Step, world: WorldModel) -> list[Move]:
    dip = Dip(step, world, LabwareKind.ROD, "target")
    deep = dip.submerged()
    radius_m = min(RADIUS_M, 0.45 * mouth_radius_m(dip.vessel))
    return dip.around([Reach(Phase.ACT, deep, speed=0.5), _circling(step, deep, radius_m)])


def shake(step: Step, world: WorldModel) -> list[Move]:
    vessel, base_m = world.find(step, "object", CONTAINERS)
    aloft = grasps.grasp_pose(vessel, base_m * [1, 1, 0] + world.carry_height_m(step.object) * UP)
    return [Reach(Phase.APPROACH, aloft, speed=0.7), Inspect(), _circling(step, aloft, RADIUS_M)]


def _circling(step: Step, centre: Pose, radius_m: float) -> Trace:
    turns = turns_of(step)
    return Trace(Phase.ACT, grasps.circles(centre, radius_m, turns), turns / step.rate_hz)
