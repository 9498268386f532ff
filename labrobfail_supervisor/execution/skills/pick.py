"""Take labware from where it stands."""

from collections.abc import Sequence

from labrobfail_supervisor.core.signals import Phase
from labrobfail_supervisor.execution import grasps
from labrobfail_supervisor.execution.moves import Grip, Inspect, Move, Reach
from labrobfail_supervisor.execution.pose import UP
from labrobfail_supervisor.execution.world_model import WorldModel
from labrobfail_supervisor.protocol.labware import LOOSE, LabwareKind
from labrobfail_supervisor.protocol.steps import Step

OFF_SHELF_M = 0.012


def pick(step: Step, world: WorldModel) -> list[Move]:
    return _take(step, world, LOOSE)


def uncap(step: Step, world: WorldModel) -> list[Move]:
    return _take(step, world, [LabwareKind.CAP])


def _take(step: Step, world: WorldModel, kinds: Sequence[LabwareKind]) -> list[Move]:
    item, base_m = world.find(step, "object", kinds)
    grasp = grasps.grasp_pose(item, base_m)
    standoff = entry = grasps.stood_off(grasp)
    way_in, way_out = [standoff], [grasp]
    if world.kind_of(world.seats[step.object][0]) is LabwareKind.CABINET:
        outwards = -grasps.heading(base_m)
        entry = standoff.moved(0.04 * outwards)
        way_in.insert(0, entry)
        lifted = grasp.moved(OFF_SHELF_M * UP)
        way_out += [lifted, lifted.moved(grasps.PORCH_M * outwards)]
    rise_m = grasp.position_m[2] - base_m[2] + world.carry_height_m(step.object)
    way_out.append(way_out[-1].moved((rise_m - way_out[-1].position_m[2]) * UP))
    return [
        Grip(Phase.APPROACH, travel_m=grasps.opening_m(item)),
        Reach(Phase.APPROACH, world.clear_of_all(entry.moved(0.06 * UP))),
        *(Reach(Phase.APPROACH, pose) for pose in way_in),
        Inspect(),
        Reach(Phase.ACT, grasp, speed=0.4),
        Grip(Phase.ACT, step.object, grasps.holding_m(item)),
        *(Reach(Phase.LEAVE, pose, speed=0.6) for pose in way_out[1:]),
    ]
